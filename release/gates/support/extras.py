"""Say which extras are for users and what they bring, and check that each can be installed."""

import re

from packaging.utils import canonicalize_name

from canary._util.errors import Conflict, Uninstallable
from canary.model.subject import is_for_developers
from release.gates.support import earlier, installing
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem
from release.gates.support.installing import Target

_TOOLING = re.compile(
    r"(tests?|testing|docs?|dev)-.*|build|checks?|cov(erage)?|documentation|lint(ers?|ing)"
    r"|pre-commit|publish|qa|quality|release|style|type-?check(ing)?"
)


def is_for_users(extra: str) -> bool:
    return not is_for_developers(extra) and not _TOOLING.fullmatch(extra)


def squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def resembles(package: str, module: str | None) -> bool:
    """Say whether a package probably holds a module, as PyYAML holds yaml."""
    names = filter(None, map(squeezed, (module or "", (module or "").partition(".")[0])))
    return any(squeezed(package) in (n, f"py{n}", f"python{n}", f"{n}py") for n in names)


def offered(target: Target) -> dict[str, list[str]]:
    """Return the extras that are meant for users, with the packages that each adds here."""
    requirements, selects = target.wheel.requirements, target.python.selects
    added = {
        extra: [r.name for r in requirements if selects(r.marker, extra) and not selects(r.marker)]
        for extra in target.wheel.extras
        # These bring so much that they would hide a dependency which was never declared.
        if not is_for_developers(extra)
    }
    return {extra: names for extra, names in added.items() if names}


def _obstacle(candidate: Candidate, target: Target, extra: str) -> Uninstallable | None:
    def try_it() -> Uninstallable | None:
        try:
            installing.resolve(candidate, target, (extra,))
        except Uninstallable as error:
            return error
        return None

    return candidate.once(("extra", target, extra), try_it)


def _is_lived_with(candidate: Candidate, target: Target, extra: str, error: Uninstallable) -> bool:
    """Say whether the extra needs another machine or Python, as it did in the last release."""
    others = (other for other in installing.targets(candidate) if other != target)
    if isinstance(error, Conflict) and all(_obstacle(candidate, o, extra) for o in others):
        return False
    control = installing.control(candidate, target)
    before = control and _obstacle(candidate, control, extra)
    return type(before) is type(error) and before is not None and before.package == error.package


def examine(candidate: Candidate, target: Target) -> Findings:
    wheel = target.wheel
    for extra in filter(is_for_users, offered(target)):
        label = f"{wheel.name}[{extra}]"
        needs = [r for r in wheel.requirements if target.python.selects(r.marker, extra)]
        own = (e for r in needs if canonicalize_name(r.name) == wheel.name for e in r.extras)
        # Installers only warn about these.
        if unknown := sorted(set(map(canonicalize_name, own)).difference(wheel.extras)):
            cause = f"{label} asks for the extra {unknown[0]}, which does not exist"
            yield Problem(cause, "Correct its name.")
        if candidate.options.pypi_rules and any(r.url for r in needs):
            continue  # The pypi gate refuses it.
        if not (error := _obstacle(candidate, target, extra)):
            continue
        cause = f"{label} cannot be installed: {error}"
        if _is_lived_with(candidate, target, extra, error):
            yield Note(f"as in {earlier.last(candidate)}, on Python {target.python.minor} {cause}")
        else:
            yield Problem(cause, "Correct its requirements, or give them a marker.")
