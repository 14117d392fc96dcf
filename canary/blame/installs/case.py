"""One cell that cannot be installed, and the recording of what is found about it."""

import datetime as dt
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from canary.blame import remedy
from canary.blame.describe import shell_command
from canary.blame.found import Blame
from canary.blame.installs.lab import InstallLab
from canary.blame.one_test import Tell
from canary.cell.trials import Trials
from canary.lanes.lane import Choice
from canary.model.cell import Setup
from canary.model.outcome import INSTALL, Phase
from canary.model.report import Cause, Remark
from canary.packages.catalog import Catalog
from canary.project.project import Project
from canary.search.boundary import Probe
from canary.search.culprits import Culprit, Findings

# What broke this long before the subject's date did not break the subject: it never installed here.
HORIZON = dt.timedelta(days=730)
NO_COMPILER = "this machine lacks a compiler or its headers"
# A requirement for each package, by its name.
Bounds = dict[str, str]


@dataclass(frozen=True)
class Case:
    project: Project
    trials: Trials
    choice: Choice
    blame: Blame
    tell: Tell

    @property
    def catalog(self) -> Catalog:
        return self.trials.catalog

    @property
    def setup(self) -> Setup:
        return self.choice.setup

    def note(self, message: str) -> None:
        self.blame.notes.append(Remark(self.choice.lane.name, message))

    def reproduction(self, pins: Iterable[str], as_of: dt.datetime | None) -> str:
        setup = replace(self.setup, settings=replace(self.setup.settings, as_of=as_of))
        return shell_command(self.project, setup, self.choice.lane, pins, ("python", "--version"))

    def record(
        self, lab: InstallLab, findings: Findings, bad: Probe, amend: Callable[[Cause], Cause]
    ) -> list[Cause]:
        """Add the causes, and return those that a remedy has to avoid."""
        as_of, causes = self.project.configuration.settings().as_of, {}
        for culprit in findings.culprits:
            cause = amend(self._outline(lab, culprit))
            try:
                standing = bad.pins.get(cause.package, cause.first_bad)
                fixed_in, still_in = lab.later(culprit.boundary, standing, as_of)
                is_hidden = len(lab.published(cause.package, as_of)) < len(
                    lab.published(cause.package)
                )
                until = as_of.date() if as_of and still_in and is_hidden else None
                cause = replace(cause, fixed_in=fixed_in, still_in=still_in, looked_until=until)
            finally:  # The cause stands if the time runs out here.
                self.blame.add(cause)
            causes[cause.package] = cause
        return [causes[hold.package] for hold in findings.holds if hold.package in causes]

    def _outline(self, lab: InstallLab, culprit: Culprit) -> Cause:
        found = culprit.boundary
        name, error = found.package, lab.error(found.bad)
        ends = [self.catalog.releases.find(name, v) for v in (found.last_good, found.first_bad)]
        is_anothers = error.version and error.package != name
        return Cause(
            package=name,
            last_good=found.last_good,
            first_bad=found.first_bad,
            tests=(INSTALL,),
            error=str(error),
            where=None,
            lanes=(self.choice.lane.name,),
            phase=Phase(error.phase),
            released=ends[1].uploaded.date() if ends[1] and ends[1].uploaded else None,
            yanked=tuple(str(release.version) for release in ends if release and release.yanked),
            untested=found.untested,
            together_with=dict(culprit.partners),
            moved_with={error.package: error.version} if is_anothers else {},
        )

    def mend(self, holds: Sequence[Cause], works: Callable[[Bounds], object]) -> Bounds:
        """Return the loosest bounds that get past the fault, if any do."""
        for bounds in remedy.for_install(self.catalog.releases, holds):
            if works(bounds):
                return bounds
        self.note(f"{', '.join(bounds.values())} was tried, and does not mend the install")
        return {}
