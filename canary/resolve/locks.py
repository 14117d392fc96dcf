"""Lock files of every kind, as the versions that they hold for one interpreter."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from canary._util.errors import NotApplicable, Obstacle, UsageError
from canary._util.words import without_credentials
from canary.model.python import Python
from canary.project import poetry, workspace
from canary.project.requirements import UNNAMED, exact_version, read_hashed
from canary.project.text import read_pyproject, read_toml, table_at
from canary.resolve import origins
from canary.resolve.resolver import direct_url
from canary.resolve.uv import Uv
from canary.resolve.vetting import files_of

Entry = dict[str, Any]
# pip too refuses the weaker algorithms.
_HASH = re.compile(r"sha(256|384|512):\w+")


@dataclass(frozen=True)
class Locked:
    version: str | None = None
    url: str | None = None
    # Of the files that may be installed, as ALGORITHM:DIGEST.
    hashes: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Lock:
    requires_python: str | None
    packages: dict[str, Locked]


@dataclass(frozen=True)
class Wanted:
    """What decides where a lock holds several releases of a package."""

    extras: tuple[str, ...]
    groups: tuple[str, ...]
    declared: tuple[Requirement, ...]


def read(path: Path, project: Path, python: Python, wanted: Wanted, uv: Uv) -> Lock:
    kind = path.name.lower()
    try:
        if kind in ("poetry.lock", "pdm.lock"):
            document = _translated(path, python, wanted.declared)
            return _from_pylock(document, path, path.parent, python, wanted.extras, uv)
        if kind == "uv.lock" or kind.endswith(".toml"):
            file = _export(path, project, wanted, uv) if kind == "uv.lock" else path
            return _from_pylock(read_toml(file), path, file.parent, python, wanted.extras, uv)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(f"{path} is not a valid lock file ({error!r}). Lock again.") from None
    return Lock(None, _from_requirements(path, project, python, uv))


def _refusal(path: Path, address: str) -> NotApplicable:
    # The same name and version on another index may be a stranger's package.
    return NotApplicable(
        f"{path.name} is for the index {without_credentials(address)}. Give uv that "
        "index too, as with UV_DEFAULT_INDEX, or lock again."
    )


def _check_index(path: Path, name: str, address: str, uv: Uv) -> None:
    # uv itself calls its lock out of date once its settings lack an index of it.
    is_stale = path.name.lower() == "uv.lock" and not uv.indexes.is_set(address)
    if is_stale or not uv.indexes.supplies(canonicalize_name(name), address):
        raise _refusal(path, address)


def _strong(hashes: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(_HASH.fullmatch, map(str.lower, hashes)))


def _from_requirements(path: Path, project: Path, python: Python, uv: Uv) -> dict[str, Locked]:
    named = origins.of_requirements(path)
    for index in named.asked:
        if index is not origins.PUBLIC and not uv.indexes.is_set(index["url"]):
            raise _refusal(path, index["url"])
    for name, index in named.bound:
        if index is not origins.PUBLIC:
            _check_index(path, name, index["url"], uv)
    packages: dict[str, Locked] = {}
    for line, hashes in read_hashed(path, project):
        if not python.selects(line.marker):
            continue
        if not (version := exact_version(line)) and not line.url:
            raise UsageError(
                f"lock: {path} does not pin {str(line)!r}. Write {line.name}==VERSION, or make "
                "the file with `uv pip compile`."
            )
        name = str(line.url) if line.name == UNNAMED else canonicalize_name(line.name)
        hashes += map(":".join, re.findall(r"[#&](sha\d+)=(\w+)", line.url or ""))
        earlier = packages.get(name, Locked(version, line.url))
        packages[name] = Locked(version, line.url, earlier.hashes | _strong(hashes))
        if (earlier.version, earlier.url) != (version, line.url):
            raise UsageError(
                f"lock: {path} pins {without_credentials(name)} twice. Remove one line."
            )
    return packages


def _without_conflicts(path: Path, project: Path, wanted: Wanted) -> Iterator[str]:
    """Yield options for as much of a uv.lock as can be installed together.

    uv would export extras and groups that conflict with nothing to tell their releases apart.
    """
    usual = table_at(read_pyproject(project), "tool", "uv").get("default-groups")
    groups = (*wanted.groups, *(usual if isinstance(usual, list) else ()))
    liked = [*(f"extra={e}" for e in wanted.extras), *(f"group={g}" for g in groups)]
    conflicts = read_toml(path).get("conflicts", ())
    if all({"extra", "group"} & side.keys() for conflict in conflicts for side in conflict):
        yield "--all-packages"
    for conflict in conflicts:
        sides = [f"{k}={side[k]}" for side in conflict for k in ("extra", "group") if k in side]
        kept = next((side for side in liked if side in sides), None)
        yield from (f"--no-{side}" for side in sides if side != kept)


def _export(path: Path, project: Path, wanted: Wanted, uv: Uv) -> Path:
    output = uv.new_folder() / "pylock.toml"
    member = project if workspace.around(project).root == path.parent else path.parent
    export = ("export", "--frozen", "--quiet", "--project", member, "--output-file", output)
    most = ["--all-extras", "--all-groups", *_without_conflicts(path, project, wanted)]
    for choice in (most, [f"--extra={extra}" for extra in wanted.extras]):
        try:
            uv(*export, *choice)
        except Obstacle as error:
            problem = error
        else:
            return output
    raise UsageError(f"{path} cannot be read ({problem}). Run `uv lock`.")


def _translated(path: Path, python: Python, declared: Iterable[Requirement]) -> Entry:
    """Read a lock of Poetry or PDM in the standard's terms."""
    document = read_toml(path)
    packages = document.get("package", ())
    # Before Poetry 1.3 the hashes had a table of their own.
    apart = {canonicalize_name(n): f for n, f in table_at(document, "metadata", "files").items()}
    for package in packages:
        package.setdefault("files", apart.get(canonicalize_name(package["name"]), ()))

    def fitness(package: Entry) -> tuple[bool, bool, Version]:
        name, version = canonicalize_name(package["name"]), Version(package["version"])
        bounds = (r.specifier for r in declared if canonicalize_name(r.name) == name)
        return (
            python.meets(package.get("python-versions") or package.get("requires_python")),
            all(bound.contains(version, prereleases=True) for bound in bounds),
            version,
        )

    metadata = document.get("metadata", {})
    targets = [target["requires_python"] for target in metadata.get("targets", ())]
    targets = targets or list(map(str, poetry.alternatives(metadata.get("python-versions", "*"))))
    return {
        "requires-python": next(filter(python.meets, targets), targets[0]),
        # Of several with one name, the last counts.
        "packages": [_as_pylock(package) for package in sorted(packages, key=fitness)],
    }


def _as_pylock(package: Entry) -> Entry:
    source = package.get("source", {})
    marker = package.get("markers") or package.get("marker")
    if isinstance(marker, dict):
        everywhere = set(package.get("groups", ())) - set(marker)
        marker = None if everywhere else " or ".join(f"({text})" for text in marker.values())
    entry = {"name": package["name"], "version": package["version"], "marker": marker}
    hashes = (file["hash"].split(":") for file in package["files"] if "hash" in file)
    entry["wheels"] = [{"hashes": {algorithm: digest}} for algorithm, digest in hashes]
    entry["index"] = source["url"] if source.get("type") == "legacy" else None
    kind = source.get("type")
    if kind == "git" or "git" in package:
        commit = source.get("resolved_reference") or package["revision"]
        entry["vcs"] = {"type": "git", "url": source.get("url") or package["git"]}
        entry["vcs"]["commit-id"] = commit
        if inner := source.get("subdirectory") or package.get("subdirectory"):
            entry["vcs"]["subdirectory"] = inner
    elif kind == "url" or "url" in package:
        entry["archive"] = {"url": source.get("url") or package["url"]}
    elif kind in ("file", "directory") or "path" in package:
        location = source.get("url") or package["path"]
        is_file = location.endswith((".whl", ".tar.gz", ".zip"))
        entry["archive" if is_file else "directory"] = {"path": location}
    return entry


def _from_pylock(
    document: Entry, path: Path, base: Path, python: Python, extras: tuple[str, ...], uv: Uv
) -> Lock:
    groups = {*document.get("dependency-groups", ()), *document.get("default-groups", ())}
    chosen = {"extras": set(extras), "dependency_groups": groups}
    packages: dict[str, Locked] = {}
    for entry in document["packages"]:
        marker = Marker(entry["marker"]) if entry.get("marker") else None
        if not any(python.selects(marker, extra, **chosen) for extra in ("", *extras)):
            continue
        if index := entry.get("index"):
            _check_index(path, entry["name"], origins.address(index, path.parent), uv)
        hashes = (":".join(pair) for f in files_of(entry) for pair in f.get("hashes", {}).items())
        locked = Locked(entry.get("version"), direct_url(entry, base), _strong(hashes))
        packages[canonicalize_name(entry["name"])] = locked
    return Lock(document.get("requires-python"), packages)
