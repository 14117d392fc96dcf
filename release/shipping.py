"""Compare what a commit would ship with the files of a release on the index."""

from collections.abc import Iterable

from canary.gating.packages import Archive, contents
from release.gates.support.modules import entry_points
from release.gates.support.roles import COMPILED, COMPILED_FROM, is_for_developers


def _normalised(content: bytes, archive: Archive, file: str) -> bytes:
    """Take out what differs between builds of one code: line ends, and the version's number."""
    content = content.replace(b"\r\n", b"\n")
    if file.endswith(".py"):
        for quote in (b'"', b"'"):
            content = content.replace(quote + archive.version.encode() + quote, b"VERSION")
    return content


def _terms(wheel: Archive) -> dict[str, object]:
    """Return the metadata that changes what an installer does."""
    return {
        "the dependencies": set(wheel.requirements),
        "the extras": set(wheel.extras),
        "requires-python": set(
            wheel.metadata.get("requires_python", "").replace(" ", "").split(",")
        ),
        "the entry points": {
            (p.group, p.name, p.value.replace(" ", "")) for p in entry_points(wheel)
        },
    }


def _installed(wheel: Archive) -> dict[str, object]:
    # Compiled files differ from build to build, and repairing a wheel adds some.
    files = (f for f in wheel.files if ".dist-info/" not in f and ".libs/" not in f)
    return {
        file.partition(".data/")[2] if file.partition("/")[0].endswith(".data") else file: (
            _normalised(wheel.content(file), wheel, file)
        )
        for file in files
        if not file.endswith(COMPILED)
    }


def _differing(ours: dict[str, object], theirs: dict[str, object]) -> list[str]:
    return sorted(key for key in {*ours, *theirs} if ours.get(key) != theirs.get(key))


def in_wheels(ours: Archive, theirs: Archive, committed: Iterable[str]) -> list[str]:
    """Name the files and terms that differ, but for those which each build writes anew."""
    new, old = _installed(ours), _installed(theirs)
    sources = {path.rpartition("/")[2] for path in committed}
    files = (
        file
        for file in _differing(new, old)
        if file not in new or file not in old or file.rpartition("/")[2] in sources
    )
    return [*files, *_differing(_terms(ours), _terms(theirs))]


def in_compiled_sources(ours: Archive, theirs: Archive, committed: Iterable[str]) -> list[str]:
    """Name the committed sources of compiled files that differ between two sdists."""
    wanted = {f for f in committed if COMPILED_FROM.search(f) and not is_for_developers(f)}

    def read(sdist: Archive) -> dict[str, object]:
        return {n: _normalised(c, sdist, n) for n, c in contents(sdist.path) if n in wanted}

    return _differing(read(ours), read(theirs))
