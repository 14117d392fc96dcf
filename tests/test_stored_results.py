"""A pass is reused only while nothing that it depends on has changed."""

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
