"""What the packages on the two sides of a boundary hold and require, and what that explains."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary.cell import installed
from canary.cell.trials import Trials
from canary.model.cell import Cell
from canary.model.outcome import Failure
from canary.model.subject import import_roots

_NAMESPACE = re.compile(rb"extend_path|declare_namespace")


@dataclass(frozen=True)
class Contents:
    """The packages of one cell."""

    cell: Cell
    packages: installed.Packages
    # By package, its import names and its extras.
    roots: dict[str, set[str]]
    extras: dict[str, set[str]]

    def brought_by(self, requirement: str) -> set[str]:
        return installed.closure([Requirement(requirement)], self.packages, self.cell.setup.python)

    def owners(self, root: str) -> list[str]:
        return sorted(name for name, roots in self.roots.items() if root in roots)

    def askers(self, package: str) -> dict[str, str]:
        """Return each extra of a package that is asked for, and by whom."""
        setup, found = self.cell.setup, dict[str, str]()
        wanted = [(setup.subject.name, Requirement(setup.subject.requirement))]
        wanted += [("the test suite", Requirement(line)) for line in setup.test_requirements]
        seen = set[tuple[str, str]]()
        for asker, requirement in wanted:
            name = canonicalize_name(requirement.name)
            for extra in ("", *map(canonicalize_name, requirement.extras)):
                if (name, extra) in seen:
                    continue
                seen.add((name, extra))
                if name == package and extra and asker != package:
                    found[extra] = asker
                needed = installed.requirements(name, extra, self.packages, setup.python)
                wanted += [(name, other) for other in needed]
        return found


def _is_namespace(site: Path, root: str) -> bool:
    """Whether packages share it on purpose, in the way of pkgutil or pkg_resources."""
    file = site.joinpath(*root.split("."), "__init__.py")
    return (
        file.is_file() and file.stat().st_size < 1000 and bool(_NAMESPACE.search(file.read_bytes()))
    )


def contents_of(trials: Trials, cell: Cell) -> Contents:
    """Install the cell's packages, and run nothing."""
    venvs, setup = trials.scheduler.runner.venvs, cell.setup
    with venvs.holding(setup.python, cell.resolution, private=setup.live) as venv:
        roots, extras = {}, dict[str, set[str]]()
        for name, package in venv.installed.items():
            every = import_roots(venv.files(name))
            roots[name] = {root for root in every if not _is_namespace(venv.site, root)}
            metadata = PathDistribution((venv.folder / package.record).parent).metadata
            extras[name] = set(map(canonicalize_name, metadata.get_all("Provides-Extra") or ()))
        return Contents(cell, dict(venv.installed), roots, extras)


def _is_named(name: str, error: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", error))


def shared_names(culprit: str, good: Contents, bad: Contents, failure: Failure) -> Iterator[str]:
    """Name the packages that overwrite each other, where the failure and the culprit touch them."""
    for root in sorted(set(itertools.chain(*bad.roots.values()))):
        owners = bad.owners(root)
        if len(owners) < 2 or (culprit not in owners and owners == good.owners(root)):
            continue
        # A frame tells only its top folder's owner, which is enough if that has no other.
        is_inside = any(bad.roots[name] == {root} for name in owners if name in failure.packages)
        if is_inside or _is_named(root, failure.error):
            *rest, last = (f"{name} {bad.packages[name].package.label}" for name in owners)
            each = "both" if len(rest) == 1 else "all"
            yield f"{', '.join(rest)} and {last} {each} install the import name {root}"


def lost_requirements(culprit: str, good: Contents, bad: Contents, error: str) -> Iterator[str]:
    """Name the extra, or the plain requirement, through which a missing package used to come."""
    gone = good.packages.keys() - bad.packages.keys()
    missed = {name for name in gone if any(_is_named(n, error) for n in (name, *good.roots[name]))}
    release = f"{culprit} {bad.packages[culprit].package.label}"
    always = good.brought_by(culprit)
    for extra, asker in bad.askers(culprit).items():
        brought = good.brought_by(f"{culprit}[{extra}]") - always
        asks = f"{asker} asks for {culprit}[{extra}]"
        if extra not in bad.extras[culprit] and (lost := brought & (missed or gone)):
            names = ", ".join(sorted(lost))
            yield f"{asks}, but {release} has no such extra; it used to bring {names}"
        elif lost := brought & missed:
            yield f"{asks}, which in {release} no longer brings {', '.join(sorted(lost))}"
    if lost := always & missed:
        yield f"{release} no longer brings {', '.join(sorted(lost))}, and nothing else requires it"
