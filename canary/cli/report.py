"""`canary report`: merge reports into one, and draw its views."""

from dataclasses import replace
from pathlib import Path

from canary._util.errors import UsageError
from canary._util.files import deliver
from canary.cli.output import conclude, show_cells
from canary.cli.parser import Flags
from canary.evaluate.shards import examples
from canary.evaluate.shards.merge import merge


def main(flags: Flags) -> int:
    if "operands" not in flags:
        raise UsageError("report needs the reports to merge, or a folder that holds them")
    others = {key: Path(flags[key]) for key in ("json", "audit") if key in flags}
    report = merge(list(map(Path, flags["operands"])), skip=set(others.values()))
    if "audit" in others:
        report = replace(report, findings=(*report.findings, *examples.findings(others["audit"])))
    if "json" in others:
        deliver(others["json"], report.to_json())
    show_cells(report)
    return conclude(report, flags)
