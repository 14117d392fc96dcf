"""The lane that CONTRIBUTING.md shows takes one file and one line."""

import re
from pathlib import Path

from support.library import BROKEN, QUICKLY

from canary import lanes
from canary.config import tables, values
from canary.config.lanes import LANES
from canary.config.settings import Settings


def test_the_example_lane_works(app, index, tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text(encoding="utf-8")
    [code] = re.findall(r'(?s)```python\n(""".*?)```', guide)
    (tmp_path / "yesteryear.py").write_text(code)
    monkeypatch.setattr(lanes, "__path__", [*lanes.__path__, str(tmp_path)])
    monkeypatch.setitem(LANES, "yesteryear", "a year ago")
    # The settings read the names when they are imported, which here is before that line.
    parse = values.each(values.one_of(*LANES))
    monkeypatch.setattr(tables.keys(Settings)["lanes"], "metadata", {"parse": parse})
    index.add("dep", "2.0", BROKEN, date="2999-01-01")

    result = app.run("yesteryear", *QUICKLY)

    assert (result.code, result.cell["lane"], result.versions()) == (0, "yesteryear", ["1.0"])
