"""The package indexes that the user's uv would ask, and nothing else of its settings.

Cooldowns, overrides, constraints and sources would hide what the subject's users get.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from canary.errors import UsageError
from canary.project import workspace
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
        from pypi_simple import PYPI_SIMPLE_ENDPOINT  # Slow to import.

        return [*self.entries, {"url": PYPI_SIMPLE_ENDPOINT}]

    def include(self, address: str) -> bool:
        def place(url: str) -> str:
            return re.sub(r"://[^/]*@", "://", url).rstrip("/")

        return place(address) in (place(entry["url"]) for entry in self.in_order())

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


def discover(project: Path) -> Indexes:
    entries: list[dict[str, Any]] = []
    links: list[str] = []
    connection: dict[str, Any] = {}
    for base, table in [(Path.cwd(), _from_variables()), *_settings_files(project)]:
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
    return Indexes((*others, *defaults[:1]), tuple(links), connection)
