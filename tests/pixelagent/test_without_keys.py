"""With no key only the provider's call fails, which tells a missing key from a broken schema."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from providers import new_agent
from releases import needs_0_2
from turn_without_key import insert_turn, prepare_process

pytestmark = needs_0_2("the columns that this test writes")

CREDENTIAL_ERRORS = {
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "bedrock": "Unable to locate credentials",
}


@pytest.fixture(scope="module")
def process_without_keys(stand_in_server):
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, initializer=prepare_process) as process:
        yield process


def test_only_the_response_column_fails(provider, process_without_keys, stand_in):
    agent = new_agent(provider)

    row = process_without_keys.submit(insert_turn, agent.directory, "Good morning").result()

    assert row["prompt_error"] is None
    assert "Good morning" in str(row["prompt"])
    assert CREDENTIAL_ERRORS[provider] in row["response_error"]
    assert stand_in.requests == []
