"""What other versions of the agents, and their vendors' real services, do differently."""

import json

import pytest

from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import (
    Notice,
    Raw,
    ToolFinished,
    ToolStarted,
    TurnFinished,
    Usage,
)
from tests.adapters import claude_wire as wire
from tests.adapters.acp_talk import Talk
from tests.adapters.claude_wire import hear

REJECTED = {"status": "rejected", "resetsAt": 1_900_000_000}


def claude_of(version):
    claude = wire.adapter()
    claude.start()
    answer = wire.HANDSHAKE["response"] | {"response": {"claude_code_version": version}}
    return claude, hear(claude, wire.HANDSHAKE | {"response": answer}, wire.GATED).reports


def only(kind, reports):
    return [report for report in reports if isinstance(report, kind)]


@pytest.mark.parametrize(
    ("version", "echoes"), [(None, True), ("2.1.99", True), ("2.1.206", True), ("2.1.207", False)]
)
def test_an_allow_repeats_the_input_for_a_claude_that_may_need_it(version, echoes):
    claude, _ = claude_of(version)
    hear(claude, wire.ask())
    answer = json.loads(claude.decide("r", Decision(allow=True)).to_agent)["response"]["response"]
    assert answer == {"behavior": "allow"} | ({"updatedInput": {"command": "ls"}} if echoes else {})


@pytest.mark.parametrize("in_handshake", ["2.0.9", None])
def test_an_old_claude_is_warned_of_once(in_handshake):
    claude, reports = claude_of(in_handshake)
    init = wire.INIT | {"claude_code_version": "2.0.9"}
    reports += hear(claude, init, wire.result(), init).reports
    [notice] = only(Notice, reports)
    assert notice.code == "agent_too_old"
    assert "2.0.9" in notice.text and "npm install -g @anthropic-ai/claude-code" in notice.text


@pytest.mark.parametrize("agent", ["gemini", "opencode"])
@pytest.mark.parametrize(("version", "is_old"), [("0.9.0", True), ("10.0.0", False), ("?", False)])
def test_an_old_acp_agent_is_warned_of(agent, version, is_old):
    talk = Talk(agent)
    talk.answer({"protocolVersion": 1, "agentInfo": {"name": "it", "version": version}})
    talk.hear(method="_nucleic/gated", params={})
    talk.answer({"sessionId": "s"})
    assert [notice.code for notice in talk.all(Notice)] == ["agent_too_old"] * is_old


@pytest.mark.parametrize(
    ("name", "spent"),
    [
        ("@agentclientprotocol/claude-agent-acp", [(100, 20), (100, 20), (150, 30)]),
        ("@zed-industries/claude-code-acp", [(100, 20), (100, 20), (150, 30)]),
        ("one-that-gives-totals", [(100, 20), (50, 10)]),
    ],
)
def test_tokens_that_are_reported_for_each_turn_are_counted_whole(name, spent):
    talk = Talk()
    talk.answer({"protocolVersion": 1, "agentInfo": {"name": name, "version": "1.0.0"}})
    talk.answer({"sessionId": "s"})
    for cached, written in ((97, 20), (97, 20), (147, 30)):
        usage = {"inputTokens": 3, "cachedReadTokens": cached, "outputTokens": written}
        usage["totalTokens"] = sum(usage.values())
        talk.prompt().answer({"stopReason": "end_turn", "usage": usage})
    assert [(each.tokens_in, each.tokens_out) for each in talk.all(Usage)] == spent


@pytest.mark.parametrize(
    ("kind", "content", "status", "output"),
    [
        ("advisor", {"type": "advisor_result", "text": "Split it."}, "ok", "Split it."),
        (
            "advisor",
            {"type": "advisor_redacted_result", "encrypted_content": "x"},
            "ok",
            "[advisor_redacted_result]",
        ),
        ("advisor", {"type": "advisor_tool_result_error", "error_code": "busy"}, "failed", "busy"),
        ("web_search", [{"title": "A", "url": "u"}, {"title": "B", "url": "v"}], "ok", "A u\nB v"),
        ("bash_code_execution", {"stdout": "", "stderr": "no", "return_code": 1}, "failed", "no"),
        ("mcp", "plain", "ok", "plain"),
    ],
)
def test_a_tool_that_runs_on_the_server_is_a_tool_call(kind, content, status, output):
    use = "mcp_tool_use" if kind == "mcp" else "server_tool_use"
    blocks = (
        {"type": use, "id": "srv", "name": kind, "input": {}},
        {"type": f"{kind}_tool_result", "tool_use_id": "srv", "content": content},
    )
    messages = ({"type": "assistant", "message": {"id": "m", "content": [b]}} for b in blocks)
    reports = hear(wire.in_turn(), *messages).reports
    assert only(Raw | Notice, reports) == []
    assert [(each.tool_id, each.tool) for each in only(ToolStarted, reports)] == [("srv", kind)]
    assert only(ToolFinished, reports) == [
        ToolFinished(tool_id="srv", status=status, output=output)
    ]


def ending_after(claude, limits, **result):
    events = ({"type": "rate_limit_event", "rate_limit_info": limit} for limit in limits)
    [ending] = only(TurnFinished, hear(claude, *events, wire.result(**result)).reports)
    return ending


def test_a_rejection_makes_a_failed_turn_limited_and_is_forgotten_afterwards():
    claude = wire.in_turn()
    ending = ending_after(claude, [REJECTED], is_error=True, api_error_status=429)
    assert (ending.outcome, ending.resets_at) == ("limited", "2030-03-17T17:46:40Z")
    hear(claude, wire.INIT)
    assert ending_after(claude, [], is_error=True).outcome == "failed"


@pytest.mark.parametrize(
    ("limits", "result", "outcome"),
    [
        ([REJECTED], {}, "completed"),
        ([REJECTED, {"status": "allowed"}], {"is_error": True}, "failed"),
        ([REJECTED | {"overageStatus": "allowed"}], {"is_error": True}, "failed"),
        ([REJECTED], {"is_error": True, "api_error_status": 500}, "failed"),
        ([REJECTED], {"is_error": True, "subtype": "error_max_turns"}, "failed"),
    ],
)
def test_a_rejection_that_did_not_end_the_turn_is_no_limit(limits, result, outcome):
    assert ending_after(wire.in_turn(), limits, **result).outcome == outcome
