"""The projects that the benchmarks work on."""

import io
import shutil
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

import requests
from pypi_simple import PyPISimple

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Matrix:
    folder: Path
    # What the peer installs, besides the upstream.
    requirements: tuple[str, ...]
    upstream: str
    versions: tuple[str, ...]


def source(name: str, version: str, parent: Path) -> Path:
    """An unpacked sdist."""
    files = PyPISimple().get_project_page(name).packages
    sdist = next(f for f in files if f.version == version and f.package_type == "sdist")
    with tarfile.open(fileobj=io.BytesIO(requests.get(sdist.url, timeout=60).content)) as archive:
        archive.extractall(parent, filter="data")
    return parent / sdist.filename.removesuffix(".tar.gz")


def replace_in(path: Path, old: str, new: str) -> None:
    path.write_text(path.read_text().replace(old, new, 1))


def commit(folder: Path) -> None:
    git = ("git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-C", folder)
    for arguments in (("init",), ("add", "--all", "--force"), ("commit", "--message=source")):
        subprocess.run([*git, *arguments], check=True, capture_output=True)


def flask(parent: Path) -> Matrix:
    folder = source("flask", "3.1.3", parent)
    (folder / "uv.lock").unlink(missing_ok=True)
    # These two tests fail with some of the releases.
    skip = """addopts = '-k "not (test_bad_environ_raises or for_valid_idna)"'"""
    replace_in(folder / "pyproject.toml", "testpaths", f"{skip}\ntestpaths")
    settings = '[tool.canary]\nwith = ["pytest<9"]\ninclude = ["tests/test_apps/.env"]'
    replace_in(folder / "pyproject.toml", "[tool.mypy]", f"{settings}\n[tool.mypy]")
    requirements = (".", "asgiref", "greenlet", "pytest<9", "python-dotenv")
    return Matrix(folder, requirements, "werkzeug", tuple(f"3.1.{patch}" for patch in range(10)))


def pixelagent(parent: Path) -> Matrix:
    """Twelve tests: construct, chat, and chat with a temperature, for each provider."""
    folder = parent / "pixelagent"
    shutil.copytree(ROOT / "tests/pixelagent", folder, ignore=shutil.ignore_patterns(".*", "__*"))
    selection = 'test_turns.py -k "constructs or test_chat"'
    replace_in(folder / "pytest.ini", "addopts =", f"addopts = {selection}")
    requirements = ("pixelagent==0.2.0", "anthropic", "boto3", "google-genai", "openai", "pytest")
    return Matrix(folder, requirements, "pixeltable", tuple(f"0.7.{n}" for n in range(15, 22)))
