"""The project's smoke script passes against the clean install, without keys or network."""

import contextlib
import shutil
from pathlib import Path

from canary.errors import Obstacle, Uninstallable
from canary.project.settings import Settings
from canary.words import listed
from release import installing
from release.candidate import Candidate
from release.findings import Findings, Note, Problem, Summary, Unknown
from release.installing import Target

NOT_EXERCISED = "imported, not exercised"


def _stage(candidate: Candidate, script: Path) -> tuple[Path, str]:
    """The folder to run in, and the script's path there."""
    if script.is_relative_to(candidate.folder):
        inner = script.relative_to(candidate.folder).as_posix()
        if inner in candidate.source.files:
            return candidate.source.folder, inner
    # Its folder may be anything, such as /tmp, so only the modules beside it come along.
    folder = candidate.engine.uv.new_folder()
    for path in filter(Path.is_file, {script, *script.parent.glob("*.py")}):
        shutil.copy(path, folder)
    return folder, script.name


def _examine(candidate: Candidate, target: Target, folder: Path, script: str) -> Findings:
    options, where = candidate.options, f"on Python {target.python.minor}"
    settings = Settings(command=("python", f"./{script}"), with_=options.with_, env=options.env)
    # Afterwards this cell takes over that one's environment and bytecode.
    with contextlib.suppress(Obstacle):
        installing.bare_imports(candidate, target)
    try:
        outcome = installing.run(candidate, target, folder, settings)
    except Obstacle as error:
        is_wheels = isinstance(error, Uninstallable) and not error.only_for_tests
        yield Unknown(f"not run {where}: {'the wheel does not install' if is_wheels else error}")
        return
    if outcome.blocked:
        yield Note(f"the script was kept from reaching {listed(list(outcome.blocked))}")
    for failure in outcome.failures:
        place = f" at {failure.where}" if failure.where else ""
        fix = "Fix the package or the script."
        if failure.error.startswith("ModuleNotFoundError"):
            fix = "Declare what the package needs; --with adds what only the script needs."
        log = Path(outcome.folder, "log.txt")
        yield Problem(f"{script} failed {where}{place}: {failure.error}", f"{fix} Log: {log}")
    if any(imported.package == target.wheel.name for imported in outcome.imported):
        yield Summary(f"{script} passed {where}")
    else:
        yield Summary(f"{NOT_EXERCISED}: {script} passed without importing the package")


def examine(candidate: Candidate) -> Findings:
    if not candidate.options.smoke:
        yield Summary(f"{NOT_EXERCISED}: no smoke script is set")
        return
    staged = _stage(candidate, candidate.options.smoke)
    found = installing.on_each(candidate, lambda t: list(_examine(candidate, t, *staged)))
    for findings in found.values():
        yield from findings
