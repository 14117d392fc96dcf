"""Runs a workflow's jobs in order: its `run:` steps for real, and stand-ins for its actions."""

import fnmatch
import glob
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import uv
import yaml

# Nothing here may download a Python, sign with Sigstore or call GitHub.
PROGRAMS = {
    "uv": f"""\
        if [ "$1 $2" != "python install" ]; then exec {uv.find_uv_bin()} "$@"; fi
        echo "uv $*" >> "$CALLS"
    """,
    "gh": 'echo "gh $*" >> "$CALLS"; [ "$2" != view ]',
}
SKIPPED_STEPS = ("Sign",)


@dataclass
class Job:
    failed: bool = False
    outputs: dict = field(default_factory=dict)
    summary: str = ""


def _evaluate(expression, contexts, failed):
    def look_up(match):
        value = contexts
        for name in match[0].split("."):
            value = (value or {}).get(name, "")
        return repr(value)

    code = re.sub(r"\b[a-z]+(\.[\w-]+)+", look_up, re.sub(r"!(?!=)", "not ", expression))
    functions = {"cancelled": lambda: False, "failure": lambda: failed, "fromJSON": json.loads}
    return eval(code.strip(), functions)


def _filled(value, contexts):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda m: str(_evaluate(m[1], contexts, False)), str(value))


def _is_due(part, contexts, failed):
    condition = part.get("if", "${{ True }}")[3:-2]
    is_conditional_on_success = not re.search(r"cancelled\(|failure\(", condition)
    return not (failed and is_conditional_on_success) and _evaluate(condition, contexts, failed)


def _assignments(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines())


def _copy(patterns, target):
    """As the actions do, this keeps the paths below the patterns' common folder."""
    stems = [Path(pattern.partition("*")[0]) for pattern in patterns.split("\n") if pattern]
    top = os.path.commonpath([stem.parent if stem.is_file() else stem for stem in stems])
    for pattern in patterns.splitlines():
        for match in map(Path, glob.glob(pattern)):  # noqa: PTH207
            copy = target / match.relative_to(top)
            copy.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if match.is_dir() else shutil.copy)(match, copy)
    return top


class Actions:
    def __init__(self, folder, repository):
        self.repository = repository
        self.workspace, self.temp = folder / "workspace", folder / "temp"
        self.artifacts, self.calls = folder / "artifacts", folder / "calls"
        self.folder, self.caches = folder, {}
        (folder / "bin").mkdir(parents=True)
        self.temp.mkdir()
        for name, script in PROGRAMS.items():
            (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}")
            (folder / "bin" / name).chmod(0o755)

    def run(self, name, variables, *, inputs=None, secrets=None, lost=()):
        """Each job by its name. Those in `lost` never start, as when a machine dies."""
        workflow = yaml.safe_load((self.repository / ".github/workflows" / name).read_text())
        shutil.rmtree(self.artifacts, ignore_errors=True)
        self.variables = {
            **variables,
            "GITHUB_REF_NAME": variables["GITHUB_REF"].rpartition("/")[2],
            "GITHUB_RUN_ATTEMPT": "1",
        }
        contexts = {
            "github": {n.removeprefix("GITHUB_").lower(): v for n, v in self.variables.items()},
            "runner": {"temp": str(self.temp)},
            "inputs": inputs,
            "secrets": secrets,
            "needs": {},
        }
        jobs, failures = {}, set()
        for key, job in workflow["jobs"].items():
            needs = job.get("needs", [])
            is_after_failure = bool(failures & set([needs] if type(needs) is str else needs))
            if not _is_due(job, contexts, is_after_failure):
                failures |= {key} if is_after_failure else set()
                continue
            [(axis, values)] = job.get("strategy", {}).get("matrix", {"": "[0]"}).items()
            for value in json.loads(_filled(values, contexts)):
                own = {**contexts, "matrix": {axis: value}, "steps": {}}
                label = _filled(job["name"], own)
                jobs[label] = Job(True) if label in lost else self._job(workflow, job, own)
                failures |= {key} if jobs[label].failed else set()
                contexts["needs"][key] = {"outputs": jobs[label].outputs}
        return jobs

    def _job(self, workflow, job, contexts):
        # Installing the pinned wheels takes longest, so the next job finds them there.
        for path in (self.workspace, *(p for p in self.temp.iterdir() if p.name != "pinned")):
            shutil.rmtree(path, ignore_errors=True) if not path.is_file() else path.unlink()
        self.workspace.mkdir()
        files = {f"GITHUB_{n}": self.temp / n for n in ("ENV", "PATH", "OUTPUT", "STEP_SUMMARY")}
        for path in files.values():
            path.touch()
        granted = ("ACTIONS_ID_",) if "id-token" in job["permissions"] else ()
        given = {
            **{
                name: value
                for name, value in self.variables.items()
                if name.startswith(granted) or not name.startswith(("ACTIONS_", "GITHUB_TOKEN"))
            },
            **files,
            "GITHUB_WORKSPACE": self.workspace,
            "RUNNER_TEMP": self.temp,
            "CALLS": self.calls,
        }
        result = Job()
        for step in job["steps"]:
            if not _is_due(step, contexts, result.failed) or step.get("name") in SKIPPED_STEPS:
                continue
            if "uses" in step:
                inputs = {n: _filled(v, contexts) for n, v in step.get("with", {}).items()}
                self._use(step["uses"].partition("@")[0], inputs, contexts["github"]["ref_name"])
                continue
            added = files["GITHUB_PATH"].read_text().splitlines()[::-1]
            variables = {
                **given,
                **_assignments(files["GITHUB_ENV"]),
                **workflow.get("env", {}),
                **step.get("env", {}),
                "PATH": os.pathsep.join([str(self.folder / "bin"), *added, given["PATH"]]),
            }
            files["GITHUB_OUTPUT"].write_text("")
            print(f"==== {job['name']}: {step['name']}", flush=True)
            result.failed |= bool(
                subprocess.call(
                    ["bash", "-e", *["-o", "pipefail"] * ("shell" in step), "-c", step["run"]],
                    env={name: _filled(value, contexts) for name, value in variables.items()},
                    cwd=self.workspace,
                )
            )
            contexts["steps"][step.get("id")] = {"outputs": _assignments(files["GITHUB_OUTPUT"])}
        result.outputs = {n: _filled(v, contexts) for n, v in job.get("outputs", {}).items()}
        result.summary = files["GITHUB_STEP_SUMMARY"].read_text()
        return result

    def _use(self, action, inputs, ref):
        match action:
            case "actions/checkout":
                depth = [] if inputs.get("fetch-depth") == "0" else ["--depth=1"]
                source = ["--branch", ref, self.repository.as_uri(), self.workspace]
                subprocess.run(["git", "clone", "--quiet", *depth, *source], check=True)
            case "actions/upload-artifact":
                _copy(inputs["path"], self.artifacts / inputs["name"])
            case "actions/download-artifact":
                wanted = inputs.get("name") or inputs["pattern"]
                names = fnmatch.filter((path.name for path in self.artifacts.glob("*")), wanted)
                for name in names:
                    target = Path(inputs["path"], name if len(names) > 1 else "")
                    shutil.copytree(self.artifacts / name, target, dirs_exist_ok=True)
            case "actions/cache/save":
                self.caches[inputs["key"]] = _copy(inputs["path"], self.folder / inputs["key"])
            case "actions/cache/restore":
                prefixes = (inputs["key"], *inputs["restore-keys"].split())
                found = [k for p in prefixes for k in reversed(self.caches) if k.startswith(p)]
                for key in found[:1]:
                    shutil.copytree(self.folder / key, self.caches[key], dirs_exist_ok=True)
            case _:
                assert action == "astral-sh/setup-uv"
