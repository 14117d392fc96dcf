"""Choose the interpreters to build and install with."""

import platform
import sys

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from canary._util.errors import Trouble
from canary._util.threads import Once
from canary.gating.packages import Catalog, pythons


def _allowed(requires_python: str) -> SpecifierSet:
    try:
        return SpecifierSet(requires_python)
    except InvalidSpecifier:
        return SpecifierSet()  # The backend or twine says what is wrong with it.


class Interpreters:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._own = Version(platform.python_version().rstrip("+"))
        self._installed: Once[dict[Version, str]] = Once()

    def installed(self) -> dict[Version, str]:
        found = self._installed.get(None, lambda: pythons.installed(self._catalog.uv))
        return {**found, self._own: sys.executable}

    def supported(self, requires_python: str) -> dict[Version, str]:
        """Return the path of one interpreter for each minor version, oldest first."""
        installed = self.installed()
        allowed = sorted(v for v in installed if v.base_version in _allowed(requires_python))
        if not allowed:
            raise Trouble(
                f"no Python {requires_python} was found. Install one with `uv python install "
                f"'{requires_python}'`, or give its path with --python."
            )
        return {v: installed[v] for v in {v.release[:2]: v for v in allowed}.values()}

    def for_building(self, requires_python: str, asked: tuple[str, ...]) -> str:
        if asked:
            return self._catalog.python(asked[0]).path
        if self._own.base_version in _allowed(requires_python):
            return sys.executable
        return list(self.supported(requires_python).values())[-1]
