"""The package indexes that the user's uv, pip, Poetry or PDM would ask, and for which names.

No other setting is read: cooldowns, overrides and constraints would hide what users get.
"""

import contextlib
import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from canary._util.errors import UsageError
from canary.project import workspace
from canary.project.text import read_pyproject, read_toml, strings_at, table_at
from canary.resolve import origins
from canary.resolve.origins import PUBLIC, Entry, Origins, address, is_pypi

# How to reach an index, and where downloads are kept.
_CONNECTION_KEYS = (
    *("index-strategy", "keyring-provider", "allow-insecure-host", "native-tls", "system-certs"),
    *("no-index", "cache-dir", "http-proxy", "https-proxy", "no-proxy"),
)
_INDEX_KEYS = ("name", "url", "default", "explicit", "format", "authenticate", "ignore-error-codes")
# Read here and kept from uv, where they would beat the settings that it is given.
ADDRESS_VARIABLES = (
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"),
    "UV_INDEX_STRATEGY",
)
_YES = ("1", "true", "yes", "on")
_LOCKS = re.compile(r"(uv|poetry|pdm)\.lock|pylock(\.[^.]+)?\.toml")
# The requirements files for running and testing the project, and not for its docs.
_PURPOSE = (
    r"(tests?|testing|dev|develop|development|lock|base|main|common|core|runtime|prod|production"
    r"|internal|private|ci)"
)
_REQUIREMENTS = re.compile(
    rf"({_PURPOSE}[-_./])?(requirements|constraints)([-_./]{_PURPOSE})?\.(txt|in|lock)"
)
# One for some other purpose, such as a kind of hardware, speaks only for the names in it.
_OTHER_REQUIREMENTS = re.compile(
    r"(?!(.*[-_./])?(docs?|documentation|rtd)[-_./]).*(requirements|constraints).*\.(txt|in|lock)"
)
# uv wants a name for an explicit index, and a lock gives none.
_FROM_LOCK = "from-lock-"
_STARTING = threading.Lock()


def place(url: str) -> str:
    """An index's address, without what may differ between two spellings of it."""
    return re.sub(r"://[^/]*@", "://", url).rstrip("/")


def pypi_address() -> str:
    """Return where PyPI lists releases, which follows from where it takes uploads."""
    from twine.utils import DEFAULT_REPOSITORY  # Slow to import.

    return DEFAULT_REPOSITORY.replace("//upload.", "//").replace("/legacy/", "/simple/")


def _matching(name: str, rules: Mapping[str, list[Entry]]) -> list[Entry]:
    return [e for pattern, entries in rules.items() if fnmatchcase(name, pattern) for e in entries]


@dataclass(frozen=True)
class Indexes:
    # Tables as in uv's [[index]], in the order in which uv asks them.
    entries: tuple[Entry, ...]
    find_links: tuple[str, ...]
    connection: dict[str, Any]
    # By pattern of names: the only indexes that may supply them, and those that may not.
    bound: Mapping[str, list[Entry]] = field(default_factory=dict)
    barred: Mapping[str, list[Entry]] = field(default_factory=dict)

    @property
    def has_bindings(self) -> bool:
        return bool(self.bound or self.barred)

    def is_bound(self, name: str) -> bool:
        return bool(_matching(name, self.bound) or _matching(name, self.barred))

    def route(self, name: str) -> list[Entry]:
        """Where to look for a package, in order. What is marked `also` ends no search."""
        if own := _matching(name, self.bound):
            return own
        links = [{"url": link, "format": "flat", "also": True} for link in self.find_links]
        if self.connection.get("no-index"):
            return links
        asked = [entry for entry in self.entries if not entry.get("explicit")]
        if not any(entry.get("default") for entry in self.entries):
            asked.append({"url": pypi_address()})
        barred = [entry["url"] for entry in _matching(name, self.barred)]
        return [*links, *(entry for entry in asked if entry["url"] not in barred)]

    def supplies(self, name: str, url: str) -> bool:
        """Whether a package is looked for there. A default index stands in for PyPI."""
        return is_pypi(url) or any(place(e["url"]) == place(url) for e in self.route(name))

    def is_set(self, url: str) -> bool:
        """Whether some setting names that index, and not just a lock."""
        named = (e["url"] for e in self.entries if not e.get("name", "").startswith(_FROM_LOCK))
        return is_pypi(url) or place(url) in map(place, (*named, *self.find_links))

    def uv_settings(self) -> dict[str, Any]:
        if not self.has_bindings:
            return {**self.connection, "index": self.entries, "find-links": self.find_links}
        with _STARTING:
            return self._routed

    @cached_property
    def _routed(self) -> dict[str, Any]:
        from canary.resolve import router  # Slow to import.

        return router.start(replace(self), owner=self)


def _settings_files(project: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """uv's settings, most important first, each with the folder that its paths start at."""
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        yield Path(chosen).absolute().parent, read_toml(Path(chosen))
        return
    if os.environ.get("UV_NO_CONFIG", "").lower() in _YES:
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

    values = (os.environ.get(name, "") for name in ADDRESS_VARIABLES)
    index, default, index_url, extra, links, strategy = values
    return {
        **({"index-strategy": strategy} if strategy else {}),
        "index": [
            *map(entry, index.split()),
            *({**entry(text), "default": True} for text in default.split()),
        ],
        "index-url": index_url,
        "extra-index-url": extra.split(),
        "find-links": [link for link in links.split(",") if link],
    }


def _of_uv(project: Path) -> Indexes:
    entries: list[Entry] = []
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
                    entries.append({**kept, "url": address(entry["url"], base)})
                links += [address(link, base) for link in layer.get("find-links", [])]
            except (KeyError, TypeError):
                raise UsageError(f"uv's settings in {base}: each index needs a url") from None
            for key in _CONNECTION_KEYS:
                if key in layer:
                    value = str(base / layer[key]) if key == "cache-dir" else layer[key]
                    connection.setdefault(key, value)
    # The first of a name counts, as does the first default, which is asked last.
    named = {e.get("name") or id(e): e for e in reversed(entries)}.values()
    entries = [entry for entry in entries if any(entry is first for first in named)]
    defaults = [entry for entry in entries if entry.get("default")]
    others = [entry for entry in entries if not entry.get("default")]
    spare = [{**e, "default": False, "explicit": True} for e in defaults[1:] if "name" in e]
    return Indexes((*others, *spare, *defaults[:1]), tuple(links), connection)


def _with_pip(uv: Indexes) -> tuple[Indexes, list[Entry]]:
    """pip's settings, where uv has none. The list holds indexes to ask after all others."""
    is_set = any(entry.get("default") or not entry.get("explicit") for entry in uv.entries)
    if is_set or uv.find_links or uv.connection.get("no-index"):
        return uv, []
    options = origins.of_pip()

    def addresses(key: str) -> list[str]:
        return [address(text, Path.cwd()) for text in options.get(key, "").split()]

    listed = [*addresses("extra-index-url"), *addresses("index-url")]
    extra = [url for url in addresses("extra-index-url") if not is_pypi(url)]
    main: list[Entry] = [{"url": url} for url in addresses("index-url") if not is_pypi(url)]
    if not any(map(is_pypi, listed)):
        main = [{**entry, "default": True} for entry in main]
    # A folder is a stock of some releases, and asking it first would hide all the others.
    stocks = [{"url": url} for url in extra if url.startswith("file:") and origins.is_there(url)]
    remote = [{"url": url} for url in extra if not url.startswith("file:")]
    connection = dict(uv.connection)
    if hosts := options.get("trusted-host", "").split():
        connection.setdefault("allow-insecure-host", hosts)
    if options.get("no-index", "").lower() in _YES:
        connection["no-index"] = True
    links = filter(origins.is_there, addresses("find-links"))
    return Indexes((*uv.entries, *remote, *main), tuple(links), connection), stocks


def _files(project: Path, locks: Iterable[Path]) -> list[Path]:
    """The locks and requirements files that may name an index."""
    table = table_at(read_pyproject(project), "tool", "canary")
    tables = (table, *(lane for lane in table.values() if isinstance(lane, dict)))
    found = [*locks, *(project / t["lock"] for t in tables if isinstance(t.get("lock"), str))]
    for folder in dict.fromkeys((project, workspace.around(project).root)):
        for path in sorted((*folder.glob("*"), *folder.glob("[Rrt]e[qs]*/*.[ti][xn]*"))):
            name = path.relative_to(folder).as_posix().lower()
            found += [path] if _LOCKS.fullmatch(name) or _REQUIREMENTS.fullmatch(name) else []
    return [path for path in dict.fromkeys(found) if path.is_file()]


def _other_files(project: Path) -> list[Path]:
    paths = sorted((*project.glob("*"), *project.glob("[Rr]eq*/*")))
    named = {path.relative_to(project).as_posix().lower(): path for path in paths}
    others = (
        n for n in named if _OTHER_REQUIREMENTS.fullmatch(n) and not _REQUIREMENTS.fullmatch(n)
    )
    return [named[name] for name in others if named[name].is_file()]


def _declared(project: Path, known: Iterable[Entry]) -> tuple[list[Origins], set[str]]:
    """What pyproject.toml says, and the names that it binds only on other platforms."""
    named = {entry["name"]: entry for entry in known if "name" in entry}
    own, elsewhere = Origins(), set()
    try:
        for name, index in origins.of_uv_sources(project):
            if index is None:
                elsewhere.add(name)
            elif index in named:
                own.bound.append((name, named[index]))
            else:
                raise UsageError(
                    f"pyproject.toml: {name} is to come from {index!r}, which is no "
                    "[[tool.uv.index]]. Add that index."
                )
        return [own, origins.of_poetry(project), origins.of_pdm(project)], elsewhere
    except (KeyError, TypeError, AttributeError, ValueError):
        raise UsageError(
            "pyproject.toml: each source of uv, Poetry or PDM needs a name, and any marker in "
            "it must be valid"
        ) from None


class _Known:
    """Gives each index one table, so that it keeps its login however a file refers to it."""

    def __init__(self, entries: tuple[Entry, ...]) -> None:
        self.entries = [{**entry, "default": False} for entry in entries]
        defaults = (self(entry) for entry in entries if entry.get("default"))
        self._public = next(defaults, None)

    def __call__(self, entry: Entry) -> Entry:
        if entry is PUBLIC:
            return self._public or self({"url": pypi_address()})
        for key, spelling in (("name", str), ("url", place)):
            for known in self.entries:
                if key in entry and key in known and spelling(known[key]) == spelling(entry[key]):
                    return known
        self.entries.append(dict(entry))
        return self.entries[-1]


def discover(project: Path, locks: Iterable[Path] = ()) -> Indexes:
    """Find the indexes of the machine and the project. `locks` come from the command line."""
    machine, stocks = _with_pip(_of_uv(project))
    found, elsewhere = _declared(project, machine.entries)
    usual = [place(entry["url"]) for entry in machine.entries if entry.get("default")]
    files, tables = _files(project, locks), []
    for path in (*files, *(path for path in _other_files(project) if path not in files)):
        # Whoever needs a file that is not valid says so.
        with contextlib.suppress(UsageError, KeyError, TypeError, AttributeError, ValueError):
            if path.suffix.lower() == ".toml" or _LOCKS.fullmatch(path.name.lower()):
                found.append(origins.of_lock(path, lambda u: is_pypi(u) or place(u) in usual))
                tables.append(path)
            else:
                found.append(origins.of_requirements(path, only_its_names=path not in files))
    # Where any index is named, its files may well lie on another host.
    if all(part == Origins() for part in found) and len(machine.entries) == len(usual):
        for path in tables:
            with contextlib.suppress(UsageError, KeyError, TypeError, AttributeError, ValueError):
                found.append(origins.of_locked_files(path, [*usual, *machine.find_links]))
    if not stocks and all(part == Origins() for part in found):
        return machine
    return _combined(machine, found, stocks, elsewhere, _build_requirements(project))


def _build_requirements(project: Path) -> list[str]:
    lines = strings_at(read_pyproject(project), "build-system", "requires")
    return [canonicalize_name(name[0]) for line in lines if (name := re.match(r"[\w.-]+", line))]


def _distinct(entries: Iterable[Entry]) -> list[Entry]:
    return list({entry["url"]: entry for entry in entries}.values())


def _combined(
    machine: Indexes,
    found: list[Origins],
    stocks: list[Entry],
    elsewhere: set[str],
    tools: list[str],
) -> Indexes:
    known = _Known(machine.entries)
    early = [e for e in machine.entries if not e.get("default") and not e.get("explicit")]
    late: list[Entry] = []
    for part in found:
        middle = part.asked.index(PUBLIC) if PUBLIC in part.asked else len(part.asked)
        early += part.asked[:middle]
        late += part.asked[middle + 1 :]
    has_public = all(PUBLIC in part.asked for part in found)
    public = (
        [] if any(e.get("default") and e.get("explicit") for e in machine.entries) else [PUBLIC]
    )
    listed = [*early, *(public if has_public else ()), *late, *stocks]
    asked = _distinct(map(known, listed))

    bound: dict[str, list[Entry]] = {}
    barred: dict[str, list[Entry]] = defaultdict(list)
    for part in found:
        own: dict[str, list[Entry]] = defaultdict(list)
        for pattern, entry in part.bound:
            if part is found[0] or pattern not in elsewhere:
                own[pattern].append(known(entry))
        # The first to bind a name counts, so pyproject.toml beats a lock that is out of date.
        bound |= {p: _distinct(entries) for p, entries in own.items() if not _matching(p, bound)}
        for pattern, entry in part.barred:
            barred[pattern].append(known(entry))
    if not has_public:
        # The project's own build is pip's or uv's work, which know nothing of these sources.
        bound = {name: _distinct([*asked, known(PUBLIC)]) for name in tools} | bound
    if not machine.find_links and not barred:
        bound = {name: route for name, route in bound.items() if route != asked or len(asked) > 1}

    unasked = [entry for entry in known.entries if entry not in asked]
    entries = [
        *({"name": f"{_FROM_LOCK}{n}", **e, "explicit": True} for n, e in enumerate(unasked)),
        *({**entry, "explicit": False} for entry in asked),
    ]
    entries[-1]["default"] = True
    return replace(machine, entries=tuple(entries), bound=bound, barred=dict(barred))
