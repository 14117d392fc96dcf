import tempfile
from pathlib import Path

import pytest
from support.library import GOOD, QUICKLY


@pytest.mark.parametrize("name", ["a#b", "a%20b?c", "a ;b #c [d]"])
def test_any_character_may_be_in_the_temporary_folder_and_the_cache(app, index, monkeypatch, name):
    index.add("dep", "2.0", GOOD, build="")
    # Under root the tool passes over pytest's own folders, which other users cannot enter.
    with tempfile.TemporaryDirectory(suffix=name) as folder:
        Path(folder).chmod(0o755)
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setenv("CANARY_CACHE_DIR", f"{folder}/cache")
        monkeypatch.setattr(tempfile, "tempdir", None)

        first = app.run("fresh", *QUICKLY)
        app.write({"app/more.py": ""})
        index.add("other", "1.0")
        second = app.run("fresh", "--with", "other", *QUICKLY)

    assert [(run.code, run.versions()) for run in (first, second)] == [(0, ["2.0"])] * 2
