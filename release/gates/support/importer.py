"""Runs inside a cell: imports each module as the first, and writes down what happened.

A package is imported once, and each module below it in a fork of that process. A new process
takes a fork's place where there is none, where it is unsafe, and to confirm what went wrong in one.

It uses the standard library only and works from Python 3.8.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import signal
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

# The status of a process that did its tasks, rather than being ended by one.
DONE = 77
# Seconds: of work, past which an import's dependencies are kept; before a fork counts as stuck;
# and that a command has to print its help.
SLOW, STUCK, HELP = 0.3, 60, 10


def load(task: dict[str, Any]) -> str | None:
    """Do one task. The result is the module's `__version__`, if it has one."""
    if task["kind"] == "script":
        with open(os.path.join(sysconfig.get_path("purelib"), task["target"]), "rb") as file:
            compile(file.read(), file.name, "exec", dont_inherit=True)
        return None
    module, _, attributes = task["target"].partition(":")
    found: Any = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        found = getattr(found, attribute)
    if task["kind"] == "command":
        check_call(found, task["target"])
        import_at_start(found)
    try:
        version = found.__version__ if task["kind"] == "module" else None
    except Exception:  # A module's __getattr__ may raise anything.
        return None
    return version if isinstance(version, str) else None


def check_call(function: Any, target: str) -> None:
    """A launcher runs `sys.exit(function())`."""
    import inspect

    if not callable(function):
        raise TypeError(f"{target} is not callable")
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise TypeError(f"{target} is a coroutine or generator, which its launcher never runs")
    try:
        # A decorator may supply the arguments of the function that it wraps.
        inspect.signature(function, follow_wrapped=False).bind()
    except ValueError:
        pass  # Compiled code may have no signature.
    except TypeError as error:
        raise TypeError(f"its launcher calls {target} without arguments: {error}") from None


def import_at_start(function: Any) -> None:
    """Run the imports with which a function begins, and nothing else of it."""
    import ast
    import inspect

    try:
        definition: Any = ast.parse(inspect.getsource(function.__code__)).body[0]
        body = definition.body[bool(ast.get_docstring(definition)) :]
    except (AttributeError, OSError, SyntaxError, TypeError):
        return
    for statement in body:
        if not isinstance(statement, (ast.Import, ast.ImportFrom)):
            return
        code = compile(ast.Module([statement], []), function.__code__.co_filename, "exec")
        exec(code, function.__globals__, {})


def ask_for_help(task: dict[str, Any]) -> None:
    """Call a command as its launcher does. Only a fault of its code is raised."""
    module, _, attributes = task["target"].partition(":")
    found: Any = sys.modules[module]
    for attribute in attributes.split("."):
        found = getattr(found, attribute)
    sys.argv[:] = [module, "--help"]
    threading.Timer(HELP, os._exit, [DONE]).start()
    try:
        found()
    except (ImportError, NameError, SyntaxError, AttributeError, TypeError) as error:
        if "NoneType" not in str(error):  # That is how a variable that is not set shows.
            raise
    except BaseException:
        pass


def attempt(work: Callable[[], str | None]) -> dict[str, Any]:
    try:
        return {"version": work()}
    except BaseException as error:
        return describe(error)


def describe(error: BaseException) -> dict[str, Any]:
    traceback.print_exc()
    frames = traceback.walk_tb(error.__traceback__)
    places = [
        (str(f.f_globals.get("__name__")), n) for f, n in frames if f.f_globals is not GLOBALS
    ]
    missing = None
    cause: BaseException | None = error
    # A package often answers a missing module with an error of its own.
    while cause and not missing:
        missing = cause.name if isinstance(cause, ModuleNotFoundError) else None
        cause = cause.__cause__ or cause.__context__
    text = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
    return {"error": text, "missing": missing, "frames": places}


def in_fork(work: Callable[[], bool]) -> bool:
    """Say whether `work` succeeded in a fork."""
    if not hasattr(os, "fork") or threading.active_count() > 1:
        return False
    if child := os.fork():
        return os.waitpid(child, 0)[1] == DONE << 8
    status = 1
    try:
        signal.alarm(STUCK)
        status = DONE if work() else 1
    finally:
        os._exit(status)


class Importer:
    def __init__(self, tasks: str, results: str) -> None:
        self.command = [sys.executable, os.path.abspath(__file__), tasks, results]
        self.results, self.slow = results, f"{results}.slow"
        with open(tasks, encoding="utf-8") as file:
            self.tasks = {task["name"]: task for task in json.load(file)}
        self.own = {task["target"].partition(".")[0] for task in self.tasks.values()}
        self.below: dict[str, list[dict[str, Any]]] = {name: [] for name in ("", *self.tasks)}
        for name, task in self.tasks.items():
            above = task["target"].partition(":")[0] if task["group"] else name.rpartition(".")[0]
            while above not in self.below:
                above = above.rpartition(".")[0]
            self.below[above].append(task)

    def record(self, task: dict[str, Any], result: dict[str, Any]) -> None:
        """A later line for a task replaces an earlier one."""
        with open(self.results, "a", encoding="utf-8") as file:
            file.write(json.dumps({"name": task["name"], **result}) + "\n")
        for inner in self.below[task["name"]] if result.get("error") else ():
            self.record(inner, result)

    def begin(self, task: dict[str, Any], *, is_fork: bool) -> bool:
        """Do the task that this process is for. False asks for a new process."""
        self.record(task, {"is_unfinished": True})
        before, started = set(sys.modules), time.process_time()
        result = attempt(lambda: load(task))
        if is_fork:
            signal.alarm(0)
            if result.get("error") and not result["missing"]:
                return False
        added = [n for n in list(sys.modules) if n not in before and not self.is_own(n)]
        is_slow = time.process_time() - started > SLOW
        self.go_on(task, result)
        if task["has_help"] and not result.get("error"):
            self.record(task, attempt(lambda: ask_for_help(task)))
        if is_slow and is_fork:
            with open(self.slow, "w", encoding="utf-8") as file:
                json.dump(added, file)
        return True

    def go_on(self, task: dict[str, Any], result: dict[str, Any]) -> None:
        self.record(task, result)
        if not result.get("error"):
            self.do_all_below(task["name"])

    def do_all_below(self, name: str) -> None:
        for task in self.below[name]:
            if task["kind"] == "script" or task["name"] in sys.modules:
                self.go_on(task, attempt(lambda: load(task)))  # noqa: B023
            else:
                self.do_apart(task)

    def do_apart(self, task: dict[str, Any]) -> None:
        if in_fork(lambda: self.begin(task, is_fork=True)):
            if task is not self.below[""][-1]:
                self.keep_slow_dependencies()
            return
        import subprocess

        status = subprocess.run([*self.command, task["name"]]).returncode
        # A command may leave by os._exit once it has printed its help.
        if status != DONE and not (task["has_help"] and status == 0):
            self.record(task, {"error": f"it ended the process, with status {status}"})

    def is_own(self, module: str) -> bool:
        return module.partition(".")[0] in self.own

    def keep_slow_dependencies(self) -> None:
        """Spare the next forks the import of a heavy dependency, if that leaves the wheel alone."""
        if not os.path.exists(self.slow):
            return
        with open(self.slow, encoding="utf-8") as file:
            names = json.load(file)
        os.remove(self.slow)

        def load_all() -> bool:
            before = set(sys.modules)
            import_quietly(names)
            is_alone = not any(map(self.is_own, set(sys.modules) - before))
            return is_alone and threading.active_count() == 1

        if in_fork(load_all):
            load_all()

    def import_together(self) -> None:
        """A fork skips the end of a process, where a module may hang or crash."""
        with open(self.results, encoding="utf-8") as file:
            results = {line["name"]: line for line in map(json.loads, file)}
        modules = [name for name, task in self.tasks.items() if task["kind"] == "module"]
        import_quietly([name for name in modules if not results[name].get("error")])
        # No user imports a private module first, so it only has to work after the others.
        for name in (name for name in modules if "._" in name and results[name].get("frames")):
            self.record(self.tasks[name], attempt(lambda: load(self.tasks[name])))  # noqa: B023


def import_quietly(names: list[str]) -> None:
    for name in names:
        with contextlib.suppress(BaseException):
            importlib.import_module(name)


def main() -> None:
    tasks, results, *only = sys.argv[1:]
    importer = Importer(tasks, results)
    # Neither these arguments nor this folder are there when a user imports the package.
    del sys.argv[1:], sys.path[0]
    if only:
        importer.begin(importer.tasks[only[0]], is_fork=False)
        os._exit(DONE)
    importer.do_all_below("")
    importer.import_together()


GLOBALS = globals()
if __name__ == "__main__":
    main()
