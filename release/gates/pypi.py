"""Check for what PyPI refuses although twine passes it."""

import configparser
import difflib
import email.utils
import re
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator
from urllib.parse import urlsplit

import trove_classifiers
from packaging.metadata import RawMetadata
from packaging.utils import parse_wheel_filename

from canary._util.words import listed
from canary.gating.packages import Archive
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem, Skipped, Summary

Problems = Iterator[Problem]
_MIB = 2**20
_METADATA_VERSIONS = ("1.0", "1.1", "1.2", "2.1", "2.2", "2.3", "2.4", "2.5")
_ARCHES = "x86_64|i686|aarch64|armv7l|ppc64le|s390x|riscv64"
_PLATFORMS = re.compile(
    r"any|win32|win_(amd64|arm64|ia64)|linux_armv[67]l|manylinux(1|2010)_(x86_64|i686)"
    rf"|manylinux(2014|_\d+_\d+)_({_ARCHES}|ppc64)|musllinux_\d+_\d+_({_ARCHES})"
    r"|macosx_(10_\d+|(1[1-5]|26)_0)_\w+|ios_\w+|android_\w+|pyemscripten_\w+_wasm32"
)
_NEWER_BACKEND = "Build with a current release of the backend."
_PRIVATE = "For a private index, set pypi-rules = false."


def _classifiers(metadata: RawMetadata) -> Problems:
    for classifier in metadata.get("classifiers", ()):
        if classifier in trove_classifiers.deprecated_classifiers:
            better = trove_classifiers.deprecated_classifiers[classifier]
            fix = f"Use {better[0]!r}." if better else "Remove it."
            yield Problem(f"the classifier {classifier!r} is deprecated", fix)
        elif classifier.startswith("Private ::"):
            yield Problem(f"the classifier {classifier!r} forbids an upload to PyPI", _PRIVATE)
        elif classifier not in trove_classifiers.classifiers:
            close = difflib.get_close_matches(classifier, trove_classifiers.classifiers, n=1)
            fix = f"Did you mean {close[0]!r}?" if close else "Remove it."
            yield Problem(
                f"{classifier!r} is not a valid classifier",
                f"{fix} If it is new, upgrade trove-classifiers.",
            )


def _is_web_address(url: str) -> bool:
    try:
        address = urlsplit(url)
        return address.scheme in ("http", "https") and bool(address.hostname) and " " not in url
    except ValueError:
        return False


def _contacts(metadata: RawMetadata) -> Problems:
    urls = metadata.get("project_urls", {})
    for label in urls:
        if not 0 < len(label) <= 32:
            yield Problem(f"PyPI refuses the URL label {label!r}", "Use 1 to 32 characters.")
    others = filter(None, (metadata.get("home_page"), metadata.get("download_url")))
    for url in (*urls.values(), *others):
        if not _is_web_address(url):
            yield Problem(f"{url!r} is not a valid URL", "Write it in full, from https:// on.")
    for field in filter(None, (metadata.get("author_email"), metadata.get("maintainer_email"))):
        # PyPI looks at one address only, and lets through what this cannot take apart.
        _, address = email.utils.parseaddr(field)
        if address and not re.fullmatch(r"[^@\s]+@[^@\s.]+(\.[^@\s.]+)+", address):
            yield Problem(f"{field!r} is not a valid email address", "Correct or remove it.")


def _fields(metadata: RawMetadata) -> Problems:
    if (version := metadata.get("metadata_version")) not in _METADATA_VERSIONS:
        fix = "Use a release of the backend that writes 2.1 to 2.5."
        yield Problem(f"PyPI does not take Metadata-Version {version}", fix)
    if len(metadata.get("summary", "")) > 512:
        yield Problem("the summary is longer than 512 characters", "Shorten `description`.")
    if metadata.get("license") and metadata.get("license_expression"):
        yield Problem("both License and License-Expression are set", "Keep only the expression.")
    for requirement in (
        *metadata.get("requires_dist", ()),
        *metadata.get("provides_dist", ()),
        *metadata.get("obsoletes_dist", ()),
    ):
        if "@" in requirement.partition(";")[0]:
            yield Problem(
                f"PyPI refuses the direct dependency {requirement!r}",
                "Depend on a published release, or move it to [dependency-groups].",
            )


def _dist_info(wheel: Archive) -> str:
    return "-".join(str(wheel).split("-")[:2]) + ".dist-info"


def _layout(archive: Archive, size_limit: int) -> Problems:
    name = archive.name.replace("-", "_")
    if archive.tags:
        is_named = str(archive).startswith(f"{name}-")
        is_named &= parse_wheel_filename(str(archive))[1] == archive.parsed_version
    else:
        is_named = str(archive) == f"{name}-{archive.parsed_version}.tar.gz"
    if not is_named:
        yield Problem(f"{archive} is not named {name}-{archive.parsed_version}", _NEWER_BACKEND)
    if archive.path.stat().st_size > size_limit * _MIB:
        fix = "Ship less, or ask PyPI for a higher limit and set size-limit."
        yield Problem(f"{archive} is larger than {size_limit} MiB", fix)
    if archive.metadata.get("metadata_version", "") >= "2.4":
        folder = f"{_dist_info(archive)}/licenses/" if archive.tags else ""
        for file in archive.metadata.get("license_files", ()):
            if folder + file not in archive.members:
                fix = "Ship it there, or take it out of `license-files`."
                yield Problem(f"{archive} lacks its License-File {folder}{file}", fix)


def _scripts(entry_points: bytes) -> Problems:
    parser = configparser.ConfigParser(delimiters="=", interpolation=None)
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    try:
        parser.read_string(entry_points.decode())
    except (configparser.Error, UnicodeDecodeError):
        yield Problem("entry_points.txt is not a UTF-8 INI file", "Correct the entry points.")
        return
    for group in filter(parser.has_section, ("console_scripts", "gui_scripts")):
        for name in parser[group]:
            if not re.fullmatch(r"[\w.-]+", name):
                fix = "Use only letters, digits, '_', '.' and '-'."
                yield Problem(f"PyPI refuses the script name {name!r}", fix)


def _wheel(wheel: Archive) -> Problems:
    if refused := sorted({t.platform for t in wheel.tags if not _PLATFORMS.fullmatch(t.platform)}):
        yield Problem(
            f"{wheel} has the platform tag {listed(refused)}, which PyPI refuses",
            "Build portable wheels, as cibuildwheel does, and bring them in with --wheels DIR.",
        )
    info = _dist_info(wheel)
    for name in ("WHEEL", "METADATA", "RECORD"):
        if f"{info}/{name}" not in wheel.members:
            yield Problem(f"{wheel} lacks {info}/{name}", _NEWER_BACKEND)
    with zipfile.ZipFile(wheel.path) as zipped:
        entries, has_comment = zipped.infolist(), bool(zipped.comment)
        if f"{info}/entry_points.txt" in wheel.members:
            yield from _scripts(zipped.read(f"{info}/entry_points.txt"))
    twice = [name for name, count in Counter(wheel.members).items() if count > 1]
    if twice:
        yield Problem(f"{wheel} holds {listed(twice)} twice", "Include each file by one rule.")
    unpacked = sum(entry.file_size for entry in entries)
    faults = {
        "a comment": has_comment or any(entry.comment for entry in entries),
        "stray data": min(entry.header_offset for entry in entries) > 0,
        "a control character in a name": re.search(r"[\x00-\x1f\x7f]", "".join(wheel.members)),
        "a compression other than deflate": any(
            entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            for entry in entries
        ),
        "over 50 times its size inside": unpacked > max(64 * _MIB, 50 * wheel.path.stat().st_size),
    }
    for fault in filter(faults.get, faults):
        yield Problem(f"{wheel} has {fault}, which PyPI refuses", "Pack it as a plain zip file.")


def _is_from_git(local: str, commit: str | None) -> bool:
    parts = (part.removeprefix("g") for part in local.split("."))
    return any(len(part) >= 6 and (commit or "").startswith(part) for part in parts)


def examine(candidate: Candidate) -> Findings:
    built = candidate.built
    if not candidate.options.pypi_rules:
        yield Skipped("not applied: pypi-rules is false")
        return
    if local := built.sdist.parsed_version.local:
        cause = f"PyPI refuses the local version {built.sdist.parsed_version}"
        if not candidate.tag and _is_from_git(local, candidate.source.commit):
            yield Note(f"{cause}, but it comes from git, and a tag will replace it")
        else:
            yield Problem(cause, f"Remove '+{local}'. {_PRIVATE}")
    if built.sdist.name in sys.stdlib_module_names:
        yield Note(f"PyPI gives no new project the name of the module {built.sdist.name}")
    for archive in built.files:
        for rules in (_fields, _classifiers, _contacts):
            yield from rules(archive.metadata)
        yield from _layout(archive, candidate.options.size_limit)
    for wheel in built.wheels:
        yield from _wheel(wheel)
    yield Summary("breaks none of PyPI's known rules")
