"""The search for one cause's first bad commit."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace

from packaging.version import Version

from canary._util.errors import NotApplicable, Obstacle
from canary._util.words import counted
from canary.blame.commits.clone import Clone, cloned
from canary.blame.commits.ends import End, Point, end_of, point_of, whereabouts
from canary.blame.commits.probing import CommitProber, extras_in_use
from canary.blame.commits.wheels import Wheels
from canary.blame.found import Proof
from canary.model.commit import Commit
from canary.search.boundary import Probe
from canary.search.commit_graph import CommitGraph
from canary.search.confirming import confirmed


class CommitSearch:
    def __init__(self, proof: Proof, named: str | None, say: Callable[[str], None]) -> None:
        """`named` is the repository's path or address, if the user gave one."""
        self._proof, self._lab, self._package = proof, proof.lab, proof.boundary.package
        self._named, self._say, self._uv = named, say, proof.lab.trials.catalog.uv
        self._graph: CommitGraph | None = None

    def conduct(self) -> Commit:
        """Return the commit, or raise an Obstacle that says why there is none."""
        boundary = self._proof.boundary
        ends = good, bad = end_of(self._proof, boundary.good), end_of(self._proof, boundary.bad)
        if not bad.branch and Version(bad.package.version) < Version(good.package.version):
            raise NotApplicable("the release that fails is the older one")
        faults = []
        for where in whereabouts(self._named, (bad, good)):
            self._say(f"{self._package}: reading {where.remote}")
            with contextlib.ExitStack() as held:
                try:
                    clone = held.enter_context(cloned(where.remote, self._uv.new_folder()))
                    points = [point_of(end, clone) for end in ends]
                except Obstacle as error:
                    faults.append(str(error))
                    continue
                first, *untested = (
                    replace(commit, url=where.home.commit_link(commit.sha) if where.home else None)
                    for commit in clone.describe(self._bisect(clone, where.folder, ends, points))
                )
                return replace(first, untested=tuple(untested))
        why = "; ".join(dict.fromkeys(faults)) or "its metadata names no repository"
        fix = "" if self._named else f". To name one, use --repository {self._package}=URL_OR_PATH"
        raise NotApplicable(why + fix)

    def _prober(self, wheels: Wheels, ends: Sequence[End], points: Sequence[Point]) -> CommitProber:
        """Find pins under which the two commits do as their releases do."""
        python = self._lab.setup.python
        extras = {
            extra
            for end in ends
            if end.release
            for extra in extras_in_use(end.release, python, end.probe.pins)
        }
        faults = []
        # The other packages stay as the first bad release has them, unless the last good cannot.
        for among in reversed(ends):
            prober = CommitProber(self._proof, among.probe, wheels, sorted(extras), self._say)
            answers = prober.pass_at([point.sha for point in points])
            if answers == [True, False]:
                return prober
            faults += [
                f"unlike {end.package.label}, a build of {called} {prober.in_words(sha)}"
                for end, (sha, called), answer in zip(ends, points, answers, strict=True)
                if answer is not end.probe.passed
            ]
        raise NotApplicable(faults[0])

    def _bisect(
        self, clone: Clone, hint: str, ends: Sequence[End], points: Sequence[Point]
    ) -> list[str]:
        (good, good_name), (bad, bad_name) = points
        parents, forks = clone.between(good, bad), clone.forks(good, bad)
        if not forks:
            raise NotApplicable(f"{good_name} and {bad_name} share no history in {clone.remote}")
        if not parents:
            raise NotApplicable(f"{bad_name} has no commit that {good_name} lacks")
        wheels = Wheels(self._uv, clone, self._lab.setup, self._package, hint)
        prober = self._prober(wheels, ends, points)
        self._say(
            f"{self._package}: {counted(len(parents), 'commit')} from {good_name} to {bad_name}"
        )

        def search() -> list[str]:
            self._graph = graph = CommitGraph(parents)
            # The last good release may be on a maintenance branch, with a fix of its own.
            graph.answers.update(zip(forks, prober.pass_at(forks), strict=True))
            failing = [fork for fork in forks if graph.answers[fork] is False]
            return failing[:1] or graph.bisect(prober.pass_at, self._lab.width)

        def sides(found: list[str]) -> list[Probe]:
            assert self._graph
            passed = filter(self._graph.answers.get, self._graph.rim(found))
            return [probe for sha in (found[0], *passed) if (probe := prober.probe(sha))]

        found = confirmed(self._lab, search, sides)
        if found is None or prober.passes(found[0]) is not False:
            raise NotApplicable("the test passes and fails at the same commit")
        if older := next((sha for sha in found if sha not in parents), None):
            raise NotApplicable(
                f"the break may be older than both releases: {older[:10]}, which both descend "
                f"from, {prober.in_words(older)}"
            )
        return found

    def progress(self) -> str:
        """Say how far a search got that was cut short."""
        if not self._graph:
            return ""
        left = counted(len(self._graph.suspects()), "commit")
        return f", with {left} left, up to {self._graph.bad[:10]}"
