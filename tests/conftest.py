import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from support.index import Index
from support.library import GOOD, Library

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Real packages name real repositories, which no test may reach.
os.environ["GIT_ALLOW_PROTOCOL"] = "file"


@pytest.fixture(autouse=True)
def _keep_pure(request, monkeypatch):
    """A test that is marked pure fails if it starts a process or opens a port."""
    if request.node.get_closest_marker("pure"):
        for name in ("subprocess.Popen.__init__", "socket.socket.listen"):
            monkeypatch.setattr(name, lambda *_, **__: pytest.fail("this test is not pure"))


@pytest.fixture(scope="session")
def bytecode(tmp_path_factory):
    return tmp_path_factory.mktemp("bytecode")


@pytest.fixture
def cache(tmp_path, bytecode):
    folder = tmp_path / "cache"
    folder.mkdir()
    # Or else every test would compile pytest again.
    (folder / "bytecode").symlink_to(bytecode)
    return folder


@pytest.fixture
def index(tmp_path, cache, monkeypatch):
    """The only index that the tool can see. It holds pytest, and dep 1.0, which works."""
    index = Index()
    index.add_installed("pytest")
    index.add("dep", "1.0", GOOD)
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_", "GITHUB_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path.parent / "uv-cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("CANARY_CACHE_DIR", str(cache))
    yield index
    index.close()


@pytest.fixture
def app(tmp_path, index):
    return Library(tmp_path / "my prøject")


@pytest.fixture(scope="session")
def other_python():
    """The minor version of an installed Python other than this one."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for minor in ("3.8", "3.9", "3.10", "3.12", "3.13", "3.14", "3.11"):
        if minor != "{}.{}".format(*sys.version_info):
            find = [sys.executable, "-m", "uv", "python", "find", "--system", minor]
            if any(pyenv.glob(f"versions/{minor}.*")) or not subprocess.run(find).returncode:
                return minor
    pytest.skip("needs a second Python")
