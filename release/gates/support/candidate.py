"""Hold the release under examination, and the work that the gates share."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from canary._util.errors import Obstacle, Trouble
from canary._util.threads import Once
from canary.gating.cells import Trials
from canary.gating.packages import Archive
from canary.github import actions
from canary.model.subject import Subject
from canary.project import git
from canary.project.project import Project
from canary.project.tags import Scheme
from release import source
from release.build import Builder, Built
from release.errors import Refused
from release.interpreters import Interpreters
from release.options import ReleaseSettings

if TYPE_CHECKING:
    from canary.gating.index import Releases

T = TypeVar("T")


class Candidate:
    def __init__(
        self, project: Project, trials: Trials, options: ReleaseSettings, tag: str | None
    ) -> None:
        self.project, self.trials, self.catalog = project, trials, trials.catalog
        self.options = options
        self.folder = project.folder
        self.interpreters = Interpreters(self.catalog)
        self.source = source.export(
            project.folder, self.catalog.uv.new_folder() / project.folder.name
        )
        self.builder = Builder(self.catalog, self.source)
        self.scheme = Scheme(source.declared(project.pyproject, "name"), options.tag_prefix)
        commit = self.source.commit
        listing = git.demand(project.folder, "tag", "--points-at", commit) if commit else ""
        self.tags_at_head = listing.splitlines()
        versions = self.scheme.versions(self.tags_at_head)
        self.tag = tag or actions.pushed_tag() or (versions[max(versions)] if versions else None)
        # The migration guide, which the api gate writes if there is an earlier release.
        self.guide: str | None = None
        self._shared: Once[Any] = Once()

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        return cast(T, self._shared.get(key, work))

    def build(self) -> Built:
        return self.once("build", self._build)

    @property
    def built(self) -> Built:
        """Return the files, and leave it to the build gate to say why there are none."""
        try:
            return self.build()
        except (Obstacle, Refused):
            raise Trouble("not run, because nothing was built") from None

    @property
    def python(self) -> str:
        """Return the interpreter that builds."""
        requires = source.declared(self.project.pyproject, "requires-python")
        return self.interpreters.for_building(requires, self.options.python)

    @property
    def releases(self) -> "Releases":
        """Return what the index had when it was first asked."""
        from release.index import Index  # Slow to import, and the build must not wait for that.

        return self.once("releases", lambda: Index(self.project, self.options).reader())

    def subject(self, wheel: Archive) -> Subject:
        """Describe a wheel as cells take it."""

        def unpack() -> Subject:
            unpacked = wheel.unpack_modules(self.catalog.uv.new_folder())
            return wheel.as_subject(
                unpacked, self.folder, f" @ {wheel.path.as_uri()}", wheel.sha256
            )

        return self.once(("subject", wheel), unpack)

    def log(self, details: str) -> Path:
        """Keep a process's full output where it outlasts this run."""
        path = self.trials.scheduler.new_record() / "log.txt"
        path.write_text(details, encoding="utf-8")
        return path

    def _build(self) -> Built:
        # With 2.0rc1 and 2.0 on one commit, a backend that asks git may take either.
        if self.tag in self.tags_at_head:
            for rival in self.tags_at_head:
                if rival != self.tag and self.scheme.version(rival):
                    git.demand(self.source.folder, "update-ref", "-d", f"refs/tags/{rival}")
        sdist = self.builder.sdist(self.python)
        own = self.builder.wheel(sdist, self.python)
        if not self.options.wheels:
            return Built(sdist, (own,), own)
        brought = [self.builder.brought(path) for path in sorted(self.options.wheels.glob("*.whl"))]
        # A compiled wheel from here only proves that the sdist builds.
        is_pure = all(tag.platform == "any" for tag in own.tags)
        is_needed = is_pure and not any(wheel.tags & own.tags for wheel in brought)
        return Built(sdist, (*brought, own) if is_needed else tuple(brought), own)
