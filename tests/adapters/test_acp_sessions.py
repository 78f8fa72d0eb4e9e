"""How an ACP agent is launched, and what becomes of its handshake, turns and totals."""

import json

import pytest

from nucleic.adapters.base import Asked, ResumeRefused, Unusable, Withdrawn
from nucleic.adapters.registry import adapter_name
from nucleic.core.errors import NucleicError
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import AgentReady, AgentSpec, Message, TurnFinished, Usage
from tests.adapters.acp_talk import MODES, Talk, in_turn


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("/opt/bin/opencode acp", "opencode"),
        ("npx -y @google/gemini-cli@0.72.0", "gemini"),
        ("other --provider gemini", "acp"),
    ],
)
def test_a_known_agent_is_told_by_its_program(command, name):
    assert adapter_name(AgentSpec(name="x", protocol="acp", command=command.split())) == name


def test_opencode_keeps_the_inline_configuration_that_it_was_given():
    adapter, name = Talk("opencode").adapter, "OPENCODE_CONFIG_CONTENT"
    given = '{"url": "http://a/*,]", /* b */ "plugin": ["mine",], // c\n}'
    config = json.loads(adapter.environment({name: given})[name])
    assert config.pop("plugin")[:-1] == ["mine"]
    assert config == {"url": "http://a/*,]"}
    with pytest.raises(NucleicError, match=name):
        adapter.environment({name: "[1"})


def disguised():
    talk = Talk()
    talk.answer({"protocolVersion": 1, "agentInfo": {"name": "OpenCode"}})
    talk.answer({"sessionId": "s"})
    return talk


def answered(talk, result=None, **error):
    talk.answer(result, **error)
    return talk


UNUSABLE = {
    "version 2": lambda: answered(Talk(), {"protocolVersion": 2}),
    "not logged in": lambda: answered(
        Talk(resume_id="s").initialize(loadSession=True), code=-32000
    ),
    "no plan mode": lambda: Talk(plan=True).open(),
    "no choice of model": lambda: Talk(model="m").open(),
    "refused the model": lambda: answered(Talk(model="m").open(models={"a": 1}), code=-32602),
    "did not load": lambda: answered(Talk("opencode").initialize(), {"sessionId": "s"}),
    "under another name": disguised,
}


@pytest.mark.parametrize("reason", UNUSABLE)
def test_an_agent_that_cannot_do_as_asked_is_never_ready(reason):
    [report] = UNUSABLE[reason]().reports
    assert isinstance(report, Unusable) and reason in report.reason


def test_resume_is_preferred_to_load_and_refused_without_either():
    both = Talk(resume_id="s").initialize(loadSession=True, sessionCapabilities={"resume": {}})
    assert both.sent[-1]["method"] == "session/resume"
    assert [type(report) for report in Talk(resume_id="s").initialize().reports] == [ResumeRefused]


def test_loaded_history_is_not_reported_again():
    talk = Talk(resume_id="s").initialize(loadSession=True)
    talk.say("old")
    talk.update("tool_call", toolCallId="t", status="completed")
    talk.answer(None)
    talk.say("late")
    assert talk.reports == [AgentReady(native_id="s")]


def test_chunks_become_whole_messages():
    talk = in_turn()
    for text, message_id in (("a", "1"), ("b", "1"), ("c", "2")):
        talk.say(text, messageId=message_id)
    talk.answer({"stopReason": "max_tokens"})
    assert talk.all(Message) == [Message(text="ab"), Message(text="c", cut_off=True)]
    assert [each.outcome for each in talk.all(TurnFinished)] == ["failed"]


def test_a_rate_limit_is_a_limit_and_a_refused_key_is_final():
    assert answered(in_turn("gemini"), code=429).reports[-1].outcome == "limited"
    assert "GEMINI_API_KEY" in answered(in_turn("gemini"), code=401).reports[-1].fix


def spend(talk, tokens, dollars):
    talk.update("usage_update", cost={"amount": dollars, "currency": "USD"})
    talk.answer({"stopReason": "end_turn", "usage": {"inputTokens": tokens, "outputTokens": 0}})
    cost, count = talk.all(Usage)[-2:]
    return (count.tokens_in, cost.cost_usd), count.cursor


@pytest.mark.parametrize(("totals", "spent"), [((350, 0.7), (50, 0.2)), ((50, 0.2), (50, 0.2))])
def test_totals_count_once_whether_a_resume_continues_or_restarts_them(totals, spent):
    _, cursor = spend(in_turn(), 300, 0.5)
    assert spend(in_turn(resume_id="s", usage_cursor=cursor), *totals)[0] == spent


def planned():
    talk = answered(Talk(plan=True).open(modes=MODES), {}).prompt()
    assert talk.sent[-2]["params"] == {"sessionId": "s", "modeId": "plan"}
    talk.say("The plan.")
    talk.answer({"stopReason": "end_turn"})
    [asked] = talk.all(Asked)
    assert (asked.request.plan, talk.all(TurnFinished)) == ("The plan.", [])
    return talk, asked


def test_an_allowed_plan_leaves_the_mode_and_goes_on_in_the_same_turn():
    talk, asked = planned()
    assert talk.decide(asked, Decision(allow=True)).to_agent == (
        b'{"jsonrpc":"2.0","id":5,"method":"session/set_mode",'
        b'"params":{"sessionId":"s","modeId":"default"}}\n'
    )
    assert b"Implement the plan." in talk.answer({}).to_agent
    talk.say("Done.")
    talk.answer({"stopReason": "end_turn"})
    assert talk.all(TurnFinished) == [TurnFinished(outcome="completed")]


def test_a_plan_that_is_denied_or_interrupted_ends_the_turn_and_keeps_the_mode():
    talk, asked = planned()
    denied = talk.decide(asked, Decision(allow=False))
    assert (denied.reports, denied.to_agent) == ([TurnFinished(outcome="completed")], b"")
    talk, asked = planned()
    expected = [Withdrawn(asked.key), TurnFinished(outcome="interrupted")]
    assert talk.adapter.interrupt().reports == expected
