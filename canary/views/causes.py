"""Causes and remedies, in words."""

from collections.abc import Iterator

from canary._util.words import counted, listed, shortened
from canary.model.attribution import unexplained
from canary.model.outcome import INSTALL
from canary.model.pins import is_downward
from canary.model.report import PYTHON, Cause, Report
from canary.views import builds, commits


def _pins(versions: dict[str, str]) -> str:
    return listed([" ".join(pin) for pin in versions.items()], 4)


def harm(cause: Cause) -> str:
    if cause.breaks_build_of:
        return f"the build of {cause.breaks_build_of}"
    return "the install" if INSTALL in cause.tests else counted(len(cause.tests), "test")


def headline(cause: Cause) -> str:
    tests = harm(cause)
    package = "Python" if cause.package == PYTHON else cause.package
    name = package + (", which only the tests need," if cause.test_only else "")
    good = cause.last_good + (" (yanked)" if cause.last_good in cause.yanked else "")
    facts = [str(cause.released or ""), "yanked" if cause.first_bad in cause.yanked else ""]
    bad = cause.first_bad + (f" ({', '.join(filter(None, facts))})" if any(facts) else "")
    if cause.untested and cause.only_changed:
        return f"a release of {name} between {good} and {bad} changed the error of {tests}"
    if cause.untested:
        return f"a release of {name} between {good}, which works, and {bad} broke {tests}"
    name = f"{package} {bad}{name.removeprefix(package)}"
    if cause.only_changed:
        return f"{name} changed the error of {tests}, which {good} fails too"
    if is_downward(cause.last_good, cause.first_bad):
        return f"{name} fails {tests}; {good} is the next release up, and works"
    return f"{name} broke {tests}; {good} is the last good release"


def circumstances(cause: Cause) -> Iterator[str]:
    if cause.known:
        yield f"known: {cause.known}"
    if cause.error_before:
        how = "the error was" if cause.only_changed else "it got further, as far as"
        yield f"with {cause.last_good} {how}: {shortened(cause.error_before)}"
    yield from cause.api
    yield from cause.others
    yield from (f"changelog: {line}" for line in cause.changelog)
    if cause.commit:
        yield from commits.lines(cause.commit)
    if cause.untested:
        yield f"could not be tested: {listed(list(cause.untested))}"
    if cause.together_with:
        yield f"only together with {_pins(cause.together_with)} or later"
    if cause.moved_with:
        yield f"it cannot move without {_pins(cause.moved_with)}"
    for change in cause.changes:
        yield f"from {change.version} the error is {shortened(change.error)}"
    if cause.fixed_in:
        yield f"fixed in {cause.fixed_in}"
    elif cause.looked_until:
        yield f"no release up to {cause.looked_until} fixes it; later ones were not tried"
    elif cause.still_in:
        yield (
            "no later release fixes it"
            if cause.still_in == cause.first_bad
            else f"{cause.still_in} still fails"
        )


def details(cause: Cause) -> Iterator[str]:
    yield shortened(cause.error)
    if cause.where:
        yield f"at {cause.where}"
    yield from circumstances(cause)
    yield from filter(None, (cause.compare, *cause.links))
    if cause.reproduce:
        yield f"reproduce: {cause.reproduce}"


def conclusions(report: Report) -> Iterator[str]:
    shared = {f.test for _, f in unexplained(report) if f.in_control}
    if shared and report.causes:
        verb = "fails" if len(shared) == 1 else "fail"
        tests = counted(len(shared), "test")
        yield f"{tests} already {verb} in the control, and no cause was found."
    yield from remedies(report)


def remedies(report: Report) -> Iterator[str]:
    for requirements in dict.fromkeys(r.requirements for r in report.remedies if r.requirements):
        yield f"These bounds were tried, and restore the control: {' '.join(requirements)}"
    yield from builds.remedies(report)
