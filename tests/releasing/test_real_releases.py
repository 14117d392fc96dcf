"""Releases that were broken on arrival, and their fixes, each checked as on its own day."""

import datetime as dt
import io
import json
import tarfile
from pathlib import Path
from typing import NamedTuple

import pytest
from packaging.version import Version
from support.index import Index

from canary.gating.index import Releases, indexes
from canary.gating.published import below
from release.cli import main

pytestmark = pytest.mark.incident


class Case(NamedTuple):
    name: str
    broken: str
    fixed: str
    gate: str
    words: str
    # Both releases get this smoke script. Without one, their own tests run.
    script: str | None = None
    # For the broken release, and for its fix.
    pythons: tuple[str, str] = ("3.10", "3.10")


MACRO = "import macrokit\nassert macrokit.parse('1 + 2').eval() == 3"
CLERK = "from clerk_backend_api import Clerk\nassert Clerk(bearer_auth='none').users"
FSSPEC = "import fsspec\nfs = fsspec.filesystem('memory')\nfs.pipe('a', b'1')\nassert fs.cat('a')"
BOM = "from cyclonedx.model.bom import Bom\nassert Bom().validate()"
PYDEPS = "from pydeps import cli\nassert cli.parse_args(['smoke.py'])['fname'] == 'smoke.py'"
FIREBIRD = "import firebirdsql\nassert firebirdsql.Binary(b'a') == b'a'"
KUNA = "from kuna import KunaAPI\nassert KunaAPI(disable_warnings=True).prefix"
CASES = [
    Case("pyuff", "2.4.1", "2.4.2", "contents", "pyuff/__init__.py"),
    Case("pysubs2", "1.7.0", "1.7.1", "install", "No module named 'pysubs2.formats'"),
    Case("cyclonedx-python-lib", "10.4.0", "10.4.1", "install", "typing_extensions", BOM),
    Case("pytest-subprocess", "1.5.1", "1.5.2", "contents", "installs tests at the top"),
    Case("findssh", "2.0.0", "2.0.1", "contents", "has the script findssh"),
    Case("firebirdsql", "1.3.0", "1.3.1", "build", "cannot import name 'aio'", FIREBIRD),
    Case("mindee", "4.14.1", "4.14.2", "install", "cannot import name 'product'"),
    Case("macro-kit", "0.4.7", "0.4.8", "install", "not subscriptable", MACRO, ("3.8", "3.8")),
    Case("kuna", "0.4.1", "0.4.2", "install", "circular import", KUNA),
    Case("clerk-backend-api", "3.0.0", "3.0.1", "install", "circular import", CLERK),
    Case("pydeps", "1.12.10", "1.12.12", "contents", "installs tests at the top", PYDEPS),
    Case("fsspec", "2025.3.1", "2025.3.2", "install", "not subscriptable", FSSPEC, ("3.8", "3.9")),
    Case("django-xml", "4.0.0", "4.0.1", "contents", "xmlmodels/base.py"),
]
# These fixes have another real fault.
STILL_REFUSED = {
    "mindee": ("contents", "installs docs, examples, tests at the top"),
    "django-xml": ("install", "djxml.xmlmodels.related failed: ImportError"),
}


def _check(case, version, folder):
    """Check the unpacked sdist, against an index that has only the two releases before it."""
    real, then = Releases(indexes.discover(Path.cwd())), Index()
    release = real.find(case.name, version)
    [sdist] = (file for file in release.files if file.filename.endswith(".tar.gz"))
    with tarfile.open(fileobj=io.BytesIO(b"".join(real.download(sdist)))) as archive:
        archive.extractall(folder / "source", filter="data")
    for earlier in below(real.of(case.name, release.uploaded), Version(version))[:2]:
        for file in earlier.files:
            then.add_file(
                case.name, file.filename, b"".join(real.download(file)), date="2001-01-01"
            )
    [project] = (folder / "source").iterdir()
    day = (release.uploaded + dt.timedelta(days=1)).date()
    flags = ["--project", project, "--as-of", day, "--index-url", then.url]
    flags += ["--python", case.pythons[version == case.fixed]]
    if case.script:
        (folder / "smoke.py").write_text(case.script)
        flags += ["--smoke", folder / "smoke.py"]
    try:
        code = main(["check", *map(str, [*flags, "--json", folder / "report.json"])])
    finally:
        then.close()
    gates = json.loads((folder / "report.json").read_text())["gates"]
    return code, {gate["name"]: "\n".join(gate["problems"]) for gate in gates}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_broken_release_is_refused_for_its_fault(case, tmp_path):
    code, problems = _check(case, case.broken, tmp_path)

    assert code == 1
    assert case.words in problems[case.gate]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_its_fix_is_not(case, tmp_path):
    code, problems = _check(case, case.fixed, tmp_path)

    assert case.words not in problems[case.gate]
    if case.name in STILL_REFUSED:
        gate, words = STILL_REFUSED[case.name]
        assert words in problems[gate]
    else:
        assert code == 0
