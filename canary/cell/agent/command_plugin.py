"""The plugin for a pytest that a command starts. It records results, and changes nothing.

PYTEST_DONT_REWRITE: it has no assertions.
"""

from __future__ import annotations

from typing import Any

from .events import emit
from .plugin import emit_result


def pytest_sessionstart() -> None:
    emit("runner")


def pytest_collectreport(report: Any) -> None:
    emit_result(report, "collect")


def pytest_runtest_logreport(report: Any) -> None:
    emit_result(report, report.when)
