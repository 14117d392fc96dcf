"""Making the subject come from its wheel, and reporting where it and the upstreams came from."""

from __future__ import annotations

import atexit
import os
import sys
from importlib.machinery import PathFinder

from . import in_own_environment, settings
from .events import emit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec


class _InstalledSubject:
    """Finds the subject in site-packages, whatever a test has put on `sys.path`."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in settings["subject_names"]:
            return PathFinder.find_spec(name, [settings["site"]])
        return None


def _version_beside(file: str, module: str, package: str) -> str | None:
    """The version in the metadata that is installed next to a module's file."""
    folder = file
    for _ in range(module.count(".") + 1 + os.path.basename(file).startswith("__init__.")):
        folder = os.path.dirname(folder)
    for entry in os.listdir(folder) if os.path.isdir(folder) else ():
        name, _dash, version = entry[: -len(".dist-info")].rpartition("-")
        if entry.endswith(".dist-info") and _squeezed(name) == _squeezed(package):
            return version
    return None


def _squeezed(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def testify() -> None:
    imports = []
    for module, package in settings["watched"].items():
        # Not getattr, which would load a lazy module, and which a mock answers.
        try:
            file = object.__getattribute__(sys.modules.get(module), "__dict__").get("__file__")
        except AttributeError:
            continue
        if isinstance(file, str):
            file = os.path.realpath(file)
            version = _version_beside(file, module, package)
            imports.append({"package": package, "version": version, "file": file})
    emit("witness", python=sys.executable, own=in_own_environment(), imports=imports)


def install() -> None:
    if in_own_environment():
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _InstalledSubject)
    atexit.register(testify)
