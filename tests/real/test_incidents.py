"""Real breakages, replayed from the index. `nox -s incidents` runs these."""

import shutil
import textwrap

import pytest
from support.incidents import INCIDENTS
from support.library import Library

pytestmark = pytest.mark.incident


@pytest.fixture
def replay(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("CANARY_CACHE_DIR", str(cache))

    def run(verb, script, *arguments, files=()):
        folder = Library(tmp_path / "replay")
        if files:
            shutil.rmtree(folder.folder)
            folder.write(files)
        if script is None:
            return folder.run(*arguments, verb=verb)
        folder.write({"script.py": textwrap.dedent(script)})
        return folder.run(*arguments, "--", "python", "script.py", verb=verb)

    return run


def minors(versions):
    return [version.rpartition(".")[0] for version in versions]


@pytest.mark.parametrize("incident", INCIDENTS.values(), ids=INCIDENTS)
def test_blame_names_exactly_the_releases(replay, incident):
    options = ("subject", "python", "good", "bad", "timeout")
    flags = [f"--{name}={value}" for name in options if (value := getattr(incident, name))]

    result = replay("blame", incident.script, *flags, files=incident.files)

    found = [(c["package"], (c["last_good"], c["first_bad"])) for c in result.report["causes"]]
    if "python" in incident.causes:  # Its patch levels are those of the machine.
        assert [(name, minors(ends)) for name, ends in found] == [
            ("python", minors(incident.causes["python"]))
        ]
    else:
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
