"""Runs inside a cell: imports modules, loads entry points, and writes down what happened.

It uses the standard library only and works from Python 3.8.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
import sysconfig
import traceback
from typing import Any


def attempt(kind: str, target: str) -> str | None:
    """Do one task. The result is the module's `__version__`, if it has one."""
    if kind == "script":
        with open(os.path.join(sysconfig.get_path("purelib"), target), "rb") as file:
            compile(file.read(), file.name, "exec", dont_inherit=True)
        return None
    module, _, attributes = target.partition(":")
    found: Any = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        found = getattr(found, attribute)
    if kind == "command" and not callable(found):
        raise TypeError(f"{target} is not callable")
    try:
        version = found.__version__ if kind == "module" else None
    except Exception:  # A module's __getattr__ may raise anything.
        return None
    return version if isinstance(version, str) else None


def describe(error: BaseException) -> dict[str, Any]:
    traceback.print_exc()
    frames = traceback.walk_tb(error.__traceback__)
    places = [(str(f.f_globals.get("__name__")), line) for f, line in frames][2:]
    missing = None
    cause: BaseException | None = error
    # A package often answers a missing module with an error of its own.
    while cause and not missing:
        missing = cause.name if isinstance(cause, ModuleNotFoundError) else None
        cause = cause.__cause__ or cause.__context__
    text = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
    return {"error": text, "missing": missing, "frames": places}


def main() -> None:
    tasks, results = sys.argv[1:]
    # Neither these arguments nor this folder are there when a user imports the package.
    del sys.argv[1:], sys.path[0]
    with open(tasks, encoding="utf-8") as file:
        planned = json.load(file)
    for task in planned:
        try:
            result = {"version": attempt(task["kind"], task["target"])}
        except BaseException as error:
            result = describe(error)
        with open(results, "a", encoding="utf-8") as file:
            file.write(json.dumps({"name": task["name"], **result}) + "\n")


if __name__ == "__main__":
    main()
