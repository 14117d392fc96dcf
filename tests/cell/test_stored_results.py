"""A pass is reused only while nothing that it depends on has changed."""

import os

import pytest
from support.library import BROKEN, GOOD, QUICKLY, stored_files


def test_a_pass_is_reused_until_anything_changes(app, index, monkeypatch):
    app.configure('env = ["MODE"]')

    def is_cached(*arguments):
        result = app.run("fresh", *arguments, *QUICKLY)
        assert result.code == 0
        return result.cell["cached"]

    assert [is_cached(), is_cached(), is_cached("--no-cache")] == [False, True, False]
    monkeypatch.setenv("MODE", "other")
    assert not is_cached()
    app.write({"tests/data.txt": "new"})
    assert not is_cached()
    del index.listings["dep"]
    index.add("dep", "1.0", GOOD + " # the same version with other bytes")
    assert not is_cached()


def test_a_failure_is_never_reused(app, index):
    index.add("dep", "2.0", BROKEN)

    assert [app.run("fresh", *QUICKLY).cell["cached"] for _ in range(2)] == [False, False]


def test_damaged_entries_count_as_absent(app, cache):
    (cache / "bytecode").unlink()
    app.run("fresh", *QUICKLY)
    for path in stored_files(cache):
        path.write_bytes(path.read_bytes()[:20])

    result = app.run("fresh", *QUICKLY)

    assert (result.code, result.cell["cached"]) == (0, False)


def test_a_weak_run_does_not_replace_the_whole_suites_last_green_pins(app, index):
    app.blames = True
    assert app.run("fresh").code == 0
    index.add("dep", "2.0", BROKEN)
    assert app.run("fresh", "--", "python", "-c", "import app").code == 0

    assert [cause["first_bad"] for cause in app.run("fresh").report["causes"]] == ["2.0"]


def test_a_pass_is_kept_for_a_week(app, cache):
    app.run("fresh", *QUICKLY)
    cached = []
    for _ in range(2):  # Using it must not renew it.
        for path in cache.glob("results/*"):
            os.utime(path, (0, path.stat().st_mtime - 4 * 24 * 3600))
        cached.append(app.run("fresh", *QUICKLY).cell["cached"])

    assert cached == [True, False]


def test_a_failure_that_contradicts_one_pass_drops_them_all(app, index, tmp_path):
    # Like the date, a file's mere existence is nothing that a cell reports.
    late = tmp_path / "late"
    check = ("--", "python", "-c", f"import app, os; assert not os.path.exists({str(late)!r})")
    app.lock("dep==1.0")
    index.add("dep", "1.1", GOOD)
    assert app.run("pinned", "fresh", *check).code == 0
    late.touch()
    index.add("dep", "1.2", GOOD)

    [failure] = app.run("fresh", *check).cell["failures"]

    assert failure["in_control"] is True
    assert app.run("pinned", *check).code == 1


@pytest.mark.parametrize(
    ("command", "is_stored"),
    [
        (["python", "{}"], True),
        (["python", "-c", "exec(open('{}').read())"], True),
        (["python", "-c", "import app, os; assert not os.system('grep -q 42 {}')"], True),
        (["sh", "-c", "cat {} | python"], False),
    ],
)
def test_what_a_cell_reads_outside_the_project_is_part_of_its_pass(
    app, tmp_path, command, is_stored
):
    script = tmp_path / "check.py"
    script.write_text("import app; assert app.answer() == 42")
    arguments = ("fresh", "--", *(word.format(script) for word in command))
    assert [app.run(*arguments).cell["cached"] for _ in range(2)] == [False, is_stored]

    script.write_text("import app; assert app.answer() == 43")

    assert app.run(*arguments).code == 1


def test_a_pass_against_a_server_outside_the_cell_is_not_stored(app, index):
    fetch = f"import app, urllib.request as r; r.urlopen('{index.url}/dep/')"

    assert not any(app.run("fresh", "--", "python", "-c", fetch).cell["cached"] for _ in range(2))
