"""Check that no private key, token, .env or .pypirc is shipped. No message shows what it found."""

import re

from canary._util.words import listed
from canary.gating.packages import contents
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
_FIXTURES = re.compile(
    r"(^|/)(tests?|testing|testdata|fixtures|docs?|examples?|(dummy|fake|mock)s?(_\w+|server)?)/"
    r"|(^|/)test_[^/]*$"
)


def _secret(name: str, content: bytes) -> tuple[str, bool] | None:
    """Return what kind of secret a file is, and whether it passes for a test's fixture."""
    is_fixture = bool(_FIXTURES.search(name))
    if _PYPI_TOKEN.search(content):
        return "a PyPI token", False
    if _SETTINGS.search(name) and not _TEMPLATE.search(name):
        return "private settings", is_fixture and not _CREDENTIAL.search(content)
    may_be_settings = name.endswith((".env", ".envrc")) and not _SAMPLE.search(name)
    if may_be_settings and _CREDENTIAL.search(content):
        return "private settings", is_fixture
    if _PRIVATE_KEY.search(content):
        return "a private key", is_fixture
    return None


def examine(candidate: Candidate) -> Findings:
    fixtures = set()
    for archive in candidate.built.files:
        for name, content in contents(archive.path):
            # A wheel's paths lack the src/ of the project's.
            if any(matches(path, candidate.options.not_secret) for path in (name, f"src/{name}")):
                continue
            match _secret(name, content):
                case (_, True):
                    fixtures.add(name)
                case (kind, False):
                    yield Problem(
                        f"{archive} ships {kind} in {name}",
                        "Take it out of git and replace the secret, or list the file in "
                        "`not-secret` if it is harmless.",
                    )
    if fixtures:
        yield Note(f"taken for fixtures, and shipped: {listed(sorted(fixtures))}")
    yield Summary("no private key, token, .env or .pypirc")
