"""Check that the wheel installs as users get it, and that its modules and entry points load."""

import re
import sys
from collections import defaultdict

from canary._util.errors import Obstacle, Uninstallable
from canary._util.words import counted, listed, shortened
from canary.gating.packages import Archive
from release.gates.support import earlier, excuses, extras, installing, modules, syntax
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem, Skipped, Summary, Unknown
from release.gates.support.installing import Result, Target
from release.gates.support.modules import Loadable


def _said(error: str | None) -> str:
    return shortened(" ".join(re.sub(r"[^\s('\"]*site-packages.", "", error or "").split()), 300)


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
    bare = dict(failed)
    for chosen in excuses.extras_to_try(dict(failed), target):
        tasks = [task for task, result in failed.items() if _may_lack_a_package(result)]
        if not tasks:
            return
        label = f"{target.wheel.name}[{','.join(chosen)}]"
        try:
            results = installing.imports(candidate, target, tasks, chosen).results
        except Uninstallable as error:
            yield Note(f"not tried with {label}: {error}")
            continue
        by_name = {result.name: result for result in results}
        # An error that an extra uncovers says more than the missing package did.
        for task in tasks:
            if (result := by_name.get(task.name)) and result.error != bare[task].error:
                failed[task] = result
        if working := [task for task in tasks if not failed[task].error]:
            yield Note(f"tried with {label}: {listed([task.name for task in working])}")
        for task in working:
            del failed[task]


def _lived_with(candidate: Candidate, target: Target, failed: dict[Loadable, Result]) -> Findings:
    """Take out of `failed` what needed the same of its users in the last release."""
    by_need = defaultdict(list)
    for task, need in excuses.lived_with(candidate, target, failed).items():
        by_need[f"without {need}" if failed.pop(task).missing else f"with {need}"].append(task.name)
    for need, names in by_need.items():
        yield Note(f"failing {need}, as in the last working release: {listed(names)}")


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
        without = dict(failed)
        yield from _with_extras(candidate, target, failed)
        helped = [task for task in without if task not in failed]
        if newly := excuses.worked_before(candidate, target, helped):
            yield Problem(
                f"{listed([task.name for task in newly], 4)} worked without an extra in the last "
                f"release, and now failed: {_said(without[newly[0]].error)}",
                "Declare that as a dependency, or list the module in `dropped` if that is meant.",
            )
        yield from _lived_with(candidate, target, failed)
    groups = defaultdict(list)
    for result in failed.values():
        groups[_said(result.error)].append(result)
    for error, results in groups.items():
        which = listed([result.name for result in results], 4)
        yield Problem(f"{which} failed: {error}", _fix(results[0], target))
    if failed:
        yield Note(f"log of Python {target.python.minor}: {bare.log}")
    yield from extras.examine(candidate, target)


def _on_one_python(candidate: Candidate, target: Target) -> Findings:
    try:
        yield from _examine(candidate, target)
    except Uninstallable as error:
        fix = "Correct the dependencies or requires-python."
        yield Problem(f"users cannot install it: {error}", fix)
        yield Note(f"log of Python {target.python.minor}: {candidate.log(error.details)}")
    except Obstacle as error:
        yield Unknown(error)


def _library(candidate: Candidate, wheel: Archive) -> list[str]:
    tasks = installing.planned(candidate, wheel)
    return syntax.library_files(wheel, {task.name for task in tasks})


def _later_imports(candidate: Candidate, wheel: Archive) -> Findings:
    dangling = syntax.dangling_imports(wheel, _library(candidate, wheel))
    # Another platform's wheel may have it.
    elsewhere = {file.partition(".")[0].replace("/", ".") for file in candidate.built.installed}
    if not (dangling := {m: place for m, place in dangling.items() if m not in elsewhere}):
        return
    last = earlier.last(candidate)
    old = syntax.dangling_imports(last.wheel, _library(candidate, last.wheel)) if last else {}
    for module, place in dangling.items():
        cause = f"{place} imports {module}, which the wheel lacks"
        if module in old:
            yield Note(f"as in {last}, {cause}")
        else:
            yield Problem(cause, "Commit and ship it, or correct the import.")


def _floor(candidate: Candidate, targets: list[Target]) -> Findings:
    """Read the code as the oldest supported Python would, if that one was not run."""
    wheel = targets[0].wheel
    minor = syntax.floor(wheel)
    if minor is None or any(target.python.minor == f"3.{minor}" for target in targets):
        return
    subject, files = candidate.subject(wheel), _library(candidate, wheel)
    found = syntax.too_new(wheel, files, minor) if minor <= sys.version_info.minor else ()
    if places := [p for p in found if not excuses.is_optional(subject, p.partition(":")[0])]:
        yield Problem(
            f"requires-python allows Python 3.{minor}, which cannot compile {listed(places, 3)}",
            "Raise requires-python, or do without that syntax.",
        )
    else:
        yield Note(f"Python 3.{minor}, the oldest that requires-python allows, is untested")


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
    wheel = targets[0].wheel
    yield from _floor(candidate, targets)
    yield from _later_imports(candidate, wheel)
    tasks = installing.planned(candidate, wheel)
    points = sum(bool(task.group) for task in tasks)
    pythons = f"on Python {', '.join(target.python.minor for target in targets)}"
    if tasks:
        loaded = f"{counted(len(tasks) - points, 'module')} and {counted(points, 'entry point')}"
        yield Summary(f"{loaded} {pythons}")
    elif wheel.requirements or any(".dist-info/" not in file for file in wheel.files):
        yield Skipped(f"it installs {pythons}, but there is no module to import")
    else:
        yield Problem("the wheel is empty", "Name the package in the backend's settings.")
