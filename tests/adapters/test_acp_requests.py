"""What an ACP agent's requests are taken to mean, and the exact bytes that answer them."""

import pytest

from nucleic.adapters.base import Asked, Withdrawn
from nucleic.core.transcript.calls import Action, Decision
from nucleic.core.transcript.events import Notice, ToolFinished, TurnFinished
from tests.adapters.acp_talk import TOUCH, in_turn

REPLY = b'{"jsonrpc":"2.0","id":7,"result":{"outcome":%b}}\n'
ALLOWED = REPLY % b'{"outcome":"selected","optionId":"id-allow_once"}'
REJECTED = REPLY % b'{"outcome":"selected","optionId":"id-reject_once"}'
EXPLAINED = REPLY % b'{"outcome":"selected","optionId":"id-reject_once"},"_meta":{"reason":"no"}'
CANCELLED = REPLY % b'{"outcome":"cancelled"}'
CANCEL = b'{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":"s"}}\n'


@pytest.mark.parametrize("agent", ["acp", "gemini", "opencode"])
@pytest.mark.parametrize(
    ("decision", "expected"),
    [
        (Decision(allow=True), ALLOWED),
        (Decision(allow=True, input={"command": "touch a"}), ALLOWED),
        (Decision(allow=True, input={"command": "touch b"}), REJECTED),
        (Decision(allow=False), REJECTED),
        (Decision(allow=False, message="no"), EXPLAINED),
        (Decision(allow=False, hint="no"), EXPLAINED),
        (Decision(allow=False, stop=True), CANCEL + CANCELLED),
    ],
)
def test_each_decision_has_its_exact_reply_and_only_one(agent, decision, expected):
    if expected == EXPLAINED and agent != "opencode":
        expected = REJECTED  # The protocol has no place for a reason.
    talk = in_turn(agent)
    asked = talk.ask()
    assert talk.decide(asked, decision).to_agent == expected
    assert talk.decide(asked, Decision(allow=True)).to_agent == b""


def test_a_lasting_option_is_never_chosen_even_when_no_other_fits():
    talk = in_turn()
    asked = talk.ask(kinds=["allow_once", "reject_always"])
    assert talk.decide(asked, Decision(allow=False)).to_agent == CANCELLED
    unallowable = talk.request(kinds=["allow_always", "reject_once"])
    assert unallowable.to_agent == REJECTED
    assert [type(report) for report in unallowable.reports] == [Notice]
    assert talk.request(kinds=[]).to_agent == CANCELLED


def test_an_interrupt_cancels_the_requests_that_wait_and_those_that_cross_it():
    talk = in_turn()
    asked = talk.ask()
    assert talk.take(talk.adapter.interrupt()).to_agent == CANCEL + CANCELLED
    assert talk.all(Withdrawn) == [Withdrawn(asked.key)]
    assert talk.request().to_agent == CANCELLED
    talk.answer({"stopReason": "end_turn"})
    assert [each.status for each in talk.all(ToolFinished)] == ["interrupted"]
    assert talk.all(TurnFinished) == [TurnFinished(outcome="interrupted")]


@pytest.mark.parametrize(
    "line",
    [
        b'{"jsonrpc":"2.0","id":7,"method":"session/request_permission","params":{"sessi',
        b'{"jsonrpc":"2.0","id":7,"method":"session/request_permission","params":{}}',
        b'{"jsonrpc":"2.0","id":7,"method":"fs/write_text_file","params":{}}',
    ],
)
def test_a_request_that_is_unreadable_or_not_offered_gets_an_error(line):
    talk = in_turn()
    reply = talk.take(talk.adapter.feed(line + b"\n")).to_agent
    assert reply.startswith(b'{"jsonrpc":"2.0","id":7,"error":')
    assert (talk.all(Asked), len(talk.all(Notice))) == ([], 1)


def test_opencode_is_not_asked_about_twice_but_a_reused_id_is():
    talk = in_turn("opencode")
    talk.decide(talk.ask(request_id="gate-1"), Decision(allow=True))
    assert talk.request().to_agent == ALLOWED
    talk.decide(talk.ask(request_id="gate-2"), Decision(allow=False))
    assert talk.request().to_agent == b""


def test_a_command_that_ran_unasked_is_pointed_out():
    talk = in_turn()
    talk.update("tool_call", **TOUCH, status="completed")
    assert [notice.code for notice in talk.all(Notice)] == ["ungated"]


def execute(**given):
    return {"kind": "execute", "title": "ls", "rawInput": given}


def gemini_shell(details, kind="execute"):
    text = {"type": "content", "content": {"type": "text", "text": details}}
    return {"kind": kind, "title": "ls", "content": [text]}


def named(name, **given):
    return {"name": name, "rawInput": given}


def ls(cwd):
    return Action(verb="shell", command="ls", cwd=cwd)


PATCH = "*** Begin Patch\n*** Update File: a\n*** Move to: ../b\n*** Delete File: /c\n"
AT_A = {"locations": [{"path": "a"}]}


@pytest.mark.parametrize(
    ("agent", "call", "action"),
    [
        ("acp", execute(command="ls", cwd="sub"), ls("/w/sub")),
        ("acp", execute(command=["a b", ";"]), Action(verb="shell", command="'a b' ';'", cwd="/w")),
        ("acp", execute(command="ls", env={"LD_PRELOAD": "x"}), Action()),
        ("acp", execute(command="ls", cwd=3), Action()),
        ("acp", execute(), Action()),
        ("acp", gemini_shell("[current working directory /w]"), Action()),
        ("acp", {"kind": "other", "rawInput": {"command": "ls"}}, Action()),
        ("acp", {"kind": "read"} | AT_A, Action(verb="read", paths=("/w/a",))),
        ("acp", {"kind": "delete"} | AT_A, Action(paths=("/w/a",))),
        ("acp", {"kind": "edit", "title": "a"}, Action()),
        ("gemini", gemini_shell("[current working directory /w] (x] (y)"), ls("/w")),
        ("gemini", gemini_shell("[in ../up] (Lists) [background]"), ls("/up")),
        ("gemini", gemini_shell("[in a] (/../../etc] (Lists)"), Action()),
        ("gemini", gemini_shell("[in a]", kind="other"), Action()),
        ("gemini", {"kind": "execute", "title": "ls"}, Action()),
        ("opencode", named("bash", command="ls", workdir="/etc"), ls("/etc")),
        ("opencode", named("glob", pattern="/etc/*"), Action(verb="read", paths=("/w/", "/etc/*"))),
        ("opencode", named("db_query", command="ls"), Action()),
        (
            "opencode",
            named("apply_patch", patchText=PATCH),
            Action(verb="edit", paths=("/w/a", "/w/../b", "/c"), diff=PATCH),
        ),
    ],
)
def test_an_action_says_only_what_is_certain(agent, call, action):
    assert in_turn(agent).ask({"toolCallId": "t"} | call).request.action == action


@pytest.mark.parametrize(
    ("call", "tool"),
    [({}, "execute"), ({"name": "sh"}, "sh"), ({"name": "cat a", "kind": "cat a"}, "other")],
)
def test_a_tool_is_never_named_after_its_content(call, tool):
    assert in_turn().ask(TOUCH | call).request.tool == tool
