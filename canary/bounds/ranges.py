"""`canary bounds`: find pins that work, then chart each upstream's releases around them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from canary._util import threads
from canary._util.errors import NotApplicable, Obstacle, UsageError, suggest
from canary._util.words import listed
from canary.blame.causes import teller
from canary.blame.found import Blame
from canary.blame.regressions import Inquiry
from canary.bounds.advice import keeping_cap
from canary.bounds.chart import Chart
from canary.bounds.rewrite import rewrite
from canary.cell.trials import Trials
from canary.evaluate.progress import Progress
from canary.evaluate.result import CellResult
from canary.evaluate.runs import opened, save
from canary.evaluate.survey import Column, Survey
from canary.lanes.fresh import fresh_choice
from canary.lanes.lane import Plan, named
from canary.lanes.listings import lowering
from canary.model import verdict
from canary.model.cell import Setup
from canary.model.evidence import Trial
from canary.model.findings import Light
from canary.model.outcome import Phase, Status
from canary.model.report import Range, Remark, Report
from canary.model.requests import declared
from canary.model.subject import is_for_developers
from canary.packages.catalog import Catalog
from canary.project.project import Project
from canary.project.text import table_at
from canary.search.prober import Prober
from canary.search.span import Span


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


def _plan(catalog: Catalog, column: Column, setup: Setup) -> Plan:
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


def _anchors(
    project: Project, trials: Trials, fresh: CellResult, say: Callable[[str], None]
) -> Iterator[Trial]:
    """Pins that may work, the closest to today's first."""
    if fresh.regressions:
        inquiry = Inquiry(
            project, trials, fresh, Blame(), teller(lambda line: say(f"blame: {line}"))
        )
        inquiry.conduct()
        trials.scheduler.forget_probes()
        yield from filter(None, [inquiry.repaired])
    yield replace(fresh.trial, outcome=fresh.judgement.outcome)
    if fresh.control:
        yield replace(fresh.control.trial, request=fresh.trial.request)
    setup = fresh.choice.setup
    yield trials.attempt(setup, lowering(setup, setup.upstreams))


def _work_together(trials: Trials, anchor: Trial, pins: dict[str, str]) -> bool:
    """Say whether releases that passed one at a time also pass together, as users get them."""
    setup = anchor.cell.setup
    try:
        outcome = Prober(trials, Span(anchor), setup, lambda o: o.passed).near(pins).outcome
    except Obstacle:
        return False
    if outcome.phase is Phase.RESOLVE:
        return True  # So no installer takes them all.
    failures = verdict.failures_of(outcome, anchor.outcome, setup.settings)
    return outcome.ran_tests and not verdict.regressions(failures, outcome, anchor.outcome)


def _ranges(
    project: Project, trials: Trials, fresh: CellResult, say: Callable[[str], None]
) -> list[Range]:
    tried = []
    for trial in _anchors(project, trials, fresh, say):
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
                return Chart(trials, anchor, name, say).draw(extras[name])
        except Obstacle as error:
            problem = str(error)
        bound = str(declared(setup, name).specifier)
        return Range(package=name, declared=bound, status=Light.INCONCLUSIVE, findings=(problem,))

    ranges = threads.each(chart, setup.upstreams)
    pins = anchor.cell.resolution.versions
    raised = {r.package: r.newest for r in ranges if r.newest and r.newest != pins[r.package]}
    if len(raised) > 1 and not _work_together(trials, anchor, raised):
        reason = f"{listed([' '.join(pin) for pin in raised.items()])} fail together"
        return [keeping_cap(found, reason) for found in ranges]
    return ranges


def _declare(project: Project, ranges: list[Range], setup: Setup) -> list[Remark]:
    """Write the suggested bounds into pyproject.toml, and say what became of each."""
    changed = rewrite(project.folder / "pyproject.toml", ranges, setup.python)
    missed = (r.package for r in ranges if r.suggested is not None and r.package not in changed)
    notes = [f"pyproject.toml has new bounds for {', '.join(changed)}"] if changed else []
    notes += [f"{name} is not declared under [project]: change it by hand" for name in missed]
    return [Remark("bounds", note) for note in notes]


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
    column = Column(named("fresh"), project.pythons(settings)[0], optional=False)
    with opened(project) as trials:
        report, results = Survey(project, trials, progress, _plan).of([column])
        installs = [result for result in results if result.trial.outcome.was_installed]
        show(report)
        ranges = [
            found for fresh in installs for found in _ranges(project, trials, fresh, progress.say)
        ]
        notes = report.notes
        if write and installs:
            notes += tuple(_declare(project, ranges, installs[0].choice.setup))
        runs = trials.scheduler.runs
        return save(project, replace(report, bounds=tuple(ranges), notes=notes, runs=runs))
