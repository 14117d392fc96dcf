"""Files that an earlier commit checked can still be published."""

import shutil

from support.stored import STORED

from releasing.project import SDIST, WHEEL


def test_a_stored_manifest_publishes(app, warehouse):
    shutil.copytree(STORED / "release", app.dist)

    result = app.command("publish", "--dry-run", "--repository-url", f"{warehouse.url}/legacy/")

    assert (result.code, result.report["uploaded"]) == (0, [WHEEL, SDIST])
    assert warehouse.files == {}
