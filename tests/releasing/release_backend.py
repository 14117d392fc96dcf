"""The tests' build backend, with an sdist that records the time of day as setuptools' does."""

import fnmatch
import io
import json
import tarfile
import time
from pathlib import Path

from backend import build_wheel

__all__ = ["build_sdist", "build_wheel"]


def build_sdist(sdist_directory, config_settings=None):
    recipe = json.loads(Path("recipe.json").read_text())
    top = f"{recipe['name']}-{recipe['version']}"
    header = ["Metadata-Version: 2.1", f"Name: {recipe['name']}", f"Version: {recipe['version']}"]
    files = {"PKG-INFO": "\n".join([*header, *recipe["metadata"]]).encode()}
    for path in sorted(Path().rglob("*")):
        left_out = (".git/*", "*.git", "*__pycache__*", "dist/*", *recipe.get("not_in_sdist", ()))
        if path.is_file() and not any(fnmatch.fnmatch(path.as_posix(), p) for p in left_out):
            files[path.as_posix()] = path.read_bytes()
    with tarfile.open(Path(sdist_directory, f"{top}.tar.gz"), "w:gz") as sdist:
        for name, content in files.items():
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size, member.mtime = len(content), time.time()
            sdist.addfile(member, io.BytesIO(content))
    return f"{top}.tar.gz"
