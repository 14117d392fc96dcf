"""What is kept between runs saves time, stays within a limit, and never changes a verdict."""

import pytest
from support.library import BROKEN, GOOD, QUICKLY

from canary.cli import main

IDENTIFY = "import dep, os; print(os.stat(dep.__file__).st_ctime_ns)"
VANDALISE = """
import app, dep, os, pathlib, sys
site = pathlib.Path(dep.__file__).parents[1]
before = os.stat(dep.__file__)
pathlib.Path(dep.__file__).write_text(pathlib.Path(dep.__file__).read_text().replace("42", "43"))
os.utime(dep.__file__, ns=(before.st_atime_ns, before.st_mtime_ns))
(site / "planted").mkdir()
(site / "planted.pth").write_text("import sys; sys.exit(9)")
"""


def printed(result):
    with open(result.cell["log"]) as log:  # noqa: PTH123
        return log.read()


def sizes(capsys, *arguments):
    capsys.readouterr()
    assert main(["cache", *arguments]) == 0
    rows = map(str.split, capsys.readouterr().out.splitlines())
    return {row[0]: float(row[1]) for row in rows if len(row) == 3}


def test_the_next_run_keeps_an_untouched_package_but_live_never_does(app, monkeypatch):
    app.lock("dep==1.0")
    app.configure(more='[tool.canary.live]\nsecrets = ["KEY"]')
    monkeypatch.setenv("KEY", "a-long-secret")
    lanes = ("pinned", "pinned", "live")

    seen = [printed(app.run(lane, "--no-cache", "--", "python", "-c", IDENTIFY)) for lane in lanes]

    assert seen[0] == seen[1] != seen[2]


def test_nothing_that_a_test_did_to_its_environment_reaches_the_next_run(app):
    app.write({"vandalise.py": VANDALISE})
    assert app.run("fresh", "--", "python", "vandalise.py").code == 0
    check = "import app, importlib.util as u; assert app.answer() == 42 != u.find_spec('planted')"

    assert app.run("fresh", "--", "python", "-c", f"{check} is None").code == 0


@pytest.mark.parametrize(("change", "is_kept"), [("| 0", True), ("| 0o111", False)])
def test_a_chmod_costs_a_package_its_place_only_if_it_changed_the_mode(app, change, is_kept):
    script = "import dep, os; was = os.stat(dep.__file__); print(was.st_mtime_ns, was.st_mode)"
    chmod = ("--", "python", "-c", f"{script}; os.chmod(dep.__file__, was.st_mode {change})")

    first, second = (printed(app.run("fresh", "--no-cache", *chmod)).split() for _ in range(2))

    assert (first[0] == second[0], first[1]) == (is_kept, second[1])


def test_other_bytes_under_one_version_are_installed_anew(app, index):
    assert app.run("fresh", *QUICKLY).code == 0
    del index.listings["dep"]
    index.add("dep", "1.0", BROKEN)

    assert app.run("fresh", *QUICKLY).code == 1


@pytest.mark.parametrize("lane", ["fresh", "latest"])
def test_a_release_is_seen_although_the_index_lets_its_pages_be_cached(app, index, lane):
    index.headers["Cache-Control"] = "max-age=600"
    assert app.run(lane, *QUICKLY).code == 0
    index.add("dep", "2.0", BROKEN)

    result = app.run(lane, *QUICKLY)

    assert (result.code, result.versions()) == (1, ["2.0"])


def test_a_run_asks_about_a_package_once_and_misses_no_new_dependency(app, index):
    index.add("base", "1.0")
    for minor in range(1, 6):
        index.add("dep", f"1.{minor}", GOOD, requires=["base"])
    assert app.run("matrix", "--versions", ">=1", *QUICKLY).code == 0
    index.asked.clear()
    assert app.run("matrix", "--versions", ">=1", "--no-cache", *QUICKLY).code == 0
    asked = index.asked.count("/simple/base/")
    index.add("extra", "1.0")
    index.add("base", "2.0", requires=["extra"])

    result = app.run("matrix", "--versions", ">=1", *QUICKLY)

    assert asked == 1
    assert result.versions("extra") == [None, *["1.0"] * 5]


def test_the_cache_can_be_shown_and_cleared_and_keeps_the_last_green_pins(app, cache, capsys):
    (cache / "bytecode").unlink()
    (cache / "results").mkdir()
    (cache / "results" / "mine.json").touch()
    app.run("fresh", *QUICKLY)
    before = sizes(capsys)

    after = sizes(capsys, "--clear")

    assert all(before[kind] for kind in ("environments", "bytecode", "results", "runs"))
    assert after["total"] == 0
    assert [path.name[:5] for path in sorted(cache.rglob("*.json"))] == ["green", "mine."]
    assert app.run("fresh", *QUICKLY).cell["cached"] is False


def test_past_its_limit_the_oldest_entries_go_but_not_this_runs_logs(app, cache, monkeypatch):
    (cache / "bytecode").unlink()
    first = app.run("fresh", *QUICKLY)
    monkeypatch.setenv("CANARY_CACHE_LIMIT", "0.001 kB")

    second = app.run("fresh", "--", "python", "-c", "print('kept')")

    assert printed(second) == "kept\n"
    assert not list(cache.glob("projects/*/environments/*/*"))
    with pytest.raises(FileNotFoundError):
        printed(first)
    monkeypatch.setenv("CANARY_CACHE_LIMIT", "plenty")
    assert "CANARY_CACHE_LIMIT: expected a size" in app.run("fresh").output
