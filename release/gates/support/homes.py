"""Find where the packages of a wheel lie among the project's files."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

from canary.gating.cells import layout
from canary.gating.packages import Archive
from canary.model.cell import Snapshot
from canary.model.subject import NOT_THE_LIBRARY
from release.gates.support.candidate import Candidate


@dataclass(frozen=True)
class Homes:
    # The place in the project of each top-level entry of the wheel, such as src/app for app.
    sources: dict[str, str]
    # Entries with modules whose source is nowhere to be found.
    untraced: tuple[str, ...]
    # Whole packages that belong in the wheel, or that its code imports, and that it lacks.
    left_behind: tuple[str, ...]

    def place(self, file: str) -> str | None:
        """Say where a file of the project would be installed."""
        for entry, source in self.sources.items():
            if f"{file}/".startswith(f"{source}/"):
                return entry + file.removeprefix(source)
        return None

    def source(self, installed: str) -> str | None:
        """Say where an installed file would lie in the project."""
        entry, slash, inner = installed.partition("/")
        return self.sources[entry] + slash + inner if entry in self.sources else None


def _renamed(modules: set[str], files: set[str]) -> str | None:
    """Find the folder with most of a package's modules, which package_dir may have renamed."""
    folders = {str(PurePosixPath(file).parent) for file in files if file.endswith("/__init__.py")}
    scores = {
        folder: sum(f"{folder}/{module}" in files for module in modules)
        for folder in sorted(folders, key=lambda folder: (len(folder), folder))
        if folder.partition("/")[0] not in NOT_THE_LIBRARY
    }
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and 2 * scores[best] > len(modules) else None


def _trace(candidate: Candidate, wheel: Archive) -> Homes:
    source, subject = candidate.source, candidate.subject(wheel)
    planned = layout.plan(Snapshot(source.folder, source.files, ""), subject)
    modules = defaultdict(set)
    for file in (file for file in subject.files if file.endswith(".py")):
        entry, _, inner = file.partition("/")
        if inner and entry.isidentifier() and entry not in {*planned.sources, *NOT_THE_LIBRARY}:
            modules[entry].add(inner)
    found = {entry: _renamed(modules[entry], set(source.files)) for entry in modules}
    sources = {**planned.sources, **{entry: home for entry, home in found.items() if home}}
    homes = Homes(sources, tuple(entry for entry, home in found.items() if not home), ())
    taken_out = sorted(set(source.files).difference(planned.kept))
    return Homes(sources, homes.untraced, tuple(f for f in taken_out if not homes.place(f)))


def of(candidate: Candidate, wheel: Archive) -> Homes:
    return candidate.once(("homes", wheel), lambda: _trace(candidate, wheel))
