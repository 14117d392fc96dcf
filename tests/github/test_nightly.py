"""What the job that merges a night's shards makes of them."""

import json
import os
import platform
import shutil
import tarfile

import pytest
from support import reports
from support.github import Fault
from support.library import BROKEN, QUICKLY, Library
from support.reports import A, cause, cell

from canary.cell import store
from canary.cli import main

FITS = {"findings": [], "problems": []}
UNCHECKED = {"findings": [], "problems": ["not checked against dep: the index is down"]}


def broken(*files):
    found = [{"file": file, "line": 2, "message": "dep has no `answer`"} for file in files]
    return {"findings": found, "problems": []}


@pytest.fixture
def examples(night, tmp_path):
    """A night on which the tests pass, with this result of the examples."""

    def run(audit, status):
        night.days_ago -= 1
        (folder := tmp_path / str(night.days_ago)).mkdir()
        (folder / "1.json").write_bytes(reports.report(cell(), days_ago=night.days_ago).to_json())
        if audit:
            (folder / "examples.json").write_text(json.dumps(audit))
        merge = ["report", folder, "--audit", folder / "examples.json", "--json", night.path]
        assert main(list(map(str, merge))) == status
        return night.notify(conclusion="failure" if status else "success", days_ago=night.days_ago)

    return run


def test_broken_examples_have_an_issue_until_they_are_seen_to_fit(examples, night, github):
    assert examples(broken("README.md"), 1) == [("open", 1)]
    assert "README.md:2: dep has no" in github.issues[0]["body"].replace("\\", "")
    assert examples(broken("README.md"), 1) == []
    assert examples(broken("README.md", "demo.py"), 1) == [("comment", 1)]
    # The red nights before do not make one outage a long one.
    assert examples(UNCHECKED, 3) == []
    assert night(cell()) == []
    assert examples(FITS, 0) == [("comment", 1), ("close", 1)]


def test_examples_that_are_never_checked_get_an_issue(examples):
    assert [examples(None, 3) for _ in range(3)] == [[], [], [("open", 1)]]


def test_a_locked_issue_is_closed_without_a_comment(night, github):
    night(cell("2.0", A), cause())
    github.issues[0]["locked"] = True

    assert night(cell("2.1")) == [("close", 1)]
    assert night(cell("2.0", A), cause()) == [("reopen", 1)]


def test_one_refusal_does_not_drop_the_other_notifications(examples, night, github):
    night(cell("2.0", A), cause())
    github.faults.append(Fault("POST /issues", 422, message="Validation Failed"))
    night.path.write_bytes(reports.report(cell("2.1")).to_json())
    (audit := night.path.with_name("audit")).write_text(json.dumps(broken("demo.py")))
    main(["report", str(night.path), "--audit", str(audit), "--json", str(night.path)])

    assert night.notify(code=3) == [("comment", 1), ("close", 1)]


def test_a_merged_report_annotates_the_files_of_a_subfolder(index, tmp_path, monkeypatch, capsys):
    (tmp_path / "top/.git").mkdir(parents=True)
    app = Library(tmp_path / "top/libs/app")
    app.write({"examples/demo.py": "import dep\ndep.answer(loudly=True)"})
    index.add("dep", "2.0", BROKEN)
    audit = str(tmp_path / "audit.json")
    assert main(["api", "check", "--examples", "--project", str(app.folder), "--json", audit]) == 1
    app.configure("retries = 0")
    assert app.run("fresh").code == 1
    monkeypatch.setenv("GITHUB_ACTIONS", "true")

    assert main(["report", str(app.report), "--audit", audit]) == 1

    errors = [line for line in capsys.readouterr().out.splitlines() if line.startswith("::error")]
    assert "file=libs/app/app/__init__.py,line=4::" in errors[0]
    assert "file=libs/app/examples/demo.py,line=2::" in errors[1]


def test_a_project_without_a_release_can_have_a_green_night(app):
    app.commit()

    assert app.run("fresh", "published", *QUICKLY).code == 0
    assert app.run("published", *QUICKLY).code == 3
    app.git("tag", "v1.0")
    assert app.run("fresh", "published", *QUICKLY).code == 3


def test_packs_bring_all_shards_pins_and_passes_to_another_kernel(
    app, cache, tmp_path, monkeypatch
):
    def new_machine():
        for name in ("projects", "results"):
            shutil.rmtree(cache / name)

    for shard, command in enumerate([QUICKLY, ("--", "python", "-c", "import app")], start=1):
        app.run("fresh", "--pack", tmp_path / f"packs/{shard}.tar", *command)
        new_machine()
    monkeypatch.setattr(platform, "uname", lambda own=platform.uname(): own._replace(release="9"))  # noqa: B008
    monkeypatch.setattr(platform, "_platform_cache", {})
    store._tool.cache_clear()

    assert main(["cache", "--unpack", str(tmp_path / "packs")]) == 0

    assert len(list(cache.glob("projects/*/green-*.json"))) == 2
    assert app.run("fresh", *QUICKLY).cell["cached"]
    with tarfile.open(tmp_path / "packs/1.tar") as pack:
        assert any(name.endswith("/log.txt") for name in pack.getnames())


def test_a_pass_that_one_shard_contradicts_does_not_come_back_with_another(app, cache, tmp_path):
    (switch := tmp_path / "switch").touch()
    # Nothing reports a call of stat, so the pass is stored as if it could not change.
    command = (
        "--",
        "python",
        "-c",
        f"import app, os; os.stat(bytes.fromhex('{bytes(switch).hex()}'))",
    )
    app.run("fresh", "--pack", tmp_path / "packs/2.tar", *command)
    assert list(cache.glob("results/*"))
    switch.unlink()
    assert app.run("fresh", "--no-cache", "--pack", tmp_path / "packs/1.tar", *command).code == 1

    assert main(["cache", "--unpack", str(tmp_path / "packs")]) == 0

    assert not list(cache.glob("results/*"))


def test_only_pins_and_results_leave_a_pack_and_they_keep_their_age(index, cache, tmp_path):
    (file := tmp_path / "file").write_text("{}")
    os.utime(file, (1000, 1000))
    with tarfile.open(tmp_path / "1.tar", "w") as pack:
        for name in ("results/a.json", "results/../../outside.json", "bytecode/a.pyc"):
            pack.add(file, name)

    assert main(["cache", "--unpack", str(tmp_path)]) == 0

    assert (cache / "results/a.json").stat().st_mtime == 1000
    assert not [
        path for path in (tmp_path / "outside.json", cache / "bytecode/a.pyc") if path.exists()
    ]
    (tmp_path / "2.tar").write_text("not a tar file")
    assert main(["cache", "--unpack", str(tmp_path)]) == 2
