"""Turns, background work and usage, in the orders that a recording cannot force."""

import pytest

from nucleic.adapters.base import Asked, Received, Unusable, Withdrawn
from nucleic.adapters.codex.threads import OPEN_TOOLS_MAX, PARTIAL_CHARS_MAX, THREADS_MAX
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import (
    BackgroundChanged,
    Message,
    Notice,
    ToolFinished,
    ToolStarted,
    TurnFinished,
    TurnStarted,
    Usage,
)
from tests.adapters.codex_talk import COMMAND, OPENED, Talk

COMPLETED, INTERRUPTED = TurnFinished(outcome="completed"), TurnFinished(outcome="interrupted")
LIST = "thread/backgroundTerminals/list"
TERMINATE = "thread/backgroundTerminals/terminate"


@pytest.fixture
def talk():
    return Talk.in_turn()


def spawn(talk, thread):
    activity = {"kind": "started", "agentThreadId": thread, "agentPath": "/root/a"}
    talk.item("completed", type="subAgentActivity", id=f"spawn-{thread}", **activity)


def spend(talk, total, last, thread="main", turn_id="t1"):
    counts = [{"inputTokens": count, "outputTokens": count // 10} for count in (total, last)]
    usage = dict(zip(("total", "last"), counts, strict=True))
    return talk.tell("thread/tokenUsage/updated", thread, turnId=turn_id, tokenUsage=usage).reports


def propose(talk):
    talk.item("completed", type="plan", id="p", text="Do it.")
    (asked,) = talk.end().reports
    return asked


def test_an_interrupt_waits_until_codex_has_announced_the_turn():
    talk = Talk.ready()
    talk.do("prompt", "hi", "n1")
    assert talk.do("interrupt").to_agent == b""
    assert talk.begin("t1").to_agent == (
        b'{"id":5,"method":"turn/interrupt","params":{"threadId":"main","turnId":"t1"}}\n'
    )


def test_an_interrupt_that_comes_too_late_does_not_hit_the_next_turn(talk):
    talk.do("interrupt")
    assert talk.end().reports == [COMPLETED]
    talk.do("prompt", "again", "n2")
    assert talk.begin("t2").to_agent == b""


def test_an_interrupted_turn_is_over_only_when_its_commands_are(talk):
    talk.item("started", type="commandExecution", id="c", **COMMAND)
    assert talk.end("interrupted").reports == [ToolFinished(tool_id="c", status="interrupted")]
    rows = [{"itemId": "earlier", "processId": "1"}, {"itemId": "c", "processId": "2"}]
    assert talk.answer(LIST, {"data": rows}).reports == []
    assert [call["params"]["processId"] for call in talk.calls(TERMINATE)] == ["2"]
    assert talk.answer(TERMINATE, {}).reports == [INTERRUPTED]
    assert talk.item("completed", type="commandExecution", id="c", **COMMAND).reports == []


def test_a_late_steer_keeps_the_turn_open_through_codexs_next_one(talk):
    talk.do("steer", "more", "n2")
    talk.end()
    talk.begin("t2")
    talk.item("completed", type="userMessage", id="u2", clientId="n2")
    assert talk.all((TurnStarted, TurnFinished)) == []
    assert talk.end(turn_id="t2").reports == [COMPLETED]
    assert talk.all(Received) == [Received("n1"), Received("n2")]


def test_an_interrupt_also_ends_the_turn_that_a_late_steer_opens(talk):
    talk.do("steer", "more", "n2")
    talk.do("interrupt")
    talk.end()
    talk.begin("t2")
    assert talk.calls("turn/interrupt")[-1]["params"]["turnId"] == "t2"


def test_a_turn_ends_even_if_its_answer_comes_after_its_end():
    talk = Talk.ready()
    talk.do("prompt", "hi", "n1")
    talk.tell("turn/started", turn={"id": "t1"})
    talk.end()
    assert talk.answer("turn/start", {"turn": {"id": "t1"}}).reports[-1] == COMPLETED


def test_a_refused_prompt_fails_its_turn():
    talk = Talk.ready()
    talk.do("prompt", "hi", "n1")
    talk.refuse("turn/start", "too long")
    assert talk.all(TurnFinished) == [TurnFinished(outcome="failed", reason="too long")]


def test_a_turn_that_codex_starts_by_itself_is_announced():
    talk = Talk.ready()
    assert talk.tell("turn/started", turn={"id": "t1"}).reports == [TurnStarted()]
    assert talk.end().reports == [COMPLETED]


def test_a_steer_waits_for_a_compaction():
    talk = Talk.ready()
    talk.do("prompt", "/compact", "n1")
    talk.answer("thread/compact/start", {})
    talk.tell("turn/started", turn={"id": "t1"})
    assert talk.do("steer", "more", "n2").to_agent == b""
    assert talk.end().reports == []
    assert talk.sent[-1]["params"]["clientUserMessageId"] == "n2"


def test_a_steer_during_a_new_conversations_start_goes_to_the_new_one():
    talk = Talk.ready()
    talk.do("prompt", "/new", "n1")
    talk.do("steer", "more", "n2")
    talk.answer("thread/start", OPENED | {"thread": {"id": "second"}})
    assert [call["params"]["threadId"] for call in talk.calls("turn/start")] == ["second"]


def test_a_plan_that_is_denied_with_a_message_is_worked_on_in_plan_mode():
    talk = Talk.in_turn(plan=True)
    assert talk.do("decide", propose(talk).key, Decision(allow=False, message="No")).reports == []
    params = talk.sent[-1]["params"]
    assert (params["input"][0]["text"], params["collaborationMode"]["mode"]) == ("No", "plan")


def test_an_interrupt_withdraws_a_plan():
    talk = Talk.in_turn(plan=True)
    asked = propose(talk)
    assert talk.do("interrupt").reports == [Withdrawn(asked.key), INTERRUPTED]
    assert talk.do("decide", asked.key, Decision(allow=True)).to_agent == b""


def test_a_plan_whose_turn_fails_is_shown_and_not_asked():
    talk = Talk.in_turn(plan=True)
    talk.item("completed", type="plan", id="p", text="Do it.")
    talk.end("failed", message="boom")
    assert (talk.all(Message), talk.all(Asked)) == ([Message(text="Do it.")], [])


def test_a_subagent_counts_before_its_own_turn_starts_and_can_be_interrupted_then(talk):
    spawn(talk, "sub")
    talk.end()
    assert talk.all((BackgroundChanged, TurnFinished)) == [BackgroundChanged(tasks=1), COMPLETED]
    talk.do("interrupt")
    talk.tell("turn/started", "sub", turn={"id": "s1"})
    assert talk.sent[-1]["params"] == {"threadId": "sub", "turnId": "s1"}
    assert talk.end("interrupted", "s1", "sub").reports == [BackgroundChanged(tasks=0)]


def test_a_subagents_end_leaves_the_main_turn_and_its_request_alone(talk):
    talk.ask_command()
    talk.tell("turn/started", "sub", turn={"id": "s1"})
    assert talk.end(turn_id="s1", thread="sub").reports == [BackgroundChanged(tasks=0)]


def test_a_command_that_outlives_its_turn_is_background_work(talk):
    talk.do("decide", talk.ask_command().key, Decision(allow=True))
    assert talk.end().reports == [BackgroundChanged(tasks=1), COMPLETED]
    late = talk.item("completed", type="commandExecution", id="c0", exitCode=0, **COMMAND)
    assert late.reports == [
        ToolFinished(tool_id="c0", status="ok", exit_code=0),
        BackgroundChanged(tasks=0),
    ]


def test_the_totals_that_a_resume_repeats_count_nothing():
    talk = Talk.ready(resume_id="main", usage_cursor={"thread": "main", "in": 300, "out": 30})
    assert spend(talk, 300, 100) == []


def test_another_threads_cursor_is_no_baseline():
    talk = Talk.in_turn(usage_cursor={"thread": "lost", "in": 50, "out": 5})
    assert spend(talk, 100, 100)[0].tokens_in == 100


def test_totals_that_fall_never_give_a_negative_count(talk):
    spend(talk, 500, 500)
    cursor = {"thread": "main", "in": 20, "out": 2}
    assert spend(talk, 20, 20) == [Usage(tokens_in=20, tokens_out=2, cursor=cursor)]


def test_a_subagents_inherited_totals_are_not_counted_again(talk):
    talk.tell("turn/started", "sub", turn={"id": "s1"})
    assert spend(talk, 900, 100, "sub", "s1") == [Usage(tokens_in=100, tokens_out=10)]
    assert spend(talk, 950, 50, "sub", "s1") == [Usage(tokens_in=50, tokens_out=5)]


@pytest.mark.parametrize(
    "info", ["unauthorized", {"responseStreamConnectionFailed": {"httpStatusCode": 401}}]
)
def test_a_login_error_stands_in_for_the_turns_end(talk, info):
    (report,) = talk.end("failed", message="no", codexErrorInfo=info).reports
    assert (type(report), report.fix) == (Unusable, "codex login")


def test_a_limit_lasts_until_the_last_full_window_resets_and_is_then_forgotten(talk):
    windows = {"primary": {"resetsAt": 60}, "secondary": {"resetsAt": 3600}}
    full = {name: window | {"usedPercent": 100} for name, window in windows.items()}
    talk.tell("account/rateLimits/updated", rateLimits=full)
    talk.end("failed", codexErrorInfo="usageLimitExceeded")
    talk.tell("turn/started", turn={"id": "t2"})
    talk.end("failed", "t2", codexErrorInfo="usageLimitExceeded")
    assert [(each.outcome, each.resets_at) for each in talk.all(TurnFinished)] == [
        ("limited", "1970-01-01T01:00:00Z"),
        ("limited", None),
    ]


def test_a_retry_cuts_the_message_off_and_leaves_the_turn_open(talk):
    talk.tell("item/agentMessage/delta", itemId="m", delta="Hal")
    assert talk.tell("error", error={"message": "again"}, willRetry=True).reports == [
        Message(text="Hal", cut_off=True),
        Notice(code="api_retry", text="again", level="warning"),
    ]


def test_a_to_do_list_shows_as_a_tool_call(talk):
    steps = [{"step": "a", "status": "completed"}, {"step": "b", "status": "inProgress"}]
    started, finished = talk.tell("turn/plan/updated", plan=steps).reports
    assert (started.summary, finished.tool_id, finished.status) == ("b", started.tool_id, "ok")


def test_unknown_shapes_are_raw_and_the_turn_goes_on(talk):
    assert [each.shape for each in talk.tell("thread/new").reports] == ["thread/new"]
    assert [each.shape for each in talk.item("started", type="x").reports] == ["item/started:x"]
    assert talk.end().reports == [COMPLETED]


def test_what_is_remembered_of_a_message_is_bounded(talk):
    for _ in range(3):
        talk.tell("item/agentMessage/delta", itemId="m", delta="x" * PARTIAL_CHARS_MAX)
    assert len(talk.end("interrupted").reports[0].text) == PARTIAL_CHARS_MAX


def test_open_tools_and_subagents_are_bounded(talk):
    for number in range(OPEN_TOOLS_MAX + 5):
        talk.item("started", type="commandExecution", id=str(number), **COMMAND)
    assert len(talk.all(ToolStarted)) - len(talk.all(ToolFinished)) == OPEN_TOOLS_MAX
    for number in range(THREADS_MAX + 5):
        talk.tell("turn/started", str(number), turn={"id": "s"})
    assert talk.all(BackgroundChanged)[-1].tasks == THREADS_MAX
