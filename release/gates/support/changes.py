"""Find what a wheel has lost since the last release, and its stray top-level names."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from packaging.utils import canonicalize_name

from canary._util.words import counted, listed
from canary.gating.packages import Archive, imports
from canary.model.subject import NOT_THE_LIBRARY, module_name
from canary.project import git
from release.gates.support import earlier, extras, homes, modules
from release.gates.support.candidate import Candidate
from release.gates.support.earlier import Earlier
from release.gates.support.findings import Findings, Note, Problem
from release.gates.support.roles import is_for_developers, is_named
from release.options import matches

# Every project has these, so two that install them overwrite each other's files.
_STRAY = NOT_THE_LIBRARY | {
    *("bench", "benchmark", "benchmarks", "build", "ci", "demo", "demos", "dist", "example"),
    *("integration_tests", "noxfile", "samples", "scripts", "src", "testing", "tools", "venv"),
}
_BINARY = re.compile(r"\.(so|pyd|dll|dylib|exe)(\.\d+)*$")
_IF_MEANT = "or list it in `dropped` if that is meant."


def _top_level(files: Iterable[str], *, with_data: bool = False) -> set[str]:
    names = set()
    for file in files:
        first, _, inner = file.partition("/")
        if module_name(PurePosixPath(file).name) or (with_data and inner):
            names.add(first if inner else module_name(file) or "")
    return set(filter(str.isidentifier, names))


def _is_stray(name: str, wheel: Archive) -> bool:
    is_common = name.lower() in _STRAY or bool(re.fullmatch(r"tests?_\w+|\w+_tests", name))
    return is_common and not f"{wheel.name}-".startswith(f"{canonicalize_name(name)}-")


def strays(candidate: Candidate) -> Findings:
    allowed = candidate.options.top_level
    found = {
        name
        for wheel in candidate.built.wheels
        for name in _top_level(wheel.files, with_data=True)
        if _is_stray(name, wheel) and not matches(name, allowed)
    }
    if found:
        yield Problem(
            f"the wheel installs {listed(sorted(found))} at the top level of site-packages",
            "Exclude that in the backend's settings, or list it in `top-level` if users need it.",
        )


def _names(candidate: Candidate, last: Earlier) -> Findings:
    wheel, options = candidate.built.own, candidate.options
    old, new = (
        {name for name in _top_level(files) if name[0] != "_" and not _is_stray(name, wheel)}
        for files in (last.wheel.files, candidate.built.installed)
    )
    used = {point.value.partition(":")[0].split(".")[0] for point in modules.entry_points(wheel)}
    lost = {name for name in old - new if not matches(name, options.dropped)}
    added = {
        name
        for name in new - old - used
        if len(new) > 1 and canonicalize_name(name) != wheel.name and not name.endswith("__mypyc")
        if not matches(name, options.top_level)
        if not any(
            use.module == name and use.file.split("/")[0].removesuffix(".py") != name
            for use in imports.mentioning(candidate.subject(wheel), name)
        )
    }
    # To be as the release before the last was is to undo an accident.
    if (lost or added) and (older := earlier.before(candidate, last)):
        usual = _top_level(older.wheel.files)
        lost, added = lost & usual if new & (old | usual) else lost, added - usual
    for name in sorted(lost):
        cause = f"{last} has the top-level name {name}, and this release does not"
        yield Problem(cause, f"Ship it, {_IF_MEANT}")
    if added and old:
        yield Problem(
            f"the wheel installs {listed(sorted(added))} at the top level, and {last} does not",
            "Exclude that in the backend's settings, or list it in `top-level` if it is meant.",
        )


def _offers(wheel: Archive) -> Iterator[tuple[str, str, str]]:
    """Yield the kind and name of what users call or ask for, and the code that it leads to."""
    for point in modules.entry_points(wheel):
        is_command = point.group in modules.COMMANDS
        module = point.value.partition(":")[0].strip()
        # pytest loads a plugin whatever its name.
        name = module if point.group == "pytest11" else point.name
        yield "script" if is_command else f"{point.group} entry point", name, point.value
    for file in wheel.files:
        if script := re.fullmatch(r"[^/]+\.data/scripts/([^/]+?)(\.(py|exe|bat|cmd))?", file):
            yield "script", script[1], ""
    for extra in filter(extras.is_for_users, wheel.extras):
        yield "extra", extra, ""


def _lost_offers(candidate: Candidate, last: Earlier) -> Findings:
    old = set(_offers(last.wheel))
    for wheel in candidate.built.wheels:
        new = set(_offers(wheel))
        kept = {(kind, name) for kind, name, _ in new}
        # An entry point may have been filed under the wrong group.
        moved = {(name, code) for _, name, code in new - old if code}
        for kind, name, code in sorted(old):
            is_kept = (kind, name) in kept or (
                kind == "scripts entry point" and (name, code) in moved
            )
            # One that led nowhere was of no use.
            top = re.split(r"[.: ]", code)[0]
            is_kept |= bool(top) and kind != "script" and top not in _top_level(last.wheel.files)
            if not is_kept and not matches(name, candidate.options.dropped):
                cause = f"{last} has the {kind} {name}, and this release does not"
                yield Problem(cause, f"Declare it again, {_IF_MEANT}")


def _was_deleted(candidate: Candidate, path: str | None) -> bool:
    if not path or not candidate.source.commit or (candidate.folder / path).exists():
        return False
    return bool(git.ask(candidate.folder, "rev-list", "-1", "HEAD", "--", f":(literal){path}"))


def _is_missed(candidate: Candidate, last: Earlier, file: str) -> bool:
    """Say whether a data file that the project no longer has was lost, rather than retired."""
    wheel, path = candidate.built.own, PurePosixPath(file)
    shipped = candidate.built.folders
    if path.name == "py.typed":
        return path.parent in shipped and not any(
            f"{p}/py.typed" in wheel.files for p in path.parents
        )
    if path.parents[-2] not in shipped or path.name in candidate.built.filenames:
        return False
    gone = [folder.name for folder in path.parents[:-1] if folder not in shipped][-1:]
    if is_named(wheel, path.name):
        return True
    if is_named(last.wheel, path.name) or path.suffix in (".pyi", ".mo"):
        return False
    source = homes.of(candidate, wheel).source(file)
    is_uncommitted = bool(source and (candidate.folder / source).exists())
    has_kin = any(name.endswith(path.suffix) for name in candidate.built.filenames)
    is_sought = any(is_named(wheel, folder) for folder in gone if len(folder) > 3)
    if not (is_uncommitted or is_sought or not has_kin) or _was_deleted(candidate, source):
        return False
    # What only the last release had, and no code names, was litter.
    older = earlier.before(candidate, last)
    return is_sought or not older or file in older.wheel.files


def _lost_packages(candidate: Candidate, last: Earlier) -> Findings:
    """Find a public subpackage that is not even in the source, though nothing says it should go."""
    built, version = candidate.built, candidate.built.sdist.parsed_version
    series = slice(1 if version.major else 2)
    if version.release[series] != last.version.release[series]:
        return
    found, names = homes.of(candidate, built.own), {folder.name for folder in built.folders}
    names |= {module_name(PurePosixPath(f).name) or "" for f in built.installed}
    inits = (f for f in last.wheel.files if f.endswith("/__init__.py") and "/_" not in f[:-12])
    lost = [
        f"{folder}/"
        for init in inits
        if (folder := PurePosixPath(init).parent).parent in built.folders
        and folder.name not in names
        if (source := found.source(init)) and source not in candidate.source.files
        if not is_for_developers(init) and not matches(init, candidate.options.meant_to_lack)
        if not _was_deleted(candidate, source)
    ]
    if lost:
        cause = f"{last} has {listed(lost)}, which this release lacks and no commit deleted"
        yield Problem(cause, f"Commit and ship it, {_IF_MEANT}")


def _lost_data(candidate: Candidate, last: Earlier) -> Findings:
    """Compare what the project does not commit. The committed files are held against the wheel."""
    built, options = candidate.built, candidate.options
    committed = set(map(homes.of(candidate, built.own).place, candidate.source.files))
    gone = [
        file
        for file in last.wheel.files
        if file not in built.installed and file not in committed
        if "/" in file and file.partition("/")[0].replace("-stubs", "").isidentifier()
        if not file.endswith(".py") and not _BINARY.search(file) and not is_for_developers(file)
        if not matches(file, options.meant_to_lack)
    ]
    if lost := [file for file in gone if _is_missed(candidate, last, file)]:
        yield Problem(
            f"{last} has {counted(len(lost), 'data file')} that this release lacks: "
            f"{listed(lost, 20)}",
            f"Commit or generate each, and include it in the sdist and the wheel, {_IF_MEANT}",
        )
    if retired := sorted(set(gone).difference(lost)):
        yield Note(f"in {last}, and no longer shipped: {listed(retired)}")


def since(candidate: Candidate, last: Earlier) -> Findings:
    yield from _names(candidate, last)
    yield from _lost_offers(candidate, last)
    yield from _lost_packages(candidate, last)
    yield from _lost_data(candidate, last)
