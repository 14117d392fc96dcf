"""Beyond one machine: plan once, run shards, merge. A missing shard is never green."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.library import BROKEN, GOOD, QUICKLY

from canary.cli import main
from canary.evaluate.shards.plan import PlannedCell, deal


def merge(*paths):
    target = paths[0].with_name("merged")
    code = main(["report", *map(str, paths), "--json", str(target)])
    return code, json.loads(target.read_text())


def test_shards_run_what_was_planned_and_only_all_of_them_are_green(
    app, index, tmp_path, monkeypatch
):
    index.add("dep", "1.1", GOOD)
    index.add("dep", "1.2", yanked=True)
    app.lock("dep==1.0")
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "output"))
    assert app.run("pinned", "fresh", "matrix", "--shards", 2, *QUICKLY, verb="plan").code == 0
    plan = app.report.rename(tmp_path / "plan.json")
    index.add("dep", "2.0", BROKEN)
    reports = []
    for number in (1, 2):
        assert app.run("--plan", plan, "--shard", number).code == 0
        reports.append(app.report.rename(tmp_path / f"shard-{number}.json"))

    code, whole = merge(*reports)

    assert (tmp_path / "output").read_text() == "shards=[1, 2]\n"
    assert code == 0
    assert [(cell["lane"], cell["packages"]["dep"]) for cell in whole["cells"]] == [
        *(("pinned", "1.0"), ("fresh", "1.1"), ("matrix", "1.0"), ("matrix", "1.1"))
    ]
    assert [note["message"] for note in whole["notes"] if "yanked" in note["message"]] == [
        "left out dep 1.2: yanked"
    ]
    assert app.run("--plan", plan, "--shard", 3).code == 2
    reports[1].write_bytes(reports[1].read_bytes()[:99])
    for given_files in ([plan], reports[:1], [reports[0], reports[0]], reports):
        code, partial = merge(*given_files)
        assert code == 3
        assert "no report from shard" in partial["problems"][-1]["message"]


def test_a_shard_of_left_out_cells_spoils_nothing_and_other_code_is_refused(app, index, tmp_path):
    index.add("dep", "1.1", GOOD, requires=["absent"])
    index.add("dep", "1.2", GOOD)
    app.commit()
    app.run("matrix", "--shards", 3, *QUICKLY, verb="plan")
    plan, reports = app.report.rename(tmp_path / "plan.json"), []
    for number in (1, 2, 3):
        assert app.run("--plan", plan, "--shard", number).code == 0
        reports.append(app.report.rename(tmp_path / f"shard-{number}.json"))
    app.write({"app/__init__.py": GOOD})

    assert json.loads(reports[1].read_text())["cells"] == []
    assert merge(*reports)[0] == 0
    code, alone = merge(reports[1])
    assert (code, [f["code"] for f in alone["findings"]]) == (3, ["nothing-left", "missing-shard"])
    assert "Plan again" in app.run("--plan", plan, "--shard", 1).output
    assert main(["report", str(tmp_path / "none"), "--json", str(tmp_path / "merged")]) == 2
    assert not (tmp_path / "merged").exists()


def test_a_plan_takes_no_password(app):
    result = app.run("--with", "x @ http://me:hunter2@127.0.0.1:9/x.whl", verb="plan")

    assert (result.code, result.report, "hunter2" in result.output) == (2, None, False)


def test_a_plan_that_cannot_be_made_is_still_a_report(app, tmp_path):
    app.declare(before="raise SystemExit('broken build')")

    result = app.run("fresh", verb="plan")

    assert (result.code, result.report["plan"]["shards"]) == (1, [])
    assert merge(app.report)[0] == 1


@given(st.integers(0, 2000), st.none() | st.integers(1, 256))
def test_every_cell_is_in_one_shard_and_the_shards_fit_a_matrix(count, most):
    cells = [
        PlannedCell(str(n), str(n % 3), (), None, (), None, False, False) for n in range(count)
    ]

    shards = deal(cells, most)

    assert sorted(int(cell.lane) for shard in shards for cell in shard) == list(range(count))
    assert all(shards)
    assert len(shards) <= (most or 20)


@pytest.mark.parametrize(("date", "code"), [("2021-01-01", 3), ("2099-01-01", 0)])
def test_a_version_left_unpublished_for_a_week_is_reported(app, index, date, code):
    index.add("app", "0.9", GOOD)
    app.commit(date)

    result = app.run("published", *QUICKLY)

    assert result.code == code
    assert [problem["lane"] for problem in result.report["problems"]] == ["release"] * bool(code)
