"""`canary report`: one report from many. A shard that is missing is never green."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from canary._util.errors import UsageError
from canary._util.words import listed
from canary.config.lanes import LANES
from canary.model.findings import Code, Finding
from canary.model.outcome import Status
from canary.model.report import CellReport, Report, load, merged, with_results


def combined(reports: Sequence[Report]) -> Report:
    rows: list[tuple[CellReport, dict[str, Status]]] = []
    for report in reports:
        # Every shard repeats the cells that planning could not get past.
        repeated = [cell for cell, _ in rows if not cell.packages]
        rows += [(cell, report.results(cell)) for cell in report.cells if cell not in repeated]
    rows.sort(key=lambda row: [*LANES, row[0].lane].index(row[0].lane))
    whole = replace(
        reports[0],
        started=min(report.started for report in reports),
        cells=tuple(cell for cell, _ in rows),
        causes=merged(cause for report in reports for cause in report.causes),
        leads=merged(lead for report in reports for lead in report.leads),
        unsteady=tuple(dict.fromkeys(test for report in reports for test in report.unsteady)),
        remedies=tuple(dict.fromkeys(r for report in reports for r in report.remedies)),
        bounds=tuple(found for report in reports for found in report.bounds),
        findings=tuple(dict.fromkeys(f for report in reports for f in report.findings)),
        notes=tuple(dict.fromkeys(note for report in reports for note in report.notes)),
        runs=sum(report.runs for report in reports),
        shard=None,
    )
    return with_results(whole, [results for _, results in rows])


def merge(paths: Sequence[Path], skip: set[Path]) -> Report:
    """Merge reports, a plan, or folders that hold them, but for the files in `skip`."""
    files = [
        file
        for p in paths
        for file in (sorted(set(p.rglob("*.json")) - skip) if p.is_dir() else [p])
    ]
    reports: dict[object, Report] = {}
    problems = []
    for file in dict.fromkeys(files):
        try:
            report = load(file)
        except UsageError as error:
            problems.append(str(error))
            continue
        # Of two attempts at one shard, the later counts.
        earlier = reports.setdefault(report.shard or file, report)
        reports[report.shard or file] = max(earlier, report, key=lambda r: r.started)
    if not reports:
        raise UsageError(problems[0] if problems else "there is no report in what was given")
    shards = [report.shard for report in reports.values() if report.shard]
    if len({shard.plan for shard in shards}) > 1:
        raise UsageError("these reports are from different plans. Merge those of one plan.")
    expected = range(1, shards[0].count + 1) if shards else ()
    if missing := [str(n) for n in expected if n not in {shard.number for shard in shards}]:
        problems.append(f"no report from shard {listed(missing)} of {len(expected)}")
    in_order = sorted(reports.values(), key=lambda r: r.shard.number if r.shard else 0)
    whole = combined(in_order)
    gaps = (Finding(Code.MISSING_SHARD, problem, lane="shards") for problem in problems)
    # One shard may have had only cells that were left out.
    ran = {cell.lane for cell in whole.cells}
    idle = [f for f in whole.findings if f.code in (Code.NOTHING_LEFT, Code.LEFT_TO_OTHER_SHARDS)]
    empty = dict.fromkeys(replace(f, code=Code.NOTHING_LEFT) for f in idle if f.lane not in ran)
    own = (finding for finding in whole.findings if finding not in idle)
    return replace(whole, findings=(*own, *empty, *gaps))
