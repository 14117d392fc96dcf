"""Build wheels for the packages that have none, with build requirements that are pinned too.

uv keeps a wheel that it has built for as long as the source stays the same, although users build
it with whatever its build requirements have released since. So uv installs only wheels here. The
build requirements are resolved in every run, and a wheel is kept under them and its source.
"""

import contextlib
import datetime as dt
import hashlib
import json
import os
import shutil
import time
import tomllib
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
import tomli_w
from packaging.requirements import InvalidRequirement, Requirement

from canary._util import cache, scratch
from canary._util.errors import BuildFailed, Trouble, Uninstallable
from canary._util.files import write_atomically
from canary._util.threads import Once
from canary.model.pins import Package, Request, Resolution
from canary.model.python import Python
from canary.packages.folders import Folders
from canary.packages.sources import Source, Sources
from canary.project.requirements import path_of
from canary.resolve.resolver import Resolver, url_of
from canary.resolve.uv import Uv
from canary.resolve.uv_output import last_line, network_failure

# Compilers, and whatever a build downloads, change under the same key.
_SHELF_LIFE = dt.timedelta(days=7)
_HOOK = Path(__file__).with_name("hook.py")
_ORIGINS = ("sdist", "archive", "vcs", "directory")


class _BuildSystem(msgspec.Struct, frozen=True, rename="kebab"):
    """The defaults are pip's."""

    requires: tuple[str, ...] = ("setuptools>=40.8.0",)
    build_backend: str = "setuptools.build_meta:__legacy__"
    backend_path: tuple[str, ...] = ()


class _PyProject(msgspec.Struct, frozen=True, rename="kebab"):
    build_system: _BuildSystem = _BuildSystem()


@dataclass(frozen=True)
class Terms:
    python: Python
    # How to choose build requirements.
    request: Request = field(default_factory=Request)
    # Take nothing from an earlier run.
    afresh: bool = False
    # The packages whose builds wait for this one.
    waiting: tuple[str, ...] = ()
    # Each further attempt is a build of its own, also within one run.
    attempt: int = 0
    # Is told of the build requirements as they are chosen, also if the build then fails.
    witness: Callable[[Resolution], object] = lambda _: None


def date_for_subject(subject: Package, as_of: dt.datetime | None) -> dt.datetime | None:
    """Choose the date of a subject's build requirements, as it may be tested before its time."""
    return as_of if as_of and subject.uploaded and subject.uploaded <= as_of else None


def source_of(resolution: Resolution, name: str) -> Source | None:
    """Find what a package would be built from. None for a wheel or a local folder."""
    entries = tomllib.loads(resolution.file.read_text(encoding="utf-8")).get("packages", ())
    own = (entry for entry in entries if entry["name"] == name and "directory" not in entry)
    return next((_source(entry, resolution.file.parent) for entry in own), None)


def _key(*ingredients: object) -> str:
    return hashlib.sha256(ascii(ingredients).encode()).hexdigest()


def _source(entry: dict[str, Any], base: Path) -> Source | None:
    """Find what has to be built. uv lists only the wheels that suit the interpreter."""
    source = next((entry[kind] for kind in _ORIGINS if kind in entry), None)
    if source is None or entry.get("wheels"):
        return None
    url = url_of(source, base)
    is_wheel = "archive" in entry and urlsplit(url).path.endswith(".whl")
    return None if is_wheel else {**source, "url": url, "package": entry["name"]}


def _is_sound(file: Path) -> bool:
    is_recent = time.time() - file.stat().st_mtime < _SHELF_LIFE.total_seconds()
    if file.suffix == ".json":
        return is_recent and bool(msgspec.json.decode(file.read_bytes(), type=_PyProject))
    return is_recent and zipfile.is_zipfile(file)


class Builds:
    def __init__(self, uv: Uv, resolver: Resolver, folders: Folders) -> None:
        self._uv = uv
        self._resolver = resolver
        self._sources = Sources(uv, resolver.releases)
        self._folders = folders
        self._files: Once[Path] = Once()

    def complete(self, resolution: Resolution, terms_for: Callable[[Package], Terms]) -> Resolution:
        """Build what has no wheel, so that the result names only wheels."""
        lock = tomllib.loads(resolution.file.read_text(encoding="utf-8"))
        packages = {package.name: package for package in resolution.packages}
        is_changed = False
        # If several fail, the news is the one that users meet.
        entries = sorted(
            lock.get("packages", ()), key=lambda e: e["name"] not in resolution.for_users
        )
        for entry in entries:
            if (source := _source(entry, resolution.file.parent)) is None:
                continue
            package = packages[entry["name"]]
            terms = terms_for(package)
            if "directory" in entry:
                folder = path_of(self._folders.origin(source["url"]))
                wheel = self._folders.wheel(folder, terms.python)
                key = _key(wheel)
            else:
                wheel, key = self.build(package, source, terms)
            # Stored passes and parked environments compare this. A commit stays at its start.
            packages[package.name] = replace(package, content=source.get("commit-id", "") + key)
            for kind in (*_ORIGINS, "index"):
                entry.pop(kind, None)
            entry["archive"] = {"path": str(wheel), "hashes": {}}
            is_changed = True
        if not is_changed:
            return resolution
        # Its paths may be relative.
        file = resolution.file.with_name(f"pylock.{os.urandom(4).hex()}.toml")
        file.write_text(tomli_w.dumps(lock), encoding="utf-8")
        return replace(resolution, packages=tuple(packages.values()), file=file)

    def wheel(self, source: Source, terms: Terms) -> Path:
        """Build one source. A Conflict is one among its build requirements."""
        return self._wheel(source, replace(terms, waiting=(source["package"],)))[0]

    def build(self, package: Package, source: Source, terms: Terms) -> tuple[Path, str]:
        """Return a package's wheel and its key. Errors name the package."""
        try:
            if package.name in terms.waiting:
                raise Uninstallable("its build requires itself")
            return self._wheel(source, replace(terms, waiting=(*terms.waiting, package.name)))
        except Uninstallable as error:
            message = f"{package.pin.partition(' @')[0]} does not build: {error}"
            raise BuildFailed(
                message,
                error.details,
                package=package.name,
                version="" if package.url else package.version,
                is_dated=error.is_dated,
            ) from None
        except Trouble as error:
            raise Trouble(f"cannot build {package.name}: {error}", error.details) from None
        except OSError as error:
            raise Trouble(f"this machine could not build {package.name}: {error}") from None

    def _wheel(self, source: Source, terms: Terms) -> tuple[Path, str]:
        identity = self._sources.identity(source)
        system = self._system(_key(identity), terms, lambda: self._declared(source))

        def key(step: str, tools: Resolution | None) -> str:
            packages = tools.packages if tools else ()
            return _key(step, identity, terms.python, self._uv.build_variables, packages)

        def call(tools: Resolution | None, hook: str, *arguments: str) -> Any:
            return self._call(source, system, terms.python, tools, hook, arguments)

        def with_dynamic() -> _BuildSystem:
            more = tuple(map(str, call(static, "get_requires_for_build_wheel")))
            return msgspec.structs.replace(system, requires=(*system.requires, *more))

        def build() -> Path:
            folder = self._uv.new_folder()
            wheel = folder / str(call(tools, "build_wheel", str(folder)))
            if wheel.suffix != ".whl" or not zipfile.is_zipfile(wheel):
                raise Uninstallable("its backend left no wheel")
            return wheel

        static = self._tools(system, terms)
        tools = self._tools(self._system(key("requires", static), terms, with_dynamic), terms)
        name = key("wheel", tools)
        return self._kept(name, terms, build), name

    def _declared(self, source: Source) -> _BuildSystem:
        path = self._sources.unpacked(source) / "pyproject.toml"
        try:
            text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
            return msgspec.convert(tomllib.loads(text), _PyProject).build_system
        except (ValueError, msgspec.ValidationError) as error:
            raise Uninstallable(f"its pyproject.toml is not valid: {error}") from None

    def _tools(self, system: _BuildSystem, terms: Terms) -> Resolution | None:
        try:
            requires = tuple(sorted({str(Requirement(line)) for line in system.requires}))
        except InvalidRequirement as error:
            raise Uninstallable(f"a build requirement is not valid: {error}") from None
        if not requires:
            return None
        tools = self._resolver.solve(terms.python, requires, terms.request)
        terms.witness(tools)
        return self.complete(tools, lambda _: terms)

    def _call(
        self,
        source: Source,
        system: _BuildSystem,
        python: Python,
        tools: Resolution | None,
        hook: str,
        arguments: tuple[str, ...],
    ) -> Any:
        tree, home = self._sources.unpacked(source), self._uv.new_folder()
        environment, answer = home / "env", home / "answer.json"
        programs = environment / ("Scripts" if os.name == "nt" else "bin")
        interpreter = programs / ("python.exe" if os.name == "nt" else "python")
        try:
            self._uv("venv", "--quiet", "--no-project", "--python", python.path, environment)
            if tools and tools.packages:
                self._uv.sync(interpreter, tools.file)
            call = json.dumps([system.build_backend, system.backend_path, hook, arguments])
            path = os.pathsep.join([str(programs), *os.get_exec_path()])
            status, output = self._uv.run(
                [interpreter, "-I", _HOOK, call, answer],
                tree,
                {**source.get("variables", {}), "PATH": path, "VIRTUAL_ENV": str(environment)},
            )
            if status or not answer.is_file():
                if trouble := network_failure(output):
                    raise Trouble(trouble, output)
                raise Uninstallable(last_line(output) or f"exit status {status}", output)
            return json.loads(answer.read_bytes())
        finally:
            scratch.remove(tree)
            scratch.remove(home)

    def _system(self, key: str, terms: Terms, find: Callable[[], _BuildSystem]) -> _BuildSystem:
        def make() -> Path:
            file = self._uv.new_folder() / "pyproject.json"
            file.write_bytes(msgspec.json.encode(_PyProject(find())))
            return file

        content = self._kept(key, terms, make).read_bytes()
        return msgspec.json.decode(content, type=_PyProject).build_system

    def _kept(self, key: str, terms: Terms, make: Callable[[], Path]) -> Path:
        """Return the file that `make` gives, or gave in an earlier run."""
        folder = cache.location() / "builds" / key

        def find() -> Path:
            with contextlib.suppress(OSError, msgspec.DecodeError):
                for file in () if terms.afresh else filter(_is_sound, folder.glob("[!.]*")):
                    cache.note_use(folder)
                    return file
            try:
                made = make()
            except Uninstallable:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            with contextlib.suppress(OSError):
                write_atomically(folder / made.name, made.read_bytes())
            return made

        return self._files.get((key, terms.afresh, terms.attempt), find)
