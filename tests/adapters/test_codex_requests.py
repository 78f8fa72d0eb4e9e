"""What an approval shows, and the exact bytes of each reply."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nucleic.adapters.base import Asked, Withdrawn
from nucleic.adapters.codex.tools import unwrapped
from nucleic.core.limits import LINE_BYTES_MAX, PENDING_APPROVALS_MAX
from nucleic.core.transcript.calls import Action, Decision
from nucleic.core.transcript.events import Notice, Raw, ToolFinished, TurnFinished
from tests.adapters.codex_talk import COMMAND, Talk

ALLOW, DENY, STOP = Decision(allow=True), Decision(allow=False), Decision(allow=False, stop=True)
APPROVE_COMMAND = "item/commandExecution/requestApproval"
APPROVE_CHANGE = "item/fileChange/requestApproval"
UNREADABLE = b'{"id":7,"error":{"code":-32602,"message":"it could not be read"}}\n'
HINT = Decision(allow=False, hint="A rule denies it.")
STOP_WITH_REASON = Decision(allow=False, stop=True, message="No.")
CHANGED = Decision(allow=True, input={"command": "ls"})
CHANGE = (APPROVE_CHANGE, {"itemId": "f"})
QUESTION = ("item/tool/requestUserInput", {"questions": [{"id": "q", "question": "Which?"}]})
PERMISSIONS = ("item/permissions/requestApproval", {"permissions": {"network": {"enabled": True}}})
MCP = {"serverName": "s", "mode": "form", "message": "May I?", "requestedSchema": {}}
ELICITATION = ("mcpServer/elicitation/request", MCP)


@pytest.fixture
def talk():
    return Talk.in_turn()


def ask_change(talk, *changes, **params):
    talk.item("started", type="fileChange", id="f", changes=changes)
    (asked,) = talk.request(APPROVE_CHANGE, itemId="f", **params).reports
    return asked.request


@pytest.mark.parametrize(
    ("request_", "decision", "result"),
    [
        ((APPROVE_COMMAND, COMMAND), ALLOW, b'{"decision":"accept"}'),
        ((APPROVE_COMMAND, COMMAND), DENY, b'{"decision":"decline"}'),
        ((APPROVE_COMMAND, COMMAND), STOP, b'{"decision":"cancel"}'),
        ((APPROVE_COMMAND, COMMAND), HINT, b'{"decision":"decline"}'),
        ((APPROVE_COMMAND, COMMAND), STOP_WITH_REASON, b'{"decision":"cancel"}'),
        ((APPROVE_COMMAND, COMMAND), CHANGED, b'{"decision":"decline"}'),
        (CHANGE, ALLOW, b'{"decision":"accept"}'),
        (CHANGE, DENY, b'{"decision":"decline"}'),
        (CHANGE, HINT, b'{"decision":"decline"}'),
        (CHANGE, STOP, b'{"decision":"cancel"}'),
        (QUESTION, Decision(allow=True, answers=("A",)), b'{"answers":{"q":{"answers":["A"]}}}'),
        (QUESTION, DENY, b'{"answers":{}}'),
        (PERMISSIONS, ALLOW, b'{"permissions":{"network":{"enabled":true}},"scope":"turn"}'),
        (PERMISSIONS, DENY, b'{"permissions":{},"scope":"turn"}'),
        (ELICITATION, ALLOW, b'{"action":"accept","content":{}}'),
        (ELICITATION, DENY, b'{"action":"decline"}'),
    ],
)
def test_each_decision_is_sent_once_in_these_bytes(talk, request_, decision, result):
    method, params = request_
    change = {"path": "/w/a", "kind": {"type": "add"}, "diff": ""}
    talk.item("started", type="fileChange", id="f", changes=[change])
    (asked,) = talk.request(method, 7, **params).reports
    assert talk.do("decide", asked.key, decision).to_agent == b'{"id":7,"result":%b}\n' % result
    assert talk.do("decide", asked.key, ALLOW).to_agent == b""


def test_the_reason_for_a_denial_goes_ahead_of_it_as_a_steer(talk):
    decision = Decision(allow=False, message="Use make.")
    assert talk.do("decide", talk.ask_command().key, decision).to_agent == (
        b'{"id":5,"method":"turn/steer","params":{"threadId":"main","expectedTurnId":"t1",'
        b'"input":[{"type":"text","text":"Use make."}]}}\n'
        b'{"id":0,"result":{"decision":"decline"}}\n'
    )
    assert [each.code for each in talk.refuse("turn/steer", "no").reports] == ["reason_lost"]


def test_stopping_at_a_question_interrupts_the_turn(talk):
    (asked,) = talk.request(QUESTION[0], **QUESTION[1]).reports
    assert talk.do("decide", asked.key, STOP).to_agent == (
        b'{"id":0,"result":{"answers":{}}}\n'
        b'{"id":5,"method":"turn/interrupt","params":{"threadId":"main","turnId":"t1"}}\n'
    )


def test_stopping_at_a_subagents_request_ends_the_main_turn_too(talk):
    asked = talk.ask_command(thread="sub")
    talk.do("decide", asked.key, STOP)
    assert asked.request.subagent == "sub"
    assert talk.sent[-2]["result"] == {"decision": "cancel"}
    assert talk.sent[-1]["params"] == {"threadId": "main", "turnId": "t1"}


def test_changed_input_never_runs_the_original(talk):
    talk.do("decide", talk.ask_command().key, Decision(allow=True, input={"command": "ls"}))
    assert talk.sent[-1]["result"] == {"decision": "decline"}


def test_a_request_with_the_id_of_our_own_call_is_not_taken_for_its_answer(talk):
    talk.do("steer", "more", "n2")
    assert talk.ask_command(talk.sent[-1]["id"]).request.summary == "touch a"
    talk.end()
    assert talk.all(TurnFinished) == []  # The steer's call still awaits its answer.


def test_a_withdrawn_request_gets_no_reply_even_when_its_id_comes_again(talk):
    first = talk.ask_command()
    assert talk.tell("serverRequest/resolved", requestId=0).reports == [
        Withdrawn(first.key),
        ToolFinished(tool_id="c0", status="interrupted"),
    ]
    talk.ask_command(command="rm -r .")
    assert talk.do("decide", first.key, ALLOW).to_agent == b""


def test_two_live_requests_with_one_id_are_both_declined(talk):
    first = talk.ask_command()
    talk.request(APPROVE_COMMAND, 0, command="rm -r .")
    assert (talk.all(Asked), talk.all(Withdrawn)) == ([first], [Withdrawn(first.key)])
    assert "error" in talk.sent[-1]


@pytest.mark.parametrize(
    ("method", "params"),
    [
        (APPROVE_COMMAND, {}),
        (APPROVE_COMMAND, {"command": ["ls"]}),
        (APPROVE_CHANGE, {"itemId": "never announced"}),
        (QUESTION[0], {"questions": []}),
        (ELICITATION[0], MCP | {"mode": "new"}),
    ],
)
def test_a_malformed_request_is_declined_at_once(talk, method, params):
    output = talk.request(method, 7, **params)
    assert output.to_agent == UNREADABLE
    assert [type(report) for report in output.reports] == [Notice, Raw]


def test_a_request_of_an_unknown_method_is_declined_at_once(talk):
    output = talk.request("item/new", "x")
    assert talk.sent[-1]["id"] == "x"
    assert talk.sent[-1]["error"]["code"] == -32601
    assert output.reports[-1].shape == "item/new"


@pytest.mark.parametrize("head", [b'{"method":"m","id":7,"params":', b'{"id":7,"method":"m",'])
@pytest.mark.parametrize("size", [10, LINE_BYTES_MAX], ids=["torn", "overlong"])
def test_a_request_that_cannot_be_parsed_is_declined(talk, head, size):
    assert talk.do("feed", head + b"x" * size + b"\n").to_agent == UNREADABLE


def test_a_torn_notification_gets_no_reply(talk):
    assert talk.do("feed", b'{"method":"m","params":{"id":7,\n').to_agent == b""


def test_requests_past_the_bound_are_declined(talk):
    for request_id in range(PENDING_APPROVALS_MAX + 1):
        talk.ask_command(request_id)
    assert len(talk.all(Asked)) == PENDING_APPROVALS_MAX
    assert (talk.sent[-1]["id"], "error" in talk.sent[-1]) == (PENDING_APPROVALS_MAX, True)


@given(st.text())
def test_a_quoted_command_comes_out_of_the_system_shells_wrapper_unchanged(source):
    assert unwrapped(f"/bin/zsh -lc {shlex.quote(source)}") == source


@pytest.mark.parametrize(
    "command",
    ["./bash -lc ls", "/tmp/bin/sh -c ls", "/bin/sh -c ls extra", '/bin/sh -c "$(rm x)"', "ls"],
)
def test_any_other_wrapper_stays_visible(command):
    assert unwrapped(command) == command


@pytest.mark.parametrize(
    "extra",
    [{"kind": "writeStdin"}, {"environmentId": "far"}, {"additionalPermissions": {"network": {}}}],
)
def test_a_request_that_grants_more_than_its_command_is_not_a_plain_one(talk, extra):
    request = talk.ask_command(**extra).request
    assert (request.action.verb, request.action.command) == ("other", "touch a")
    assert extra.items() <= request.input.items()


def test_a_request_for_the_network_names_its_host(talk):
    context = {"host": "example.invalid", "protocol": "https"}
    request = talk.ask_command(networkApprovalContext=context).request
    assert request.action == Action(verb="fetch", url="https://example.invalid")


def test_a_file_change_shows_every_path_and_one_unified_diff(talk):
    moved = {"type": "update", "move_path": "/elsewhere/c"}
    request = ask_change(
        talk,
        {"path": "/w/a", "kind": {"type": "add"}, "diff": "1\n2"},
        {"path": "/w/b", "kind": moved, "diff": "@@ -1 +1 @@\n-x\n+y\n\n\nMoved to: /elsewhere/c"},
        {"path": "/w/d", "kind": {"type": "delete"}, "diff": "z\n"},
    )
    assert request.action.paths == ("/w/a", "/w/b", "/elsewhere/c", "/w/d")
    assert request.action.diff == (
        "--- /dev/null\n+++ a\n@@ -0,0 +1,2 @@\n+1\n+2\n\\ No newline at end of file\n"
        "--- b\n+++ /elsewhere/c\n@@ -1 +1 @@\n-x\n+y\n"
        "--- d\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-z\n"
    )


def test_a_file_change_that_asks_for_a_whole_folder_is_not_a_plain_edit(talk):
    change = {"path": "/w/a", "kind": {"type": "add"}, "diff": ""}
    request = ask_change(talk, change, grantRoot="/")
    assert (request.action.verb, request.input["grantRoot"]) == ("other", "/")
