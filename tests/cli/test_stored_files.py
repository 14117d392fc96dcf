"""What an earlier commit stored still opens whole, and what is damaged is refused in words."""

import hashlib
import json
import shutil
import sys

import pytest
from support.library import BROKEN, GOOD
from support.stored import STORED, damaged

from canary.cli import main

CODES = {"green": 0, "red": 1, "inconclusive": 3}


@pytest.fixture(autouse=True)
def _outside_ci(monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITHUB_REPOSITORY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def report(tmp_path):
    """Runs `canary report` with every view."""
    files = [f"--{kind}={tmp_path / 'out'}.{kind}" for kind in ("json", "html", "junit")]
    return lambda *paths: main(["report", *map(str, paths), *files])


def as_far_as(new, old):
    """`new` without the keys that `old` lacks."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: as_far_as(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(as_far_as, new, old))
    return new


@pytest.mark.parametrize("path", sorted((STORED / "reports").iterdir()), ids=lambda path: path.stem)
def test_a_report_keeps_its_status_and_every_value(report, tmp_path, path):
    old = json.loads(path.read_text())

    assert report(path) == CODES[old["status"]]
    new = json.loads((tmp_path / "out.json").read_text())
    assert as_far_as(new, old) == old
    assert report(shutil.copy(tmp_path / "out.json", tmp_path / "again")) == CODES[old["status"]]
    assert json.loads((tmp_path / "out.json").read_text()) == new


def test_shards_still_merge_and_a_plan_still_runs(app, index, report):
    index.add("dep", "1.2", GOOD)
    plan, *others = (STORED / "shards" / f"{name}.json" for name in ("plan", 1, 2))

    assert (report(STORED / "shards"), report(plan, *others)) == (0, 3)
    assert app.run("--plan", plan, "--shard", 3).versions() == ["1.2"]
    assert report(plan, *others, app.report) == 0


def test_last_green_pins_are_still_the_control(app, index, cache):
    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    green = json.loads((STORED / "last-green.json").read_text())
    # The index has the pytest that runs these tests, whichever that is.
    for name in green["pins"].keys() - {"dep"}:
        green["pins"][name] = index.listings[name][0]["filename"].split("-")[1]
    owner = "fresh app {} {}.{}".format(app.folder, *sys.version_info)
    path = cache / "projects" / digest(str(app.folder)) / f"green-{digest(owner)}.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(green))
    index.add("dep", "1.1", GOOD)
    index.add("dep", "2.0", BROKEN)

    cell = app.run("fresh").cell

    assert cell["control"] == f"last green, {green['when'][:10]}"
    assert [failure["in_control"] for failure in cell["failures"]] == [False]


@pytest.mark.parametrize("command", ["report", "notify --dry-run"])
@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ('"first_bad": "2.0"', '"first_bad": "not a version"', "first_bad of the cause 'dep' is"),
        ('"last_good": "3.0"', '"last_good": ""', "last_good of the cause 'dep' is ''"),
        ('"fixed_in": null', '"fixed_in": "soon"', "'soon', which is no version"),
        ('"dep": "2.0"', '"dep": "two"', "'two', which is no version"),
        ('"as_of": null', '"as_of": "2020-01-01T00:00:00"', "$.as_of"),
        ('"shard": null', '"shard": {"plan": "", "number": 1, "count": 9999}', "$.shard.count"),
        ('"cached"', '"declared": {"dep": "any"}, "cached"', "'any'"),
        ('"verdict"', '"outcome"', "the key 'verdict' is missing"),
        pytest.param('"shard": null', f'"shard": {"[" * 100_000}', "not a whole", id="deep"),
    ],
)
def test_a_damaged_report_is_a_wrong_call(tmp_path, capsys, command, good, bad, message):
    path = tmp_path / "damaged.json"
    path.write_text((STORED / "reports/matrix.json").read_text().replace(good, bad))

    assert main([*command.split(), str(path)]) == 2
    assert message in capsys.readouterr().err


def test_no_damage_to_a_cause_gives_a_traceback(report, tmp_path, capsys):
    whole, path = json.loads((STORED / "reports/matrix.json").read_text()), tmp_path / "in.json"

    for cause in damaged(whole["causes"][0], ["not a\0version"]):
        path.write_text(json.dumps({**whole, "causes": [cause]}))
        report(path)
        main(["notify", "--dry-run", str(path)])
        assert "Traceback" not in capsys.readouterr().err, cause
