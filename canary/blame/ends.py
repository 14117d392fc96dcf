"""The two ends that `canary blame` is given: a date, a lock file or NAME==VERSION."""

import contextlib
import datetime as dt
import re
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from canary._util.errors import NotApplicable, Uninstallable, UsageError
from canary.config.values import moment
from canary.evaluate.survey import Selection, columns
from canary.lanes.fresh import fresh_choice
from canary.lanes.lane import Plan
from canary.lanes.lock import lock_request
from canary.lanes.planning import check_exists
from canary.model.cell import Setup
from canary.model.pins import Request
from canary.model.requests import pinning
from canary.packages.catalog import Catalog
from canary.project.project import Project


def _date(text: str | None) -> dt.datetime | None:
    with contextlib.suppress(ValueError):
        return moment(text) if text else None
    return None


def _request(
    project: Project, catalog: Catalog, setup: Setup, flag: str, text: str, base: Request
) -> Request:
    if date := _date(text):
        return Request(as_of=date)
    for path in (Path(text), project.folder / text):
        if path.is_file():
            settings = replace(setup.settings, lock=str(path.resolve()))
            try:
                return lock_request(project, catalog, replace(setup, settings=settings))
            except NotApplicable as error:
                raise UsageError(f"{flag}: {error}") from None
    pin = re.fullmatch(r"\s*([A-Za-z0-9][\w.-]*)\s*==\s*(\S+)\s*", text)
    with contextlib.suppress(InvalidVersion):
        if pin and (version := Version(pin[2])):
            name = canonicalize_name(pin[1])
            if name == setup.subject.name:
                raise UsageError(f"{flag}: {name} is the subject, which --subject chooses")
            check_exists(catalog, flag, f"{name}=={version}")
            request = pinning(setup, base, {name: str(version)})
            # An end that cannot be installed is for its cell to report.
            with contextlib.suppress(Uninstallable):
                if name not in catalog.resolve(setup, request).versions:
                    raise UsageError(f"{flag}: neither {setup.subject} nor its tests need {name}")
            return request
    raise UsageError(
        f"{flag}: expected a date such as 2025-06-30, a lock file or NAME==VERSION, got {text!r}"
    )


def _plan(
    project: Project, catalog: Catalog, setup: Setup, good: str | None, bad: str | None
) -> Plan:
    choice = fresh_choice(setup)
    if bad is not None:
        request = _request(project, catalog, setup, "--bad", bad, choice.request)
        setup = replace(setup, settings=replace(setup.settings, as_of=request.as_of))
        choice = replace(choice, setup=setup, request=request, is_chosen=True)
    if good is not None:
        choice = replace(
            choice, good=(good, _request(project, catalog, setup, "--good", good, choice.request))
        )
    return Plan([choice])


def select(project: Project, good: str | None, bad: str | None) -> Selection:
    dated = [replace(column, dates=(_date(good), _date(bad))) for column in columns(project)]
    return Selection(dated, lambda c, _, setup: _plan(project, c, setup, good, bad))
