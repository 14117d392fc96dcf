"""Run a cause's probe with the wheel of a commit in place of a release."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from packaging.requirements import Requirement

from canary._util import threads
from canary._util.errors import Uninstallable, Unrecognised
from canary._util.files import digest_of
from canary._util.words import shortened
from canary.blame.commits.wheels import Wheels
from canary.blame.found import Proof
from canary.model.evidence import Trial
from canary.model.outcome import Failure
from canary.model.pins import Request, name_of
from canary.model.python import Python
from canary.model.sameness import gist
from canary.model.subject import Subject
from canary.search.boundary import Probe


def extras_in_use(release: Subject, python: Python, versions: Mapping[str, str]) -> Iterator[str]:
    """Yield the extras of a release that add packages, all of which are installed."""
    always = release.dependencies(python)
    for extra in release.offered_extras:
        needs = release.dependencies(python, [extra])
        if needs != always and all(
            name in versions and need.specifier.contains(versions[name], prereleases=True)
            for name, need in needs.items()
        ):
            yield extra


def _with_wheel(trial: Trial, package: str, wheel: str) -> Request:
    """Ask for a trial's versions again, unless the wheel's own requirements force others.

    The wheel may carry any version, so it overrides whatever is required of its package.
    """

    def others(lines: Sequence[str]) -> tuple[str, ...]:
        return tuple(line for line in lines if name_of(line) != package)

    request, resolution = trial.request, trial.cell.resolution
    return Request(
        lifted=others(request.lifted),
        overrides=(*others(request.overrides), wheel),
        constraints=others([p.pin for p in resolution.packages if p.url and p.name in trial.pins]),
        prefer=tuple(pin for pin in resolution.pins if pin[0] != package),
        prereleases=request.prereleases,
        as_of=request.as_of,
        undated=request.undated,
        at_once=True,
        uncapped=tuple(cap for cap in resolution.uncapped if name_of(cap[1]) != package),
    )


class CommitProber:
    """Tries commits among the other packages of the probe `among`."""

    def __init__(
        self,
        proof: Proof,
        among: Probe,
        wheels: Wheels,
        extras: Sequence[str],
        say: Callable[[str], None],
    ) -> None:
        self._lab, self._boundary = proof.lab, proof.boundary
        self._among, self._wheels, self._extras, self._say = among, wheels, extras, say
        # A trial, or why there is none.
        self._trials: dict[str, Trial | str] = {}
        # Each commit with whether it ran alone. Once cells have clashed, only such a run counts.
        self._tried: set[tuple[str, bool]] = set()

    def _try(self, sha: str) -> Trial | str:
        lab, package = self._lab, self._boundary.package
        try:
            wheel = self._wheels.at(sha)
        except (Uninstallable, Unrecognised) as error:
            return str(error)
        line = str(Requirement(f"{package}[{','.join(self._extras)}] @ {wheel.as_uri()}"))
        trial = lab.attempt(_with_wheel(lab.trial(self._among), package, line))
        answer = lab.reading(trial.outcome)
        is_new_error = (
            isinstance(answer, Failure) and gist(answer.error) != self._boundary.bad.error
        )
        if is_new_error and lab.may_clash([answer]):
            trial = lab.trials.run(trial.request, trial.cell, alone=True)
        resolution = trial.cell.resolution
        if not ((installed := resolution.package(package)) and installed.url):
            return next((f.error for f in trial.outcome.failures), "it was not installed")
        # Many commits share a version. This puts the commit into the label that tells probes apart.
        labelled = replace(installed, content=sha + digest_of(wheel))
        packages = tuple(labelled if p is installed else p for p in resolution.packages)
        cell = replace(trial.cell, resolution=replace(resolution, packages=packages))
        return replace(trial, cell=cell)

    def probe(self, sha: str) -> Probe | None:
        """Read a commit's trial. Reruns may have corrected it since the last time."""
        trial = self._trials[sha]
        return self._lab.read(trial) if isinstance(trial, Trial) else None

    def passes(self, sha: str) -> bool | None:
        """None unless it passes, or fails as the first bad release does."""
        probe = self.probe(sha)
        is_telling = probe and (probe.passed or probe.error == self._boundary.bad.error)
        return probe.passed if probe and is_telling else None

    def in_words(self, sha: str) -> str:
        trial, probe, passes = self._trials[sha], self.probe(sha), self.passes(sha)
        if passes is not None:
            return "passes" if passes else "fails"
        if probe:
            return f"fails with another error ({shortened(self._lab.failure(probe).error)})"
        return f"gives no answer ({shortened(trial)})" if type(trial) is str else "gives no answer"

    def pass_at(self, shas: Sequence[str]) -> list[bool | None]:
        is_alone = self._lab.how["alone"]
        new = [sha for sha in shas if (sha, is_alone) not in self._tried]
        self._tried.update((sha, is_alone) for sha in new)
        self._trials.update(zip(new, threads.each(self._try, new), strict=True))
        for sha in new:
            self._say(f"{self._boundary.package} at {sha[:10]}: {self.in_words(sha)}")
        return list(map(self.passes, shas))
