"""A report's cells laid out against Pythons: by lane, and by each upstream's releases."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from canary.model import attribution
from canary.model.report import Cause, CellReport, Report


@dataclass(frozen=True)
class Tile:
    # Both count from 1, in the report's order.
    number: int
    causes: tuple[int, ...]
    cell: CellReport


@dataclass(frozen=True)
class Row:
    label: str
    # By Python. Two lanes may have chosen the same release.
    tiles: dict[str, list[Tile]]
    first_bad_of: tuple[int, ...] = ()
    last_good_of: tuple[int, ...] = ()


@dataclass(frozen=True)
class Grid:
    # None for the grid of lanes.
    package: str | None
    pythons: list[str]
    rows: list[Row]


def _in_order(versions: Iterable[str]) -> list[str]:
    def rank(text: str) -> tuple[Version, str]:
        try:
            return Version(text), text
        except InvalidVersion:  # Such as the path of an interpreter that was not found.
            return Version("0"), text

    return sorted(set(versions), key=rank)


def tiles(report: Report) -> list[Tile]:
    struck = [
        {id(cell) for cell, _ in attribution.explained(report, cause)} for cause in report.causes
    ]
    return [
        Tile(number, tuple(n for n, ids in enumerate(struck, 1) if id(cell) in ids), cell)
        for number, cell in enumerate(report.cells, 1)
    ]


def _by_python(row: Iterable[Tile]) -> dict[str, list[Tile]]:
    found = defaultdict(list)
    for tile in row:
        found[tile.cell.minor].append(tile)
    return dict(found)


def _of_lanes(among: list[Tile]) -> Grid:
    lanes = dict.fromkeys(tile.cell.lane for tile in among)
    rows = [Row(lane, _by_python(t for t in among if t.cell.lane == lane)) for lane in lanes]
    return Grid(None, _in_order(tile.cell.minor for tile in among), rows)


def _of_releases(package: str, causes: dict[int, Cause], among: list[Tile]) -> Grid:
    releases = defaultdict(list)
    for tile in among:
        # Elsewhere than in its own matrix, a failure says nothing about a package unless blamed.
        cell = tile.cell
        is_shown = cell.varied == package or (not cell.varied and causes.keys() & tile.causes)
        if is_shown and (version := cell.upstreams.get(package) or cell.version_of(package)):
            releases[version].append(tile)
    ends = [version for cause in causes.values() for version in (cause.last_good, cause.first_bad)]
    rows = [
        Row(
            version,
            _by_python(releases.get(version, ())),
            tuple(number for number, cause in causes.items() if cause.first_bad == version),
            tuple(number for number, cause in causes.items() if cause.last_good == version),
        )
        for version in reversed(_in_order([*releases, *ends]))
    ]
    return Grid(package, _in_order(python for row in rows for python in row.tiles), rows)


def grids(report: Report, among: list[Tile]) -> Iterator[Grid]:
    blamed = (cause.package for cause in report.causes)
    varied = (cell.varied for cell in report.cells if cell.varied)
    for package in dict.fromkeys((*blamed, *varied)):
        causes = {n: c for n, c in enumerate(report.causes, 1) if c.package == package}
        yield _of_releases(package, causes, among)
    if others := [tile for tile in among if not tile.cell.varied]:
        yield _of_lanes(others)
