"""Whether a cell got to the packages that it is about, by importing, reading or running them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from canary.cell.reading import Scene
from canary.cell.venv import Venv
from canary.model.cell import Setup

_LONG_AGO = 10**9


@dataclass(frozen=True)
class Reach:
    setup: Setup
    environment: Venv
    scene: Scene

    def homes(self) -> dict[str, str]:
        """The watched packages, by the start of their files' paths."""
        site, scene = self.environment.site, self.scene
        found = {site.joinpath(*root.split(".")): name for root, name in scene.watched.items()}
        found |= {home.with_suffix(".py"): name for home, name in found.items()}
        for name in set(self.setup.watched).difference(scene.watched.values()):  # Stubs or data.
            entries = (e for e in scene.entries.get(name, ()) if not e.endswith(".dist-info"))
            found |= {site / entry: name for entry in entries}
        found |= {scene.project / source: scene.subject for source in scene.sources.values()}
        return {f"{home}{os.sep}": name for home, name in found.items()}

    def _sources(self) -> Iterator[tuple[str, Path]]:
        """The files that may be used where no agent sees it: by a shell, or a checker like ty."""
        settings, environment = self.setup.settings, self.environment
        named = self.setup.upstreams if settings.upstream else ()
        for name in set(named).intersection(environment.installed):
            paths = (environment.folder / file for file in environment.installed[name].files)
            yield from ((name, path) for path in paths if path.parent == environment.programs)
        for name in (self.scene.subject, *named) if settings.command else ():
            files = (f for f in environment.files(name) if f.endswith((".py", ".pyi")))
            yield from ((name, environment.site / file) for file in files)

    def reset(self) -> None:
        """Set access times back, so that even a lazily mounted disk records the next read."""
        for _, path in self._sources():
            os.utime(path, ns=(_LONG_AGO, path.stat().st_mtime_ns))

    def reached(self, seen: Iterable[str], programs: Iterable[str]) -> tuple[str, ...]:
        """`seen` are the packages that the agent saw in use."""
        found, ran = set(seen), {os.path.relpath(p, self.environment.folder) for p in programs}
        for name, path in self._sources():
            if name not in found and path.exists() and path.stat().st_atime_ns != _LONG_AGO:
                found.add(name)
        for name in set(self.setup.watched).intersection(self.environment.installed) - found:
            files = self.environment.installed[name].files
            # A package that only has dependencies offers nothing to reach.
            if not ran.isdisjoint(files) or all(".dist-info" in file for file in files):
                found.add(name)
        return tuple(sorted(found.intersection(self.setup.watched)))
