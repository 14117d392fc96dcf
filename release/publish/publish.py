"""`canary-release publish`: upload exactly what a check vouched for. It builds and runs nothing."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from canary._util.errors import Trouble, UsageError
from canary._util.files import digest_of
from canary._util.masking import Mask
from canary._util.words import listed, without_credentials
from canary.github import actions
from canary.model.findings import Light
from canary.project import git
from canary.project.project import Project
from canary.project.tags import parse_version
from release import manifest, output
from release.errors import Refused
from release.gates import GATES, NEVER_WAIVED
from release.index import Holdings, Index
from release.manifest import Manifest
from release.options import ReleaseSettings
from release.publish import repository, trusted
from release.publish.upload import AlreadyExists, Uploader

_FILENAME = re.compile(r"\w[\w.+!-]*\.(whl|tar\.gz)")
_NO_LOGIN = (
    "there is no login for the index. Publish from GitHub Actions or GitLab CI, or "
    "give twine one: TWINE_USERNAME and TWINE_PASSWORD, .pypirc or the keyring."
)


@dataclass(frozen=True, kw_only=True)
class Receipt:
    format: int = 1
    status: Light = Light.GREEN
    name: str
    version: str
    dry_run: bool
    # In a dry run, those that would be.
    uploaded: tuple[str, ...]
    already_there: tuple[str, ...]


def _objections(release: Manifest, out: Path, folder: Path) -> Iterator[str]:
    results = {gate.name: gate for gate in release.gates}
    for name in dict.fromkeys((*GATES, *results)):
        gate = results.get(name)
        if not gate or not (gate.ok or (gate.waiver and name not in NEVER_WAIVED)):
            yield f"the {name} gate was neither passed nor waived"
    if not release.files or not parse_version(release.version):
        yield "the manifest names no files or no version"
    for file in release.files:
        if not _FILENAME.fullmatch(file.name):
            yield f"{file.name!r} is not the name of a wheel or an sdist"
        elif not (out / file.name).is_file():
            yield f"{file.name} is missing from {out}"
        elif digest_of(out / file.name) != file.sha256:
            yield f"{file.name} has changed since it was checked"
    # Left over from the last release, the files would be found on the index, and all look well.
    if (pushed := actions.pushed_tag()) and pushed != release.tag:
        yield f"this run is for the tag {pushed}, but the files are for {release.tag or 'no tag'}"
    checked = release.commit and git.commit_of(folder, release.commit)
    if checked and checked != git.commit_of(folder, "HEAD"):
        yield f"the files are of commit {checked[:10]}, not HEAD; to publish them, check that out"


class _Publication:
    def __init__(
        self, project: Project, options: ReleaseSettings, say: Callable[[str], None]
    ) -> None:
        self.release = manifest.read(options.out)
        if objections := list(_objections(self.release, options.out, project.folder)):
            lines = (f"  {objection}" for objection in objections)
            fix = "Nothing was uploaded. `canary-release check` makes files that can be."
            raise Refused("\n".join(["the files cannot be published:", *lines, fix]))
        self._options = options
        self._say = say
        self._version = Version(self.release.version)
        self._repository = repository.choose(options)
        self.uploader = Uploader(self._repository)
        self._index = Index(project, options, self._repository)

    def run(self, *, dry_run: bool) -> Receipt:
        release, out, say = self.release, self._options.out, self._say
        if not release.tag:
            rehearsal = "these files are from a rehearsal: tag the commit and check it again"
            if not dry_run:
                raise Refused(rehearsal)
            say(f"before a real run: {rehearsal}")
        say(f"{release.name} {release.version} to {self._repository.url}")
        for gate in release.gates:
            if gate.waiver:
                say(f"the {gate.name} gate was waived: {' '.join(gate.waiver.split())}")
        held = self._holdings()
        for name in held.same:
            say(f"{name} is there already, with the same bytes")
        # Every file is read before the first goes out, because an upload cannot be taken back.
        packages = [self.uploader.prepare(out / name) for name in held.missing]
        is_signed = any(output.attestations(out / name) for name in held.missing)
        if is_signed and not self.uploader.takes_attestations:
            say("the attestations are left out: PyPI takes them only with Trusted Publishing")
        if dry_run:
            self._rehearse_login()
            for package in packages:
                signed = ", with its attestations" if package.attestations else ""
                say(f"would upload {package.basefilename}{signed}")
        else:
            if packages and not self.uploader.has_credentials:
                raise UsageError(_NO_LOGIN)
            for package in packages:
                try:
                    self.uploader.send(package)
                except AlreadyExists as refusal:
                    # An earlier run's upload, if the listing merely lags.
                    if self._await({package.basefilename}):
                        raise Trouble(
                            f"{refusal}\n{self._unserved([package.basefilename])}"
                        ) from None
            if packages and (unserved := self._await(set(release.hashes))):
                raise Trouble(f"every file was uploaded, but {self._unserved(unserved)}")
            self._tell_github()
        return Receipt(
            name=release.name,
            version=release.version,
            dry_run=dry_run,
            uploaded=held.missing,
            already_there=held.same,
        )

    def _holdings(self) -> Holdings:
        held = self._index.holdings(self.release.name, self._version, self.release.hashes)
        if held.other:
            raise Refused(
                f"the index holds {self._version} with other bytes: {listed(list(held.other))}. "
                "A file there cannot be replaced. Publish the original files to finish that "
                "upload, or release a new version."
            )
        return held

    def _rehearse_login(self) -> None:
        if exchange := self.uploader.exchange:
            publisher = trusted.publisher(exchange.identity())
            self._say(f"would mint a token, which takes this publisher on PyPI:\n{publisher}")
        elif not self.uploader.has_credentials:
            self._say(f"before a real run: {_NO_LOGIN}")

    def _await(self, names: set[str]) -> list[str]:
        """Wait for the index to serve these files. The result is those that it still does not."""
        deadline, pause, unserved = time.monotonic() + self._options.wait, 0.25, sorted(names)
        self._say(f"waiting up to {self._options.wait:g} s for the index")
        while True:
            with contextlib.suppress(Trouble):
                unserved = sorted(names.difference(self._holdings().same))
            if not unserved or (left := deadline - time.monotonic()) <= 0:
                return unserved
            time.sleep(min(pause, left))
            pause = min(2 * pause, 15)

    def _unserved(self, names: list[str]) -> str:
        return (
            f"{without_credentials(self._index.url or '')} does not list {listed(names)} yet. "
            "Run this again to keep waiting. If the index lists its files elsewhere, "
            "name that with --index-url."
        )

    def _tell_github(self) -> None:
        if actions.is_running():
            served = (r.version for r in self._index.releases(self.release.name) if not r.yanked)
            is_backport = any(v > self._version and not v.is_prerelease for v in served)
            is_early = self._version.is_prerelease
            actions.set_outputs(latest=not is_backport and not is_early, prerelease=is_early)


def publish(
    project: Project, options: ReleaseSettings, say: Callable[[str], None], *, dry_run: bool
) -> Receipt:
    publication = _Publication(project, options, say)
    try:
        return publication.run(dry_run=dry_run)
    except (Refused, Trouble) as error:
        # A server may quote the request that it refuses.
        raise type(error)(Mask(publication.uploader.secrets)(str(error))) from None
