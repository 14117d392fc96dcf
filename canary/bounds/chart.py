"""Running the search for one upstream's working releases."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from canary._util import threads
from canary._util.errors import NotApplicable, Uninstallable
from canary._util.words import counted
from canary.bounds.advice import advise, keeping_cap
from canary.cell.trials import Trials
from canary.model import verdict
from canary.model.evidence import Trial
from canary.model.findings import Light
from canary.model.outcome import Failure, Kind, Outcome
from canary.model.report import Range
from canary.model.requests import declared
from canary.search import own_time, ranges
from canary.search.boundary import Probe, in_words, passes
from canary.search.confirming import confirmed
from canary.search.prober import Prober
from canary.search.span import Span


class Chart:
    """The releases of `name`, tried among the pins of `anchor`, a trial that works."""

    def __init__(
        self, trials: Trials, anchor: Trial, name: str, say: Callable[[str], None]
    ) -> None:
        self._trials, self._anchor, self._name, self._say = trials, anchor, name, say
        setup = anchor.cell.setup
        if not anchor.outcome.failures and not setup.settings.command:
            # One failure decides.
            arguments = (*setup.settings.pytest_args, "--exitfirst")
            setup = replace(setup, settings=replace(setup.settings, pytest_args=arguments))
        self._setup = setup
        self._current = Version(anchor.cell.resolution.versions[name])
        self._prober = Prober(trials, Span(anchor), setup, self._reading)
        self._has_lost_tests = False
        # Pins under which tests pass that the anchor fails.
        self._better: list[Trial] = []

    def _reading(self, outcome: Outcome) -> Failure | bool | None:
        if outcome.doubts or not outcome.was_installed:
            return None
        control = self._anchor.outcome
        failures = verdict.failures_of(outcome, control, self._setup.settings)
        broken = verdict.regressions(failures, outcome, control).values()
        real = next((failure for failure in broken if failure.kind is not Kind.LOST), None)
        # A test that skips on this release does not show that the release fails.
        self._has_lost_tests |= bool(broken and not real)
        return real or (outcome.ran_tests and not broken) or None

    def _trial(self, version: str) -> Trial:
        if Version(version) == self._current:
            return self._anchor
        trial = self._prober.near({self._name: version})
        release = trial.cell.resolution.package(self._name)
        if (
            release
            and Version(version) < self._current
            and self._reading(trial.outcome) is not True
        ):
            with contextlib.suppress(NotApplicable, Uninstallable):
                then = own_time.dated(self._trials, trial, [release], [])
                return then if self._reading(then.outcome) is True else trial
        return trial

    def _probe(self, version: str) -> Probe | None:
        probe = self._prober.read(trial := self._trial(version))
        is_better = len(trial.outcome.failures) < len(self._anchor.outcome.failures)
        self._better += [trial] if probe and probe.passed and is_better else []
        self._say(f"bounds: {self._name} {version}: {in_words(probe)}")
        return probe

    def _versions(self, bound: SpecifierSet) -> list[str]:
        """List the releases to search.

        Below the floor only those with a wheel: ancient sdists are slow and rarely build.
        """
        python, excluded = self._setup.python, [s for s in bound if s.operator == "!="]
        floor = SpecifierSet(
            ",".join(f">={s.version.removesuffix('.*')}" for s in bound if s.operator[0] in ">=~")
        )
        usable = {
            release.version
            for release in self._trials.catalog.releases.of(self._name, self._setup.settings.as_of)
            if not (release.yanked or release.version.is_prerelease or release.refuses(python))
            and all(clause.contains(release.version) for clause in excluded)
            and (release.version in floor or release.has_wheel(python))
        }
        return [str(version) for version in sorted({self._current, *usable})]

    def draw(self, extra: str | None) -> Range:
        name, settings = self._name, self._setup.settings
        bound = declared(self._setup, name).specifier
        found = Range(package=name, declared=str(bound), status=Light.INCONCLUSIVE, extra=extra)
        if name not in (entry.package for entry in self._anchor.outcome.imported):
            return replace(found, findings=("the tests never import it, so they cannot tell",))
        versions = self._versions(bound)
        inside = list(map(versions.index, bound.filter(versions, prereleases=True)))
        landmarks = [versions.index(str(self._current))]
        for entry in (entry for entry in settings.known if entry.package == name):
            known = [n for n, v in enumerate(versions) if v in SpecifierSet(entry.versions)]
            landmarks += known[:1]

        inside = inside or landmarks[:1]

        def probe(places: list[int]) -> list[Probe | None]:
            return threads.each(self._probe, [versions[n] for n in places])

        def search() -> ranges.Results:
            width, samples = self._prober.width, settings.sample
            seen = ranges.chart(
                len(versions), inside, landmarks, probe, width=width, samples=samples
            )
            # The cap may rise to the newest release that works, past all of these.
            newest = max((place for place in seen if passes(seen[place])), default=0)
            admitted = [place for place in range(inside[-1] + 1, newest) if place not in seen]
            return seen | dict(zip(admitted, probe(admitted), strict=True))

        def sides(results: ranges.Results) -> list[Probe]:
            # Only an edge at or above the floor can lead to advice.
            edges = (edge for edge in ranges.edges(results) if edge[0] >= inside[0])
            return [side for edge in edges for place in edge if (side := results[place])]

        results = confirmed(self._prober, search, sides)
        if self._better:
            best = min(self._better, key=lambda trial: len(trial.outcome.failures))
            return Chart(self._trials, best, name, self._say).draw(extra)
        if results is None:
            return replace(found, findings=("the tests pass and fail under the same pins",))
        errors = {
            versions[place]: None if probe.passed else self._prober.failure(probe).error
            for place, probe in results.items()
            if probe
        }
        untested = [versions[place] for place in sorted(results) if not results[place]]
        # Those for other Pythons, and those that came out after `as-of`.
        offered = (r.version for r in self._trials.catalog.releases.of(name) if not r.yanked)
        others = {v for v in offered if not v.is_prerelease} - set(map(Version, versions))
        found = advise(found, versions, errors, untested, list(map(str, others)))
        if failing := len(self._anchor.outcome.failures):
            left_out = f"left out: {counted(failing, 'test')} that no release was seen to pass"
            found = replace(found, findings=(*found.findings, left_out))
            found = keeping_cap(found, "not all tests pass")
        if self._has_lost_tests:
            hint = "some releases gave no answer because tests skip there; may-skip allows that"
            found = replace(found, findings=(*found.findings, hint))
        return found
