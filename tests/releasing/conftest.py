import os
import shutil

import pytest

from releasing.project import Project
from releasing.warehouse import Warehouse


@pytest.fixture(autouse=True)
def _outside_ci(monkeypatch, tmp_path):
    """Neither the job that runs these tests nor the user's logins have a say."""
    for name in [
        n for n in os.environ if n.startswith(("GITHUB_", "GITLAB_", "ACTIONS_", "TWINE_"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
    monkeypatch.setattr("twine.utils.DEFAULT_CONFIG_FILE", str(tmp_path / "pypirc"))


@pytest.fixture
def app(tmp_path, index):
    return Project(tmp_path / "my prøject")


@pytest.fixture(scope="session")
def _checked_once():
    return []


@pytest.fixture
def checked(app, _checked_once, tmp_path_factory):
    """`app` at its tag, with the files that a passing check left."""
    if _checked_once:
        shutil.copytree(_checked_once[0], app.folder, dirs_exist_ok=True)
        return app
    app.write({"smoke.py": "import app\nassert app.answer() == 42"})
    app.configure('smoke = "smoke.py"')
    app.release()
    assert app.check().code == 0
    _checked_once.append(shutil.copytree(app.folder, tmp_path_factory.mktemp("checked") / "app"))
    return app


@pytest.fixture
def warehouse(tmp_path):
    warehouse = Warehouse(tmp_path / "warehouse")
    yield warehouse
    warehouse.close()
