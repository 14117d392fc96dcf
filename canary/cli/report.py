"""`canary report`: merge reports into one, and draw its views."""

from pathlib import Path

from canary._util.errors import UsageError
from canary._util.files import deliver
from canary.cli.output import conclude, show_cells
from canary.cli.parser import Flags
from canary.evaluate.shards.merge import merge


def main(flags: Flags) -> int:
    if "operands" not in flags:
        raise UsageError("report needs the reports to merge, or a folder that holds them")
    merged = Path(flags["json"]) if "json" in flags else None
    report = merge(list(map(Path, flags["operands"])), skip=merged)
    if merged:
        deliver(merged, report.to_json())
    show_cells(report)
    return conclude(report, flags)
