"""Settings given to one turn reach the provider, and last for that turn only."""

from providers import SYSTEM_PROMPT, new_agent
from releases import needs_0_2

pytestmark = needs_0_2("per-turn overrides")


def test_overrides_last_one_turn(provider, stand_in):
    agent = new_agent(provider, max_tokens=200)
    options = {
        "openai": {"stop": ["END"]},
        "anthropic": {"stop_sequences": ["END"]},
        "gemini": {"stop_sequences": ["END"]},
        "bedrock": {"stopSequences": ["END"]},
    }[provider]

    agent.chat("Good morning", system_prompt="Be a pirate.", max_tokens=50, model_kwargs=options)
    agent.chat("Good evening")

    assert [(sent.system, sent.max_tokens, sent.stop) for sent in stand_in.requests] == [
        ("Be a pirate.", 50, ["END"]),
        (SYSTEM_PROMPT, 200, None),
    ]
