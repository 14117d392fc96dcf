"""How a project's own automation runs the tests: tox, Hatch, nox, make and its workflows.

These are programs, so only what they spell out is read, and the rest is passed over.
"""

import ast
import contextlib
import re
import shlex
from collections.abc import Iterable, Iterator
from configparser import ConfigParser
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from canary._util.errors import UsageError
from canary._util.parsing import parse
from canary.project import text

TEST_NAMES = ("test", "tests", "testing")
PYTEST = re.compile(r"(?<![\w/.-])py\.?test(?= |$)")
_SWITCHES = re.compile(r"-[Uevq]+|--(upgrade|editable|user|system|quiet|pre|no-cache-dir|.*=.*)")


@dataclass(frozen=True)
class Task:
    label: str
    # As in a requirements file.
    lines: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    # Each as NAME=value.
    variables: tuple[str, ...] = ()


def _plain(lines: Iterable[str]) -> tuple[str, ...]:
    """Drop the lines that only the tool itself can fill in, or that have a condition."""
    filled = (re.sub(r"\{(toxinidir|tox_root)\}", ".", line).replace("{/}", "/") for line in lines)
    filled = (line.replace("{root:uri}", "file:///${PROJECT_ROOT}") for line in filled)
    is_special = re.compile(r"(?<!\$)\{|^(?!-)[\w.,!\s-]+:(?!/)").search
    return tuple(line for line in filled if not is_special(line))


def _strings(value: object) -> Iterator[str]:
    """The strings in TOML values, however deeply they are nested."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _joined(script: str) -> list[str]:
    return [line.strip() for line in re.sub(r"\\\s*\n", " ", script).splitlines() if line.strip()]


def _ini_lines(ini: ConfigParser, section: str, key: str, depth: int = 0) -> Iterator[str]:
    for line in _joined(ini.get(section, key, fallback="")):
        if (other := re.fullmatch(r"\{\[(.+)\](\w+)\}", line)) and depth < 10:
            yield from _ini_lines(ini, other[1], other[2], depth + 1)
        else:
            yield line


def _tox_section(path: Path, ini: ConfigParser, section: str) -> Task:
    def values(key: str) -> tuple[str, ...]:
        return tuple(_ini_lines(ini, section if ini.has_option(section, key) else "testenv", key))

    def names(key: str) -> tuple[str, ...]:
        return tuple(re.findall(r"[\w.-]+", " ".join(_plain(values(key)))))

    return Task(
        f"[{section}] in {path.name}",
        lines=_plain(values("deps")),
        groups=names("dependency_groups"),
        extras=names("extras"),
        commands=values("commands"),
        variables=_plain(values("setenv") + values("set_env")),
    )


def _tox_ini(folder: Path) -> Iterator[Task]:
    for path in filter(None, (text.find(folder, name) for name in ("tox.ini", "setup.cfg"))):
        ini, sections = (
            text.read_ini(path),
            (*(f"testenv:{name}" for name in TEST_NAMES), "testenv"),
        )
        yield from (_tox_section(path, ini, s) for s in sections if ini.has_section(s))


def _settings_of(tool: str, folder: Path) -> dict[str, Any]:
    path = text.find(folder, f"{tool}.toml")
    return (
        text.read_toml(path) if path else text.table_at(text.read_pyproject(folder), "tool", tool)
    )


def _listed(table: dict[str, Any], *keys: str) -> tuple[str, ...]:
    return _plain(value for key in keys for value in text.strings_at(table, key))


def _tox_toml(folder: Path) -> Iterator[Task]:
    if base := text.table_at(_settings_of("tox", folder), "env_run_base"):
        variables = base.get("set_env")
        pairs = variables.items() if isinstance(variables, dict) else ()
        yield Task(
            "tox's env_run_base",
            lines=_listed(base, "deps"),
            groups=_listed(base, "dependency_groups"),
            extras=_listed(base, "extras"),
            commands=tuple(" ".join(_strings(words)) for words in base.get("commands", ())),
            variables=_plain(f"{name}={value}" for name, value in pairs),
        )


def _hatch(folder: Path) -> Iterator[Task]:
    environments = text.table_at(_settings_of("hatch", folder), "envs")
    for name in (name for name in ("hatch-test", *TEST_NAMES, "default") if name in environments):
        inherited = {} if name == "hatch-test" else text.table_at(environments, "default")
        table = {**inherited, **text.table_at(environments, name)}
        yield Task(
            f"Hatch's environment {name}",
            lines=_listed(table, "dependencies", "extra-dependencies"),
            groups=_listed(table, "dependency-groups"),
            extras=_listed(table, "features"),
            commands=tuple(_strings(table.get("scripts"))),
            variables=_plain(
                f"{n}={value}" for n, value in text.table_at(table, "env-vars").items()
            ),
        )


def _installing(label: str, arguments: Iterable[str], commands: Iterable[str]) -> Task:
    """A task from the arguments of `pip install`."""
    lines, groups, words = [], [], iter(arguments)
    for word in words:
        if word in ("-r", "--requirement"):
            lines.append(f"-r {next(words, '')}")
        elif word == "--group":
            groups.append(next(words, ""))
        elif word.startswith("-") and not _SWITCHES.fullmatch(word) and "." not in word:
            next(words, "")  # Taken for a package, an option's value would fetch a stranger's.
        else:
            lines.append(word)
    return Task(label, _plain(lines), tuple(groups), commands=tuple(commands))


def _python_nodes(path: Path | None) -> list[ast.AST]:
    with contextlib.suppress(SyntaxError):
        return list(ast.walk(parse(path.read_bytes() if path else "")))
    return []


def _literals(nodes: Iterable[ast.AST]) -> list[str]:
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def _calls(function: ast.AST, method: str) -> list[list[str]]:
    calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
    return [_literals(call.args) for call in calls if getattr(call.func, "attr", "") == method]


def _nox(folder: Path) -> Iterator[Task]:
    for node in _python_nodes(text.find(folder, "noxfile.py")):
        if isinstance(node, ast.FunctionDef) and node.name in (*TEST_NAMES, "unit", "pytest"):
            arguments = (word for call in _calls(node, "install") for word in call)
            commands = map(" ".join, _calls(node, "run"))
            yield _installing(f"the nox session {node.name}", arguments, commands)


def _setuptools(folder: Path) -> Iterator[Task]:
    if path := text.find(folder, "setup.cfg"):
        lines = text.read_ini(path).get("options", "tests_require", fallback="").splitlines()
        yield Task("tests_require in setup.cfg", tuple(lines))
    nodes = _python_nodes(text.find(folder, "setup.py"))
    assigned = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
    given = (n.value for n in nodes if isinstance(n, ast.keyword) and n.arg == "tests_require")
    for value in given:
        if isinstance(value := assigned.get(ast.unparse(value), value), ast.List | ast.Tuple):
            yield Task("tests_require in setup.py", tuple(_literals(value.elts)))


def _pip_arguments(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        line = re.sub(r"\$\{\{.*?\}\}|\$\(.*\)|`.*`", "$", line)
        found = re.match(r"[^#]*?\bpip3? install (.*?)(&&|; |\|| #| \d?>|$)", line)
        # A name that is meant for another index may be a stranger's on this one.
        if found and not re.search(r"\b(echo|name:) |index-url| -i ", line):
            with contextlib.suppress(ValueError):
                yield from (word for word in shlex.split(found[1]) if "$" not in word)


def _shell(folder: Path) -> Iterator[Task]:
    scripts = filter(None, (text.find(folder, name) for name in ("Makefile", "justfile")))
    runs_pytest = re.compile(rf"(- )?(run: )?[^:#]*{PYTEST.pattern}").match
    for path in (*sorted(folder.glob(".github/workflows/*.y*ml")), *scripts):
        # Each job of a workflow has an environment of its own.
        for job in re.split(r"\n +runs-on:", text.read_text(path)):
            lines = _joined(job)
            commands = [line for line in lines if runs_pytest(line) and " install " not in line]
            if commands:
                label = path.relative_to(folder).as_posix()
                yield _installing(label, _pip_arguments(lines), commands)


def tasks(folder: Path) -> list[Task]:
    """List the tasks that run the tests, the most telling first."""
    found: list[Task] = []
    for read in (_tox_ini, _tox_toml, _hatch, _nox, _setuptools, _shell):
        # A file that the tool itself would refuse is no reason not to run the tests.
        with contextlib.suppress(UsageError):
            found += read(folder)
    return found
