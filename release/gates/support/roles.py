"""Tell what a file of a package is for."""

import functools
import re

from canary.gating.packages import Archive, imports

# What projects keep inside a package, and no user's program reads.
_FOR_DEVELOPERS = re.compile(
    r"(^|/)(tests?|testsuite|docs?|examples?|benchmarks?|__pycache__|[^/]*\.egg-info)/"
    r"|(^|/)(test_[^/]*|[^/]*_tests?|tests|conftest)\.py$|(^|/)\.[^/]+(/|$)|\.(py[co]|pot?)$"
    r"|(^|/)(README|CHANGE(S|LOG)|CONTRIBUTING|TODO|AGENTS|CLAUDE|LICEN[CS]E)(\.(md|rst|txt))?$"
    r"|(^|/)(Makefile|CMakeLists\.txt|meson\.build|Cargo\.(toml|lock)|BUILD(\.bazel)?|ruff\.toml)$"
)
_QUOTED = re.compile(rb"""["'/]([\w.-]+)(?=["'/])""")
_ABOUT_PATHS = re.compile(rb"(?i)/|path|file|dir\b|dirname|folder|resource|open\(|loader|get_data")
COMPILED = (".so", ".pyd", ".dll", ".dylib")
COMPILED_FROM = re.compile(r"\.(c|cc|cpp|cxx|h|hh|hpp|m|cu|f|f90|rs|pyx|pxd|pxi)(\.in|\.tp)?$")


def is_for_developers(file: str) -> bool:
    return bool(_FOR_DEVELOPERS.search(file))


@functools.lru_cache(maxsize=4)
def _quoted(wheel: Archive) -> frozenset[bytes]:
    files = (f for f in wheel.files if f.endswith(".py") and not imports.TEST_FILE.search(f))
    lines = (line for file in files for line in wheel.content(file).splitlines())
    # A word without an ending, such as "version", names a file only where paths are at hand.
    return frozenset(
        word
        for line in lines
        for word in _QUOTED.findall(line)
        if b"." in word or _ABOUT_PATHS.search(line)
    )


def is_named(wheel: Archive, name: str) -> bool:
    """Say whether the wheel's code spells a file's or a folder's name out."""
    return name.encode() in _quoted(wheel)
