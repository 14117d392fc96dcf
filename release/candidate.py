"""A release under examination. Gates run side by side, and share its work through this."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar, cast

from canary.engine import Engine
from canary.errors import Obstacle, Trouble
from canary.once import Once
from canary.project import git
from release import source
from release.build import Builder, Built
from release.errors import Refused
from release.index import Holdings, Index
from release.interpreters import Interpreters
from release.options import Options
from release.tags import Scheme, pushed_tag

T = TypeVar("T")


class Candidate:
    def __init__(self, engine: Engine, options: Options, tag: str | None) -> None:
        project = engine.project
        self.engine = engine
        self.options = options
        self.folder = project.folder
        self.index = Index(project, options)
        self.interpreters = Interpreters(engine)
        self.source = source.export(project.folder, engine.uv.new_folder() / project.folder.name)
        self.builder = Builder(engine.uv, self.source)
        self.scheme = Scheme(source.declared(project.pyproject, "name"), options.tag_prefix)
        commit = self.source.commit
        self.tags_at_head = source.tags_at(project.folder, commit) if commit else []
        versions = self.scheme.versions(self.tags_at_head)
        self.tag = tag or pushed_tag() or (versions[max(versions)] if versions else None)
        self._shared: Once[Any] = Once()

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        return cast(T, self._shared.get(key, work))

    def build(self) -> Built:
        return self.once("build", self._build)

    @property
    def built(self) -> Built:
        """For the gates that leave it to the build gate to say why there is nothing."""
        try:
            return self.build()
        except (Obstacle, Refused):
            raise Trouble("not run, because nothing was built") from None

    @property
    def holdings(self) -> Holdings:
        sdist, hashes = self.built.sdist, {str(file): file.sha256 for file in self.built.files}
        return self.once("index", lambda: self.index.holdings(sdist.name, sdist.version, hashes))

    def log(self, details: str) -> Path:
        """Keep a process's full output where it outlasts this run."""
        path = self.engine.new_record() / "log.txt"
        path.write_text(details, encoding="utf-8")
        return path

    def _build(self) -> Built:
        # With 2.0rc1 and 2.0 on one commit, a backend that asks git may take either.
        if self.tag in self.tags_at_head:
            for rival in self.tags_at_head:
                if rival != self.tag and self.scheme.version(rival):
                    git.demand(self.source.folder, "update-ref", "-d", f"refs/tags/{rival}")
        requires = source.declared(self.engine.project.pyproject, "requires-python")
        python = self.interpreters.for_building(requires, self.options.python)
        sdist = self.builder.sdist(python)
        own = self.builder.wheel(sdist, python)
        if not self.options.wheels:
            return Built(sdist, (own,))
        brought = [self.builder.brought(path) for path in sorted(self.options.wheels.glob("*.whl"))]
        # A compiled wheel from here only proves that the sdist builds.
        is_pure = all(tag.platform == "any" for tag in own.tags)
        is_needed = is_pure and not any(wheel.tags & own.tags for wheel in brought)
        return Built(sdist, (*brought, own) if is_needed else tuple(brought))
