"""Catching users' code as it imports a package that only the tests' requirements bring.

Such a package is often loaded already, as `packaging` is by pytest, so no finder would be asked.
Only the functions that import can see it.
"""

from __future__ import annotations

import atexit
import builtins
import importlib.machinery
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

    # Files, lines and functions.
    Chain = list[tuple[str, int, str]]

_plan: dict[str, Any] = settings["borrowing"]
_NAMES = {module.partition(".")[0] for module in _plan["modules"]}
# Before 3.11 a frame cannot take itself out of a traceback, and callers look at its length.
_CAN_HIDE = sys.version_info >= (3, 11)
# Frames that only pass a call on. pytest loads any module that is named like a test.
_REWRITER = os.path.join(settings["site"], "_pytest", "assertion")
_NEUTRAL = (os.path.dirname(os.__file__), os.path.dirname(__file__), "<frozen ", _REWRITER)
_candidates: dict[object, bool] = {}
_reported: set[object] = set()
_refusals: list[ImportError] = []


def _is_users(file: str) -> bool:
    return file.startswith(_plan["users"])


def _parts(file: str) -> list[str]:
    return file[len(settings["site"]) + 1 : -len(".py")].split(os.sep)


def _is_named_for_tests(file: str) -> bool:
    words = {word for part in _parts(file) for word in part.split("_")}
    return not words.isdisjoint(("test", "tests", "testing", "conftest", "pytest"))


def _names(code: CodeType) -> set[str]:
    return {name.partition(".")[0] for name in code.co_names}


def _may_borrow(code: CodeType) -> bool:
    place = (code.co_filename, code.co_firstlineno, code.co_name)
    if place not in _candidates:
        names = _names(code)
        is_by_name = "__import__" in names
        if is_by_name:
            names |= {text.partition(".")[0] for text in code.co_consts if isinstance(text, str)}
        is_possible = (is_by_name and _CAN_HIDE) or not _NAMES.isdisjoint(names)
        _candidates[place] = _is_users(code.co_filename) and is_possible
    return _candidates[place]


def _callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        if _is_users(file := frame.f_code.co_filename) or not file.startswith(_NEUTRAL):
            yield frame
        frame = frame.f_back


def _stretch(frame: FrameType) -> tuple[Chain, bool]:
    """The innermost frames that are users' code, and whether no other code called them."""
    found: Chain = []
    doubtful: Chain = []
    for caller in _callers(frame):
        file, function = caller.f_code.co_filename, caller.f_code.co_name
        is_doubtful = _is_named_for_tests(file)
        # Whatever its name, a module that the library's own modules import is part of it.
        if not _is_users(file) or ((is_doubtful or doubtful) and function != "<module>"):
            return found, False
        doubtful.append((file, caller.f_lineno, function))
        if not is_doubtful:
            found, doubtful = found + doubtful, []
    return found, True


def _has_subject(chain: Chain) -> bool:
    return any(file.startswith(_plan["subject"]) for file, _, _ in chain)


def _chain(frame: FrameType) -> Chain:
    """Users' code that led to the import, from the inside out."""
    chain, is_whole = _stretch(frame)
    if chain and is_whole and not _has_subject(chain):
        # A worker thread does the work of whoever waits for it.
        waiting = (_stretch(top)[0] for top in sys._current_frames().values())
        chain += next((other for other in waiting if _has_subject(other)), [])
    return chain


def _counts_on_it(chain: Chain, module: str) -> bool:
    """Whether the code is for what brings the module along, or first asks if it is there."""
    from . import sources

    file, hosts = chain[0][0], _plan["modules"][module]
    parts = _parts(file)
    packages = (os.sep.join([settings["site"], *parts[:n]]) for n in range(2, len(parts)))
    places = [(caller, line) for caller, line, _ in chain if _parts(caller)[0] == parts[0]]
    places += [(f"{folder}{os.sep}__init__.py", 0) for folder in packages]
    imported = (name for place in places for name in sources.imported_with(*place))
    asking = ("sys.modules", "get_distribution(")
    return bool(
        hosts
        and any(f"{name}.".startswith(f"{host}.") for name in (*parts, *imported) for host in hosts)
    ) or any(word in line for line in sources.quoting(file, module) for word in asking)


def _withheld(
    names: list[str], frame: FrameType, *, spelled: str = "", is_import: bool = True
) -> str | None:
    """The module that the caller has to do without, if any. What it may have is reported.

    `spelled` is the name that was passed, where that is no import statement.
    """
    stems = (name.rsplit(".", up)[0] for name in names for up in range(name.count(".") + 1))
    module = next((stem for stem in stems if stem in _plan["modules"]), None)
    if not (module and _is_users(file := frame.f_code.co_filename)) or file in _plan["spared"]:
        return None
    from . import sources

    chain = _chain(frame)
    if not chain or _counts_on_it(chain, module):
        return None
    # A name that the code does not hold is its caller's choice, or that of a plugin that it found.
    if spelled and not any(sources.quoting(caller, spelled) for caller, _, _ in chain):
        return None
    is_withheld = module in _plan["withheld"] or (
        module in _plan["incidental"] and _has_subject(chain)
    )
    if is_import and (place := (module, *chain)) not in _reported:
        _reported.add(place)
        emit("borrowed", module=module, withheld=is_withheld, frames=chain)
    return module if is_withheld else None


def _refuse(module: str | None, error: ImportError | None = None) -> None:
    __tracebackhide__ = True
    if module:
        why = "users lack it, as only the tests' requirements bring it"
        error = error or ModuleNotFoundError(f"No module named '{module}': {why}", name=module)
        if module in _plan["withheld"]:
            emit("refused")
            _refusals.append(error)
        raise error


def _report_survivals() -> None:
    """Count each refusal that users' code caught, in a function that then returned."""
    from opcode import opname

    for error in _refusals:
        # A traceback starts where its error was caught.
        frame = error.__traceback__ and error.__traceback__.tb_frame
        if frame and _is_users(file := frame.f_code.co_filename):
            has_returned = "RETURN" in opname[frame.f_code.co_code[frame.f_lasti]]
            if has_returned and not _is_named_for_tests(file):
                emit("survived")


class _Metadata:
    """Withholds a package's metadata too. importlib.metadata asks each finder in turn."""

    @staticmethod
    def find_spec(*_: object, **__: object) -> None:
        return None

    @staticmethod
    def find_distributions(context: Any = None) -> Iterator[Any]:
        name, frame = str(getattr(context, "name", "")), sys._getframe(1)
        module = _plan["packages"].get(name.lower().replace("_", "-").replace(".", "-"))
        if module and (absent := frame.f_globals.get("PackageNotFoundError")):
            library = frame.f_globals
            caller = next((f for f in _callers(frame) if f.f_globals is not library), frame)
            _refuse(_withheld([module], caller, spelled=name), absent(name))
        return iter(())  # Before 3.10, Python wants an iterator.


class _Checked:
    """Stands for a function, and checks the calls that some callers make.

    The others get the function itself, as a further frame would misplace their warnings.
    """

    def __init__(
        self, real: Any, checked: Callable[..., Any], concerns: Callable[[CodeType], bool]
    ) -> None:
        self.__wrapped__, self._checked, self._concerns = real, checked, concerns
        self.__module__, self.__doc__ = real.__module__, real.__doc__

    def __reduce__(self) -> str:
        return str(self.__wrapped__.__name__)  # As a function is pickled: by its name.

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
        # pytest writes this import into any module that is named like a test.
        is_pytests = name == "_pytest.assertion.rewrite" and "@py_builtins" in (globals or ())
        if not (level or is_pytests):
            names = [name, *(f"{name}.{inner}" for inner in fromlist or ())]
            caller, root = sys._getframe(1), name.partition(".")[0]
            spelled = "" if root in _names(caller.f_code) else root
            _refuse(_withheld(names, caller, spelled=spelled))
        try:
            return statement(name, globals, locals, fromlist, level)
        except ImportError as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise

    def checked_by_name(name: str, package: str | None = None) -> Any:
        __tracebackhide__ = True
        _refuse(_withheld([name], sys._getframe(1), spelled=name.partition(".")[0]))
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
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _Metadata)
    if _plan["withheld"]:
        atexit.register(_report_survivals)
