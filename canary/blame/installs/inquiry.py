"""Explaining why one cell cannot be installed, one fault after the other."""

from dataclasses import replace

from canary.blame.found import Blame
from canary.blame.installs import build_requirements, dependencies
from canary.blame.installs.case import NO_COMPILER, Bounds, Case
from canary.blame.installs.dependency_lab import DependencyLab
from canary.blame.installs.lab import NoCause
from canary.blame.one_test import Tell
from canary.cell.trials import Trials
from canary.evaluate import doubts
from canary.evaluate.result import CellResult
from canary.model.evidence import Trial
from canary.model.findings import Light
from canary.model.outcome import Outcome
from canary.model.pins import Request
from canary.model.report import Remedy
from canary.project.project import Project
from canary.resolve.uv_output import lacks_compiler

_MOST_FAULTS = 5


def is_searchable(red: CellResult) -> bool:
    """Tell whether users meet this failed install. A remedy would run live tests, at a price."""
    is_red = doubts.about_install(red.trial.outcome, red.choice).status is Light.RED
    return is_red and not red.choice.lane.is_live


class InstallInquiry:
    def __init__(
        self, project: Project, trials: Trials, red: CellResult, blame: Blame, tell: Tell
    ) -> None:
        self._case = Case(project, trials, red.choice, blame, tell)
        self._failed = red.trial.outcome
        # The bounds on dependencies that get past the faults so far, and the last good end.
        self._bounds: Bounds = {}
        self._good: Request | None = None

    def conduct(self) -> None:
        try:
            if self._case.setup.subject.digest:
                self._explain_cell()
            else:
                self._explain_subject()
        except NoCause as why:
            self._case.note(f"no release is blamed for the failed install: {why}")

    def cut_short(self, why: str) -> None:
        self._case.note(f"{why} before the search of the failed install was done")

    def _explain_subject(self) -> None:
        case = self._case
        if bounds := tuple(build_requirements.explain_subject(case).values()):
            lane, is_own = case.choice.lane.name, case.setup.subject.folder
            case.blame.remedies.append(
                Remedy(lane, (), build_requires=bounds) if is_own else Remedy(lane, (), bounds)
            )

    def _explain_cell(self) -> None:
        case = self._case
        request = self._explain(case.choice.request, self._failed)
        for fault in range(1, _MOST_FAULTS + 1):
            if request is None:
                return
            trial = case.trials.attempt(case.setup, request, as_users=case.choice.as_users)
            if trial.outcome.was_installed or trial.outcome.only_for_tests:
                self._offer(trial)
                return
            tried = " ".join((*self._bounds.values(), *request.build_constraints))
            stuck = f"with {tried} the install still fails: {trial.outcome.failures[0].error}"
            try:
                if fault == _MOST_FAULTS:
                    raise NoCause("the search ends here")
                request = self._explain(request, trial.outcome)
            except NoCause as why:
                case.note(f"{stuck}. No release is blamed for that: {why}")
                return

    def _explain(self, request: Request, outcome: Outcome) -> Request | None:
        """Name the causes of one fault, and return a request that gets past it."""
        case, subject = self._case, self._case.setup.subject.name
        width = case.trials.scheduler.jobs
        lab = DependencyLab(case.trials, case.setup, request, outcome, width, case.tell)
        if not ((failed := lab.install(request)) and failed.error):
            raise NoCause("it did not fail in the same way again")
        has_compiler = not lacks_compiler(failed.error.details)
        if lab.unbuilt and has_compiler and (found := lab.source(failed.error)):
            package, source = found
            tools = case.catalog.terms(case.setup, request, package).request
            bounds = build_requirements.explain(
                case,
                build_requirements.lab_for(case, source, tools),
                package.uploaded,
                () if package.name == subject or package.url else (package.pin,),
            )
            if bounds is not None:
                constraints = (*request.build_constraints, *bounds.values())
                return replace(request, build_constraints=constraints) if bounds else None
        if lab.unbuilt == subject:
            raise NoCause(build_requirements.NEVER_BUILT if has_compiler else NO_COMPILER)
        if not (mended := dependencies.explain(case, lab, failed)):
            return None
        self._bounds, self._good = self._bounds | mended.bounds, mended.good
        return mended.request

    def _offer(self, mended: Trial) -> None:
        """Suggest the bounds, unless tests fail under them that do not at the good end."""
        case, bounds, failures = self._case, tuple(self._bounds.values()), mended.outcome.failures
        constraints = mended.request.build_constraints
        if self._good and failures:
            good = replace(self._good, build_constraints=constraints)
            excused = {f.test for f in case.trials.attempt(case.setup, good).outcome.failures}
            if new := [failure for failure in failures if failure.test not in excused]:
                case.note(f"with {' '.join(bounds)} it installs, but then fails: {new[0].error}")
                return
        case.blame.remedies.append(Remedy(case.choice.lane.name, bounds, constraints))
