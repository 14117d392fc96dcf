"""The pytest plugin that selects a cell's tests and records each result as it happens.

PYTEST_DONT_REWRITE: it has no assertions.
"""

from __future__ import annotations

import faulthandler
import itertools
import os
import signal
import sys
import traceback
from typing import TYPE_CHECKING, Any

import pytest
from _pytest.assertion import rewrite
from _pytest.reports import CollectReport  # Public only since pytest 7.

from . import bytecode, deprecations, settings, witness
from .events import emit

if TYPE_CHECKING:
    from collections.abc import Generator

    Wrapper = Generator[None, Any, None]

# pytest's own root may be a subfolder, or a workspace's; ids are reported from the project's.
_prefix = {"add": "", "remove": ""}
_MOST_REASONS = 5
# pytest takes some 50 ms to show a failure with its source, and a broken upstream brings hundreds.
_FAILURES_WITH_SOURCE = 20
_failures = itertools.count(1)


def _id(nodeid: str) -> str:
    surplus = _prefix["remove"]
    return _prefix["add"] + (nodeid[len(surplus) :] if nodeid.startswith(surplus) else nodeid)


def _is_worker(config: Any) -> bool:
    return hasattr(config, "workerinput")


def _text(error: BaseException) -> str:
    try:
        message = str(error)
    except Exception:
        message = ""
    return f"{type(error).__name__}: {message[:2000]}".rstrip(": ")


def _reasons(error: BaseException) -> list[str]:
    """List the errors that led to this one, which a library may have wrapped in its own."""
    found: list[str] = []
    inner = error.__cause__ or error.__context__
    while inner is not None and len(found) < _MOST_REASONS:
        found.append(_text(inner)[:500])
        inner = inner.__cause__ or inner.__context__
    return found


def _describe(error: BaseException) -> dict[str, Any]:
    # pytest wraps what goes wrong in an import.
    while type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        inner = error.__cause__ or error.__context__
        if inner is None:
            break
        error = inner
    frames = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
    return {
        "error": _text(error),
        "reasons": _reasons(error),
        "frames": frames[-200:],
        "deprecation": isinstance(error, deprecations.KINDS),
    }


def emit_result(report: Any, phase: str) -> None:
    status, fields = report.outcome, dict(getattr(report, "compat_canary", {}))
    if hasattr(report, "wasxfail") and not report.failed:
        status = "xfailed" if report.skipped else "xpassed"
        fields = {"error": f"xfail: {report.wasxfail}".replace("reason: ", "").rstrip(": ")}
    elif report.skipped:
        fields = {"error": report.longrepr[2] if isinstance(report.longrepr, tuple) else ""}
    elif report.failed and not fields:
        fields = {"error": (report.longreprtext.strip().splitlines() or ["failed"])[-1]}
    if type(report).__name__.lower() == "subtestreport" and not report.failed:
        phase = "subtest"
    if status != "passed" or phase == "call":
        emit("result", test=_id(report.nodeid), phase=phase, status=status, **fields)


def _listed_tests() -> list[str]:
    with open(settings["order"], encoding="utf-8") as file:
        return file.read().split("\0")


class _OnlySelectedFiles:
    def __init__(self) -> None:
        self._files = {test.partition("::")[0] for test in _listed_tests()}

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        # Before pytest 8 a package was a module too.
        is_file = isinstance(collector, pytest.Module) and not isinstance(collector, pytest.Package)
        if is_file and _id(collector.nodeid) not in self._files:
            return CollectReport(collector.nodeid, "passed", None, [])
        return None


class _Results:
    """With pytest-xdist, this hears every worker, and of a worker's crash too."""

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        emit("started", test=_id(nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        emit_result(report, report.when)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        emit("collected", tests=[_id(nodeid) for nodeid in ids])

    def pytest_collection_finish(self, session: Any) -> None:
        emit("collected", tests=[_id(item.nodeid) for item in session.items])

    def pytest_internalerror(self, excinfo: Any) -> None:
        emit("result", test="", phase="session", status="failed", **_describe(excinfo.value))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        emit(
            "finished",
            status=int(exitstatus),
            only_collected=bool(session.config.option.collectonly),
        )


def pytest_plugin_registered(plugin: object, manager: Any) -> None:
    """Called before pytest imports other plugins, whose assertions it rewrites like the tests'."""
    config = manager.get_plugin("pytestconfig")
    # These are pytest's internals, which have had this shape in every release from 7 to 9.
    is_familiar = 7 <= getattr(pytest, "version_tuple", (0,))[0] <= 9
    if plugin is not sys.modules[__name__] or not (is_familiar and bytecode.is_installed()):
        return
    bytecode.QUIET.append(("ignore", None, pytest.PytestAssertRewriteWarning, None, 0))

    def read_shared(source: Any, *_: object, **__: object) -> Any:
        kind = f"pytest {pytest.__version__} {config.getini('enable_assertion_pass_hook')}"
        make = rewrite._rewrite_test
        return bytecode.shared(
            source.read_bytes(), str(source), kind, lambda: make(source, config)[-1]
        )

    rewrite._read_pyc = read_shared


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Wrapper:
    if getattr(early_config.known_args_namespace, "cov_source", None):
        # The code is not where pytest-cov looks for it, so a coverage gate would always fail.
        early_config.known_args_namespace.no_cov = True
        args.append("--no-cov")
    if hasattr(faulthandler, "register"):
        # After a time-out, the log then shows where each thread hung.
        faulthandler.register(signal.SIGTERM, file=os.dup(2), chain=True)
    outcome = yield
    if outcome.excinfo and not isinstance(outcome.excinfo[1], (pytest.UsageError, SystemExit)):
        emit("result", test="", phase="session", status="failed", **_describe(outcome.excinfo[1]))


def _has_live_marker(config: Any) -> bool:
    """Without a live lane to run them, tests with that marker are like any others."""
    names = (line.split(":")[0].split("(")[0].strip() for line in config.getini("markers"))
    return bool(settings["has_live_lane"]) and "live" in names


@pytest.hookimpl(trylast=True)
def pytest_configure(config: Any) -> None:
    root = os.path.relpath(str(config.rootdir), settings["project"]).replace(os.sep, "/")
    if root.startswith(".."):
        place = os.path.relpath(settings["project"], str(config.rootdir))
        _prefix["remove"] = place.replace(os.sep, "/") + "/"
    elif root != ".":
        _prefix["add"] = f"{root}/"
    if settings["live"] and _has_live_marker(config) and "not live" in config.option.markexpr:
        config.option.markexpr = config.option.markexpr.replace("not live", "live")
    if settings["only"]:
        config.pluginmanager.register(_OnlySelectedFiles(), "compat-canary-selection")
    if not _is_worker(config):
        config.pluginmanager.register(_Results(), "compat-canary-results")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(config: Any, items: list[Any]) -> Wrapper:
    yield
    kept = list(items)
    if _has_live_marker(config):
        kept = [item for item in kept if bool(item.get_closest_marker("live")) == settings["live"]]
    if settings["order"]:
        place = {test: index for index, test in enumerate(_listed_tests())}
        if settings["only"]:
            # Where a parameter's id has changed, the function's other cases show that it exists.
            absent = set(place).difference(_id(item.nodeid) for item in kept)
            wanted = {*place, *(test.partition("[")[0] for test in absent)}
            kept = [
                item
                for item in kept
                if wanted & {_id(item.nodeid), _id(item.nodeid).partition("[")[0]}
            ]
        kept.sort(key=lambda item: place.get(_id(item.nodeid), len(place)))
    if len(kept) < len(items):
        chosen = set(map(id, kept))
        config.hook.pytest_deselected(items=[item for item in items if id(item) not in chosen])
    items[:] = kept


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Wrapper:
    report = (yield).get_result()
    if report.failed and call.excinfo:
        report.compat_canary = _describe(call.excinfo.value)
        if (
            next(_failures) == _FAILURES_WITH_SOURCE
            and item.config.getoption("tbstyle", "") == "auto"
        ):
            item.config.option.tbstyle = "native"
    elif report.failed and str(report.longrepr).startswith("[XPASS(strict)]"):
        # Good news, which must not explain away a failing exit status.
        report.outcome, report.wasxfail, report.longrepr = "passed", "", None


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report() -> Wrapper:
    report = (yield).get_result()
    call = getattr(report, "call", None)
    if report.failed and call and call.excinfo:
        report.compat_canary = _describe(call.excinfo.value)
    if not report.passed:
        emit_result(report, "collect")


@pytest.hookimpl(optionalhook=True)
def pytest_warning_recorded(warning_message: Any, nodeid: str) -> None:
    deprecations.report(warning_message, _id(nodeid) if nodeid else None)


def pytest_sessionfinish() -> None:
    # Not only at exit, which a hang or a crash may never reach.
    witness.testify()
