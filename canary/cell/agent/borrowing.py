"""Catching users' code as it imports a package that only the tests' requirements bring.

Such a package is often loaded already, as `packaging` is by pytest, so no finder would be asked.
Only the functions that import can see it.
"""

from __future__ import annotations

import builtins
import importlib.util
import os
import sys

from . import settings
from .events import emit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType
    from typing import Any

_plan: dict[str, Any] = settings["borrowing"]
_NAMES = {"__import__", *(module.partition(".")[0] for module in _plan["modules"])}
# Frames that only pass a call on.
_NEUTRAL = (os.path.dirname(os.__file__), os.path.dirname(__file__), "<frozen ")
_open = open
_candidates: dict[object, bool] = {}
_exempt: dict[object, bool] = {}
_reported: set[object] = set()


def _is_users(file: str) -> bool:
    if not file.startswith(_plan["users"]):
        return False
    parts = file[len(settings["site"]) :].replace(".", "_").split(os.sep)
    words = {word for part in parts for word in part.split("_")}
    return words.isdisjoint(("test", "tests", "testing", "conftest", "pytest"))


def _may_borrow(code: CodeType) -> bool:
    place = (code.co_filename, code.co_firstlineno, code.co_name)
    if place not in _candidates:
        named = (name.partition(".")[0] for name in code.co_names)
        _candidates[place] = _is_users(code.co_filename) and not _NAMES.isdisjoint(named)
    return _candidates[place]


def _counts_on_it(file: str, module: str) -> bool:
    """Whether a file imports what brings the module along, or first asks if it is there."""
    if (file, module) not in _exempt:
        try:
            with _open(file, encoding="utf-8", errors="replace") as source:
                lines = [line.strip().replace("'", '"') for line in source]
        except OSError:
            lines = []
        hosts = tuple(
            f"{w} {host}" for host in _plan["modules"][module] for w in ("import", "from")
        )
        asking = ("sys.modules", "version(", "distribution(")
        _exempt[file, module] = any(
            line.startswith(hosts) or (f'"{module}"' in line and any(a in line for a in asking))
            for line in lines
        )
    return _exempt[file, module]


def _chain(frame: FrameType | None) -> Iterator[tuple[str, int, str]]:
    """Users' code that led to the import, from the inside out."""
    while frame:
        file = frame.f_code.co_filename
        if _is_users(file):
            yield file, frame.f_lineno, frame.f_code.co_name
        elif not file.startswith(_NEUTRAL):
            return
        frame = frame.f_back


def _withheld(names: list[str], frame: FrameType | None, *, is_import: bool = True) -> str | None:
    """The module that the caller has to do without, if any. What it may have is reported."""
    stems = (name.rsplit(".", up)[0] for name in names for up in range(name.count(".") + 1))
    module = next((stem for stem in stems if stem in _plan["modules"]), None)
    if not (module and frame and _is_users(file := frame.f_code.co_filename)):
        return None
    if file in _plan["spared"] or _counts_on_it(file, module):
        return None
    is_withheld = module in _plan["withheld"] or (
        module in _plan["incidental"]
        and any(caller.startswith(_plan["subject"]) for caller, _, _ in _chain(frame))
    )
    place = (module, file, frame.f_lineno, frame.f_back and frame.f_back.f_code, is_withheld)
    if is_import and place not in _reported:
        _reported.add(place)
        emit("borrowed", module=module, withheld=is_withheld, frames=list(_chain(frame)))
    return module if is_withheld else None


def _refuse(module: str | None) -> None:
    __tracebackhide__ = True
    if module:
        why = "users lack it, as only the tests' requirements bring it"
        raise ModuleNotFoundError(f"No module named '{module}': {why}", name=module)


class _Checked:
    """Stands for a function, and checks the calls that some callers make.

    The others get the function itself, as a further frame would misplace their warnings.
    """

    def __init__(
        self, real: Any, checked: Callable[..., Any], concerns: Callable[[CodeType], bool]
    ) -> None:
        self.__wrapped__, self._checked, self._concerns = real, checked, concerns

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "__wrapped__"), name)

    @property
    def __call__(self) -> Any:
        caller = sys._getframe().f_back
        return self._checked if caller and self._concerns(caller.f_code) else self.__wrapped__


def install() -> None:
    statement, by_name, find = (
        builtins.__import__,
        importlib.import_module,
        importlib.util.find_spec,
    )

    def checked_statement(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        __tracebackhide__ = True
        if not level:
            names = [name, *(f"{name}.{inner}" for inner in fromlist or ())]
            _refuse(_withheld(names, sys._getframe(1)))
        return statement(name, globals, locals, fromlist, level)

    def checked_by_name(name: str, package: str | None = None) -> Any:
        __tracebackhide__ = True
        _refuse(_withheld([name], sys._getframe(1)))
        return by_name(name, package)

    def checked_find(name: str, package: str | None = None) -> Any:
        return None if _withheld([name], sys._getframe(1), is_import=False) else find(name, package)

    def is_users(code: CodeType) -> bool:
        return _is_users(code.co_filename)

    # Warnings pass over the frames of files that are named like this.
    for function in (checked_statement, checked_by_name):
        function.__code__ = function.__code__.replace(co_filename="<frozen importlib._bootstrap>")
    builtins.__import__ = _Checked(statement, checked_statement, _may_borrow)
    importlib.import_module = _Checked(by_name, checked_by_name, is_users)
    importlib.util.find_spec = _Checked(find, checked_find, is_users)
