"""Check that the wheel installs as users get it, and that its modules and entry points load."""

import re
import sys
from collections import defaultdict

from canary._util.errors import Obstacle, Uninstallable
from canary._util.words import counted, listed, shortened
from release.gates.support import excuses, installing, modules
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem, Summary, Unknown
from release.gates.support.installing import Result, Target
from release.gates.support.modules import Loadable


def _fix(result: Result, target: Target) -> str:
    top = (result.missing or "").partition(".")[0]
    if not top:
        return "Fix that, or list the module in `skip-imports` if it is not for importing."
    if top in sys.stdlib_module_names:
        return f"This Python has no {top}. Import it only where it exists."
    if any(file.startswith(f"{top}/") for file in target.wheel.files):
        return f"Ship {result.missing} in the wheel, or correct its name."
    return (
        f"Declare what provides {top} as a dependency, or in an extra if only an optional module "
        "needs it. `skip-imports` leaves a module out."
    )


def _with_extras(candidate: Candidate, target: Target, failed: dict[Loadable, Result]) -> Findings:
    """Take out of `failed` what an extra makes work."""
    for extras in excuses.extras_to_try(dict(failed), target):
        tasks = [task for task, result in failed.items() if _may_lack_a_package(result)]
        if not tasks:
            return
        label = f"{target.wheel.name}[{','.join(extras)}]"
        try:
            results = installing.imports(candidate, target, tasks, extras).results
        except Uninstallable as error:
            yield Note(f"{label} cannot be installed: {error}")
            continue
        by_name = {result.name: result for result in results}
        # An error that an extra uncovers says more than the missing package did.
        failed.update({task: by_name[task.name] for task in tasks if task.name in by_name})
        if working := [task for task in tasks if not failed[task].error]:
            yield Note(f"tried with {label}: {listed([task.name for task in working])}")
        for task in working:
            del failed[task]


def _may_lack_a_package(result: Result) -> bool:
    return bool(result.missing) or (result.error or "").startswith(("ImportError", "RuntimeError"))


def _examine(candidate: Candidate, target: Target) -> Findings:
    bare = installing.bare_imports(candidate, target)
    tasks = installing.planned(candidate, target.wheel)
    by_name, mains = {task.name: task for task in tasks}, modules.main_packages(target.wheel)
    errors = [result for result in bare.results if result.error]
    failed = {by_name.get(r.name, Loadable("module", r.name, "")): r for r in errors}
    is_usable = not mains or not mains <= {task.name for task in failed}
    excused = defaultdict(list)
    for task, result in list(failed.items()) if is_usable else ():
        if reason := excuses.excuse(task, result, target, tasks, candidate.subject(target.wheel)):
            excused[reason].append(task.name)
            del failed[task]
    for reason, names in excused.items():
        yield Note(f"not imported, as {reason}: {listed(names)}")
    # No extra excuses a package that `import NAME` fails on after `pip install NAME`.
    if is_usable:
        yield from _with_extras(candidate, target, failed)
    groups = defaultdict(list)
    for result in failed.values():
        groups[re.sub(r"[^\s('\"]*site-packages.", "", result.error or "")].append(result)
    for error, results in groups.items():
        which, said = listed([r.name for r in results], 4), " ".join(error.split())
        yield Problem(f"{which} failed: {shortened(said, 300)}", _fix(results[0], target))
    if failed:
        yield Note(f"log of Python {target.python.minor}: {bare.log}")


def _on_one_python(candidate: Candidate, target: Target) -> Findings:
    try:
        yield from _examine(candidate, target)
    except Uninstallable as error:
        fix = "Correct the dependencies or requires-python."
        yield Problem(f"users cannot install it: {error}", fix)
        yield Note(f"log of Python {target.python.minor}: {candidate.log(error.details)}")
    except Obstacle as error:
        yield Unknown(error)


def examine(candidate: Candidate) -> Findings:
    try:
        found = installing.on_each(candidate, _on_one_python)
    except Uninstallable as error:
        fix = f"Correct that, or requires-python. Log: {candidate.log(error.details)}"
        yield Problem(f"on a supported Python that no wheel fits, {error}", fix)
        return
    yield from found
    targets = installing.targets(candidate)
    wheels = candidate.built.wheels
    untried = [str(wheel) for wheel in wheels if all(wheel is not t.wheel for t in targets)]
    if len(untried) == len(wheels):
        yield Unknown("no wheel fits a Python on this machine. Run the check where one does.")
    elif untried:
        yield Note(f"read, but not installed on this machine: {listed(untried)}")
    if skipped := candidate.options.skip_imports:
        yield Note(f"left out by skip-imports: {listed(list(skipped))}")
    tasks = installing.planned(candidate, targets[0].wheel)
    points = sum(bool(task.group) for task in tasks)
    yield Summary(
        f"{counted(len(tasks) - points, 'module')} and {counted(points, 'entry point')} "
        f"on Python {', '.join(target.python.minor for target in targets)}"
    )
