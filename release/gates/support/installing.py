"""Run cells that hold a built wheel and what `pip install` would add today."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from packaging.tags import sys_tags

from canary._util import threads
from canary._util.errors import Trouble, UsageError
from canary.config.settings import Settings
from canary.gating.cells import prepare
from canary.gating.packages import Archive
from canary.model.outcome import Outcome
from canary.model.pins import Request
from canary.model.python import Python
from release.gates.support import modules
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Finding, Findings, Problem, Summary
from release.gates.support.modules import Loadable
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
        return Summary(f"{finding} {where}") if isinstance(finding, Summary) else finding

    return list(map(placed, seen_on))


def run(candidate: Candidate, target: Target, folder: Path, settings: Settings) -> Outcome:
    """Run a command in a copy of `folder`. Neither [tool.canary] nor a stored result has a say."""
    options = candidate.options
    settings = replace(settings, timeout=options.timeout, no_cache=True)
    subject = replace(candidate.subject(target.wheel), extras=settings.extras)
    setup = prepare(candidate.catalog, subject, target.python, settings, folder)
    outcome = candidate.trials.attempt(setup, Request(as_of=options.as_of), as_users=True).outcome
    outcome.demand_installed()
    if outcome.doubts:
        raise Trouble(f"the wheel may not be what ran: {outcome.doubts[0]}")
    return outcome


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
    outcome = run(candidate, target, folder, Settings(command=command, extras=extras))
    results = msgspec.json.Decoder(Result).decode_lines(written.read_bytes())
    ending = outcome.failures[0].error if outcome.failures else "it ended the process"
    log = Path(outcome.folder, "log.txt")
    if unfinished := tasks[len(results) :]:
        results.append(Result(unfinished[0].name, error=ending))
        # A hang would cost the full time again for each module that leads to it.
        if unfinished[1:] and "timed out" not in ending:
            family = f"{unfinished[0].module}."
            rest = [task for task in unfinished[1:] if not f"{task.module}.".startswith(family)]
            results += imports(candidate, target, rest, extras).results if rest else ()
    elif outcome.failures:
        results.append(Result("leaving Python after the imports", error=ending))
    return Imports(tuple(results), log)


def planned(candidate: Candidate, wheel: Archive) -> list[Loadable]:
    def plan() -> list[Loadable]:
        tasks = modules.tasks(wheel, candidate.subject(wheel))
        return [t for t in tasks if not matches(t.module, candidate.options.skip_imports, ".")]

    return candidate.once(("tasks", wheel), plan)


def bare_imports(candidate: Candidate, target: Target) -> Imports:
    """Load every module and entry point, without extras."""
    tasks = planned(candidate, target.wheel)
    return candidate.once(("imports", target), lambda: imports(candidate, target, tasks))
