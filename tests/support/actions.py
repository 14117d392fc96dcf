"""Runs a workflow's jobs in order: its `run:` steps for real, and stand-ins for its actions.

Its rules, and where they come from:
- A step's time-out sends SIGINT to its shell alone and fails the step. A job's cancels the job.
  actions/runner: src/Runner.Worker/StepsRunner.cs and src/Runner.Sdk/ProcessInvoker.cs.
- A cache's key matches as a prefix too. GitHub's docs, "Dependency caching reference".
- "Re-run all jobs" starts without artifacts: github.com/actions/upload-artifact/issues/323
- A fork gets no `vars`, so no job has them here: github.com/pjsip/pjproject/pull/4263
- The next command may not find a new draft release: github.com/cli/cli/issues/6599
"""

import fnmatch
import glob
import json
import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import yaml

# `release` holds what `gh release view` would say, and `runs` a folder of artifacts for each run.
GH = """\
#!/bin/bash
echo "gh $*" >> "$STATE/calls"
case "$1 $2" in
    "release view" | "release upload" | "release edit") cat "$STATE/release" ;;
    "release create") [[ " $* " == *" --draft "* ]] || echo false > "$STATE/release" ;;
    "run list") ls "$STATE/runs/$4" 2> /dev/null | sort -n | tail -1 ;;
    "run download") mkdir "$6" && cp -r "$STATE"/runs/*/"$7"/$4 "$6" ;;
    *) exit 1 ;;
esac
"""


@dataclass
class Job:
    failed: bool = False
    cancelled: bool = False
    outputs: dict = field(default_factory=dict)
    summary: str = ""


def _evaluate(expression, contexts, job):
    def look_up(match):
        value = contexts
        for name in match[0].split("."):
            value = (value or {}).get(name, "")
        return repr(value)

    code = re.sub(r"\b[a-z]+(\.[\w-]+)+", look_up, re.sub(r"!(?!=)", "not ", expression))
    functions = {"cancelled": lambda: job.cancelled, "failure": lambda: job.failed}
    return eval(code.strip(), {**functions, "fromJSON": json.loads})


def _filled(value, contexts):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda m: str(_evaluate(m[1], contexts, Job())), str(value))


def _all_filled(mapping, contexts):
    return {name: _filled(value, contexts) for name, value in mapping.items()}


def _is_due(part, contexts, job):
    condition = part.get("if", "${{ True }}")[3:-2]
    is_conditional_on_success = not re.search(r"cancelled\(|failure\(", condition)
    return not (job.failed and is_conditional_on_success) and _evaluate(condition, contexts, job)


def _assignments(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines())


def _copy(pattern, target, copy):
    """As the actions do, this keeps the paths below the folder that the pattern starts with."""
    top = Path(pattern.partition("*")[0])
    for match in map(Path, glob.glob(pattern)):  # noqa: PTH207
        shutil.copytree(match, target / match.relative_to(top), copy_function=copy)


class Actions:
    def __init__(self, folder, repository):
        self.folder, self.repository = folder, repository
        self.workspace, self.temp = folder / "workspace", folder / "temp"
        self.calls, self.caches = folder / "calls", []
        # While this is set, a step with a time limit runs out of time once it returns true.
        self.time_is_up = None
        self._attempts, self._failures, self._needs = Counter(), set(), {}
        (folder / "bin").mkdir(parents=True)
        (folder / "bin/gh").write_text(GH)
        (folder / "bin/gh").chmod(0o755)

    def run(self, name, variables, *, inputs=None, secrets=None, lost=(), only_failed=False):
        """Each job by its name. Those in `lost` never start, as when a machine dies.

        With the variables of an earlier run this is a re-run: of all jobs, or `only_failed`.
        """
        workflow = yaml.safe_load((self.repository / ".github/workflows" / name).read_text())
        self.artifacts = self.folder / "runs" / name / variables["GITHUB_RUN_ID"]
        self._attempts[self.artifacts] += 1
        due = self._failures if only_failed else set(workflow["jobs"])
        if not only_failed:
            shutil.rmtree(self.artifacts, ignore_errors=True)
            self._needs = {}
        self.variables = {
            **variables,
            "GITHUB_REF_NAME": variables["GITHUB_REF"].rpartition("/")[2],
            "GITHUB_RUN_ATTEMPT": str(self._attempts[self.artifacts]),
        }
        contexts = {
            "github": {n.removeprefix("GITHUB_").lower(): v for n, v in self.variables.items()},
            "runner": {"temp": str(self.temp)},
            "inputs": inputs,
            "secrets": secrets,
            "needs": self._needs,
        }
        jobs, failures = {}, set()
        for key, job in ((key, job) for key, job in workflow["jobs"].items() if key in due):
            needs = job.get("needs", [])
            before = Job(failed=bool(failures & set([needs] if type(needs) is str else needs)))
            if not _is_due(job, contexts, before):
                failures |= {key} if before.failed else set()
                continue
            [(axis, values)] = job.get("strategy", {}).get("matrix", {"": "[0]"}).items()
            for value in json.loads(_filled(values, contexts)):
                own = {**contexts, "matrix": {axis: value}, "steps": {}}
                label = _filled(job["name"], own)
                jobs[label] = Job(True) if label in lost else self._job(workflow, job, own)
                failures |= {key} if jobs[label].failed else set()
                self._needs[key] = {"outputs": jobs[label].outputs}
        self._failures = failures
        return jobs

    def _job(self, workflow, job, contexts):
        # Installing the tool takes longest, so the next job of its kind finds the folders there.
        is_testing = any("python" in step.get("with", {}) for step in job["steps"])
        machine = self.folder / f"machine-{is_testing}"
        machine.mkdir(exist_ok=True)
        machine.rename(self.temp)
        for path in (self.workspace, *(p for p in self.temp.iterdir() if "tool" not in p.name)):
            shutil.rmtree(path, ignore_errors=True) if not path.is_file() else path.unlink()
        self.workspace.mkdir()
        files = {f"GITHUB_{n}": self.temp / n for n in ("ENV", "PATH", "OUTPUT", "STEP_SUMMARY")}
        for path in files.values():
            path.touch()
        granted = ("ACTIONS_ID_",) if "id-token" in job["permissions"] else ()
        self._given = {
            **{
                name: value
                for name, value in self.variables.items()
                if name.startswith(granted) or not name.startswith(("ACTIONS_", "GITHUB_TOKEN"))
            },
            **files,
            **_all_filled({**workflow.get("env", {}), **job.get("env", {})}, contexts),
            "GITHUB_WORKSPACE": self.workspace,
            "RUNNER_TEMP": self.temp,
            "STATE": self.folder,
            "UV_PYTHON_DOWNLOADS": "never",
        }
        result = Job()
        self._steps(job, contexts, result)
        result.outputs = _all_filled(job.get("outputs", {}), contexts)
        result.summary = files["GITHUB_STEP_SUMMARY"].read_text()
        self.temp.rename(machine)
        return result

    def _steps(self, job, contexts, result):
        for step in job["steps"]:
            # Nothing here may sign with Sigstore.
            if not _is_due(step, contexts, result) or " sign " in step.get("run", ""):
                continue
            inputs = _all_filled(step.get("with", {}), contexts)
            if "run" in step:
                self._script(job, step, contexts, result)
            elif step["uses"].startswith("./"):
                action = yaml.safe_load((self.workspace / step["uses"] / "action.yml").read_text())
                assert inputs.keys() <= action["inputs"].keys()
                self._steps(action["runs"], {**contexts, "inputs": inputs, "steps": {}}, result)
            else:
                result.failed |= not self._use(step["uses"].partition("@")[0], inputs)

    def _script(self, job, step, contexts, result):
        given, script = self._given, self.temp / "step.sh"
        added = given["GITHUB_PATH"].read_text().splitlines()[::-1]
        variables = {
            **given,
            **_assignments(given["GITHUB_ENV"]),
            **_all_filled(step.get("env", {}), contexts),
            "PATH": os.pathsep.join([str(self.folder / "bin"), *added, given["PATH"]]),
        }
        given["GITHUB_OUTPUT"].write_text("")
        script.write_text(step["run"])
        print(f"==== {step['run'].splitlines()[0]}", flush=True)
        shell = psutil.Popen(
            ["bash", "-e", *["-o", "pipefail"] * ("shell" in step), script],
            env={name: str(value) for name, value in variables.items()},
            cwd=self.workspace,
            # A shell starts background jobs with Ctrl-C ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        while self.time_is_up and "timeout-minutes" in {*step, *job} and shell.poll() is None:
            if psutil.wait_procs([shell], 0.05)[1] and self.time_is_up():
                tree = [shell, *shell.children(recursive=True)]
                shell.send_signal(signal.SIGINT)
                for process in tree if psutil.wait_procs([shell], 10)[1] else ():
                    process.kill()
                result.failed, result.cancelled = True, "timeout-minutes" not in step
                break
        result.failed |= bool(shell.wait())
        contexts["steps"][step.get("id")] = {"outputs": _assignments(given["GITHUB_OUTPUT"])}

    def _use(self, action, inputs):
        """Whether it succeeds."""
        match action:
            case "actions/checkout":
                depth = [] if inputs.get("fetch-depth") == "0" else ["--depth=1"]
                source = [self.variables["GITHUB_REF_NAME"], self.repository.as_uri()]
                clone = ["git", "clone", "--quiet", *depth, "--branch", *source, self.workspace]
                subprocess.run(clone, check=True)
            case "actions/upload-artifact":
                target = self.artifacts / inputs["name"]
                if target.exists() and inputs.get("overwrite") != "True":
                    return False
                shutil.rmtree(target, ignore_errors=True)
                _copy(inputs["path"], target, shutil.copyfile)  # Times and modes are lost.
            case "actions/download-artifact":
                wanted = inputs.get("name") or inputs["pattern"]
                names = fnmatch.filter((path.name for path in self.artifacts.glob("*")), wanted)
                for name in names:
                    is_apart = len(names) > 1 and inputs.get("merge-multiple") != "True"
                    target = Path(inputs["path"], name if is_apart else "")
                    shutil.copytree(self.artifacts / name, target, dirs_exist_ok=True)
                return bool(names) or "pattern" in inputs
            case "actions/cache/save":
                if Path(inputs["path"]).exists() and inputs["key"] not in self.caches:
                    self.caches.append(inputs["key"])
                    _copy(inputs["path"], self.folder / inputs["key"], shutil.copy2)
            case _:
                assert action == "actions/cache/restore"
                for key in [key for key in self.caches if key.startswith(inputs["key"])][-1:]:
                    shutil.copytree(self.folder / key, inputs["path"], dirs_exist_ok=True)
        return True
