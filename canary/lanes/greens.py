"""The pins under which a lane last passed, kept for each subject, Python and suite."""

import os
import re

from canary._util.masking import secrets_in
from canary.cell.store import LastGreen, Store
from canary.model.cell import Setup

# A value that may switch tests on or off. Any other, such as a token, may change with each run.
_SWITCH = re.compile(r"\d?|[A-Za-z_, -]{1,24}")
_ANY_VARIABLES = " with any variables"


def _owner(lane: str, setup: Setup) -> str:
    subject = setup.subject
    return f"{lane} {subject.name} {subject.folder or subject.version} {setup.python.minor}"


def _suite(setup: Setup) -> str:
    """What sets these tests apart from the project's whole suite. Empty for that one."""
    settings = setup.settings
    parts = (settings.command, settings.pytest_args, settings.extras, settings.groups)
    return ascii(parts) if any(parts) else ""


def _switches(setup: Setup) -> str:
    """Which variables of `env` are set, and to what if that is a switch."""
    found = {}
    for name, fixed in setup.settings.env:
        if (value := os.environ.get(name) if fixed is None else fixed) is not None:
            is_switch = _SWITCH.fullmatch(value) and not secrets_in({name: value}, [name])
            found[name] = value if is_switch else "set"
    return ascii(sorted(found.items())) if found else ""


def code_of(setup: Setup) -> str:
    return f"{setup.subject.digest} {setup.project.digest}"


def last_green(store: Store, lane: str, setup: Setup) -> LastGreen | None:
    """Find the last green pins. Those of the whole suite serve a part of it, never the reverse."""
    owner, suite = _owner(lane, setup), _suite(setup)
    variants = [suite + _switches(setup), suite, _switches(setup), ""]
    # A live run is given other variables, and takes the pins only as its preference.
    variants += [suite + _ANY_VARIABLES] if setup.live else []
    return next(filter(None, (store.last_green(owner + variant) for variant in variants)), None)


def save_green(store: Store, lane: str, setup: Setup, pins: dict[str, str]) -> None:
    owner, switches = _owner(lane, setup) + _suite(setup), _switches(setup)
    for variant in (switches, _ANY_VARIABLES) if switches else ("",):
        store.save_green(owner + variant, pins, code_of(setup))
