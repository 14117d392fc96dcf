"""Real breakages, replayed from the index. `nox -s incidents` runs these."""

import textwrap

import pytest
from support.incidents import INCIDENTS
from support.library import Library

pytestmark = pytest.mark.incident


@pytest.fixture
def replay(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("CANARY_CACHE_DIR", str(cache))

    def run(verb, script, *arguments):
        folder = Library(tmp_path / "replay")
        folder.write({"script.py": textwrap.dedent(script)})
        return folder.run(*arguments, "--", "python", "script.py", verb=verb)

    return run


@pytest.mark.parametrize("incident", INCIDENTS.values(), ids=INCIDENTS)
def test_blame_names_exactly_the_releases(replay, incident):
    result = replay(
        "blame",
        incident.script,
        *("--subject", incident.subject, "--python", incident.python),
        *("--good", incident.good, "--bad", incident.bad, "--timeout", incident.timeout),
    )

    found = [(c["package"], (c["last_good"], c["first_bad"])) for c in result.report["causes"]]
    assert sorted(found) == sorted(incident.causes.items())
    assert result.report["remedies"]


def test_bounds_finds_twines_false_floor(replay):
    script = """
        from zipfile import ZipFile
        from twine.package import PackageFile
        fields = ["Metadata-Version: 2.4", "Name: x", "Version: 2", "License-File: COPYING"]
        with ZipFile("x-2-py3-none-any.whl", "w") as wheel:
            wheel.writestr("x-2.dist-info/METADATA", "\\n".join(fields))
        assert PackageFile.from_filename(wheel.filename, None).version == "2"
    """

    result = replay(
        "bounds",
        script,
        *("--subject", "twine==6.1.0", "--upstream", "packaging", "--as-of", "2025-06-01"),
    )

    [found] = result.report["bounds"]
    assert (result.code, found["oldest"], found["suggested"]) == (1, "24.2", ">=24.2")
