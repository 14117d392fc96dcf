"""Turn a request for versions into exact pins."""

import json
import threading
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w

from canary._util.errors import Trouble, Uninstallable
from canary._util.threads import Once
from canary._util.words import without_credentials
from canary.model.pins import Package, Request, Resolution, exactly, name_of
from canary.model.python import Python
from canary.resolve import uv_output
from canary.resolve.freshness import Freshness
from canary.resolve.releases import File, Releases
from canary.resolve.uv import Uv
from canary.resolve.vetting import files_of, narrow


def url_of(source: dict[str, Any], base: Path) -> str:
    """Return the address of a file or folder in a pylock.toml that lies in `base`."""
    return str(source.get("url") or (base / source["path"]).resolve().as_uri())


def direct_url(entry: dict[str, Any], base: Path) -> str | None:
    """Say where a pylock.toml entry comes from, unless that is an index."""
    kind = next((kind for kind in ("vcs", "archive", "directory") if kind in entry), None)
    if kind is None:
        return None
    source = entry[kind]
    url = url_of(source, base)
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


def pylock(packages: list[dict[str, Any]]) -> str:
    return tomli_w.dumps({"lock-version": "1.0", "created-by": "canary", "packages": packages})


class Resolver:
    def __init__(self, uv: Uv, parallel: int) -> None:
        self._uv = uv
        self._slots = threading.Semaphore(parallel)
        self._solved: Once[Resolution] = Once()
        self.releases = Releases(uv.indexes)
        self._freshness = Freshness(is_routed=uv.indexes.has_bindings)

    def solve(
        self, python: Python, requirements: tuple[str, ...], request: Request, *, deps: bool = True
    ) -> Resolution:
        """Resolve once. `request.lifted` applies to the first requirement."""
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
        previous = pylock(preferred)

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
                            "build-constraint-dependencies": request.build_constraints,
                        },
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
            if error.is_damaged:
                raise Trouble(f"the index serves a damaged file: {error}", error.details) from None
            self._check_pages(last_log)
            raise
        for fault in uv_output.unreadable(last_log, lowest=request.lowest):
            raise Trouble(f"the index serves {fault}", "".join(last_log[-50:]))
        self._check_pages(last_log)
        if request.trust:
            for entry in entries:
                narrow(request.trust, entry, partial(self._content, folder))
            lock.write_text(pylock(entries), encoding="utf-8")
        return Resolution(tuple(_package(entry, folder) for entry in entries), lock)

    def _check_pages(self, log: list[str]) -> None:
        """Raise Trouble if what uv took for a package without releases is a faulty page."""
        for name in sorted(uv_output.wanting(log)):
            self.releases.of(name)

    def _content(self, base: Path, file: dict[str, Any]) -> Iterable[bytes]:
        url = url_of(file, base)
        return self.releases.download(File(without_credentials(url), url=url))

    def _look_up(
        self, python: Python, pins: Mapping[str, str], more: Sequence[str], log: list[str]
    ) -> None:
        source = self._uv.new_folder() / "requirements.in"
        source.write_text("\n".join(exactly(pins.items())), encoding="utf-8")
        self._uv("pip", "compile", source, "--no-deps", "--python", python.path, *more, log=log)
