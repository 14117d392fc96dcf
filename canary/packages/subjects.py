"""Build or fetch the library under test, and describe it from its wheel."""

import hashlib
from dataclasses import replace
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary._util.errors import Conflict, UsageError, WrongPython, suggest
from canary._util.threads import Once
from canary._util.words import without_credentials
from canary.config.settings import Settings
from canary.model.pins import Request
from canary.model.python import Python
from canary.model.subject import Subject
from canary.packages.builds import Builds, Terms, date_for_subject
from canary.packages.distribution import from_folder
from canary.packages.folders import Folders
from canary.project.requirements import UNNAMED, exact_version, local_folder
from canary.resolve.resolver import Resolver
from canary.resolve.uv import Uv


class Subjects:
    """Builds or fetches each subject once."""

    def __init__(self, uv: Uv, resolver: Resolver, folders: Folders, builds: Builds) -> None:
        self._uv = uv
        self._resolver = resolver
        self._folders = folders
        self._builds = builds
        self._subjects: Once[Subject] = Once()

    def get(self, source: Path | str, python: Python, settings: Settings) -> Subject:
        key = (source, python, settings.include, settings.as_of)
        subject = self._subjects.get(key, lambda: self._inspect(source, python, settings))
        named = () if isinstance(source, Path) else Requirement(source).extras
        extras = {*settings.extras, *map(canonicalize_name, named)}
        for extra in extras.difference(subject.offered_extras):
            fix = suggest(extra, subject.offered_extras)
            raise UsageError(f"extras: {subject} has no extra {extra!r}. {fix}")
        chosen = subject.offered_extras if settings.all_extras else extras
        return replace(subject, extras=tuple(sorted(chosen)))

    def built(self, requirement: Requirement, python: Python, subject: Subject) -> Requirement:
        """Turn a requirement on a folder into one on its wheel, as uv would build in the folder."""
        folder = local_folder(requirement.url)
        if folder is None and requirement.name != UNNAMED:
            return requirement
        extras = f"[{','.join(requirement.extras)}]"
        if folder and folder == subject.folder:
            return Requirement(subject.name + extras)
        url = self._folders.wheel(folder, python).as_uri() if folder else requirement.url or ""
        if not url.endswith(".whl"):
            shown = without_credentials(url)
            raise UsageError(f"the requirement {shown} needs a name. Write it as 'NAME @ URL'.")
        return Requirement(f"{url.rpartition('/')[2].partition('-')[0]}{extras} @ {url}")

    def _inspect(self, source: Path | str, python: Python, settings: Settings) -> Subject:
        target = self._uv.new_folder() / "unpacked"
        try:
            if isinstance(source, Path):
                wheel = self._folders.wheel(source, python, settings.include)
                locator = f" @ {wheel.as_uri()}"
                # In a plain path, uv would take a # for the start of a fragment.
                what = [wheel.name.partition("-")[0] + locator]
            else:
                locator, what = self._choose(Requirement(source), python, settings)
            self._uv(
                "pip", "install", "--no-deps", "--python", python.path, "--target", target, *what
            )
        except Conflict as error:
            if error.requires_python:
                raise WrongPython(error.requires_python) from None
            raise
        record = PathDistribution(next(target.glob("*.dist-info"))).files or ()
        # What the installer added differs from run to run: scripts, and notes on the origin.
        files = {
            file.as_posix(): file.hash.value
            for file in record
            if file.hash
            and file.parts[0] != "bin"
            and (file.name in ("METADATA", "entry_points.txt") or ".dist-info" not in file.parts[0])
        }
        found = from_folder(target, files, "")
        # uv disregards an upper bound on Python, which pip obeys.
        if not python.meets(requires := found.metadata.get("requires_python", "")):
            raise WrongPython(requires)
        digest = hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()
        return found.as_subject(
            target, source if isinstance(source, Path) else None, locator, digest
        )

    def _choose(
        self, wanted: Requirement, python: Python, settings: Settings
    ) -> tuple[str, list[str]]:
        # An exact version is tested against the dependencies of any date, even an earlier one.
        request = Request(as_of=None if exact_version(wanted) else settings.as_of)
        found = self._resolver.solve(python, (str(wanted),), request, deps=False)
        if not found.packages:
            raise UsageError(f"subject: the marker of {str(wanted)!r} leaves nothing to test")
        locator = f" @ {wanted.url}" if wanted.url else f"=={found.packages[0].version}"
        tools = Request(as_of=date_for_subject(found.packages[0], settings.as_of))
        built = self._builds.complete(found, lambda _: Terms(python, tools, settings.no_cache))
        return locator, ["--requirements", str(built.file)]
