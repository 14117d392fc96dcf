"""Exercise the clean install, without keys or network: by the project's script, or its tests."""

import contextlib
import re
import shutil
from functools import partial
from pathlib import Path

from packaging.utils import canonicalize_name

from canary._util.errors import Obstacle, Uninstallable
from canary._util.words import listed, shortened
from canary.config.settings import Settings
from canary.gating.cells import log
from canary.model.outcome import Outcome
from release.gates.support import extras, installing, suite
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem, Skipped, Summary, Unknown
from release.gates.support.installing import Target


def _stage(candidate: Candidate, script: Path) -> tuple[Path, str]:
    """Return the folder to run in, and the script's path there."""
    if script.is_relative_to(candidate.folder):
        inner = script.relative_to(candidate.folder).as_posix()
        if inner in candidate.source.files:
            return candidate.source.folder, inner
    # Its folder may be anything, such as /tmp, so only the modules beside it come along.
    folder = candidate.catalog.uv.new_folder()
    for path in filter(Path.is_file, {script, *script.parent.glob("*.py")}):
        shutil.copy(path, folder)
    return folder, script.name


def _whole(error: str, printed: list[str]) -> str:
    """Add the lines that an error goes on over. `sys.exit("why")` leaves only such a line."""
    if error.startswith("exited with status"):
        return f"{error}, after printing: {shortened(printed[-1])}" if printed else error
    starts = [number for number, line in enumerate(printed) if line.endswith(error)]
    rest = printed[starts[-1] + 1 :] if starts else []
    return shortened(" ".join(" ".join([error, *rest]).split()), 500)


def _fix(target: Target, outcome: Outcome, error: str, printed: list[str]) -> str:
    missing = re.findall(r"No module named '([\w.]+)'", "\n".join(printed))[-1:]
    words = {*missing, *re.findall(r"\w[\w.-]*\w", error)}
    offered = extras.offered(target)
    for extra in sorted(offered, key=lambda extra: len(offered[extra])):
        absent = (p for p in offered[extra] if canonicalize_name(p) not in outcome.installed)
        if package := next((p for p in absent for w in words if extras.resembles(p, w)), None):
            return (
                f"{package} comes with an extra. If the script is to use that, add "
                f'with = ["{target.wheel.name}[{extra}]"] to [tool.canary.release].'
            )
    if missing and re.match("ModuleNotFoundError|ImportError", error):
        return (
            f"Declare what provides {missing[0]}, if the package needs it. For what only the "
            f'script needs, add with = ["NAME"] or ["{target.wheel.name}[EXTRA]"] to '
            "[tool.canary.release]."
        )
    return "Fix the package or the script."


def _examine(candidate: Candidate, target: Target, folder: Path, script: str) -> Findings:
    options = candidate.options
    settings = Settings(command=("python", f"./{script}"), with_=options.with_, env=options.env)
    # Afterwards this cell takes over that one's environment and bytecode.
    with contextlib.suppress(Obstacle):
        installing.bare_imports(candidate, target)
    try:
        outcome = installing.run(candidate, target, folder, settings, calls=True).outcome
    except Obstacle as obstacle:
        is_wheels = isinstance(obstacle, Uninstallable) and not obstacle.only_for_tests
        why = "the wheel does not install" if is_wheels else obstacle
        yield Unknown(f"not run on Python {target.python.minor}: {why}")
        return
    if outcome.blocked:
        yield Note(f"the script was kept from reaching {listed(list(outcome.blocked))}")
    printed = log.ending(Path(outcome.folder, "log.txt")).strip().splitlines()
    for failure in outcome.failures:
        place = f" at {failure.where}" if failure.where else ""
        error = _whole(failure.error, printed)
        yield Problem(f"{script} failed{place}: {error}", _fix(target, outcome, error, printed))
        yield Note(f"log of Python {target.python.minor}: {Path(outcome.folder, 'log.txt')}")
    unawaited = re.compile(rf"{re.escape(Path(script).name)}:(\d+): RuntimeWarning: coroutine .*")
    for found in filter(None, map(unawaited.search, printed)):
        yield Problem(f"{script} never awaits its call on line {found[1]}", "Use asyncio.run().")
    if outcome.failures:
        return
    if idle := "ran no test" if outcome.refusal else installing.idleness(target, outcome):
        yield Unknown(
            f"not exercised: {script} {idle}. Make it use the package as a user would. It runs "
            "as a program, without pytest."
        )
    else:
        yield Summary(f"{script} passed")


def examine(candidate: Candidate) -> Findings:
    _ = candidate.built
    if candidate.options.smoke:
        folder, script = _stage(candidate, candidate.options.smoke)
        yield from installing.on_each(candidate, partial(_examine, folder=folder, script=script))
    elif candidate.options.imports_only:
        yield Skipped("imported, not exercised: `imports-only` is set")
    elif suite.exists(candidate):
        yield from installing.on_each(candidate, suite.examine)
    else:
        yield Unknown(f"not exercised: there is no smoke script, and no test. {suite.HOW}")
