"""Run the project's own tests against the wheel, and say whose fault a failure is."""

import re
from dataclasses import replace
from pathlib import Path

from canary._util.errors import Obstacle, Uninstallable, UsageError
from canary._util.words import counted, listed, shortened
from canary.config.settings import Settings
from canary.gating.cells import may_be_a_clash
from canary.gating.packages import imports
from canary.model.outcome import COMMAND, SESSION, Failure, Kind, Outcome, Status
from canary.model.subject import import_roots
from release.gates.support import earlier, homes, installing
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem, Summary, Unknown
from release.gates.support.installing import Target

HOW = (
    "Write a few lines that use the package without keys or the network, and name that file as "
    "`smoke` in [tool.canary.release]; `canary init` starts one from the README. To go on without, "
    "use --waive smoke --reason TEXT, or set `imports-only = true`."
)
# No missing key, service or test requirement explains one of these in the package's own code.
_FAULT = re.compile(
    r"(Name|UnboundLocal|Syntax|Import|Attribute|Type)Error: (?!.*NoneType)"
    # Libraries pass on what inspect.Signature.bind says, under a class of their own.
    r"|\w+: (missing a required argument|got an unexpected keyword argument)"
)
_WANTING = re.compile("ModuleNotFoundError|FileNotFoundError")
# How many tests have to pass for each that cannot run here, for those to count as skipped.
_OUTWEIGHED_BY = 10
_MOST_LISTED = 5


def _settings(candidate: Candidate, target: Target) -> Settings:
    """Take how the tests run from the `fresh` lane, and what they run against from the release."""
    fresh, options = candidate.project.configuration.settings("fresh"), candidate.options
    return replace(
        fresh,
        extras=target.wheel.extras if fresh.all_extras else fresh.extras,
        with_=(*fresh.with_, *options.with_),
        env=(*fresh.env, *options.env),
        upstream=(),
        as_of=options.as_of,
    )


def exists(candidate: Candidate) -> bool:
    has_command = bool(candidate.project.configuration.settings("fresh").command)
    files = (file for file in candidate.source.files if file.endswith(".py"))
    return has_command or any(imports.TEST_FILE.search(f) or f == "test.py" for f in files)


def _control(candidate: Candidate, target: Target) -> Outcome | None:
    if not (control := installing.control(candidate, target)):
        return None
    try:
        settings = _settings(candidate, target)
        return installing.run(candidate, control, candidate.source.folder, settings).outcome
    except Obstacle:
        return None


def _passes(control: Outcome, failure: Failure) -> bool:
    if failure.test in (SESSION, COMMAND):
        return control.passed
    inside = (f"{failure.test}::", f"{failure.test}/")
    results = {s for t, s in control.tests.items() if t == failure.test or t.startswith(inside)}
    return Status.PASSED in results and Status.FAILED not in results


def _is_the_wheels(candidate: Candidate, target: Target, failure: Failure) -> bool:
    file = (failure.where or "").rpartition(":")[0]
    is_inside = homes.of(candidate, target.wheel).place(file) or file in target.wheel.files
    return bool(is_inside and _FAULT.match(failure.error)) and not imports.TEST_FILE.search(file)


def _cannot_run_here(target: Target, outcome: Outcome, failure: Failure) -> bool:
    """Say whether a test stopped for want of the network, or of a module or file of its own."""
    said = outcome.messages.get(failure.test, "")
    if any(re.sub(r":\d+$", "", host) in said for host in outcome.blocked):
        return not _FAULT.match(failure.error)
    own = "|".join(map(re.escape, import_roots(target.wheel.files)))
    is_about_wheel = target.wheel.name in failure.packages or re.search(rf"\b({own})[/.']", said)
    return not is_about_wheel and bool(_WANTING.match(failure.error))


def _told(failures: list[Failure]) -> str:
    first = failures[0]
    place = f" at {first.where}" if first.where else ""
    names = listed([failure.test for failure in failures], 3)
    return f"{names} failed{place}: {shortened(first.error, 300)}"


def _blamed(
    candidate: Candidate, target: Target, outcome: Outcome, failures: list[Failure]
) -> Findings:
    is_plain = any(_is_the_wheels(candidate, target, failure) for failure in failures)
    control = None if is_plain else _control(candidate, target)
    is_first = not earlier.last(candidate) and not outcome.blocked
    groups: dict[tuple[str, bool], list[Failure]] = {}
    unexplained = []
    for failure in failures:
        is_new = bool(control and _passes(control, failure))
        is_wrong = is_first and bool(re.match(r"AssertionError: assert|assert ", failure.error))
        if is_new or is_wrong or _is_the_wheels(candidate, target, failure):
            groups.setdefault((failure.error, is_new), []).append(failure)
        else:
            unexplained.append(failure)
    for (_, is_new), group in list(groups.items())[:_MOST_LISTED]:
        passing = f"That passes with {earlier.last(candidate)}. " if is_new else ""
        yield Problem(_told(group), f"{passing}Fix the package or the test.")
    if groups:
        return
    is_outweighed = outcome.count(Status.PASSED) >= _OUTWEIGHED_BY * len(unexplained)
    if is_outweighed and all(_cannot_run_here(target, outcome, f) for f in unexplained):
        yield Note(f"taken as skipped, as they cannot run here: {_told(unexplained)}")
    else:
        yield Unknown(
            f"the tests cannot tell, as they may lack a key, a service or a package: "
            f"{_told(unexplained).rstrip('.')}. {HOW}"
        )


def examine(candidate: Candidate, target: Target) -> Findings:
    settings, python = _settings(candidate, target), f"Python {target.python.minor}"
    try:
        trial = installing.run(candidate, target, candidate.source.folder, settings, calls=True)
    except (Obstacle, UsageError) as error:
        is_wheels = isinstance(error, Uninstallable) and not error.only_for_tests
        why = "the wheel does not install." if is_wheels else f"{str(error).rstrip('.')}. {HOW}"
        yield Unknown(f"the tests were not run on {python}: {why}")
        return
    outcome = trial.outcome
    failures = list(outcome.failures)
    is_timed_out = any(failure.kind is Kind.TIMEOUT for failure in failures)
    may_pass = may_be_a_clash(f for f in failures if not _cannot_run_here(target, outcome, f))
    if settings.retries and may_pass and not is_timed_out:
        # Alone, as the other Python's tests may have held a port or a file.
        outcome = candidate.trials.again(trial, 1, alone=True)
        again = {failure.test for failure in outcome.failures}
        if flaky := [failure.test for failure in failures if failure.test not in again]:
            yield Note(f"failed once on {python}, and not again: {listed(flaky)}")
        failures = list(outcome.failures)
    if outcome.blocked:
        yield Note(f"the tests were kept from reaching {listed(list(outcome.blocked))}")
    found = list(_blamed(candidate, target, outcome, failures)) if failures else []
    yield from found
    if any(isinstance(finding, Problem | Unknown) for finding in found):
        yield Note(f"log of {python}: {Path(outcome.folder, 'log.txt')}")
    elif not outcome.ran_tests:
        skipped = next((f"every test was skipped: {why}" for why in outcome.skips.values()), None)
        why = outcome.refusal or skipped or "no test ran"
        yield Unknown(f"not exercised, as {why.rstrip('.')}. {HOW}")
    elif idle := installing.idleness(target, outcome):
        yield Unknown(f"not exercised: the tests {idle}. {HOW}")
    elif settings.command:
        yield Summary("the project's test command passed")
    else:
        left = len(outcome.skips) + len(failures)
        skips = f" and {left} skipped" if left else ""
        yield Summary(f"{counted(outcome.count(Status.PASSED), 'test')} passed{skips}")
