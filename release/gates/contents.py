"""Hold each wheel's files against the project's, and against those of the last release."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from canary._util.words import counted, listed
from canary.gating.packages import Archive, imports
from canary.model.subject import module_name
from canary.project import git
from release.gates.support import changes, earlier, homes, roles
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem, Summary
from release.options import matches

_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1"


def _importable(path: str) -> str:
    """Give one name to a module's source and its compiled form."""
    folder, _, name = path.rpartition("/")
    return f"{folder}/{module}.py" if (module := module_name(name)) else path


def _left_out(candidate: Candidate, wheel: Archive) -> dict[str, str]:
    """Return the committed files of the package that a wheel lacks, by their place in it."""
    found = homes.of(candidate, wheel)
    shipped = set(map(_importable, wheel.files))
    left_out = {}
    for file in candidate.source.files:
        place = found.place(file) or (
            file.removeprefix("src/") if file in found.left_behind else None
        )
        if not place or {_importable(place), _importable(place.removesuffix(".in"))} & shipped:
            continue
        # A link to a folder is shipped as that folder's files.
        is_folder = (candidate.source.folder / file).is_dir()
        if not is_folder or not any(name.startswith(f"{place}/") for name in shipped):
            left_out[place] = file
    meant = candidate.options.meant_to_lack
    return {place: file for place, file in left_out.items() if not matches(file, meant)}


def _always_left_out(candidate: Candidate, left_out: dict[str, str]) -> set[str]:
    """Return the places of those that the last release had in its source, and left out too."""
    if not left_out or not (last := earlier.last(candidate)):
        return set()
    shipped = set(map(_importable, last.wheel.files))
    # A wheel that lacks the package is no precedent.
    if not any(file.endswith(".py") for file in shipped):
        return set()
    absent = {place for place in left_out if _importable(place) not in shipped}
    old = {p for p in absent if not last.sources.isdisjoint((left_out[p], p, f"src/{p}"))}
    # One more of a kind of which it ships none, such as a further icon's source.
    kinds = {PurePosixPath(p).suffix for p in old} - {PurePosixPath(f).suffix for f in shipped}
    return old | {
        place
        for place in absent
        if (path := PurePosixPath(place)).suffix in kinds - {""}
        and not roles.is_named(candidate.built.own, path.name)
    }


def _sorted_out(candidate: Candidate, wheel: Archive) -> tuple[tuple[str, ...], list[str]]:
    """Return the files that a wheel must not lack, and those that users already do without."""
    left_out = _left_out(candidate, wheel)
    is_compiled = any(file.endswith(roles.COMPILED) for file in candidate.built.installed)
    wanted = {
        place: file
        for place, file in left_out.items()
        if not roles.is_for_developers(place)
        and not (is_compiled and roles.COMPILED_FROM.search(file))
    }
    # Whatever its name and its past, a module that the package imports is part of it.
    code = [p for p in left_out if p.endswith(".py") and not re.search("(^|/)tests?/", p)]
    needed = imports.needed(candidate.subject(wheel), code)
    old = _always_left_out(candidate, wanted) - needed
    missing = (wanted.keys() - old) | needed
    return tuple(sorted(left_out[p] for p in missing)), sorted(left_out[p] for p in old)


def _code(wheel: Archive) -> dict[str, bytes]:
    """Read the modules, but not those that the repair of a wheel for Windows patches."""
    code = {file: wheel.content(file) for file in wheel.files if file.endswith(".py")}
    return {n: c.replace(b"\r\n", b"\n") for n, c in code.items() if b"delvewheel" not in c}


def _foreign(candidate: Candidate) -> Findings:
    """Refuse a wheel from elsewhere that is of another commit. Generated files may differ."""
    own = candidate.built.own
    committed = set(map(homes.of(candidate, own).place, candidate.source.files))
    expected = {name: code for name, code in _code(own).items() if name in committed}
    for wheel in candidate.built.wheels:
        if other := [n for n, code in _code(wheel).items() if expected.get(n, code) != code]:
            cause = f"{wheel} was not built from this commit: it has another {listed(other)}"
            yield Problem(cause, "Build the wheels again.")


def _ignored(candidate: Candidate, wheel: Archive) -> Findings:
    """Name the files that the package has on this machine only. One may be its data."""
    found = homes.of(candidate, wheel)
    if not candidate.source.commit or not found.sources:
        return
    arguments = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--")
    files = git.demand(candidate.folder, *arguments, *found.sources.values()).split("\0")
    ignored = {
        place: file
        for file in files
        if (place := found.place(file)) and place not in wheel.files
        if not roles.is_for_developers(place) and not matches(file, candidate.options.unshipped)
    }
    needed = imports.needed(candidate.subject(wheel), [p for p in ignored if p.endswith(".py")])
    if needed:
        yield Problem(
            f"the package imports {listed(sorted(ignored[p] for p in needed))}, which git ignores",
            "Commit it: only committed files are built.",
        )
    if rest := [file for place, file in ignored.items() if place not in needed]:
        yield Note(f"in the package, but ignored by git and so not shipped: {listed(rest)}")


def _pointers(wheel: Archive) -> Findings:
    if files := [f for f in wheel.files if wheel.content(f, len(_LFS_POINTER)) == _LFS_POINTER]:
        yield Problem(
            f"{wheel} has a Git LFS pointer in place of {listed(files)}",
            "Run `git lfs install` and `git lfs pull`. On GitHub, check out with `lfs: true`.",
        )


def examine(candidate: Candidate) -> Findings:
    built = candidate.built
    yield from changes.strays(candidate)
    yield from _ignored(candidate, built.wheels[0])
    if candidate.options.wheels:
        yield from _foreign(candidate)
    lacking = defaultdict(list)
    for wheel in built.wheels:
        yield from _pointers(wheel)
        missing, old = _sorted_out(candidate, wheel)
        if missing:
            lacking[missing].append(str(wheel))
        if old:
            yield Note(f"left out of the wheel, as in {earlier.last(candidate)}: {listed(old)}")
        for entry in homes.of(candidate, wheel).untraced:
            yield Note(f"{entry} is not compared: the build makes it from no folder of the project")
    for files, wheels in lacking.items():
        too = "" if set(files) <= set(built.sdist.members) else "the sdist and "
        yield Problem(
            f"{counted(len(files), 'file')} of the package did not reach {listed(wheels, 2)}: "
            f"{listed(list(files), 20)}",
            f"Include them in {too}the wheel through the backend's settings, or list them in "
            "`unshipped` if that is meant.",
        )
    yield Summary("no module or data file is missing")
    if last := earlier.last(candidate):
        yield from changes.since(candidate, last)
        yield Summary(f"nothing is lost since {last}")
