"""Run cells that hold a built wheel and what `pip install` would add today."""

import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec
from packaging.tags import sys_tags

from canary._util import threads
from canary._util.errors import Trouble, UsageError
from canary.config.settings import Settings
from canary.gating.cells import preferring_wheels, prepare
from canary.gating.packages import Archive
from canary.model.cell import Setup
from canary.model.evidence import Trial
from canary.model.outcome import Outcome
from canary.model.pins import Request
from canary.model.python import Python
from release.gates.support import earlier, modules
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Finding, Findings, Problem, Summary
from release.gates.support.modules import Loadable
from release.gates.support.roles import COMPILED
from release.options import matches


@dataclass(frozen=True)
class Target:
    python: Python
    # Built from the sdist where no published wheel fits, as an installer would.
    wheel: Archive


@dataclass(frozen=True)
class Result:
    name: str
    version: str | None = None
    error: str | None = None
    # The module that was not found, if that is behind the error.
    missing: str | None = None
    # Modules and lines, outermost first.
    frames: tuple[tuple[str, int | None], ...] = ()
    is_unfinished: bool = False
    # Those that were installed.
    extras: tuple[str, ...] = ()


@dataclass(frozen=True)
class Imports:
    results: tuple[Result, ...]
    log: Path


def _fitting(wheels: Sequence[Archive], python: Python) -> Archive | None:
    """Return the wheel that an installer takes: the most specific one."""
    platforms = list(dict.fromkeys(tag.platform for tag in sys_tags()))

    def rank(wheel: Archive) -> tuple[int, bool]:
        tags = wheel.tags & python.tags
        return min((platforms.index(t.platform), t.abi in ("abi3", "none")) for t in tags)

    allowed = (wheel for wheel in wheels if python.meets(wheel.metadata.get("requires_python")))
    return min((wheel for wheel in allowed if wheel.tags & python.tags), key=rank, default=None)


def _pythons(candidate: Candidate) -> list[Python]:
    built, find = candidate.built, candidate.catalog.python
    requires = built.sdist.metadata.get("requires_python", "")
    if asked := list(map(find, candidate.options.python)):
        for python in asked:
            if not python.meets(requires):
                raise UsageError(f"python: the project needs {requires}, not {python.version}")
        return asked
    paths = list(candidate.interpreters.supported(requires).values())
    chosen = [find(paths[0]), find(paths[-1])]
    if any(tag.platform != "any" for wheel in built.wheels for tag in wheel.tags):
        # A wheel for one Python in between is installed too.
        for python in map(find, paths):
            wheel = _fitting(built.wheels, python)
            if wheel and wheel not in (_fitting(built.wheels, other) for other in chosen):
                chosen.insert(-1, python)
    return chosen


def targets(candidate: Candidate) -> list[Target]:
    def target(python: Python) -> Target:
        built = candidate.built
        wheel = _fitting(built.wheels, python) or candidate.builder.wheel(built.sdist, python.path)
        return Target(python, wheel)

    return candidate.once("targets", lambda: list(map(target, dict.fromkeys(_pythons(candidate)))))


def on_each(
    candidate: Candidate, examine: Callable[[Candidate, Target], Findings]
) -> list[Finding]:
    """Examine every target at once. What several find is said once, with their Pythons."""
    chosen, seen_on = targets(candidate), defaultdict(list)
    results = threads.each(lambda target: list(examine(candidate, target)), chosen)
    for target, found in zip(chosen, results, strict=True):
        for finding in found:
            seen_on[finding].append(target.python.minor)

    def placed(finding: Finding) -> Finding:
        where = f"on Python {', '.join(seen_on[finding])}"
        if isinstance(finding, Problem):
            return replace(finding, cause=f"{where}: {finding.cause}")
        return type(finding)(f"{finding} {where}") if isinstance(finding, Summary) else finding

    return list(map(placed, seen_on))


def control(candidate: Candidate, target: Target) -> Target | None:
    """Return the last release on the same Python, if there is one that runs there."""
    last = earlier.last(candidate)
    wheel = last and last.wheel_for(target.python)
    return Target(target.python, wheel) if wheel else None


def _setup(candidate: Candidate, target: Target, folder: Path, settings: Settings) -> Setup:
    settings = replace(settings, timeout=candidate.options.timeout, no_cache=True)
    subject = replace(candidate.subject(target.wheel), extras=settings.extras)
    setup = prepare(candidate.catalog, subject, target.python, settings, folder)
    has_live_lane = bool(candidate.project.configuration.settings("live").secrets)
    return replace(setup, has_live_lane=has_live_lane)


def resolve(candidate: Candidate, target: Target, extras: tuple[str, ...]) -> None:
    """Do what may fail in an install, resolving and building, without downloading any wheel."""
    settings = Settings(command=("python",), extras=extras)
    setup = _setup(candidate, target, candidate.catalog.uv.new_folder(), settings)
    request = Request(as_of=candidate.options.as_of)
    # As for the wheel itself: the sdists of a past date would meet today's compilers.
    preferring_wheels(request, partial(candidate.catalog.cell, setup), lambda _: not request.as_of)


def run(
    candidate: Candidate, target: Target, folder: Path, settings: Settings, *, calls: bool = False
) -> Trial:
    """Run a command or the tests in a copy of `folder`. No stored result has a say."""
    setup = replace(_setup(candidate, target, folder, settings), watches_calls=calls)
    trial = candidate.trials.attempt(setup, Request(as_of=candidate.options.as_of), as_users=True)
    trial.outcome.demand_installed()
    if trial.outcome.doubts:
        raise Trouble(f"the wheel may not be what ran: {trial.outcome.doubts[0]}")
    return trial


def idleness(target: Target, outcome: Outcome) -> str | None:
    """Say how a run that passed, and was watched for calls, fell short of using the wheel."""
    wheel = target.wheel
    if wheel.name not in outcome.reached:
        return "never reached the package"
    # A call of compiled code cannot be seen, and some packages are only constants or data.
    if outcome.called or any(file.endswith(COMPILED) for file in wheel.files):
        return None
    code = (wheel.content(f) for f in wheel.files if f.endswith(".py") and "/tests/" not in f)
    has_functions = any(re.search(rb"(?m)^\s*(async )?def (?!_[^_]|__getattr)", c) for c in code)
    return "called no function of the package" if has_functions else None


def imports(
    candidate: Candidate, target: Target, tasks: Sequence[Loadable], extras: tuple[str, ...] = ()
) -> Imports:
    """Do the tasks in an empty folder, with nothing installed but the wheel and `extras`."""
    folder, exchange = candidate.catalog.uv.new_folder(), candidate.catalog.uv.new_folder()
    script = shutil.copy(Path(__file__).with_name("importer.py"), folder / "import-all.py")
    planned, written = exchange / "tasks.json", exchange / "results.jsonl"
    planned.write_bytes(msgspec.json.encode(tasks))
    written.touch()
    command = ("python", Path(script).name, str(planned), str(written))
    outcome = run(candidate, target, folder, Settings(command=command, extras=extras)).outcome
    lines = msgspec.json.Decoder(Result).decode_lines(written.read_bytes())
    results = {result.name: replace(result, extras=extras) for result in lines}
    if outcome.failures or len(results) < len(tasks):
        ending = outcome.failures[0].error if outcome.failures else "it ended the process"
        unfinished = [name for name, result in results.items() if result.is_unfinished]
        for name in unfinished or ["importing all modules and leaving Python"]:
            results[name] = Result(name, error=ending)
    return Imports(tuple(results.values()), Path(outcome.folder, "log.txt"))


def planned(candidate: Candidate, wheel: Archive) -> list[Loadable]:
    def plan() -> list[Loadable]:
        tasks = modules.tasks(wheel, candidate.subject(wheel))
        return [t for t in tasks if not matches(t.module, candidate.options.skip_imports, ".")]

    return candidate.once(("tasks", wheel), plan)


def bare_imports(candidate: Candidate, target: Target) -> Imports:
    """Load every module and entry point, without extras."""
    tasks = planned(candidate, target.wheel)
    return candidate.once(("imports", target), lambda: imports(candidate, target, tasks))
