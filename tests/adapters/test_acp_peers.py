"""The ACP adapter against the official SDK, and `fake-acp` against the SDK's schema."""

import os
import sys
from pathlib import Path

import pytest

from nucleic.adapters.acp.adapter import AcpAdapter
from nucleic.adapters.base import Asked, ResumeRefused
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import Message, Raw, Usage
from tests.recording.acp_scenarios import decided
from tests.recording.driver import Stage
from tests.support.stand_in_agents import stand_in

SDK_AGENT = (sys.executable, "-P", str(Path(__file__).with_name("sdk_agent.py")))


def stage_for(program, root):
    env = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    return Stage(AcpAdapter, program, env | {"HOME": str(root)}, root)


@pytest.mark.long
def test_an_agent_on_the_official_sdk_understands_every_decision_and_a_resume(tmp_path):
    with stage_for(SDK_AGENT, tmp_path) as stage:
        lost, agent = stage.launch(resume_id="two"), stage.launch(resume_id="one")
        fresh = stage.launch()
        lost.until(ResumeRefused)
        assert fresh.ready().native_id == "one"
        assert agent.ready().version == "for-nucleic"
        decisions = Decision(allow=True), Decision(allow=False), Decision(allow=False, stop=True)
        outcomes = [decided(agent, "ls", decision).outcome for decision in decisions]
        assert outcomes == ["completed", "completed", "interrupted"]
        assert [each.text for each in agent.all(Message)] == ["allow_once", "reject_once"]
        assert {each.request.action.command for each in agent.all(Asked)} == {"ls"}
        assert [each.tokens_in for each in agent.all(Usage)] == [10, 10]
        assert (agent.all(Raw), agent.stderr()) == ([], "")


def test_the_stand_in_and_the_adapter_both_keep_to_the_schema(tmp_path):
    from acp import schema  # It takes a second, which only this test should pay.

    with stage_for((str(stand_in("acp")),), tmp_path) as stage:
        agent = stage.ready(plan=True, model="large")
        script, allow = "PLAN: Do it\nWRITE: a b\nRUN: cat a", Decision(allow=True)
        assert decided(agent, script, allow, allow, allow).outcome == "completed"
    assert [each.request.approval_kind for each in agent.all(Asked)] == ["plan", "tool", "tool"]
    shapes = {
        "initialize": schema.InitializeRequest,
        "session/new": schema.NewSessionRequest,
        "session/set_config_option": schema.SetSessionConfigOptionSelectRequest,
        "session/set_mode": schema.SetSessionModeRequest,
        "session/prompt": schema.PromptRequest,
        "session/update": schema.SessionNotification,
        "session/request_permission": schema.RequestPermissionRequest,
    }
    messages = [row.get("in") or row.get("out") or {} for row in agent.rows]
    calls = [message for message in messages if "method" in message]
    assert {call["method"] for call in calls} == shapes.keys()
    for call in calls:
        shapes[call["method"]].model_validate(call["params"])
