"""The models that pixelagent defaults to still answer. A provider's error is always a failure."""

import pixeltable as pxt
import pytest
from providers import chat_with_default_model, missing_keys
from releases import needs_0_2

UNKNOWN_MODEL_ERRORS = {
    "openai": "does not exist or you do not have access",
    "anthropic": "not_found_error",
    "gemini": "is not found for API version",
    "bedrock": "model identifier is invalid",
}


@pytest.mark.live
def test_default_model_answers(provider):
    if missing := missing_keys(provider):
        pytest.skip(f"not set: {', '.join(missing)}")

    assert chat_with_default_model(provider).strip()


@needs_0_2("one exception type for a provider's error across its Pixeltable range")
def test_retired_default_model_would_fail(provider, stand_in):
    stand_in.models_are_retired = True

    with pytest.raises(pxt.Error, match=UNKNOWN_MODEL_ERRORS[provider]):
        chat_with_default_model(provider)
