import json

import pytest

from nucleic.adapters.base import Received, Unusable
from nucleic.core.transcript.events import (
    BackgroundChanged,
    ConversationChanged,
    Notice,
    Raw,
    TurnFinished,
    TurnStarted,
    Usage,
)
from tests.adapters.claude_wire import INIT, hear, in_turn, lifecycle, ready, result, system

COMPLETED = TurnFinished(outcome="completed")
IDLE = system("session_state_changed", state="idle")


def tasks(*listed):
    return system("background_tasks_changed", tasks=list(listed))


def test_a_turn_of_claudes_own_that_overlaps_a_prompt_counts_as_the_same_turn():
    claude = ready()
    claude.prompt("hello", "p")
    assert hear(claude, INIT, lifecycle("p", "queued"), result()).reports == []
    rest = hear(claude, lifecycle("p", "started"), INIT, result(), lifecycle("p", "completed"))
    assert rest.reports == [Received("p"), COMPLETED]


def test_the_tail_of_one_turn_does_not_end_the_next():
    claude = in_turn()
    hear(claude, result())
    claude.prompt("next", "q")
    assert hear(claude, lifecycle("p", "completed"), IDLE).reports == []


@pytest.mark.parametrize(
    ("state", "outcome"),
    [("cancelled", "interrupted"), ("completed", "completed"), ("refused", "failed")],
)
def test_a_prompt_that_gets_no_result_still_ends_its_turn(state, outcome):
    claude = ready()
    claude.prompt("hello", "p")
    assert (
        hear(claude, lifecycle("p", "queued"), lifecycle("p", state)).reports[-1].outcome == outcome
    )


def test_a_failure_before_a_waiting_steer_is_a_notice_and_the_turn_goes_on():
    claude = in_turn()
    claude.steer("also", "s")
    (notice,) = hear(claude, result(is_error=True, result="overloaded")).reports
    assert notice.text == "overloaded"
    assert hear(claude, lifecycle("s", "started"), INIT, result()).reports[-1] == COMPLETED


def test_a_turn_whose_result_cannot_be_read_ends_when_claude_is_idle():
    claude = in_turn()
    claude.feed(b'{"type":"result",\n')
    assert hear(claude, IDLE).reports[0].outcome == "failed"


def test_a_result_with_strange_members_still_ends_the_turn():
    strange = result(usage=7, total_cost_usd="1", user_message_uuids={}, errors=3)
    assert hear(in_turn(), strange).reports == [COMPLETED]


def test_a_cli_that_sends_no_receipts_still_ends_turns():
    claude = ready()
    claude.prompt("hello", "p")
    assert hear(claude, INIT, result()).reports == [Received("p"), COMPLETED]


def test_a_task_that_ends_late_in_a_turn_counts_until_its_own_turn_is_over():
    claude = in_turn()
    running = system("session_state_changed", state="running")
    heard = hear(claude, running, tasks({"task_id": "t"}), tasks(), result(), INIT, result(), IDLE)
    assert heard.reports == [
        BackgroundChanged(tasks=1),
        COMPLETED,
        TurnStarted(),
        COMPLETED,
        BackgroundChanged(tasks=0),
    ]


def test_background_commands_are_stopped_only_by_an_interrupt_between_turns():
    def requests(output):
        return [json.loads(line)["request"] for line in output.to_agent.splitlines()]

    claude = in_turn()
    interrupt = {"subtype": "interrupt", "cancel_queued": True}
    hear(claude, tasks({"task_id": "t", "task_type": "local_bash"}))
    assert requests(claude.interrupt()) == [interrupt]
    hear(claude, result())
    assert requests(claude.interrupt()) == [{"subtype": "stop_task", "task_id": "t"}, interrupt]


def test_a_login_that_keeps_being_refused_is_given_up_once():
    def retry(attempt):
        return system("api_retry", attempt=attempt, max_retries=10, error_status=401)

    claude = in_turn()
    assert {type(each) for each in hear(claude, *map(retry, (1, 2, 3))).reports} == {Notice}
    aborted = result(is_error=True, terminal_reason="aborted_streaming")
    reports = hear(claude, retry(4), retry(5), aborted).reports
    assert [type(each) for each in reports if not isinstance(each, Notice)] == [Unusable]


def test_a_429_that_is_no_usage_limit_is_a_failure():
    (turn,) = hear(in_turn(), result(is_error=True, api_error_status=429, result="slow")).reports
    assert turn == TurnFinished(outcome="failed", reason="slow", rate_limited=True)


def test_clearing_a_resumed_conversation_is_no_loss_of_context():
    claude = ready(resume_id="old")
    claude.prompt("/clear", "p")
    reports = hear(claude, {"type": "conversation_reset"}, INIT).reports
    assert reports == [ConversationChanged(native_id="new")]


def test_an_unknown_message_is_kept_under_the_name_of_its_shape():
    reports = hear(in_turn(), {"type": "keep_alive"}, {"type": "new"}, system("new")).reports
    assert [(type(each), each.shape) for each in reports] == [(Raw, "new"), (Raw, "system/new")]


def settled(tokens_in=0, cost=0.0, total=0.0):
    spent = {"m": {"inputTokens": tokens_in, "costUSD": cost}}
    return result(model_usage_since_last_result=spent, total_cost_usd=total)


def call(message_id, agent_id=None, **usage):
    body = {"id": message_id, "usage": usage, "content": []}
    return {"type": "assistant", "message": body, "agent_id": agent_id}


def spent(output, member):
    reports = (each for each in output.reports if isinstance(each, Usage))
    return [amount for each in reports if (amount := getattr(each, member))]


@pytest.mark.parametrize(
    ("total", "cost"),
    [(11.0, 1.0), (13.0, 3.0), (5.0, 1.0), (1.0, 1.0)],
    ids=["clean exit", "turn cut off by SIGTERM", "fallen back after SIGKILL", "new conversation"],
)
def test_cost_after_a_restart_is_what_has_not_been_reported(total, cost):
    claude = in_turn(usage_cursor={"total_cost_usd": 10.0})
    heard = hear(claude, settled(cost=1.0, total=total), INIT, settled(cost=0.5, total=total + 0.5))
    assert spent(heard, "cost_usd") == [cost, 0.5]


def test_cached_input_counts_and_a_reply_counts_once_for_all_its_blocks():
    block = call("m", input_tokens=1, cache_read_input_tokens=20, cache_creation_input_tokens=300)
    assert spent(hear(in_turn(), block, block, settled(321)), "tokens_in") == [321]


def test_a_subagents_call_that_spans_a_result_counts_once():
    calls = call("m", input_tokens=100), call("n", "sub", input_tokens=50)
    heard = hear(in_turn(), *calls, settled(100), INIT, settled(50 + 7))
    assert spent(heard, "tokens_in") == [100, 50, 7]
