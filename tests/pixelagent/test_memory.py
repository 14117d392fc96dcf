"""What an agent remembers, and what it sends back as history."""

import pixeltable as pxt
import pytest
from providers import new_agent
from releases import installed, known_fault, needs_0_2


@needs_0_2("conversation_id")
def test_conversations_are_kept_apart(provider, stand_in):
    agent = new_agent(provider)

    agent.chat("I like tea", conversation_id="ada")
    agent.chat("I like coffee", conversation_id="bob")
    agent.chat("What do I like?", conversation_id="ada")

    _, bob, ada = stand_in.requests
    assert "I like tea" not in bob.text
    assert "I like tea" in ada.text
    assert "I like coffee" not in ada.text


@needs_0_2("a settled order of history")
@known_fault(
    ["openai", "anthropic", "gemini"],
    when=installed("pixelagent", "==0.2.0"),
    reason="history is read newest first, and only the Bedrock agent turns it round",
    raises=AssertionError,
    match="history is out of order",
)
def test_history_is_sent_oldest_first(provider, stand_in):
    agent = new_agent(provider)

    for message in ("first", "second", "third"):
        agent.chat(message)

    text = stand_in.requests[-1].text
    assert text.index("first") < text.index("second"), "history is out of order"


@needs_0_2("all-or-nothing turns")
def test_failed_turn_writes_no_memory(provider, stand_in):
    agent = new_agent(provider)
    stand_in.models_are_retired = True

    with pytest.raises(pxt.Error):
        agent.chat("Good morning")

    assert len(stand_in.requests) == 1
    assert agent.memory.count() == 0
