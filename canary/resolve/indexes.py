"""The package indexes that the user's uv, Poetry or PDM would ask, and no other settings.

Cooldowns, overrides, constraints and sources would hide what the subject's users get.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from canary.errors import UsageError
from canary.project import workspace
from canary.project.requirements import expanded
from canary.project.text import read_pyproject, read_toml, table_at

# How to reach an index, and where downloads are kept.
_CONNECTION_KEYS = (
    *("index-strategy", "keyring-provider", "allow-insecure-host", "native-tls", "system-certs"),
    *("no-index", "cache-dir", "http-proxy", "https-proxy", "no-proxy"),
)
_INDEX_KEYS = ("name", "url", "default", "explicit", "format", "authenticate", "ignore-error-codes")
ADDRESS_VARIABLES = (
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"),
)


def place(url: str) -> str:
    """An index's address, without what may differ between two spellings of it."""
    return re.sub(r"://[^/]*@", "://", url).rstrip("/")


def _pypi() -> str:
    from pypi_simple import PYPI_SIMPLE_ENDPOINT  # Slow to import.

    return PYPI_SIMPLE_ENDPOINT


def _is_pypi(address: str) -> bool:
    return re.fullmatch(r"https://pypi\.(python\.)?org/simple/?", address) is not None


@dataclass(frozen=True)
class Indexes:
    # Tables as in uv's [[index]], in the order in which uv asks them.
    entries: tuple[dict[str, Any], ...]
    find_links: tuple[str, ...]
    connection: dict[str, Any]

    def in_order(self) -> list[dict[str, Any]]:
        """The entries, ending with the default index even where none is set."""
        if any(entry.get("default") for entry in self.entries):
            return list(self.entries)
        return [*self.entries, {"url": _pypi()}]

    def include(self, address: str) -> bool:
        """Whether resolving looks there. A default index of the user's stands in for PyPI."""
        asked = (entry["url"] for entry in self.entries if not entry.get("explicit"))
        return place(address) in map(place, (*asked, *self.find_links)) or _is_pypi(address)

    def uv_settings(self) -> dict[str, Any]:
        return {**self.connection, "index": self.entries, "find-links": self.find_links}


def _settings_files(project: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """uv's settings, most important first, each with the folder that its paths start at."""
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        yield Path(chosen).absolute().parent, read_toml(Path(chosen))
        return
    if os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true", "yes", "on"):
        return
    root = workspace.around(project).root
    for folder in (root, *root.parents):
        if (folder / "uv.toml").is_file():
            yield folder, read_toml(folder / "uv.toml")
            break
        pyproject = folder / "pyproject.toml"
        if pyproject.is_file() and (table := table_at(read_toml(pyproject), "tool", "uv")):
            yield folder, table
            break
    # Of a member's own settings uv reads only the indexes, for what `sources` sends to them.
    if root != project and (own := table_at(read_pyproject(project), "tool", "uv").get("index")):
        yield project, {"index": [{**e, "explicit": True, "default": False} for e in own]}
    if os.name == "nt":
        user, system = [os.environ.get("APPDATA", "")], [os.environ.get("PROGRAMDATA", "")]
    else:
        user = [os.environ.get("XDG_CONFIG_HOME") or str(Path.home() / ".config")]
        system = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    for folders in (user, system):
        paths = (Path(folder, "uv", "uv.toml") for folder in folders if folder)
        if path := next((path for path in paths if os.access(path, os.R_OK)), None):
            yield path.parent, read_toml(path)


def _from_variables() -> dict[str, Any]:
    def entry(text: str) -> dict[str, Any]:
        named = re.fullmatch(r"([\w.-]+)=(.+)", text)
        return {"name": named[1], "url": named[2]} if named else {"url": text}

    index, default, index_url, extra, links = (os.environ.get(v, "") for v in ADDRESS_VARIABLES)
    return {
        "index": [
            *map(entry, index.split()),
            *({**entry(text), "default": True} for text in default.split()),
        ],
        "index-url": index_url,
        "extra-index-url": extra.split(),
        "find-links": [link for link in links.split(",") if link],
    }


def _address(text: str, base: Path) -> str:
    return text if "://" in text else (base / text).resolve().as_uri()


def _with_login(url: str, name: object, password: object) -> str:
    login = ":".join(quote(expanded(str(part or "")), safe="") for part in (name, password))
    return expanded(url).replace("://", f"://{login}@" if name or password else "://", 1)


def _of_other_tools(project: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The sources of Poetry and PDM: as uv's settings, and those to ask after the default."""
    tools = table_at(read_pyproject(project), "tool")
    first: list[dict[str, Any]] = []
    last: list[dict[str, Any]] = []
    try:
        for source in (s for s in table_at(tools, "poetry").get("source", ()) if "url" in s):
            prefix = "POETRY_HTTP_BASIC_" + re.sub(r"\W", "_", source["name"]).upper()
            login = (os.environ.get(f"{prefix}_{part}") for part in ("USERNAME", "PASSWORD"))
            entry = {"name": source["name"], "url": _with_login(source["url"], *login)}
            is_first = source.get("priority", "primary") in ("primary", "default")
            (first if is_first and not source.get("secondary") else last).append(entry)
        for source in (s for s in table_at(tools, "pdm").get("source", ()) if "url" in s):
            url = _with_login(source["url"], source.get("username"), source.get("password"))
            entry = {"name": source["name"], "url": url}
            entry["format"] = "flat" if source.get("type") == "find_links" else "simple"
            if source["name"] == "pypi":
                first.append({**entry, "default": True})
            else:
                last.append(entry)
    except (KeyError, TypeError, AttributeError):
        raise UsageError("pyproject.toml: each source of Poetry or PDM needs a name") from None
    return {"index": [entry for entry in first if not _is_pypi(entry["url"])]}, last


def discover(project: Path) -> Indexes:
    entries: list[dict[str, Any]] = []
    links: list[str] = []
    connection: dict[str, Any] = {}
    foreign, fallbacks = _of_other_tools(project)
    tables = [(Path.cwd(), _from_variables()), *_settings_files(project), (project, foreign)]
    for base, table in tables:
        for layer in (table_at(table, "pip"), table):
            try:
                listed = [
                    *layer.get("index", []),
                    *({"url": url} for url in layer.get("extra-index-url", [])),
                    *({"url": url, "default": True} for url in [layer.get("index-url")] if url),
                ]
                for entry in listed:
                    kept = {key: entry[key] for key in _INDEX_KEYS if key in entry}
                    entries.append({**kept, "url": _address(entry["url"], base)})
                links += [_address(link, base) for link in layer.get("find-links", [])]
            except (KeyError, TypeError):
                raise UsageError(f"uv's settings in {base}: each index needs a url") from None
            for key in _CONNECTION_KEYS:
                if key in layer:
                    value = str(base / layer[key]) if key == "cache-dir" else layer[key]
                    connection.setdefault(key, value)
    if strategy := os.environ.get("UV_INDEX_STRATEGY"):
        connection["index-strategy"] = strategy
    # The first of a name counts, as does the first default, which is asked last.
    named = {e.get("name") or id(e): e for e in reversed(entries)}.values()
    entries = [entry for entry in entries if any(entry is first for first in named)]
    others = [entry for entry in entries if not entry.get("default")]
    defaults = [entry for entry in entries if entry.get("default")]
    entries = [*others, *defaults[:1]]
    if late := [f for f in fallbacks if f["name"] not in (e.get("name") for e in entries)]:
        usual = {**defaults[0], "default": False} if defaults else {"url": _pypi()}
        entries = [*others, usual, *late[:-1], {**late[-1], "default": True}]
    return Indexes(tuple(entries), tuple(links), connection)
