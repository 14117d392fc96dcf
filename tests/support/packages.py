"""Tiny real wheels, sdists and source trees."""

import functools
import importlib.metadata
import io
import json
import tarfile
import textwrap
from pathlib import Path

from packaging.requirements import Requirement

from support import backend

BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def metadata(requires=(), extras=None, python=None):
    lines = [f"Requires-Python: {python}"] if python else []
    lines += [f"Requires-Dist: {requirement}" for requirement in requires]
    for extra, requirements in (extras or {}).items():
        lines.append(f"Provides-Extra: {extra}")
        lines += [f'Requires-Dist: {line}; extra == "{extra}"' for line in requirements]
    return lines


def module(version, code):
    return f'__version__ = "{version}"\n{textwrap.dedent(code)}\n'


def wheel(name, version, files, lines=(), tag="py3-none-any"):
    content = io.BytesIO()
    backend.write_wheel(content, name, version, files, lines, tag)
    return f"{name.replace('-', '_')}-{version}-{tag}.whl", content.getvalue()


def source_tree(name, version, lines=(), built_with=(), **recipe):
    recipe = {"name": name, "version": version, "ship": [f"{name}/**/*"], **recipe}
    return {
        "backend.py": Path(backend.__file__).read_text(),
        "recipe.json": json.dumps({**recipe, "metadata": list(lines)}),
        "pyproject.toml": BUILD_SYSTEM.replace("[]", json.dumps(list(built_with))),
    }


def sdist(name, version, files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{name}-{version}/{path}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return f"{name}-{version}.tar.gz", content.getvalue()


@functools.cache
def repacked(name):
    """An installed package and its dependencies as wheels again, so that no test needs PyPI."""
    installed = importlib.metadata.distribution(name)
    files = {
        path.as_posix(): path.read_binary()
        for path in installed.files
        if path.parts[0] != ".."
        and path.suffix not in (".pyc", ".pyi")
        and (".dist-info" not in path.parts[0] or path.name in ("METADATA", "entry_points.txt"))
        # Hundreds of files that pytest never loads, and that each cell would copy.
        and (
            path.parent.name != "lexers" or path.stem in ("__init__", "_mapping", "python", "diff")
        )
    }
    wheels = {name: wheel(name, installed.version, files)}
    for requirement in map(Requirement, installed.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            wheels.update(repacked(requirement.name))
    return wheels
