"""`canary init`. It adds files and lines, and with a source it upgrades those that it added."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from canary._util.files import deliver
from canary.project.project import Project, load
from canary.project.text import read_text, table_at
from canary.scaffold import noxfile, origin, smoke
from canary.scaffold.repository import Repository, rewrite

_SECRET = re.compile(r"""["']([A-Z][A-Z0-9_]*_(?:KEY|KEY_ID|TOKEN|SECRET|PASSWORD))["']""")
_SMOKE_SCRIPTS = ("tests/smoke.py", "smoke.py")


def _append(path: Path, addition: str) -> None:
    """Add to a file in its own line endings, leaving every byte that it has."""
    old = path.read_bytes() if path.exists() else b""
    gap = "" if not old else "\n" if old.endswith(b"\n") else "\n\n"
    newline = "\r\n" if b"\r\n" in old else "\n"
    deliver(path, old + (gap + addition).replace("\n", newline).encode())


def _live_secrets(folder: Path) -> list[str]:
    """The keys that the tests name, if some tests are marked `live`."""
    files = (file for name in ("tests", "test") for file in (folder / name).rglob("*.py"))
    code = "\n".join(file.read_text("utf-8", "replace") for file in sorted(files))
    return list(dict.fromkeys(_SECRET.findall(code))) if "mark.live" in code else []


def _smoke_script(folder: Path) -> Iterator[str]:
    if any((folder / name).is_file() for name in _SMOKE_SCRIPTS):
        return
    name = _SMOKE_SCRIPTS[0 if (folder / "tests").is_dir() else 1]
    if code := smoke.from_readme(folder):
        deliver(folder / name, code.encode())
        yield f"wrote {name} from the README. Make it run without keys or the network."
    else:
        yield f"the README has no example. Write {name} to use the package, and run init again."


def _settings(project: Project) -> Iterator[str]:
    folder, tool = project.folder, table_at(project.pyproject, "tool")
    tables = {} if "canary" in tool else {"tool.canary": '# extras = ["NAME"]\n'}
    own = table_at(tool, "canary")
    if "live" not in own and "secrets" not in own and (secrets := _live_secrets(folder)):
        tables["tool.canary.live"] = f"secrets = {json.dumps(secrets)}\n"
    if not project.smoke:
        yield from _smoke_script(folder)
        script = next((name for name in _SMOKE_SCRIPTS if (folder / name).is_file()), None)
        if script and "release" in own:
            yield f'add smoke = "{script}" to [tool.canary.release]'
        elif script:
            tables["tool.canary.release"] = f'smoke = "{script}"\n'
    path, text = (
        folder / "pyproject.toml",
        "\n".join(f"[{t}]\n{keys}" for t, keys in tables.items()),
    )
    if not tables:
        return
    try:
        tomllib.loads(f"{read_text(path) if path.exists() else ''}\n{text}")
    except tomllib.TOMLDecodeError:  # The tables above these are written inline.
        yield f"add to pyproject.toml:\n{text}"
        return
    _append(path, text)
    yield f"added {', '.join(f'[{title}]' for title in tables)} to pyproject.toml"


def _sessions(folder: Path, source: str) -> Iterator[str]:
    path = folder / "noxfile.py"
    if not path.exists():
        deliver(path, noxfile.new(source).encode())
        yield "wrote noxfile.py"
    elif "add_sessions" in (text := read_text(path)):
        return
    elif obstacle := noxfile.obstacle(text):
        lines = noxfile.extended("", source)
        yield f"left noxfile.py alone, as {obstacle}. It needs these lines:\n{lines}"
    else:
        rewrite(path, noxfile.extended(text, source))
        yield "added the sessions to noxfile.py"


def _upgrade_sessions(path: Path, top: Path, source: str) -> Iterator[str]:
    if path.is_file() and (new := noxfile.upgraded(text := read_text(path), source)) != text:
        rewrite(path, new)
        yield f"upgraded {path.relative_to(top).as_posix()}"


def init(folder: Path, given_source: str | None) -> Iterator[str]:
    """Do the work, and say what was done and what is left to the user."""
    project = load(folder, {})
    repository = Repository(project.folder)
    # Only --source moves the pin: a colleague may have another release installed.
    source = origin.source(repository.pin if given_source is None else given_source)
    project.subject(project.configuration.settings())
    yield from _settings(project)
    yield from _sessions(project.folder, source)
    for served in dict.fromkeys((project.folder, *repository.projects)) if given_source else ():
        yield from _upgrade_sessions(served / "noxfile.py", repository.top, source)
    yield from repository.set_up(load(folder, {}), source, upgrade=bool(given_source))
    yield "next: `nox -s canary`; then commit, and `nox -s release` rehearses a release"
