"""`canary bounds`: find pins that work, then chart each upstream's releases around them."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from canary import verdict
from canary.blame.blaming import teller
from canary.blame.inquiry import Blame, Inquiry
from canary.bounds.advice import keeping_cap
from canary.bounds.charting import Chart, near
from canary.bounds.rewriting import rewrite
from canary.cell.cell import Setup
from canary.engine import Engine, Trial
from canary.errors import Conflict, NotApplicable, Obstacle, Uninstallable, UsageError, suggest
from canary.findings import Light
from canary.lanes.examination import Examination
from canary.lanes.plan import Plan
from canary.lanes.ranged import fresh_choice
from canary.lanes.requests import declared
from canary.lanes.survey import Column, Survey
from canary.outcome import Status
from canary.project.project import Project
from canary.project.text import table_at
from canary.report import Range, Remark, Report
from canary.resolve.resolver import Request
from canary.run import reporting
from canary.subject import is_for_developers
from canary.views.progress import Progress
from canary.words import listed


def _upstreams(setup: Setup) -> dict[str, str | None]:
    """Each dependency to chart, with the extra that has to be installed for it."""
    subject, python = setup.subject, setup.python
    bare = replace(subject, extras=())
    extras = [e for e in subject.offered_extras if not is_for_developers(e) or e in subject.extras]
    # The smallest extra that brings a package, rather than one such as "all".
    extras.sort(key=lambda extra: len(bare.dependencies(python, [extra])))
    found: dict[str, str | None] = {}
    for extra in (None, *extras):
        for name, requirement in bare.dependencies(python, [extra or ""]).items():
            if not requirement.url:
                found.setdefault(name, extra)
    if not setup.settings.upstream:
        return found
    for name in set(setup.upstreams) - found.keys():
        raise UsageError(f"upstream: {subject} declares no {name!r}. {suggest(name, found)}")
    return {name: found[name] for name in setup.upstreams}


def _plan(engine: Engine, column: Column, setup: Setup) -> Plan:
    """A fresh install for each set of extras that the upstreams need."""
    names_by_extras: dict[tuple[str, ...], list[str]] = {}
    for name, extra in _upstreams(setup).items():
        extras = tuple(sorted({*setup.subject.extras, *filter(None, [extra])}))
        names_by_extras.setdefault(extras, []).append(name)
    setups = (
        replace(setup, subject=replace(setup.subject, extras=extras), upstreams=tuple(names))
        for extras, names in names_by_extras.items()
    )
    if not names_by_extras:
        raise NotApplicable(f"{setup.subject} declares no dependency")
    return Plan([fresh_choice(each) for each in setups])


def _anchors(engine: Engine, fresh: Examination, say: Callable[[str], None]) -> Iterator[Trial]:
    """Pins that may work, the closest to today's first."""
    if fresh.regressions:
        inquiry = Inquiry(engine, fresh, Blame(), teller(lambda line: say(f"blame: {line}")))
        inquiry.conduct()
        engine.cells.forget_probes()
        yield from filter(None, [inquiry.repaired])
    yield replace(fresh.trial, outcome=fresh.judgement.outcome)
    if fresh.control:
        yield replace(fresh.control.trial, request=fresh.trial.request)
    setup = fresh.choice.setup
    with contextlib.suppress(Uninstallable):
        floors = Request(direct=setup.upstreams, lowest=True, as_of=setup.settings.as_of)
        yield engine.attempt(setup, floors)


def _work_together(engine: Engine, anchor: Trial, pins: dict[str, str]) -> bool:
    """Each was tried alone, and an installer would take them all."""
    setup = anchor.cell.setup
    try:
        outcome = engine.attempt(setup, near(anchor, pins)).outcome
    except Conflict:
        return True  # So no installer takes them all.
    except Obstacle:
        return False
    failures = verdict.failures_of(outcome, anchor.outcome, setup.settings)
    return outcome.ran_tests and not verdict.regressions(failures, outcome, anchor.outcome)


def _ranges(engine: Engine, fresh: Examination, say: Callable[[str], None]) -> list[Range]:
    tried = []
    for trial in _anchors(engine, fresh, say):
        tried.append(trial)
        if trial.outcome.passed and (trial.cell is not fresh.trial.cell or fresh.is_green):
            break
    anchor = max(tried, key=lambda t: (t.outcome.count(Status.PASSED), t.outcome.passed))
    setup = fresh.choice.setup
    extras = _upstreams(setup)

    def chart(name: str) -> Range:
        problem = "the tests pass with none of the pins that were tried"
        try:
            if anchor.outcome.count(Status.PASSED) and not anchor.outcome.doubts:
                return Chart(engine, anchor, name, say).draw(extras[name])
        except Obstacle as error:
            problem = str(error)
        bound = str(declared(setup, name).specifier)
        return Range(package=name, declared=bound, status=Light.INCONCLUSIVE, findings=(problem,))

    ranges = engine.each(chart, setup.upstreams)
    pins = anchor.cell.resolution.versions
    raised = {r.package: r.newest for r in ranges if r.newest and r.newest != pins[r.package]}
    if len(raised) > 1 and not _work_together(engine, anchor, raised):
        reason = f"{listed([' '.join(pin) for pin in raised.items()])} fail together"
        return [keeping_cap(found, reason) for found in ranges]
    return ranges


def bounds(
    project: Project, progress: Progress, show: Callable[[Report], None], *, write: bool
) -> Report:
    settings = project.configuration.settings("fresh")
    is_editable = project.subject(settings) == project.folder
    if write and not (is_editable and table_at(project.pyproject, "project")):
        raise UsageError(
            "--write edits [project] in the subject's own pyproject.toml, and here is none"
        )
    if len(project.flags.get("python", ())) > 1:
        raise UsageError("bounds takes one --python at a time")
    column = Column("fresh", next(iter(settings.python), None), optional=False)
    with reporting(project) as (engine, save):
        report, installs = Survey(engine, progress, _plan).of([column])
        show(report)
        ranges = [found for fresh in installs for found in _ranges(engine, fresh, progress.say)]
        notes = []
        if write and installs:
            changed = rewrite(
                project.folder / "pyproject.toml", ranges, installs[0].choice.setup.python
            )
            missed = [
                r.package for r in ranges if r.suggested is not None and r.package not in changed
            ]
            notes += [f"pyproject.toml has new bounds for {', '.join(changed)}"] * bool(changed)
            notes += [
                f"{name} is not declared under [project]: change it by hand" for name in missed
            ]
        return save(
            replace(
                report,
                bounds=tuple(ranges),
                notes=(*report.notes, *(Remark("bounds", note) for note in notes)),
                runs=engine.cells.runs,
            )
        )
