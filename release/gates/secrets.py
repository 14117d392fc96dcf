"""Check that no private key, token, .env or .pypirc is shipped. No message shows what it found."""

import re

from canary._util.words import listed
from canary.gating.packages import contents
from release.gates.support import earlier
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem, Summary
from release.options import matches

_SETTINGS = re.compile(r"(^|/)(\.pypirc|\.env(\.[^/]+)?)$")
_TEMPLATE = re.compile(r"\.(example|sample|template|dist|tmpl|jinja2?|j2)$")
_SAMPLE = re.compile(r"(example|sample|template|dist)[^/]*$")
_CREDENTIAL = re.compile(rb"(?i)(key|token|secret|passw(or)?d)\w*[ \t]*[=:][ \t]*\S{8}|://\S+:\S+@")
# With a body, also inside a JSON string: code that parses keys holds the first line alone.
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----"
    rb"(?:[\s\"']|\\[rn]|[\w-]+: [^\n\\]*+)*+[A-Za-z0-9+/]{20}"
)
_PYPI_TOKEN = re.compile(rb"pypi-AgE[\w-]{60}")
_TESTS = re.compile(r"(^|/)(tests?|docs?|examples?)/")
_TOKEN = "a PyPI token"


def _secret(name: str, content: bytes) -> str | None:
    """Say what kind of secret a file is."""
    if _PYPI_TOKEN.search(content):
        return _TOKEN
    is_settings = _SETTINGS.search(name) and not _TEMPLATE.search(name)
    may_be_settings = name.endswith((".env", ".envrc")) and not _SAMPLE.search(name)
    if is_settings and not _TESTS.search(name):
        return "private settings"
    if (is_settings or may_be_settings) and _CREDENTIAL.search(content):
        return "private settings"
    return "a private key" if _PRIVATE_KEY.search(content) else None


def _essence(content: bytes) -> set[bytes]:
    """Return the keys in a file, which stay the same as the code around them changes."""
    keys = (content[found.end() - 20 :][:400] for found in _PRIVATE_KEY.finditer(content))
    return {re.sub(rb"\s", b"", key.partition(b"-----")[0])[:300] for key in keys} or {content}


def _public(candidate: Candidate) -> set[bytes]:
    """Return the secrets that the last release has published already."""
    last = earlier.last(candidate)
    archives = filter(None, (last.wheel, last.sdist) if last else ())
    files = (file for archive in archives for file in contents(archive.path))
    return {key for name, content in files if _secret(name, content) for key in _essence(content)}


def examine(candidate: Candidate) -> Findings:
    known = set()
    for archive in candidate.built.files:
        for name, content in contents(archive.path):
            # A wheel's paths lack the src/ of the project's.
            if any(matches(path, candidate.options.not_secret) for path in (name, f"src/{name}")):
                continue
            if not (kind := _secret(name, content)):
                continue
            public = () if kind == _TOKEN else candidate.once("public", lambda: _public(candidate))
            if _essence(content).issubset(public):
                known.add(name)
            else:
                yield Problem(
                    f"{archive} ships {kind} in {name}",
                    "Take it out of git and replace the secret, or list the file in "
                    "`not-secret` if it is harmless.",
                )
    if known:
        yield Note(f"public since {earlier.last(candidate)} or before: {listed(sorted(known))}")
    yield Summary(f"no {'new ' if known else ''}private key, token, .env or .pypirc")
