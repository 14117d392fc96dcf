"""What tox and Hatch install into the environment that runs the tests."""

import re
from collections.abc import Iterator
from configparser import ConfigParser
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from canary.project.text import find, read_ini, read_pyproject, read_toml, strings_at, table_at


@dataclass(frozen=True)
class Task:
    label: str
    # As in a requirements file.
    lines: tuple[str, ...]
    groups: tuple[str, ...]
    extras: tuple[str, ...]


def _plain(lines: list[str]) -> tuple[str, ...]:
    """Without the lines that only the tool itself can fill in, or that have a condition."""
    filled = (re.sub(r"\{(toxinidir|tox_root)\}", ".", line).replace("{/}", "/") for line in lines)
    filled = (line.replace("{root:uri}", "file:///${PROJECT_ROOT}") for line in filled)
    is_special = re.compile(r"(?<!\$)\{|^(?!-)[\w.,!\s-]+:(?!/)").search
    return tuple(line for line in filled if not is_special(line))


def _ini_lines(ini: ConfigParser, section: str, key: str, depth: int = 0) -> Iterator[str]:
    for line in map(str.strip, ini.get(section, key, fallback="").splitlines()):
        if (other := re.fullmatch(r"\{\[(.+)\](\w+)\}", line)) and depth < 10:
            yield from _ini_lines(ini, other[1], other[2], depth + 1)
        elif line:
            yield line


def _from_ini(path: Path, section: str) -> Task:
    ini = read_ini(path)

    def values(key: str) -> tuple[str, ...]:
        owner = section if ini.has_option(section, key) else "testenv"
        return _plain(list(_ini_lines(ini, owner, key)))

    def names(key: str) -> tuple[str, ...]:
        return tuple(re.findall(r"[\w.-]+", " ".join(values(key))))

    label = f"[{section}] in {path.name}"
    return Task(label, values("deps"), names("dependency_groups"), names("extras"))


def _from_table(label: str, table: dict[str, Any], *keys: tuple[str, ...]) -> Task:
    lines, groups, extras = ([v for k in kin for v in strings_at(table, k)] for kin in keys)
    return Task(label, _plain(lines), _plain(groups), _plain(extras))


def tasks(folder: Path, names: tuple[str, ...]) -> Iterator[Task]:
    """The environments called one of `names`, and the default ones."""
    tools = table_at(read_pyproject(folder), "tool")
    if path := find(folder, "tox.ini"):
        sections = (*(f"testenv:{name}" for name in names), "testenv")
        yield from (_from_ini(path, s) for s in filter(read_ini(path).has_section, sections))
    keys: tuple[tuple[str, ...], ...]
    path = find(folder, "tox.toml")
    if base := table_at(read_toml(path) if path else table_at(tools, "tox"), "env_run_base"):
        keys = ("deps",), ("dependency_groups",), ("extras",)
        yield _from_table("tox's env_run_base", base, *keys)
    path = find(folder, "hatch.toml")
    environments = table_at(read_toml(path) if path else table_at(tools, "hatch"), "envs")
    for name in (name for name in ("hatch-test", *names, "default") if name in environments):
        inherited = {} if name == "hatch-test" else table_at(environments, "default")
        table = {**inherited, **table_at(environments, name)}
        keys = ("dependencies", "extra-dependencies"), ("dependency-groups",), ("features",)
        yield _from_table(f"Hatch's environment {name}", table, *keys)
