"""Published releases, whose changes are known from elsewhere."""

import json
from pathlib import Path

import pytest

from canary.cli import main

pytestmark = pytest.mark.real_index
PIXELAGENT = Path(__file__).parents[1] / "pixelagent"


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.setenv("CANARY_CACHE_DIR", str(tmp_path.parent / "real-cache"))

    def run(*arguments):
        main(["api", *map(str, arguments), "--json", str(tmp_path / "report.json")])
        return json.loads((tmp_path / "report.json").read_text())

    return run


def test_all_that_the_guide_of_agentex_lists_is_found(report):
    changes = report("diff", "agentex-sdk==0.14.0", "agentex-sdk==0.15.0")["changes"]

    def names(kind, **facts):
        fitting = (c for c in changes if {"kind": kind, **facts}.items() <= c.items())
        return {change["path"].rpartition(".")[2] for change in fitting}

    shimmed = {"OpenAITurn", "openai_usage_to_turn_usage", "convert_openai_to_agentex_events"}
    assert names("removed", public=True) == {
        "create_langgraph_tracing_handler",
        "create_pydantic_ai_tracing_handler",
    }
    assert names("removed") > {"AgentexLangGraphTracingHandler", "AgentexPydanticAITracingHandler"}
    assert names("moved", public=True, breaking=False) == {
        "stream_langgraph_events",
        "emit_langgraph_messages",
        "stream_pydantic_ai_events",
    }
    assert names("moved", shim=True) >= shimmed
    assert names("added", public=True) >= {*shimmed, "run_turn", "OpenAIAgentsTurnResult"}
    assert "PydanticAITurn" in names("signature", breaking=True)


@pytest.mark.parametrize(("version", "lines"), [("0.3.15", []), ("0.4.0", [103, 133, 159])])
def test_the_calls_that_pixeltable_broke_are_found(report, version, lines):
    subject = ("--project", PIXELAGENT, "--subject", "pixelagent==0.1.5")

    findings = report("check", *subject, "--against", f"pixeltable=={version}")["findings"]

    in_code = [(f["file"], f["line"]) for f in findings if f["file"].endswith(".py")]
    assert in_code == [("pixelagent/anthropic/agent.py", line) for line in lines]


def test_pixeltables_rules_and_deprecations(report, tmp_path):
    lines = {
        "import pixeltable as pxt": None,
        "from pixeltable.functions import openai": None,
        "from pixeltable.iterators import AudioSplitter": None,
        "@pxt.udf": "refuses a UDF",
        "def f(t): ...": None,
        "t.text.similarity('x')": "positional",
        "t.text.similarity(string='x')": None,
        "audio_splitter(t.audio, overlap_sec=1)": "now takes duration",
        "t.audio_chunk": "audio_segment",
        "AudioSplitter.create": "deprecated",
        "openai.vision": "deprecated",
    }
    (script := tmp_path / "script.py").write_text("\n".join(lines))

    # Later releases have removed what this one deprecates.
    against = ("--against", "pixeltable==0.7.18")
    findings = report("check", script, "--project", PIXELAGENT, *against)["findings"]

    expected = {number: text for number, text in enumerate(lines.values(), start=1) if text}
    assert {f["line"] for f in findings} == expected.keys()
    assert all(expected[finding["line"]] in finding["message"] for finding in findings)
