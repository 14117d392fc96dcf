"""A small library under test, `app`, and running the tool on it."""

import contextlib
import io
import json
import os
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

from canary.cli import main
from support import packages

USES_DEP = "import dep\n\ndef answer():\n    return dep.answer()\n"
TESTS_ANSWER = "import app\n\ndef test_answer():\n    assert app.answer() == 42\n"
GOOD = "def answer(): return 42"
BROKEN = "def answer(): raise TypeError('the answer has moved')"
# In place of pytest, where pytest is not what a test is about: it starts ten times faster.
QUICKLY = ("--", "python", "-c", "import app; assert app.answer() == 42")


@dataclass
class Result:
    code: int
    output: str
    report: dict | None

    @property
    def cells(self):
        return self.report["cells"]

    @property
    def cell(self):
        [cell] = self.cells
        return cell

    @property
    def verdicts(self):
        return [cell["verdict"] for cell in self.cells]

    @property
    def codes(self):
        """Those of all findings."""
        return {f["code"] for part in (self.report, *self.cells) for f in part["findings"]}

    @property
    def errors(self):
        return {failure["test"]: failure["error"] for failure in self.cell["failures"]}

    def versions(self, name="dep"):
        return [cell["packages"].get(name) for cell in self.cells]


class Library:
    # The search takes time, so only the tests that are about it switch it on.
    blames = False

    def __init__(self, folder):
        self.folder = folder
        self.report = folder.with_name("report.json")
        self.declare()
        self.write({"app/__init__.py": USES_DEP, "tests/test_app.py": TESTS_ANSWER})

    def declare(self, *requires, extras=None, python=None, version="1.0", **recipe):
        lines = packages.metadata(requires or ["dep>=1"], extras, python)
        tree = packages.source_tree("app", version, lines, **recipe)
        if (self.folder / "pyproject.toml").exists():
            del tree["pyproject.toml"]
        self.write(tree)

    def write(self, files):
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(
                content if type(content) is bytes else textwrap.dedent(content).encode()
            )

    def tests(self, code):
        self.write({"tests/test_app.py": code})

    def configure(self, settings="", more=""):
        toml = f"{packages.BUILD_SYSTEM}[tool.canary]\n{textwrap.dedent(settings)}\n{more}"
        self.write({"pyproject.toml": toml})

    def lock(self, *pins):
        self.write({"requirements.lock": "\n".join(pins)})

    def git(self, *arguments, date="2021-01-01"):
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{date}T00:00:00Z")
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        command = ["git", *identity, "-C", self.folder, *arguments]
        subprocess.run(command, check=True, capture_output=True, env={**os.environ, **dates})

    def commit(self, date="2021-01-01"):
        self.git("init")
        self.git("add", "--all")
        self.git("commit", "--message=work", date=date)

    def contents(self):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}

    def arguments(self, *arguments, verb="run"):
        return [
            *verb.split(),
            "--project",
            str(self.folder),
            "--json",
            str(self.report),
            *(["--no-blame"] if verb == "run" and not self.blames else []),
            *map(str, arguments),
        ]

    def run(self, *arguments, verb="run"):
        output = io.StringIO()
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            code = main(self.arguments(*arguments, verb=verb))
        print(output.getvalue())
        text = Path(self.report).read_text() if self.report.exists() else ""
        return Result(code, output.getvalue(), json.loads(text) if text else None)


def stored_files(cache):
    """Without links, which lead out of the cache, to the interpreter."""
    return [path for path in cache.rglob("*") if path.is_file() and not path.is_symlink()]


def stored_text(cache):
    return b"".join(path.read_bytes() for path in stored_files(cache)).decode(errors="replace")
