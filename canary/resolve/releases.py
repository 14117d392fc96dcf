"""A package's releases, read through the simple index API."""

import datetime as dt
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from html.parser import HTMLParser
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit

import msgspec
from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from canary import __version__
from canary._util import threads, verbose
from canary._util.errors import Trouble
from canary._util.threads import Once
from canary._util.words import without_credentials
from canary.model.python import Python
from canary.project.requirements import path_of
from canary.resolve.indexes import Indexes

if TYPE_CHECKING:  # Slow to import, so that waits for the first request.
    import requests

# Seconds for one answer in all: one that only trickles is never silent for long enough.
PATIENCE = 300
_SIMPLE = "application/vnd.pypi.simple.v1"
_ACCEPT = f"{_SIMPLE}+json, {_SIMPLE}+html;q=0.5, text/html;q=0.01"


class File(msgspec.Struct, frozen=True, rename="kebab"):
    filename: str
    requires_python: str | None = None
    yanked: bool | str | None = False
    upload_time: dt.datetime | None = None
    url: str = ""
    hashes: dict[str, str] = {}

    @property
    def is_yanked(self) -> bool:
        return self.yanked not in (False, None)

    @property
    def tags(self) -> frozenset[Tag]:
        """Return a wheel's tags, and none for an sdist."""
        is_wheel = self.filename.endswith(".whl")
        return parse_wheel_filename(self.filename)[3] if is_wheel else frozenset()


class _Page(msgspec.Struct):
    files: list[File]


@dataclass(frozen=True)
class Release:
    version: Version
    files: tuple[File, ...]

    @property
    def yanked(self) -> bool:
        return all(file.is_yanked for file in self.files)

    @property
    def uploaded(self) -> dt.datetime | None:
        return min((file.upload_time for file in self.files if file.upload_time), default=None)

    def has_wheel(self, python: Python) -> bool:
        return any(f.tags & python.tags and python.meets(f.requires_python) for f in self.files)

    def refuses(self, python: Python) -> str | None:
        """Say why this release cannot be installed on `python`, if it cannot."""
        allowed = [file for file in self.files if python.meets(file.requires_python)]
        if not allowed:
            return f"needs Python {self.files[0].requires_python}"
        if not any(not file.tags or file.tags & python.tags for file in allowed):
            return f"has no file for Python {python.minor} on this platform"
        return None


def _version(file: File, name: str) -> Version | None:
    parse = parse_wheel_filename if file.filename.endswith(".whl") else parse_sdist_filename
    try:
        found, version, *_ = parse(file.filename)
    except ValueError:
        return None  # An egg, an installer or a version from before PEP 440: uv takes none.
    return version if found == name else None


class _Links(HTMLParser):
    """Collect the attributes and the text of each link on a page."""

    def __init__(self) -> None:
        super().__init__()
        self.base = ""
        self.found: list[dict[str, str]] = []
        self._open: dict[str, str] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "a" and "href" in given:
            self._open = {**given, "text": ""}
            self.found.append(self._open)
        elif tag == "base":
            self.base = self.base or given.get("href", "")
        elif given.get("name") == "pypi:repository-version":
            version = given.get("content", "1")
            if Version(version).major > 1:
                raise ValueError(f"it speaks version {version} of the simple API")

    def handle_endtag(self, tag: str) -> None:
        if tag == "a":
            self._open = {}

    def handle_data(self, data: str) -> None:
        if self._open:
            self._open["text"] += data


def _from_html(html: bytes) -> Iterator[File]:
    links = _Links()
    links.feed(html.decode(errors="replace"))
    links.close()
    for link in links.found:
        url, _, fragment = urljoin(links.base, link["href"]).partition("#")
        algorithm, _, digest = fragment.partition("=")
        attributes = {
            "url": url,
            "hashes": {algorithm: digest} if digest else {},
            "filename": link["text"].strip().rpartition("/")[2],
            "yanked": "data-yanked" in link,
            "requires-python": link.get("data-requires-python"),
            "upload-time": link.get("data-upload-time"),
        }
        yield msgspec.convert(attributes, File)


def _is_listing(html: bytes, files: list[File], name: str) -> bool:
    """Tell a listing from another page. An empty one has a heading or a version tag."""
    prefix = f"{canonicalize_name(name)}-"
    named = (canonicalize_name(file.filename).startswith(prefix) for file in files)
    return any(named) or re.search(rb"(?i)links for|pypi:repository-version", html) is not None


def _located(files: Iterable[File], page: str) -> list[File]:
    return [msgspec.structs.replace(file, url=urljoin(page, file.url)) for file in files]


class Releases:
    def __init__(self, indexes: Indexes) -> None:
        self._indexes = indexes
        self._listed: Once[dict[Version, list[File]]] = Once()

    @cached_property
    def _session(self) -> "requests.Session":
        import requests
        from requests.adapters import HTTPAdapter, Retry

        session = requests.Session()
        session.headers["User-Agent"] = f"compat-canary/{__version__}"
        session.headers["Accept"] = _ACCEPT
        retry = Retry(
            total=int(os.environ.get("UV_HTTP_RETRIES", "3")),
            backoff_factor=0.25,
            status_forcelist=(429, 500, 502, 503, 504),
            respect_retry_after_header=False,
            raise_on_status=False,
        )
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        return session

    def of(self, name: str, as_of: dt.datetime | None = None) -> tuple[Release, ...]:
        """List the releases that existed at `as_of`, in version order, yanked ones included."""
        releases = []
        for version, files in sorted(self._listed.get(name, lambda: self._list(name)).items()):
            if known := [f for f in files if not (as_of and (f.upload_time or as_of) > as_of)]:
                releases.append(Release(version, tuple(known)))
        return tuple(releases)

    def find(self, name: str, version: str) -> Release | None:
        return next((r for r in self.of(name) if r.version == Version(version)), None)

    def sha256(self, file: File) -> str:
        """Return the hash that the index states, or else that of the bytes which it serves."""
        if stated := file.hashes.get("sha256"):
            return stated.lower()
        return hashlib.sha256(b"".join(self.download(file))).hexdigest()

    def download(self, file: File) -> Iterator[bytes]:
        address = urlsplit(file.url)
        hosts = (e for e in self._indexes.entries if urlsplit(e["url"])[:2] == address[:2])
        try:
            if address.scheme == "file":
                yield path_of(file.url).read_bytes()
                return
            with self._get(file.url, next(hosts, {}), stream=True) as response:
                response.raise_for_status()
                yield from response.iter_content(1 << 20)
        except OSError as error:
            raise Trouble(f"cannot download {file.filename}: {_brief(error)}") from None

    def _list(self, name: str) -> dict[Version, list[File]]:
        first_only = self._indexes.connection.get("index-strategy") != "unsafe-best-match"
        by_version: defaultdict[Version, list[File]] = defaultdict(list)
        for entry in self._indexes.route(canonicalize_name(name)):
            files = self._files(entry, name)
            found = [(version, file) for file in files if (version := _version(file, name))]
            for version, file in found:
                by_version[version].append(file)
            if found and first_only and not entry.get("also"):
                break
        return by_version

    def _files(self, index: dict[str, Any], name: str) -> list[File]:
        url: str = index["url"]
        if index.get("format") != "flat":
            url = f"{url.rstrip('/')}/{canonicalize_name(name)}/"
        try:
            if url.startswith("file:"):
                return _local_files(path_of(url))
            response = self._get(url, index)
            if response.status_code in (404, *index.get("ignore-error-codes", ())):
                return []
            response.raise_for_status()
            if "json" in response.headers.get("Content-Type", ""):
                return _located(
                    msgspec.json.decode(response.content, type=_Page).files, response.url
                )
            files = _located(_from_html(response.content), response.url)
            if index.get("format") != "flat" and not _is_listing(response.content, files, name):
                raise ValueError("its answer is no list of files, and may be a login page")
            return files
        except (OSError, ValueError) as error:
            message = f"cannot list the releases of {name} at {url}: {_brief(error)}"
            raise Trouble(without_credentials(message)) from None

    def _get(self, url: str, index: dict[str, Any], *, stream: bool = False) -> "requests.Response":
        silence = float(os.environ.get("UV_HTTP_TIMEOUT", "30"))
        get = partial(
            self._session.get,
            url,
            stream=stream,
            auth=_credentials(index),
            timeout=silence,
            verify=self._trusted(url),
            cert=os.environ.get("SSL_CLIENT_CERT"),
        )
        verbose.say(f"GET {url}")
        return threads.awaiting(get, PATIENCE)

    def _trusted(self, url: str) -> bool | str:
        address = urlsplit(url)
        insecure = {
            host.split("://")[-1].rstrip("/")
            for host in (
                *self._indexes.connection.get("allow-insecure-host", ()),
                *os.environ.get("UV_INSECURE_HOST", "").split(),
            )
        }
        if insecure & {address.hostname, f"{address.hostname}:{address.port}"}:
            return False
        return os.environ.get("SSL_CERT_FILE") or True


def _brief(error: Exception) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"it answers {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "its certificate is not trusted" if "SSL" in str(error) else "it does not answer"
    return str(error)


def _local_files(path: Path) -> list[File]:
    page = path / "index.html" if path.is_dir() else path
    if page.is_file():
        return _located(_from_html(page.read_bytes()), page.as_uri())
    return [File(file.name, url=file.as_uri()) for file in path.glob("*")]


def _credentials(index: dict[str, Any]) -> tuple[str, str] | None:
    """Return a named index's login. requests itself reads one from the address or .netrc."""
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", index.get("name", "")).upper()
    login = os.environ.get(f"{prefix}_USERNAME", ""), os.environ.get(f"{prefix}_PASSWORD", "")
    return login if any(login) else None
