"""The suite's own guard: a deprecation must fail the test in which it is issued."""

import warnings

import pytest
from pixeltable import exceptions
from releases import installed

pytestmark = pytest.mark.skipif(
    installed("pixelagent", "<0.2"), reason="deprecations stay warnings before pixelagent 0.2"
)


def test_pixeltable_deprecation_is_an_error():
    with pytest.raises(DeprecationWarning, match="going away"):
        warnings.warn("going away", exceptions.PixeltableDeprecationWarning, stacklevel=1)


def test_plain_deprecation_caused_by_pixelagent_is_an_error():
    with pytest.raises(DeprecationWarning, match="going away"):
        warnings.warn_explicit(
            "going away", DeprecationWarning, "base.py", 1, module="pixelagent.core.base"
        )
