"""`canary init`. It adds files and lines, and never changes one that the user wrote."""

import json
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from canary._util.files import deliver
from canary.project import git
from canary.project.project import Project, load
from canary.project.text import read_text, table_at
from canary.scaffold import noxfile, origin, smoke, workflows

_PUBLISHES = re.compile(
    r"gh-action-pypi-publish|twine upload|\b(uv|poetry|hatch|flit|pdm|maturin|release) publish"
)
_SECRET = re.compile(r"""["']([A-Z][A-Z0-9_]*_(?:KEY|KEY_ID|TOKEN|SECRET|PASSWORD))["']""")
_SMOKE_SCRIPTS = ("tests/smoke.py", "smoke.py")
_PYTHONS = [f"3.{minor}" for minor in range(8, 15)]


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
        yield f"left noxfile.py alone, as {obstacle}. It needs these lines:\n{noxfile.new(source)}"
    else:
        newline = "\r\n" if b"\r\n" in path.read_bytes() else "\n"
        deliver(path, noxfile.extended(text, source).replace("\n", newline).encode())
        yield "added the sessions to noxfile.py"


def _supported_pythons(project: Project) -> list[str]:
    try:
        wanted = SpecifierSet(table_at(project.pyproject, "project").get("requires-python", ""))
    except InvalidSpecifier:
        return []
    return [v for v in _PYTHONS if wanted and (f"{v}.0" in wanted or f"{v}.99" in wanted)]


def facts(project: Project, top: Path, source: str | None) -> workflows.Facts:
    folder, settings = project.folder.relative_to(top).as_posix(), project.configuration.settings
    locked = ["pinned"] if project.lock(settings("pinned")) else []
    metadata = table_at(project.pyproject, "project")
    has_dependencies = metadata.get("dependencies", not metadata or "dynamic" in metadata)
    supported = _supported_pythons(project)
    own = "{}.{}".format(*sys.version_info)
    python = next((v for v in (own, *supported) if v in supported and int(v[2:]) >= 11), own)
    return workflows.Facts(
        source=source,
        project=folder,
        package=folder,
        python=python,
        release_pythons=tuple(dict.fromkeys(supported[:1] + supported[-1:])) or (python,),
        pull_request_lane=(*locked, "fresh")[0],
        nightly_lanes=(
            *locked,
            "fresh",
            "latest",
            *["matrix"] * bool(has_dependencies),
            "published",
        ),
        secrets=settings("live").secrets,
        tags=f"{table_at(project.pyproject, 'tool', 'canary', 'release').get('tag-prefix', 'v')}*",
    )


def _publisher(top: Path, workflow: str, text: str, name: str) -> str:
    remote = git.ask(top, "remote", "get-url", "origin") or ""
    place = re.search(r"github[\w.-]*[:/]([\w.-]+)/([\w.-]+?)(?:\.git)?/?$", remote)
    owner, repository = place.groups() if place else ("(your GitHub account)", top.name)
    environment = re.search(r"(?m)^\s+environment:\s*(?:name:\s*)?[\"']?([\w.-]+)", text)
    return (
        f"for PyPI's trusted publisher form, under the project {name}:\n"
        f"Owner: {owner}\nRepository name: {repository}\nWorkflow name: {workflow}\n"
        f"Environment name: {environment[1] if environment else '(none)'}"
    )


def _repository(folder: Path) -> Path:
    """A new package belongs to the repository around it, although it is not tracked yet."""
    top = git.ask(folder, "rev-parse", "--show-toplevel")
    return Path(top) if top and not git.ask(folder, "check-ignore", ".") else folder


def _workflows(project: Project, source: str) -> Iterator[str]:
    top = _repository(project.folder)
    folder = top / ".github" / "workflows"
    existing = {path.name: read_text(path) for path in sorted(folder.glob("*.y*ml"))}
    steps = {name: re.sub(r"(?m)(^|\s)#.*", "", text) for name, text in existing.items()}
    publishing = next((name for name, text in steps.items() if _PUBLISHES.search(text)), None)
    known = facts(project, top, source if origin.is_git(source) else None)
    ours = "\n".join(text for text in steps.values() if "CANARY_SOURCE" in text)
    if (served := re.findall(r"PROJECT: \"?([^\"\n]+)", ours)) and known.project not in served:
        yield (
            f"wrote no workflows, as those here are for {served[0]}. Copy them under other names, "
            f'with PROJECT: "{known.project}" and their own concurrency groups and tags.'
        )
        return
    for name in workflows.NAMES:
        if name == "release.yml" and publishing:
            if "canary-release check" not in existing[publishing]:
                yield (
                    f"{publishing} publishes already, so no second workflow was added. In it, "
                    "make dist/ with these steps, in a job that has no id-token and no secret:\n"
                    + workflows.render("gate", known)
                )
        elif name == "live.yml" and not known.secrets:
            yield "no live.yml: name secrets in [tool.canary.live], and run init again"
        elif name not in existing:
            deliver(folder / name, workflows.render(name, known).encode())
            existing[name] = workflows.render(name, known)
            yield f"wrote .github/workflows/{name}"
        elif "CANARY_SOURCE" not in existing[name]:
            yield f"left your own .github/workflows/{name} alone. Rename it, and run init again."
    if any("vars.CANARY_SOURCE" in text for text in existing.values()):
        yield (
            "GitHub cannot install compat-canary from a wheel or a folder on this machine. Set "
            "the repository variable CANARY_SOURCE to git+URL@COMMIT, and put that in noxfile.py's "
            "header too. In a new project, `canary init --source git+URL@COMMIT` does both."
        )
    workflow = publishing or "release.yml"
    name = table_at(project.pyproject, "project").get("name", project.folder.name)
    yield _publisher(top, workflow, existing[workflow], name)


def init(folder: Path, given_source: str | None) -> Iterator[str]:
    """Do the work, and say what was done and what is left to the user."""
    project, source = load(folder, {}), origin.source(given_source)
    project.subject(project.configuration.settings())
    yield from _settings(project)
    yield from _sessions(project.folder, source)
    yield from _workflows(load(folder, {}), source)
    yield "next: `nox -s canary`; then commit, and `nox -s release` rehearses a release"
