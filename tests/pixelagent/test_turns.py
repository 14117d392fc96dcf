"""A turn of each kind completes, and the provider receives what its API expects.

Only API that every pixelagent release has is used here.
"""

import io

import pixeltable as pxt
from agent_tools import weather
from PIL import Image
from providers import SYSTEM_PROMPT, new_agent
from releases import installed, known_fault
from stand_in import ANSWER, CITY


def test_agent_constructs(provider, stand_in):
    agent = new_agent(provider)

    assert len(agent.agent.select(agent.agent.agent_response).collect()) == 0
    assert agent.memory.count() == 0
    assert stand_in.requests == []


def test_chat(provider, stand_in):
    agent = new_agent(provider)

    assert agent.chat("Good morning") == ANSWER

    [request] = stand_in.requests
    assert request.model == agent.model
    assert request.system == SYSTEM_PROMPT
    assert "Good morning" in request.text
    assert SYSTEM_PROMPT not in request.text
    if provider == "anthropic":
        assert request.max_tokens, "Anthropic refuses a request without max_tokens"
    remembered = {(row["role"], row["content"]) for row in agent.memory.collect()}
    assert remembered == {("user", "Good morning"), ("assistant", ANSWER)}


@known_fault(
    ["anthropic"],
    when=installed("pixelagent", "==0.2.0") and installed("anthropic", ">=1"),
    reason="chat_kwargs become arguments of Anthropic's SDK, which dropped temperature in 1.0",
    raises=pxt.Error,
    match="unexpected keyword argument 'temperature'",
)
def test_chat_with_temperature(provider, stand_in):
    agent = new_agent(provider, chat_kwargs={"temperature": 0.25})

    assert agent.chat("Good morning") == ANSWER

    [request] = stand_in.requests
    assert request.temperature == 0.25


def test_image_turn(provider, stand_in):
    picture = Image.new("RGB", (24, 16), "red")

    assert new_agent(provider).chat("What is this?", image=picture) == ANSWER

    [request] = stand_in.requests
    assert "What is this?" in request.text
    assert [Image.open(io.BytesIO(data)).size for data in request.images] == [picture.size]


def test_tool_call(provider, stand_in):
    agent = new_agent(provider, tools=pxt.tools(weather))

    assert agent.tool_call("How is the weather?") == ANSWER

    offer, follow_up = stand_in.requests
    assert offer.tools == ["weather"]
    assert "How is the weather?" in offer.text
    assert f"sunny in {CITY}" in follow_up.text


@known_fault(
    ["anthropic"],
    when=installed("pixelagent", "==0.2.0"),
    reason="both Anthropic calls share one options dict, into which Pixeltable writes the tools",
    raises=AssertionError,
    match="tools are offered again",
)
def test_tool_result_is_sent_without_tools(provider, stand_in):
    new_agent(provider, tools=pxt.tools(weather)).tool_call("How is the weather?")

    _, follow_up = stand_in.requests
    assert not follow_up.tools, "tools are offered again, and a second call would be the answer"
