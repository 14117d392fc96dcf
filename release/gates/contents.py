"""Check that no module or data file of the package is missing from a wheel."""

import re
from collections import defaultdict
from collections.abc import Iterator

from canary._util.words import counted, listed
from canary.gating.packages import Archive, imports
from canary.model.subject import module_name
from canary.project import git
from release.gates.support import homes
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem, Summary
from release.options import matches

# What projects keep inside a package and leave out of the wheel on purpose.
_FOR_DEVELOPERS = re.compile(
    r"(^|/)(tests?|testsuite|docs?|examples?|benchmarks?|__pycache__|[^/]*\.egg-info)/"
    r"|(^|/)(test_[^/]*|[^/]*_tests?|tests|conftest)\.py$|(^|/)\.[^/]+(/|$)|\.py[co]$"
    r"|(^|/)(README|CHANGE(S|LOG)|CONTRIBUTING|TODO|AGENTS|CLAUDE|LICEN[CS]E)(\.(md|rst|txt))?$"
    r"|(^|/)(Makefile|CMakeLists\.txt|meson\.build|Cargo\.(toml|lock)|BUILD(\.bazel)?|ruff\.toml)$"
)
# Sources that a build turns into something else, by the endings of what it makes of them.
_BUILT_FROM = {
    (".so", ".pyd", ".dll", ".dylib"): re.compile(
        r"\.(c|cc|cpp|cxx|h|hh|hpp|m|cu|f|f90|rs|pyx|pxd|pxi)(\.in|\.tp)?$"
    ),
    (".mo",): re.compile(r"\.pot?$"),
}


def _importable(path: str) -> str:
    """Give one name to a module's source and its compiled form."""
    folder, _, name = path.rpartition("/")
    return f"{folder}/{module}.py" if (module := module_name(name)) else path


def _missing(candidate: Candidate, wheel: Archive) -> Iterator[str]:
    found = homes.of(candidate, wheel)
    shipped = set(map(_importable, wheel.files))
    every_file = [file for built in candidate.built.wheels for file in built.files]
    consumed = [
        sources
        for endings, sources in _BUILT_FROM.items()
        if any(file.endswith(endings) for file in every_file)
    ]
    excused = {}
    for file in candidate.source.files:
        place = found.place(file) or (file if file in found.left_behind else None)
        if not place or {_importable(place), _importable(place.removesuffix(".in"))} & shipped:
            continue
        # A link to a folder is shipped as that folder's files.
        if (candidate.source.folder / file).is_dir() and any(
            name.startswith(f"{place}/") for name in shipped
        ):
            continue
        is_consumed = any(sources.search(file) for sources in consumed)
        if not is_consumed and not _FOR_DEVELOPERS.search(place):
            yield file
        elif place.endswith(".py") and not re.search("(^|/)tests?/", place):
            excused[place] = file
    # Whatever its name, a module that the package imports is part of it.
    yield from sorted(map(excused.__getitem__, imports.needed(candidate.subject(wheel), excused)))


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


def _ignored(candidate: Candidate, wheel: Archive) -> Iterator[str]:
    """List the files that the package has on this machine only. One may be its data."""
    found = homes.of(candidate, wheel)
    if candidate.source.commit and found.sources:
        ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--")
        for file in git.demand(candidate.folder, *ignored, *found.sources.values()).split("\0"):
            place = found.place(file)
            if place and place not in wheel.files and not _FOR_DEVELOPERS.search(place):
                yield file


def examine(candidate: Candidate) -> Findings:
    built = candidate.built
    lacking = defaultdict(list)
    for wheel in built.wheels:
        missing = _missing(candidate, wheel)
        if files := tuple(f for f in missing if not matches(f, candidate.options.unshipped)):
            lacking[files].append(str(wheel))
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
    if candidate.options.wheels:
        yield from _foreign(candidate)
    if ignored := list(_ignored(candidate, built.wheels[0])):
        yield Note(f"in the package, but ignored by git and so not shipped: {listed(ignored)}")
    yield Summary("no module or data file is missing")
