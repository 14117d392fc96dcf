"""What pip, Poetry, PDM and locks say about indexes, in the terms of uv's [[index]] tables."""

import configparser
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from packaging.markers import Marker
from packaging.utils import canonicalize_name

from canary._util.errors import UsageError
from canary.project import poetry, workspace
from canary.project.requirements import expanded, lines_of, path_of
from canary.project.text import read_pyproject, read_text, read_toml, table_at

Entry = dict[str, Any]
# Stands for whichever index replaces PyPI on this machine.
PUBLIC: Entry = {"url": "public"}
_OPTION = re.compile(r"(-[if]|--(?:extra-)?index-url|--find-links|--no-index)[\s=]*(.*)")
_LOCK_ADDRESS = re.compile(r"""(?:registry|index)\s*=\s*["']([^"']+)|type\s*=\s*["']legacy""")
# A file that is not laid out as on PyPI and its mirrors.
_OWN_FILE = re.compile(r"https?://(?![^\s\"']*/packages/\w\w/\w\w/\w{60}/)")


@dataclass
class Origins:
    # Asked in this order. Without PUBLIC among them, that is not asked.
    asked: list[Entry] = field(default_factory=lambda: [PUBLIC])
    # Patterns of names, each with an index that may supply them, or with one that may not.
    bound: list[tuple[str, Entry]] = field(default_factory=list)
    barred: list[tuple[str, Entry]] = field(default_factory=list)


def is_pypi(address: str) -> bool:
    return re.fullmatch(r"https://pypi\.(python\.)?org/simple/?", address) is not None


def address(text: str, base: Path) -> str:
    return text if "://" in text else (base / os.path.expanduser(text)).resolve().as_uri()


def is_there(url: str) -> bool:
    """Say whether an address is remote or exists. pip skips a missing folder, where uv stops."""
    return not url.startswith("file:") or path_of(url).exists()


def _index(url: str, **more: object) -> Entry:
    return PUBLIC if is_pypi(url) else {"url": url, **more}


def may_hold(marker: str | None) -> bool:
    """Say whether a marker holds here for any Python, since all cells share the bindings."""
    if not marker:
        return True
    parsed, extras = Marker(marker), re.findall(r"""extra\s*==\s*["']([^"']+)""", marker)
    if re.search(r"\bin\s+(extras|dependency_groups)", marker):
        return True
    return any(
        parsed.evaluate(
            {"python_version": f"3.{n}", "python_full_version": f"3.{n}.{patch}", "extra": extra}
        )
        for n in range(8, 30)
        for patch in (0, 99)
        for extra in ("", *extras)
    )


def _pip_files() -> Iterator[Path]:
    """Yield pip's settings files, least important first.

    See https://pip.pypa.io/en/stable/topics/configuration/.
    """
    chosen, home = os.environ.get("PIP_CONFIG_FILE", ""), Path.home()
    if chosen == os.devnull:
        return
    if os.name == "nt":
        system = [Path(os.environ.get("PROGRAMDATA", "C:/ProgramData"), "pip")]
        user = [home / "pip", Path(os.environ.get("APPDATA", home), "pip")]
    else:
        shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
        system = [*(Path(folder, "pip") for folder in shared), Path("/etc")]
        user = [home / ".pip", Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "pip")]
    if sys.platform == "darwin":
        system.append(Path("/Library/Application Support/pip"))
        user.append(home / "Library/Application Support/pip")
    site = map(Path, filter(None, (sys.prefix, os.environ.get("VIRTUAL_ENV"))))
    for folder in (*system, *(() if Path(chosen).is_file() else user), *site):
        yield folder / ("pip.ini" if os.name == "nt" else "pip.conf")
    if chosen:
        yield Path(chosen)


def of_pip() -> dict[str, str]:
    """The options that `pip install` has on this machine."""
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in _pip_files():
        ini = configparser.RawConfigParser()
        try:
            ini.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            # The parser's message would quote a line, which may hold a password.
            raise UsageError(f"pip's settings in {path} are not a valid INI file") from None
        for name in sections.keys() & ini.sections():
            sections[name] |= {k.replace("_", "-").lstrip("-"): v for k, v in ini.items(name)}
    variables = {
        name[4:].lower().replace("_", "-"): value
        for name, value in os.environ.items()
        if name.startswith("PIP_")
    }
    layers = (sections["global"], sections["install"], variables)
    return {key: value for layer in layers for key, value in layer.items() if value}


def _with_login(url: str, name: object, password: object) -> str:
    login = ":".join(quote(expanded(str(part or "")), safe="") for part in (name, password))
    return expanded(url).replace("://", f"://{login}@" if name or password else "://", 1)


def of_poetry(project: Path) -> Origins:
    pyproject = read_pyproject(project)
    table, found = table_at(pyproject, "tool", "poetry"), Origins()
    named: dict[str, Entry] = {"pypi": PUBLIC}
    primary: list[Entry] = []
    supplemental: list[Entry] = []
    explicit: list[Entry] = []
    for source in table.get("source", ()):
        prefix = "POETRY_HTTP_BASIC_" + re.sub(r"\W", "_", source["name"]).upper()
        login = (os.environ.get(f"{prefix}_{part}") for part in ("USERNAME", "PASSWORD"))
        url = source.get("url") and _with_login(source["url"], *login)
        entry = named[source["name"].lower()] = _index(url, name=source["name"]) if url else PUBLIC
        priority = "secondary" if source.get("secondary") else source.get("priority", "primary")
        lists = {"default": primary, "primary": primary, "explicit": explicit}
        lists.get(priority, supplemental).append(entry)
    # Poetry would take the highest version, which anyone can upload to a public index.
    primary.sort(key=lambda entry: entry is PUBLIC)
    # A primary source switches PyPI off, and listing PyPI gives it the priority that is listed.
    is_implied = not primary and PUBLIC not in (*supplemental, *explicit)
    found.asked = [*([PUBLIC] if is_implied else primary), *supplemental]
    # A last resort, for what a package from there needs and nobody else has.
    found.asked += [entry for entry in explicit if entry is not PUBLIC]
    for name, source, marker in poetry.sources(table):
        if source.lower() not in named:
            raise UsageError(
                f"pyproject.toml: {name} is to come from {source!r}, which is no "
                "[[tool.poetry.source]]. Add that source."
            )
        if may_hold(marker):
            found.bound.append((canonicalize_name(name), named[source.lower()]))
    return found


def _pdm_sources(project: Path, declared: Iterable[Entry]) -> list[Entry]:
    """The sources of pyproject.toml, completed by those of pdm.toml."""
    path = project / "pdm.toml"
    table = table_at(read_toml(path), "pypi") if path.is_file() else {}
    configured = {name: value for name, value in table.items() if isinstance(value, dict)}
    configured["pypi"] = {key: value for key, value in table.items() if key not in configured}
    sources = {source["name"]: source for source in declared}
    for name, source in configured.items():
        sources[name] = {"name": name, **source, **sources.get(name, {})}
    return [source for source in sources.values() if "url" in source]


def of_pdm(project: Path) -> Origins:
    table, found = table_at(read_pyproject(project), "tool", "pdm"), Origins(asked=[])
    listed = _pdm_sources(project, table.get("source", ()))
    if not table_at(table, "resolution").get("respect-source-order"):
        # As with Poetry, the highest version would win.
        listed.sort(key=lambda source: source["name"] == "pypi")
    for source in listed:
        url = source["url"].replace("file:///${PROJECT_ROOT}", project.as_uri())
        url = _with_login(url, source.get("username"), source.get("password"))
        kind = "flat" if source.get("type") == "find_links" else "simple"
        found.asked.append(entry := _index(url, name=source["name"], format=kind))
        for key, rules in (("include_packages", found.bound), ("exclude_packages", found.barred)):
            rules += [(canonicalize_name(pattern), entry) for pattern in source.get(key, ())]
    if all(source["name"] != "pypi" for source in listed):
        found.asked.append(PUBLIC)
    return found


def of_uv_sources(project: Path) -> Iterator[tuple[str, str | None]]:
    """Each name in `sources` with the name of its index, or None where that is for elsewhere."""
    folders = (workspace.around(project).root, project)
    tables = (table_at(read_pyproject(folder), "tool", "uv", "sources") for folder in folders)
    merged = {canonicalize_name(name): value for table in tables for name, value in table.items()}
    for name, value in merged.items():
        for source in value if isinstance(value, list) else [value]:
            if "index" in source:
                yield name, source["index"] if may_hold(source.get("marker")) else None


def of_requirements(path: Path, *, only_its_names: bool = False) -> Origins:
    """pip's options in the file. Where they replace PyPI, the names in the file are bound."""
    extra: list[Entry] = []
    links: list[Entry] = []
    main, names, has_index = PUBLIC, list[str](), True
    for line, file in lines_of(path):
        if name := re.match(r"\w[\w.-]*(?=\s*([\[<>=!~;(]|--|$))", line):
            names.append(canonicalize_name(name[0]))
        for part in re.split(r"\s+(?=-)", line) if line.startswith("-") else ():
            if not (option := _OPTION.fullmatch(part)):
                continue
            url = address(expanded(option[2].strip("\"'")), file.parent)
            if option[1] == "--no-index":
                has_index = False
            elif option[1] in ("-f", "--find-links"):
                links += [{"url": url, "format": "flat"}] if is_there(url) else []
            elif option[1] == "--extra-index-url":
                extra.append(_index(url))
            else:
                main = _index(url)
    route = [*links, *(sorted([*extra, main], key=lambda e: e is PUBLIC) if has_index else ())]
    # With no place at all, the names are still not to be looked for elsewhere.
    route = route or [{"url": path.parent.as_uri(), "format": "flat"}]
    if only_its_names:
        return Origins(bound=[(n, e) for n in names for e in route if route != [PUBLIC]])
    bound = [] if has_index and main is PUBLIC else [(n, e) for n in names for e in route]
    return Origins([*(entry for entry in route if entry is not PUBLIC), PUBLIC], bound=bound)


def locked_index(package: Entry, base: Path) -> str | None:
    """Where an entry of uv.lock, poetry.lock or pylock.toml says that its index is."""
    source = package.get("source", {})
    legacy = source["url"] if source.get("type") == "legacy" else None
    text = package.get("index") or source.get("registry") or legacy
    return address(text, base) if text else None


def of_locked_files(path: Path, usual: Iterable[str]) -> Origins:
    """The packages of a lock that names no index, and has their files on a host of their own.

    Nothing says where their index is, so they are looked for beside those files only.
    """
    found, hosts = Origins(), {urlsplit(url).netloc.rpartition("@")[2] for url in usual}
    if path.name.lower() in ("uv.lock", "poetry.lock") or not _OWN_FILE.search(read_text(path)):
        return found
    document = read_toml(path)
    for package in document.get("package") or document.get("packages", ()):
        if "index" in package or "url" in package or not may_hold(package.get("marker")):
            continue
        files = (*package.get("files", ()), *package.get("wheels", ()), package.get("sdist", {}))
        for url in filter(_OWN_FILE.match, (file.get("url", "") for file in files)):
            if urlsplit(url).netloc.rpartition("@")[2] not in hosts:
                folder = {"url": f"{url.rpartition('/')[0]}/", "format": "flat"}
                found.bound.append((canonicalize_name(package["name"]), folder))
    return found


def of_lock(path: Path, is_usual: Callable[[str], bool]) -> Origins:
    """The packages that a lock in TOML has from an index other than the usual one."""
    found = Origins()
    # Most locks name no other, and a large one is slow to parse.
    if all(url and is_usual(url) for url in set(_LOCK_ADDRESS.findall(read_text(path)))):
        return found
    document = read_toml(path)
    for package in document.get("package") or document.get("packages", ()):
        url = locked_index(package, path.parent)
        markers = package.get("resolution-markers") or [package.get("marker")]
        if url and not is_usual(url) and any(map(may_hold, markers)):
            name = canonicalize_name(package["name"])
            is_flat = url.startswith("file:") and not (path_of(url) / name).is_dir()
            found.bound.append((name, {"url": url, "format": "flat" if is_flat else "simple"}))
    return found
