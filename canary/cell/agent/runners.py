"""Recording the tests that a command runs with unittest or pytest, whatever it prints."""

from __future__ import annotations

import sys
from importlib.machinery import PathFinder

from .events import emit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any


def _join_pytest(config: Any) -> None:
    # Unlike PYTEST_PLUGINS, this does not reach interpreters that cannot import the plugin.
    config.default_plugins = (*config.default_plugins, f"{__package__}.command_plugin")


def _join_unittest(module: Any) -> None:
    excused: set[str] = set()

    def excuse(test: Any, status: str, reason: object) -> None:
        if hasattr(test, "test_case"):  # A subtest, whose test goes on.
            emit("result", test=test.test_case.id(), phase="subtest", status=status, error=reason)
        else:
            excused.add(test.id())
            emit("result", test=test.id(), phase="call", status=status, error=reason)

    def stop(test: Any) -> None:
        # The command's exit status says whether any failed.
        if test.id() not in excused:
            emit("result", test=test.id(), phase="call", status="passed")
        excused.clear()

    def precede(name: str, listener: Callable[..., None]) -> None:
        method = getattr(module.TestResult, name)

        def call(self: Any, *arguments: Any, **keywords: Any) -> Any:
            try:  # noqa: SIM105
                listener(*arguments, **keywords)
            except (AttributeError, TypeError):
                pass  # A test of a test runner may pass anything.
            return method(self, *arguments, **keywords)

        setattr(module.TestResult, name, call)

    precede("startTestRun", lambda: emit("runner"))
    precede("addSkip", lambda test, reason: excuse(test, "skipped", str(reason)))
    precede("addExpectedFailure", lambda test, err: excuse(test, "xfailed", "expected to fail"))
    precede("stopTest", stop)


_JOINERS = {"_pytest.config": _join_pytest, "unittest.result": _join_unittest}


class _Runners:
    """Joins a runner once it is imported, as importing it here would slow every process."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _JOINERS else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_join(module: Any) -> None:
                execute(module)
                _JOINERS[name](module)

            spec.loader.exec_module = execute_and_join  # type: ignore[method-assign]
        return spec


def install() -> None:
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Runners)
