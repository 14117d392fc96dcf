"""Marks for what holds only in some releases."""

from importlib.metadata import PackageNotFoundError, version

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from providers import PROVIDERS


def installed(package, specifier):
    """Whether the installed release matches; a pre-release counts as the release it leads to."""
    try:
        return Version(version(package)).base_version in SpecifierSet(specifier)
    except PackageNotFoundError:
        return False


def needs_0_2(feature):
    return pytest.mark.skipif(
        installed("pixelagent", "<0.2"), reason=f"pixelagent before 0.2 lacks {feature}"
    )


def known_fault(providers, *, when, reason, raises, match):
    """Run a test for every provider, and expect one exact failure of those that are named."""
    marks = []
    if when:
        failure = pytest.RaisesExc(raises, match=match)
        marks = [pytest.mark.xfail(reason=reason, raises=failure, strict=True)]
    cases = [pytest.param(name, marks=marks if name in providers else []) for name in PROVIDERS]
    return pytest.mark.parametrize("provider", cases)
