"""What the workflows have to know about a project."""

import re
import sys
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from canary.project import git, poetry
from canary.project.project import Project
from canary.project.tags import Scheme
from canary.project.text import read_ini, read_text, table_at
from canary.scaffold.workflows import Facts

# Up to the newest that the locked uv can install.
PYTHONS = [f"3.{minor}" for minor in range(8, 16)]
# Those for which every locked dependency of the tool has a wheel.
TOOL_PYTHONS = ("3.11", "3.12", "3.13", "3.14")


def _from_setuptools(folder: Path, section: str, key: str) -> str:
    cfg, script = folder / "setup.cfg", folder / "setup.py"
    code = script.read_text("utf-8", "replace") if script.is_file() else ""
    stated = re.search(rf"""\b{key}\s*=\s*["']([^"']+)""", code)
    in_cfg = read_ini(cfg).get(section, key, fallback="") if cfg.is_file() else ""
    return stated[1] if stated else in_cfg


def name(project: Project) -> str:
    tables = (table_at(project.pyproject, *keys) for keys in (["project"], ["tool", "poetry"]))
    stated = next((table["name"] for table in tables if "name" in table), None)
    return str(
        stated or _from_setuptools(project.folder, "metadata", "name") or project.folder.name
    )


def pythons_within(*ranges: SpecifierSet) -> list[str]:
    return [v for v in PYTHONS if any(r and (f"{v}.0" in r or f"{v}.99" in r) for r in ranges)]


def _supported_pythons(project: Project) -> list[str]:
    standard = table_at(project.pyproject, "project").get("requires-python")
    of_poetry = table_at(project.pyproject, "tool", "poetry", "dependencies").get("python")
    try:
        if of_poetry and not standard:
            return pythons_within(*poetry.alternatives(str(of_poetry)))
        stated = standard or _from_setuptools(project.folder, "options", "python_requires")
        return pythons_within(SpecifierSet(str(stated)))
    except ValueError:
        return []  # The build says what is wrong with it.


def tag_prefix(project: Project) -> str | None:
    prefix = table_at(project.pyproject, "tool", "canary", "release").get("tag-prefix")
    return str(prefix) if prefix else None


def _tags(project: Project, *, is_further: bool) -> tuple[str, ...]:
    """Give a filter for each way in which the project spells its tags."""
    if prefix := tag_prefix(project):
        return (f"{prefix}*",)
    own = canonicalize_name(name(project))
    prefixes = set()
    for tag in Scheme(own, None).local(project.folder).values():
        prefixes.add(re.sub(r"(?i)(^v?|[-_/@]v?)\d[^-_/@]*(-\D[^-_/@]*)?$", r"\1", tag))
    if is_further:
        # A tag without a name is the first package's.
        prefixes = {prefix for prefix in prefixes if own in canonicalize_name(prefix)}
    usual = {f"{own}-v"} if is_further else {"v", ""}
    return tuple(f"{prefix}[0-9]*" for prefix in sorted(prefixes | usual, reverse=True))


def _has_lfs(top: Path) -> bool:
    listing = git.ask(top, "ls-files", "-z", "-co", "--exclude-standard", "*.gitattributes")
    files = {top / name for name in (".gitattributes", *(listing or "").split("\0"))}
    return any(re.search(r"(?m)^[^#\n]*filter=lfs", read_text(f)) for f in files if f.is_file())


def gather(project: Project, top: Path, suffix: str, earlier_python: str | None) -> Facts:
    """Gather all but the source. The Python stays that of an earlier run, if it is supported."""
    folder, settings = project.folder.relative_to(top).as_posix(), project.configuration.settings
    locked = ["pinned"] if project.lock(settings("pinned")) else []
    metadata = table_at(project.pyproject, "project")
    has_dependencies = metadata.get("dependencies", not metadata or "dynamic" in metadata)
    supported = _supported_pythons(project)
    own = earlier_python or "{}.{}".format(*sys.version_info)
    possible = [v for v in (own, *reversed(supported), TOOL_PYTHONS[-1]) if v in TOOL_PYTHONS]
    python = next((v for v in possible if v in supported), possible[0])
    matrix = ["matrix"] if has_dependencies else []
    return Facts(
        source=None,
        project=folder,
        package=folder,
        python=python,
        release_pythons=tuple(dict.fromkeys(supported[:1] + supported[-1:])) or (python,),
        pull_request_lane=(*locked, "fresh")[0],
        nightly_lanes=(*locked, "fresh", "latest", *matrix, "published"),
        secrets=settings("live").secrets,
        tags=_tags(project, is_further=bool(suffix)),
        has_lfs=_has_lfs(top),
        has_submodules=(top / ".gitmodules").is_file(),
        suffix=suffix,
    )
