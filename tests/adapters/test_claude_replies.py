"""The exact bytes of each decision on both of Claude's routes, and the rest of the MCP one."""

import json

import pytest

from nucleic.adapters.base import Asked, Endpoint, Output, Unusable, Withdrawn
from nucleic.core.transcript.calls import Decision
from tests.adapters.claude_wire import GATED, HANDSHAKE, adapter, ask, hear, in_turn

ENDPOINT = Endpoint("http://127.0.0.1:1/mcp", "t0ken")
BASH = ("Bash", {"command": "ls"})
PLAN = ("ExitPlanMode", {"plan": "Do it."})
QUESTIONS = ("AskUserQuestion", {"questions": [{"question": "A"}, {"question": "B"}]})

every_decision = pytest.mark.parametrize(
    ("call", "decision", "answer"),
    [
        (BASH, {"allow": True}, b'{"behavior":"allow"}'),
        (
            BASH,
            {"allow": True, "input": {"command": "pwd"}},
            b'{"behavior":"allow","updatedInput":{"command":"pwd"}}',
        ),
        (BASH, {"allow": False}, b'{"behavior":"deny","message":"The user denied this."}'),
        (BASH, {"allow": False, "message": "No.\n"}, b'{"behavior":"deny","message":"No.\\n"}'),
        (BASH, {"allow": False, "hint": "Rule."}, b'{"behavior":"deny","message":"Rule."}'),
        (
            BASH,
            {"allow": False, "hint": "Rule.", "message": "No."},
            b'{"behavior":"deny","message":"No."}',
        ),
        (
            BASH,
            {"allow": False, "stop": True},
            b'{"behavior":"deny","message":"The user denied this.","interrupt":true}',
        ),
        (PLAN, {"allow": True}, b'{"behavior":"allow"}'),
        (PLAN, {"allow": False, "message": "Less."}, b'{"behavior":"deny","message":"Less."}'),
        (
            QUESTIONS,
            {"allow": True, "answers": ("1", "2")},
            b'{"behavior":"allow","updatedInput":{"questions":[{"question":"A"},{"question":"B"}],'
            b'"answers":{"A":"1","B":"2"}}}',
        ),
        (QUESTIONS, {"allow": False}, b'{"behavior":"deny","message":"The user denied this."}'),
    ],
)


def response(request_id, **answer):
    body = {"subtype": "success", "request_id": request_id, "response": answer}
    return {"type": "control_response", "response": body}


def tool_use(**members):
    block = {"type": "tool_use", "id": "t", "name": "Bash", "input": {}}
    return {"type": "assistant", "message": {"id": "m", "content": [block]}, **members}


def post(claude, number, method, params, **members):
    return claude.called(
        number, json.dumps({"method": method, "params": params, **members}).encode()
    )


def approve(claude, tool="Bash", given=None):
    arguments = {"tool_name": tool, "input": given or {"command": "ls"}, "tool_use_id": "t"}
    return post(claude, 1, "tools/call", {"name": "approve", "arguments": arguments}, id=7)


@pytest.fixture
def claude():
    claude = adapter(endpoint=ENDPOINT)
    claude.start()
    hear(claude, HANDSHAKE, GATED, response("mcp_set_servers-2"))
    return claude


@every_decision
def test_over_stdio_a_decision_is_these_bytes_without_claudes_suggestions(call, decision, answer):
    claude = in_turn()
    hear(claude, ask("r", *call, permission_suggestions=[{"type": "setMode", "mode": "auto"}]))
    assert claude.decide("r", Decision(**decision)).to_agent == (
        b'{"type":"control_response","response":{"subtype":"success","request_id":"r",'
        b'"response":%b}}\n' % answer
    )


@every_decision
def test_by_mcp_a_decision_is_these_bytes_once(claude, call, decision, answer):
    hear(claude, tool_use())
    [asked] = approve(claude, *call).reports
    text = answer.replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    body = b'{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"%b"}]}}\n' % text
    assert claude.decide(asked.key, Decision(**decision)) == Output(to_callers=[(1, body)])
    assert claude.decide(asked.key, Decision(**decision)) == Output()


def test_a_call_that_overtakes_stdout_is_still_known_as_a_subagents(claude):
    early = approve(claude)
    assert early.reports == []
    probe = json.loads(early.to_agent)["request_id"]
    asked = hear(claude, tool_use(agent_id="sub"), response(probe)).reports[-1]
    assert (type(asked), asked.request.subagent) == (Asked, "sub")


@pytest.mark.parametrize("how", ["cancels", "hangs up"])
def test_a_call_is_withdrawn_when_its_caller(claude, how):
    hear(claude, tool_use())
    [asked] = approve(claude).reports
    if how == "cancels":
        output = post(claude, 2, "notifications/cancelled", {"requestId": 7})
    else:
        output = claude.called(1, None)
    assert output.reports == [Withdrawn(asked.key)]
    assert claude.decide(asked.key, Decision(allow=True)) == Output()


def test_a_call_that_its_cancellation_overtook_is_never_asked(claude):
    post(claude, 2, "notifications/cancelled", {"requestId": 7})
    assert approve(claude) == Output(to_callers=[(1, b"")])


def test_a_call_that_cannot_be_read_is_denied_at_once(claude):
    hear(claude, tool_use())
    [(_, body)] = approve(claude, given="ls").to_callers
    assert json.loads(json.loads(body)["result"]["content"][0]["text"])["behavior"] == "deny"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"\xff", -32700),
        (b"[]", -32700),
        (b'{"id":1,"method":"server/discover"}', -32601),
        (b'{"id":1,"method":"tools/call","params":7}', -32602),
    ],
)
def test_any_other_call_gets_an_error(claude, body, code):
    [(_, answer)] = claude.called(1, body).to_callers
    assert json.loads(answer)["error"]["code"] == code


def test_the_token_goes_over_stdin_alone_and_past_any_proxy():
    claude = adapter(endpoint=ENDPOINT)
    env = claude.environment({"HTTP_PROXY": "http://proxy.invalid", "NO_PROXY": "mine"})
    assert env["NO_PROXY"] == env["no_proxy"] == "mine,127.0.0.1"
    assert "t0ken" not in f"{claude.argv()} {env} {claude.launch}"
    assert b"Bearer t0ken" in claude.start().to_agent


def test_a_claude_that_cannot_reach_the_tool_is_given_no_prompt():
    claude = adapter(endpoint=ENDPOINT)
    claude.start()
    failure = response("mcp_set_servers-2", errors={"nucleic": "blocked by policy"})
    assert [type(each) for each in hear(claude, HANDSHAKE, GATED, failure).reports] == [Unusable]
