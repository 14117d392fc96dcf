"""Turning a request for versions into exact pins."""

import datetime as dt
import json
import threading
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary.errors import Uninstallable
from canary.once import Once
from canary.resolve import skipping
from canary.resolve.freshness import LOGGED, Freshness
from canary.resolve.pythons import Python
from canary.resolve.uv import Uv
from canary.resolve.vetting import Trust, files_of
from canary.words import without_credentials

if TYPE_CHECKING:
    from canary.resolve.releases import Releases

Pins = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Request:
    """How to choose versions. The empty request gives what `pip install` gives today."""

    # Requirements that stand in for the subject's own on the same packages.
    lifted: tuple[str, ...] = ()
    # Requirements that stand in for everybody's.
    overrides: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    # Further requirements. With `lowest`, these alone get their oldest release.
    direct: tuple[str, ...] = ()
    lowest: bool = False
    # Versions to keep unless something forces another.
    prefer: Pins = ()
    prereleases: tuple[str, ...] = ()
    wheels_only: tuple[str, ...] = ()
    as_of: dt.datetime | None = None
    # Packages that `as_of` does not apply to.
    undated: tuple[str, ...] = ()
    # Resolve the tests' requirements along with the subject, where `prefer` settles nearly all.
    at_once: bool = False
    # What the tests bring, each with a requirement that stands in for its own on that package.
    uncapped: tuple[tuple[str, str], ...] = ()
    # Which files of the chosen releases may be installed. By default, all.
    trust: Trust | None = None


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    # The address of a package that is not from an index, with the commit if it has one.
    url: str | None
    # The hashes of its files, or its commit. None if nothing vouches for its content.
    content: str | None
    uploaded: dt.datetime | None = field(default=None, compare=False, repr=False)

    @property
    def pin(self) -> str:
        return f"{self.name} @ {self.url}" if self.url else f"{self.name}=={self.version}"


@dataclass(frozen=True)
class Resolution:
    packages: tuple[Package, ...]
    # The pylock.toml that installs exactly these.
    file: Path = field(compare=False)
    # The versions without the tests' requirements: what a user would get.
    for_users: Mapping[str, str] = field(default_factory=dict, compare=False)
    # As in the request: where the tests' requirements would have kept out what users get.
    uncapped: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    @cached_property
    def versions(self) -> dict[str, str]:
        return {package.name: package.version for package in self.packages}

    def package(self, name: str) -> Package | None:
        return next((package for package in self.packages if package.name == name), None)

    @property
    def pins(self) -> Pins:
        """The versions that came from an index."""
        return tuple((p.name, p.version) for p in self.packages if not p.url)


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def exactly(pins: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    return tuple(f"{name}=={version}" for name, version in pins)


def direct_url(entry: dict[str, Any], base: Path) -> str | None:
    """Where a pylock.toml entry comes from, unless that is an index."""
    kind = next((kind for kind in ("vcs", "archive", "directory") if kind in entry), None)
    if kind is None:
        return None
    source = entry[kind]
    url: str = source.get("url") or (base / source["path"]).resolve().as_uri()
    if kind == "vcs":
        url = f"{source['type']}+{url}@{source['commit-id']}"
    return url + (f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else "")


def _package(entry: dict[str, Any], base: Path) -> Package:
    files = files_of(entry)
    hashes = [file.get("hashes") for file in files]
    content = json.dumps(hashes) if hashes and all(hashes) else None
    url = direct_url(entry, base)
    return Package(
        entry["name"],
        entry.get("version", "0"),
        url and without_credentials(url),
        entry.get("vcs", {}).get("commit-id") or content,
        min((file["upload-time"] for file in files if "upload-time" in file), default=None),
    )


def _pylock(packages: list[dict[str, Any]]) -> str:
    return tomli_w.dumps({"lock-version": "1.0", "created-by": "canary", "packages": packages})


class Resolver:
    def __init__(self, uv: Uv, parallel: int) -> None:
        self._uv = uv
        self._slots = threading.Semaphore(parallel)
        self._solved: Once[Resolution] = Once()
        self._freshness = Freshness(is_routed=uv.indexes.has_bindings)

    @cached_property
    def _releases(self) -> "Releases":
        from canary.resolve.releases import Releases  # Slow to import, and seldom needed.

        return Releases(self._uv.indexes)

    def solve(
        self, python: Python, requirements: tuple[str, ...], request: Request, *, deps: bool = True
    ) -> Resolution:
        """One call of the resolver. `request.lifted` applies to the first requirement."""
        key = (python, requirements, request, deps)
        return self._solved.get(key, lambda: self._compile(python, requirements, request, deps))

    def _compile(
        self, python: Python, requirements: tuple[str, ...], request: Request, deps: bool
    ) -> Resolution:
        folder = self._uv.new_folder()
        source, lock = folder / "requirements.in", folder / "pylock.toml"
        source.write_text("\n".join((*requirements, *request.direct)), encoding="utf-8")
        # uv prefers the versions that its output file already holds.
        preferred = [{"name": n, "version": v} for n, v in dict(request.prefer).items()]
        previous = _pylock(preferred)

        scoped: defaultdict[str, dict[str, str]] = defaultdict(dict)
        lifted = ((name_of(requirements[0]), line) for line in request.lifted)
        for holder, line in (*request.uncapped, *lifted):
            scoped[holder][name_of(line)] = line
        overrides: list[object] = [*request.overrides]
        for holder in filter(None, scoped):
            overrides.append(
                {"package": {"name": holder}, "dependencies": [*scoped[holder].values()]}
            )
        options = [
            *(f"--only-binary={name}" for name in request.wheels_only),
            *(f"--prerelease-package={name}=allow" for name in request.prereleases),
            *(["--resolution=lowest-direct"] if request.lowest else []),
            *([] if deps else ["--no-deps"]),
        ]
        if request.as_of:
            options.append(f"--exclude-newer={request.as_of.isoformat()}")
            options += [f"--exclude-newer-package={name}=false" for name in request.undated]
        entries: list[dict[str, Any]] = []
        last_log: list[str] = []

        def attempt(more: Sequence[str], log: list[str]) -> Mapping[str, str] | None:
            lock.write_text(previous, encoding="utf-8")
            try:
                with self._slots:
                    self._uv(
                        *("pip", "compile", source, "--output-file", lock, "--python", python.path),
                        *("--no-sources", *options, *more),
                        settings={
                            "override-dependencies": overrides,
                            "constraint-dependencies": request.constraints,
                        },
                        variables={"RUST_LOG": f"{LOGGED},{skipping.LOGGED}"},
                        log=log,
                    )
            finally:
                last_log[:] = log
            entries[:] = tomllib.loads(lock.read_text(encoding="utf-8")).get("packages", ())
            urls = {entry["name"]: direct_url(entry, folder) for entry in entries}
            if any(url and not url.startswith("file:") for url in urls.values()):
                return None
            return {e["name"]: e["version"] for e in entries if not urls[e["name"]]}

        try:
            self._freshness.resolve(attempt, lambda pins: partial(self._look_up, python, pins))
        except Uninstallable as error:
            skipping.check_failure(error, last_log, lambda name: self._releases.of(name))
            raise
        skipping.check(last_log, lambda name: self._releases.of(name), lowest=request.lowest)
        if request.trust:
            for entry in entries:
                request.trust.narrow(entry, partial(self._content, folder))
            lock.write_text(_pylock(entries), encoding="utf-8")
        return Resolution(tuple(_package(entry, folder) for entry in entries), lock)

    def _content(self, base: Path, file: dict[str, Any]) -> Iterable[bytes]:
        from canary.resolve.releases import File

        url = file.get("url") or (base / file["path"]).resolve().as_uri()
        return self._releases.download(File(without_credentials(url), url=url))

    def _look_up(
        self, python: Python, pins: Mapping[str, str], more: Sequence[str], log: list[str]
    ) -> None:
        source = self._uv.new_folder() / "requirements.in"
        source.write_text("\n".join(exactly(pins.items())), encoding="utf-8")
        self._uv(
            *("pip", "compile", source, "--no-deps", "--python", python.path),
            *more,
            variables={"RUST_LOG": LOGGED},
            log=log,
        )
