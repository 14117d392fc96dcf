"""Lock files of every kind, as the versions that they hold for one interpreter."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.utils import canonicalize_name, parse_wheel_filename

from canary.errors import Obstacle, UsageError
from canary.project.requirements import read_requirements
from canary.project.text import read_toml
from canary.resolve.pythons import Python
from canary.resolve.resolver import direct_url
from canary.resolve.uv import Uv

Entry = dict[str, Any]


@dataclass(frozen=True)
class Locked:
    version: str | None = None
    url: str | None = None
    folder: Path | None = None


@dataclass(frozen=True)
class Lock:
    requires_python: str | None
    packages: dict[str, Locked]


def read(path: Path, python: Python, extras: tuple[str, ...], uv: Uv) -> Lock:
    try:
        if path.name == "uv.lock":
            path = _export(path, extras, uv)
        if path.name in ("poetry.lock", "pdm.lock"):
            document = {"packages": list(map(_as_pylock, read_toml(path).get("package", ())))}
            return _from_pylock(document, path.parent, python, extras, uv)
        if path.suffix == ".toml":
            return _from_pylock(read_toml(path), path.parent, python, extras, uv)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(f"{path} is not a valid lock file ({error!r}). Lock again.") from None
    return Lock(None, dict(_from_requirements(path, python)))


def _from_requirements(path: Path, python: Python) -> Iterator[tuple[str, Locked]]:
    for line in read_requirements(path):
        exact = [s.version for s in line.specifier if s.operator in ("==", "===")]
        if not line.url and (not exact or "*" in exact[0]):
            raise UsageError(
                f"lock: {path} does not pin {str(line)!r}. Write {line.name}==VERSION, or make "
                "the file with `uv pip compile`."
            )
        if python.selects(line.marker):
            yield canonicalize_name(line.name), Locked(exact[0] if exact else None, line.url)


def _export(path: Path, extras: tuple[str, ...], uv: Uv) -> Path:
    output = uv.new_folder() / "pylock.toml"
    export = ("export", "--frozen", "--quiet", "--project", path.parent, "--output-file", output)
    # Extras and groups that are declared to conflict cannot be exported together.
    for choice in (["--all-extras", "--all-groups"], [f"--extra={extra}" for extra in extras]):
        try:
            uv(*export, *choice)
        except Obstacle as error:
            problem = error
        else:
            return output
    raise UsageError(f"{path} cannot be read ({problem}). Run `uv lock`.")


def _as_pylock(package: Entry) -> Entry:
    """An entry of Poetry or PDM in the standard's terms."""
    source = package.get("source", {})
    marker = package.get("markers") or package.get("marker")
    if isinstance(marker, dict):
        everywhere = set(package.get("groups", ())) - set(marker)
        marker = None if everywhere else " or ".join(f"({text})" for text in marker.values())
    entry = {"name": package["name"], "version": package["version"], "marker": marker}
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
    document: dict[str, Any], base: Path, python: Python, extras: tuple[str, ...], uv: Uv
) -> Lock:
    groups = {*document.get("dependency-groups", ()), *document.get("default-groups", ())}
    chosen = {"extras": set(extras), "dependency_groups": groups}
    # These serve only the packages that `sources` sends to them, so resolving finds nothing there.
    explicit = {e["url"].rstrip("/") for e in uv.indexes.entries if e.get("explicit")}
    packages: dict[str, Locked] = {}
    for entry in document["packages"]:
        marker = Marker(entry["marker"]) if entry.get("marker") else None
        if not any(python.selects(marker, extra, **chosen) for extra in ("", *extras)):
            continue
        url = direct_url(entry, base)
        if entry.get("index", "").rstrip("/") in explicit:
            url = _file_for(python, entry)
        folder = (base / entry["directory"]["path"]).resolve() if "directory" in entry else None
        packages[canonicalize_name(entry["name"])] = Locked(entry.get("version"), url, folder)
    return Lock(document.get("requires-python"), packages)


def _file_for(python: Python, entry: Entry) -> str | None:
    for wheel in entry.get("wheels", ()):
        name = wheel.get("name") or wheel["url"].rpartition("/")[2].replace("%2B", "+")
        if parse_wheel_filename(name)[3] & python.tags:
            return str(wheel["url"])
    url: str | None = entry.get("sdist", {}).get("url")
    return url
