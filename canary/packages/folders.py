"""Build packages in local folders.

uv would build in the folder itself, and miss later edits there. So a folder is built from a copy,
uv meets only that wheel, and results name the folder again.
"""

import contextlib
import re
import threading
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import parse_wheel_filename

from canary._util.errors import Trouble, Uninstallable, WrongPython
from canary._util.threads import Once
from canary.model.cell import Snapshot
from canary.model.pins import Request, Resolution
from canary.model.python import Python
from canary.packages import builder
from canary.packages.distribution import METADATA
from canary.packages.sources import Source
from canary.project import git, snapshot, workspace
from canary.project.requirements import local_folder, path_of
from canary.resolve.resolver import Resolver
from canary.resolve.uv import Uv

_LOCAL_REQUIREMENT = re.compile(rb"(?im)^(Requires-Dist: *)([^\r\n]*@ *file:[^\r\n]*)")


def _metadata(wheel: Path) -> bytes:
    """Read a wheel's metadata as it is written. A damaged wheel is for uv to report."""
    with contextlib.suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(wheel) as archive:
        return b"".join(map(archive.read, filter(METADATA.fullmatch, archive.namelist())))
    return b""


class Folders:
    def __init__(self, uv: Uv) -> None:
        self._uv = uv
        self._snapshots: Once[Snapshot] = Once()
        self._wheels: Once[Path] = Once()
        self._first_wheel: Once[Path] = Once()
        self._relinking = threading.RLock()
        self._relinked: dict[tuple[Path, Python], Path] = {}
        self._origins: dict[str, str] = {}

    def snapshot(self, folder: Path, include: tuple[str, ...]) -> Snapshot:
        """Copy a folder of tests, once."""
        take = partial(snapshot.take_with_workspace, folder, include=include)
        return self._snapshots.get((folder, include), lambda: take(self._uv.new_folder()))

    def origin(self, url: str) -> str:
        """Return the user's own folder or file, for the address of a stand-in."""
        while url in self._origins:
            url = self._origins[url]
        return url

    def standing_in(self, line: str, python: Python) -> str:
        """Rewrite a requirement to lead uv to no folder of the user's, directly or further on."""
        if "file:" not in line:
            return line
        requirement = Requirement(line)
        url = requirement.url or ""
        if folder := local_folder(url):
            if inner := re.search(r"[#&]subdirectory=([^&]+)", url):
                folder /= inner[1]
            try:
                wheel = self.wheel(folder, python)
            except Uninstallable:
                # It may belong to an extra that nobody wants. If it is wanted, it fails again.
                requirement.url = self._copy(folder, ()).as_uri()
                self._origins[requirement.url] = url
                return str(requirement)
        elif url.startswith("file:") and path_of(url).suffix == ".whl":
            wheel = path_of(url)
        else:
            return line
        linked = self._with_stand_ins(wheel, python)
        if not folder and linked == wheel:
            return line
        requirement.url = linked.as_uri()
        return str(requirement)

    def _with_stand_ins(self, wheel: Path, python: Python) -> Path:
        """Make a copy that requires stand-ins. An override would silence others' requirements."""

        def relink(found: re.Match[bytes]) -> bytes:
            with contextlib.suppress(InvalidRequirement, UnicodeError):
                return found[1] + self.standing_in(found[2].decode(), python).encode()
            return found[0]

        if not _LOCAL_REQUIREMENT.search(_metadata(wheel)):
            return wheel
        with self._relinking:
            if copy := self._relinked.get((wheel, python)):
                return copy
            # Named before it is written, as two packages may require each other.
            copy = self._relinked[wheel, python] = self._uv.new_folder() / wheel.name
            self._origins[copy.as_uri()] = wheel.as_uri()
            try:
                with zipfile.ZipFile(wheel) as original, zipfile.ZipFile(copy, "w") as archive:
                    for member in original.infolist():
                        content = original.read(member)
                        if METADATA.fullmatch(member.filename):
                            content = _LOCAL_REQUIREMENT.sub(relink, content)
                        archive.writestr(member, content)
            except BaseException:
                del self._relinked[wheel, python]
                raise
            return copy

    def wheel(self, folder: Path, python: Python, include: tuple[str, ...] = ()) -> Path:
        """Build a wheel of `folder`. A pure one is built once for all interpreters."""

        def build() -> Path:
            key = (folder, include, python)
            return self._wheels.get(key, lambda: self._build(folder, python, include))

        try:
            first = self._first_wheel.get((folder, include), build)
        except (Uninstallable, WrongPython):
            return build()
        return first if parse_wheel_filename(first.name)[3] & python.tags else build()

    def source(self, folder: Path, include: tuple[str, ...], name: str) -> Source:
        """Copy a folder for builds in which this tool, and not uv, chooses the requirements."""
        work = self._uv.new_folder()
        inner = self._copy(folder, include, work).relative_to(work / "source")
        return {
            "package": name,
            "copy": str(work / "source"),
            "subdirectory": str(inner),
            "variables": {} if git.repository(folder) else git.stand_in_version(),
        }

    def _copy(self, folder: Path, include: tuple[str, ...], work: Path | None = None) -> Path:
        work = work or self._uv.new_folder()
        # A build may read its version from git, and files from elsewhere in the repository.
        repository = git.repository(folder)
        if repository:
            git.clone(repository, work / "source")
        top = repository or workspace.around(folder).root
        inner = folder.relative_to(top)
        include = tuple((inner / pattern).as_posix() for pattern in include)
        snapshot.take(top, work / "source", include=include)
        snapshot.make_buildable(work / "source" / inner)
        return work / "source" / inner

    def _build(self, folder: Path, python: Python, include: tuple[str, ...]) -> Path:
        copy = self._copy(folder, include)
        build = partial(builder.build, self._uv, "wheel", copy, python.path, called=str(folder))
        try:
            wheel = build()
        except Uninstallable as error:
            if refusal := git.refusal(folder):
                message = f"{folder} does not build, perhaps as {refusal}"
                raise Trouble(message, error.details) from None
            if git.repository(folder):
                raise
            wheel = build(variables=git.stand_in_version())
        self._origins[wheel.as_uri()] = folder.as_uri()
        return wheel


class FolderResolver(Resolver):
    """A resolver that keeps uv out of the user's folders."""

    def __init__(self, uv: Uv, folders: Folders, parallel: int) -> None:
        super().__init__(uv, parallel)
        self._folders = folders

    def solve(
        self, python: Python, requirements: tuple[str, ...], request: Request, *, deps: bool = True
    ) -> Resolution:
        def safe(lines: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(self._folders.standing_in(line, python) for line in lines)

        request = replace(
            request,
            direct=safe(request.direct),
            constraints=safe(request.constraints),
            overrides=safe(request.overrides),
        )
        found = super().solve(python, safe(requirements), request, deps=deps)
        packages = (replace(p, url=p.url and self._folders.origin(p.url)) for p in found.packages)
        return replace(found, packages=tuple(packages))
