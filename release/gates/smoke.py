"""Run the project's smoke script against the clean install, without keys or network."""

import ast
import contextlib
import re
import shutil
from functools import partial
from pathlib import Path

from canary._util.errors import Obstacle, Uninstallable
from canary._util.parsing import SCOPES, parse
from canary._util.words import listed, shortened
from canary.config.settings import Settings
from canary.gating.cells import log
from release.gates.support import installing
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem, Summary, Unknown
from release.gates.support.installing import Target

NOT_EXERCISED = "imported, not exercised"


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


def _only_defines(script: Path) -> bool:
    with contextlib.suppress(SyntaxError):
        tree = parse(script.read_bytes())
        lines = tree.body[bool(ast.get_docstring(tree)) :]
        return all(isinstance(line, (ast.Import, ast.ImportFrom, *SCOPES)) for line in lines)
    return False


def _examine(candidate: Candidate, target: Target, folder: Path, script: str) -> Findings:
    options = candidate.options
    settings = Settings(command=("python", f"./{script}"), with_=options.with_, env=options.env)
    # Afterwards this cell takes over that one's environment and bytecode.
    with contextlib.suppress(Obstacle):
        installing.bare_imports(candidate, target)
    try:
        outcome = installing.run(candidate, target, folder, settings)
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
        error = failure.error
        if error.startswith("exited with status"):  # sys.exit("why") leaves no traceback.
            error += f", after printing: {shortened(printed[-1])}" if printed else ""
        fix = "Fix the package or the script."
        if failure.error.startswith("ModuleNotFoundError"):
            fix = "Declare what the package needs; --with adds what only the script needs."
        yield Problem(f"{script} failed{place}: {error}", fix)
        yield Note(f"log of Python {target.python.minor}: {Path(outcome.folder, 'log.txt')}")
    unawaited = re.compile(rf"{re.escape(Path(script).name)}:(\d+): RuntimeWarning: coroutine .*")
    for found in filter(None, map(unawaited.search, printed)):
        yield Problem(f"{script} never awaits its call on line {found[1]}", "Use asyncio.run().")
    if not any(imported.package == target.wheel.name for imported in outcome.imported):
        yield Summary(f"{NOT_EXERCISED}: {script} never imported the package")
    elif _only_defines(folder / script):
        yield Summary(f"{NOT_EXERCISED}: {script} calls nothing. It runs without pytest")
    else:
        yield Summary(f"{script} passed")


def examine(candidate: Candidate) -> Findings:
    if not candidate.options.smoke:
        yield Summary(f"{NOT_EXERCISED}: no smoke script is set")
        return
    folder, script = _stage(candidate, candidate.options.smoke)
    yield from installing.on_each(candidate, partial(_examine, folder=folder, script=script))
