"""The names in an error that a changelog might speak of."""

import builtins
import re
from dataclasses import dataclass
from enum import Enum, auto


class Role(Enum):
    """What the error says of a name."""

    MISSING_GLOBAL = auto()
    MISSING_ATTRIBUTE = auto()
    MISSING_MODULE = auto()
    REFUSED_ARGUMENT = auto()
    REQUIRED_ARGUMENT = auto()
    MENTIONED = auto()


@dataclass(frozen=True)
class Clue:
    name: str
    role: Role
    # The module, class or function that it belongs to, with dots.
    owner: str = ""

    @property
    def is_distinctive(self) -> bool:
        """Whether it could not be a word of ordinary prose."""
        return bool(re.search(r"_|\w[.-]\w|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|^[A-Z]{6,}$", self.name))


_CALL = r"(?:(?P<owner>[\w.]+)\(\) )?"
_SHAPES = (
    (Role.MISSING_GLOBAL, r"cannot import name '(?P<name>\w+)'(?: from '(?P<owner>[\w.]+)')?"),
    (Role.MISSING_GLOBAL, r"module '(?P<owner>[\w.]+)' has no attribute '(?P<name>\w+)'"),
    (Role.MISSING_ATTRIBUTE, r"'(?P<owner>[\w.]+)'(?: object)? has no attribute '(?P<name>\w+)'"),
    (Role.MISSING_MODULE, r"No module named '(?P<name>[\w.]+)'"),
    (Role.REFUSED_ARGUMENT, _CALL + r"got an unexpected keyword argument '(?P<name>\w+)'"),
    (Role.REQUIRED_ARGUMENT, _CALL + r"missing (?:\d+|a) required [\w -]+: '(?P<name>\w+)'"),
)
# With these, the fault is that a value has another type, and the name is beside the point.
_BUILT_IN = {*dir(builtins), "NoneType", "function", "coroutine", "generator"}
_NOISE = re.compile(r"^(?:\S+> )?[\w.]+: |\S+://\S+|\S*[/\\]\S*|(?:Use|Did you mean)\b.*")


def clues_in(error: str) -> list[Clue]:
    for role, shape in _SHAPES:
        if found := re.search(shape, error):
            owner = re.sub(r"\.?__(init|new|call)__$", "", found.groupdict().get("owner") or "")
            is_beside = role is Role.MISSING_ATTRIBUTE and owner in _BUILT_IN
            return [] if is_beside else [Clue(found["name"], role, owner)]
    # The values that a failed comparison shows are the project's own.
    if re.match(r"AssertionError|assert |Failed", error):
        return []
    message = _NOISE.sub(" ", error)
    quoted = re.findall(r"""['"`]([A-Za-z_][\w.-]*)(?:\(\))?['"`]""", message)
    dotted = re.findall(r"\b[A-Za-z_]\w*(?:\.\w+){2,}|[\w.]+(?=\(\))", message)
    parts = (name.rpartition(".") for name in dict.fromkeys((*quoted, *dotted)))
    clues = (Clue(name, Role.MENTIONED, owner) for owner, _, name in parts)
    return [c for c in clues if (c.is_distinctive or c.owner) and c.name not in _BUILT_IN]
