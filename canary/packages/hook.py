"""Calls one hook of a build backend, as PEP 517 describes. It runs on the build's interpreter."""

import importlib
import json
import os
import sys
from pathlib import Path


def main(call: str, answer: str) -> None:
    backend, paths, name, arguments = json.loads(call)
    sys.path[:0] = map(os.path.abspath, paths)
    module, _, attributes = backend.partition(":")
    found = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        found = getattr(found, attribute)
    is_optional = name.startswith("get_requires")
    result = [] if is_optional and not hasattr(found, name) else getattr(found, name)(*arguments)
    Path(answer).write_text(json.dumps(result), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
