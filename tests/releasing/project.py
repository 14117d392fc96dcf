"""A small library in git, `app`, and running canary-release on it."""

import contextlib
import io
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from support import packages
from support.library import Library

from release.cli import main

BUILD_SYSTEM = packages.BUILD_SYSTEM.replace('"backend"', '"release_backend"')
DESCRIBED = ("Description-Content-Type: text/markdown", "Description: A library.")
WHEEL, SDIST = "app-1.0-py3-none-any.whl", "app-1.0.tar.gz"
MANIFEST = "release-manifest.json"


@dataclass
class Result:
    code: int
    output: str
    report: dict | None

    def gate(self, name):
        return next(gate for gate in self.report["gates"] if gate["name"] == name)

    def problems(self, name):
        return "\n".join(self.gate(name)["problems"])

    def notes(self, name):
        return "\n".join(self.gate(name)["notes"])

    @property
    def failed(self):
        return {gate["name"] for gate in self.report["gates"] if gate["status"] == "red"}


class Project(Library):
    def __init__(self, folder):
        super().__init__(folder)
        self.dist = folder / "dist"
        shutil.copy(Path(__file__).with_name("release_backend.py"), folder)
        self.configure()

    def declare(self, *requires, extras=None, python=None, version="1.0", lines=DESCRIBED, **more):
        lines = [*packages.metadata(requires or ["dep>=1"], extras, python), *lines]
        tree = packages.source_tree("app", version, lines, **more)
        del tree["pyproject.toml"]
        self.write(tree)

    def configure(self, settings="", more=""):
        """Unless a test says otherwise, it does without pytest, which is slow to start."""
        if "imports-only" not in settings:
            settings += "\nimports-only = true"
        self.write({"pyproject.toml": f"{BUILD_SYSTEM}[tool.canary.release]\n{settings}\n{more}"})

    def release(self, tag="v1.0"):
        self.commit()
        self.git("tag", "--force", tag)

    def command(self, verb, *arguments):
        output = io.StringIO()
        common = ["--project", self.folder, "--json", self.report]
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            code = main([verb, *map(str, [*common, *arguments])])
        print(output.getvalue())
        report = json.loads(self.report.read_text()) if self.report.exists() else None
        return Result(code, output.getvalue(), report)

    def check(self, *arguments):
        """On one Python, which halves the time."""
        return self.command("check", "--python", sys.executable, *arguments)
