"""The release's smoke script: use the installed commands on a tiny library, with no index."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

BACKEND = Path(__file__).with_name("support") / "backend.py"
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
RECIPE = {"name": "tiny", "version": "1.0", "ship": ["tiny.py"], "metadata": []}


def expect(status, *command):
    ended = subprocess.run(command, check=False).returncode
    assert ended == status, f"{' '.join(command)} exited with {ended}, not {status}"


def main():
    os.chdir(tempfile.mkdtemp())
    shutil.copy(BACKEND, ".")
    Path("pyproject.toml").write_text(PYPROJECT)
    Path("recipe.json").write_text(json.dumps(RECIPE))
    Path("tiny.py").write_text("ANSWER = 42\n")
    Path("empty-index").mkdir()
    os.environ["UV_DEFAULT_INDEX"] = Path("empty-index").resolve().as_uri()
    for answer, status in ((42, 0), (41, 1)):
        test = f"import tiny; assert tiny.ANSWER == {answer}"
        expect(status, "canary", "run", "fresh", "--", "python", "-c", test)

    shutil.copy(BACKEND.parents[1] / "releasing" / "release_backend.py", ".")
    Path("pyproject.toml").write_text(PYPROJECT.replace('"backend"', '"release_backend"'))
    described = ["Description-Content-Type: text/plain", "", "A tiny library."]
    Path("recipe.json").write_text(json.dumps({**RECIPE, "metadata": described}))
    expect(3, "canary-release", "check")
    Path("smoke.py").write_text("import tiny; assert tiny.ANSWER == 42\n")
    expect(0, "canary-release", "check", "--smoke", "smoke.py")
    Path("tiny.py").write_text("import undeclared\n")
    expect(1, "canary-release", "check")


if __name__ == "__main__":
    main()
