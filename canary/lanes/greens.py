"""The pins under which a lane last passed, kept for each subject, Python and suite."""

from canary.cell.store import LastGreen, Store
from canary.model.cell import Setup


def _owner(lane: str, setup: Setup) -> str:
    subject = setup.subject
    return f"{lane} {subject.name} {subject.folder or subject.version} {setup.python.minor}"


def _suite(setup: Setup) -> str:
    """What sets these tests apart from the project's whole suite. Empty for that one."""
    settings = setup.settings
    parts = (settings.command, settings.pytest_args, settings.extras, settings.groups)
    return ascii(parts) if any(parts) else ""


def code_of(setup: Setup) -> str:
    return f"{setup.subject.digest} {setup.project.digest}"


def last_green(store: Store, lane: str, setup: Setup) -> LastGreen | None:
    """The pins of the whole suite serve a part of it too, but never the reverse."""
    owner = _owner(lane, setup)
    return store.last_green(owner + _suite(setup)) or store.last_green(owner)


def save_green(store: Store, lane: str, setup: Setup, pins: dict[str, str]) -> None:
    store.save_green(_owner(lane, setup) + _suite(setup), pins, code_of(setup))
