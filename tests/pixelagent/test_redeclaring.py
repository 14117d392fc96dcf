"""Constructing an agent under a name that is already taken."""

import pixeltable as pxt
from agent_tools import local_time, weather
from providers import new_agent
from releases import needs_0_2
from stand_in import CITY

pytestmark = needs_0_2("schema reconciliation and SchemaConflict")


def redeclare(provider, agent, **changes):
    """Return the agent as declared anew and None, or None and the SchemaConflict."""
    from pixelagent.core.errors import SchemaConflict

    try:
        return new_agent(provider, name=agent.directory, **changes), None
    except SchemaConflict as conflict:
        return None, conflict


def table_versions(agent):
    tables = (agent.memory, agent.agent, agent.tools_table)
    return [(table.get_metadata()["id"], table.get_metadata()["version"]) for table in tables]


def test_same_declaration_changes_nothing(provider, stand_in):
    agent = new_agent(provider, tools=pxt.tools(weather))
    agent.chat("Good morning")
    before = table_versions(agent)

    again = new_agent(provider, name=agent.directory, tools=pxt.tools(weather))

    assert table_versions(again) == before
    assert again.memory.count() == 2
    assert len(stand_in.requests) == 1


def test_changed_model_is_applied_or_refused(provider, stand_in):
    agent = new_agent(provider, model="old-model")
    agent.chat("Good morning")

    changed, conflict = redeclare(provider, agent, model="new-model")

    if conflict:
        assert "reset=True" in str(conflict)
    else:
        changed.chat("Good evening")
        assert [request.model for request in stand_in.requests] == ["old-model", "new-model"]


def test_changed_toolset_is_applied_or_refused(provider, stand_in):
    agent = new_agent(provider, tools=pxt.tools(weather))

    changed, conflict = redeclare(provider, agent, tools=pxt.tools(local_time))

    if conflict:
        assert "reset=True" in str(conflict)
    else:
        changed.tool_call("What time is it?")
        offer, follow_up = stand_in.requests
        assert offer.tools == ["local_time"]
        assert f"noon in {CITY}" in follow_up.text
