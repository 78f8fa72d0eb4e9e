"""One session's logic, with time, the disk and the agent in the test's hands."""

import pytest

from nucleic.core.errors import NucleicError
from nucleic.core.limits import PENDING_APPROVALS_MAX, QUEUED_PROMPTS_MAX
from nucleic.core.session.commands import Decide, Interrupt, Resume, Send
from nucleic.core.session.fold import begin, fold
from nucleic.core.session.status import status_of
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.records import timestamp
from nucleic.workers.logic.agent_lifecycle import START_TIMEOUT_S
from nucleic.workers.logic.controller import (
    INTERRUPT_TIMEOUT_S,
    KEEP_QUEUED_AGENT_S,
    UNKNOWN_RESET_S,
)
from tests.support.simulation import Simulation

ALLOW = Decision(allow=True)


@pytest.fixture
def running():
    return Simulation().come_up()


def refused(simulation, command):
    with pytest.raises(NucleicError) as raised:
        simulation.command(command)
    return raised.value.code


def test_an_idle_session_sleeps_at_its_deadline(running):
    running.advance(5000)
    running.finish()
    running.advance(899)
    running.answer_owed()
    assert running.agent_lives
    running.advance(1)
    running.answer_owed()
    assert running.controller.has_left
    assert (running.status, running.state.worker_pid, running.agent_lives) == ("idle", None, False)


@pytest.mark.parametrize("step_s", [-86400, 86400])
def test_a_step_of_the_wall_clock_ends_nothing(running, step_s):
    running.finish()
    running.epoch += step_s
    running.controller.on_tick()
    running.answer_owed()
    assert (running.agent_lives, running.state.restarts) == (True, 0)
    running.command(Send(text="next"))
    assert running.prompts == ["first", "next"]


def test_deny_and_stop_holds_the_queue_and_says_why(running):
    running.say(ask="a")
    running.command(Send(text="next"))
    running.command(Decide(approval="s1-1", decision=Decision(allow=False, stop=True)))
    running.finish("interrupted")
    assert (running.status, running.prompts) == ("interrupted", ["first"])
    assert "denied" in running.state.halt.reason


def test_background_work_keeps_a_session_awake(running):
    running.say(kind="background_changed", tasks=1)
    running.finish()
    running.advance(5000)
    running.answer_owed()
    assert (running.status, running.agent_lives) == ("running", True)


def test_a_prompt_that_comes_while_it_falls_asleep_still_runs(running):
    running.finish()
    running.advance(900)
    assert running.command(Send(text="late"))
    running.come_up()
    assert running.prompts == ["first", "late"]
    assert running.launches == [False, True]


def test_an_agent_that_ignores_an_interrupt_is_ended(running):
    running.command(Interrupt())
    running.advance(INTERRUPT_TIMEOUT_S - 1)
    running.answer_owed()
    assert running.status == "running"
    running.advance(1)
    running.answer_owed()
    assert (running.status, running.agent_lives, running.state.restarts) == (
        "interrupted",
        False,
        0,
    )
    assert running.written.count({"interrupt": True}) == 1


def test_an_interrupt_denies_a_subagents_request_and_refuses_a_late_allow(running):
    running.say(ask="sub", subagent="helper")
    running.command(Interrupt())
    assert {"decide": "sub", "allow": False} in running.written
    assert refused(running, Decide(approval="s1-1", decision=ALLOW)) == "already_answered"


def test_an_agent_that_never_gets_ready_is_replaced():
    simulation = Simulation()
    simulation.answer_owed()
    simulation.advance(START_TIMEOUT_S)
    simulation.come_up()
    assert (simulation.state.restarts, simulation.prompts) == (1, ["first"])


def test_restarts_back_off_and_a_completed_turn_forgives_them(running):
    for delay_s in (0, 0.25, 0.5):
        running.agent_dies()
        assert running.agent_lives == (delay_s == 0)
        running.advance(delay_s)
        running.come_up()
    running.finish()
    running.agent_dies()
    assert running.agent_lives


def test_a_second_crash_quotes_the_users_prompt_and_not_the_continuation(running):
    for _ in range(2):
        running.agent_dies()
        running.advance(1)
        running.come_up()
    _, second, third = running.prompts
    assert second == third
    assert "\n> first\n" in second


def test_a_refused_resume_is_tried_three_times_before_the_context_is_given_up(running):
    running.say(kind="message", text="I did half.")
    running.agent_dies()
    for _ in range(3):
        running.say(refuse="no such conversation")
        running.answer_owed()
        running.advance(1)
    running.come_up()
    assert running.launches == [False, True, True, True, False]
    assert "> I did half." in running.prompts[-1]
    assert [n.code for n in running.events("notice")] == ["agent_crashed", "context_lost"]


def test_a_waiting_or_idle_session_holds_no_slot_and_an_approval_waits_for_none(running):
    assert running.holds_slot
    running.say(ask="a")
    assert not running.holds_slot
    running.slot_is_free = False
    running.command(Decide(approval="s1-1", decision=ALLOW))
    assert {"decide": "a", "allow": True} in running.written
    assert running.holds_slot
    running.finish()
    assert not running.holds_slot
    running.command(Send(text="next"))
    assert running.status == "queued"
    running.slot_is_free = True
    running.advance(1)
    assert (running.status, running.prompts) == ("running", ["first", "next"])


def test_a_queued_session_keeps_its_agent_for_a_while_and_then_leaves(running):
    running.finish()
    running.slot_is_free, running.may_park = False, True
    running.command(Send(text="next"))
    running.advance(KEEP_QUEUED_AGENT_S - 1)
    running.answer_owed()
    assert running.agent_lives
    running.advance(2)
    running.answer_owed()
    assert running.controller.has_left and not running.agent_lives
    assert (running.status, running.state.is_parked) == ("queued", True)

    running.slot_is_free = True
    running.start_worker()
    running.come_up()
    assert (running.prompts, running.state.restarts) == (["first", "next"], 0)
    assert len(running.events("slot_awaited")) == len(running.events("slot_taken")) == 1


@pytest.mark.parametrize(("resets_in_s", "waits_s"), [(3600, 3600), (-5, UNKNOWN_RESET_S)])
def test_a_limited_session_goes_on_when_the_limit_resets_if_asked_to(resets_in_s, waits_s):
    simulation = Simulation(resume_on_limit=True).come_up()
    simulation.finish("limited", resets_at=timestamp(simulation.time() + resets_in_s))
    simulation.advance(waits_s - 1)
    simulation.answer_owed()
    assert (simulation.status, len(simulation.prompts)) == ("limited", 1)
    simulation.advance(1)
    simulation.come_up()
    assert "> first" in simulation.prompts[1]


def test_a_limited_session_otherwise_waits_for_a_person(running):
    running.finish("limited", resets_at=timestamp(running.time() + 60))
    running.advance(600)
    assert (running.status, running.prompts) == ("limited", ["first"])
    running.command(Resume())
    assert running.status == "running"


def test_with_a_full_disk_nothing_is_allowed_and_nothing_is_lost(running):
    running.say(ask="a")
    running.journal.room = 0
    assert refused(running, Decide(approval="s1-1", decision=ALLOW)) == "disk_full"
    running.say(kind="message", text="kept")
    running.say(ask="b")
    assert running.controller.is_paused
    assert not any("decide" in message for message in running.written)
    running.journal.room = None
    running.advance(1)
    assert not running.controller.is_paused
    assert [request.id for request in running.state.pending] == ["s1-1", "s1-2"]
    assert running.state.last_message.text == "kept"


def test_the_queue_and_the_pending_requests_are_bounded(running):
    for number in range(QUEUED_PROMPTS_MAX):
        running.command(Send(text=f"prompt {number}"))
    assert refused(running, Send(text="one more")) == "queue_full"
    for number in range(PENDING_APPROVALS_MAX + 1):
        running.say(ask=str(number))
    assert len(running.state.pending) == PENDING_APPROVALS_MAX
    assert running.written[-1] == {"decide": str(PENDING_APPROVALS_MAX), "allow": False}


@pytest.mark.parametrize(
    "decision",
    [
        Decision(allow=True, input={"command": "other"}),
        Decision(allow=True, answers=("yes",)),
        Decision(allow=False, message="why"),
    ],
)
def test_what_a_backend_cannot_do_is_refused_and_the_request_still_waits(running, decision):
    running.say(ask="a")
    assert refused(running, Decide(approval="s1-1", decision=decision)) == "unsupported"
    assert running.status == "waiting"


def test_a_withdrawn_request_vanishes(running):
    running.say(ask="a")
    running.say(withdraw="a")
    assert running.status == "running"
    assert refused(running, Decide(approval="s1-1", decision=ALLOW)) == "already_answered"
    assert refused(running, Decide(approval="s1-2", decision=ALLOW)) == "unknown_approval"


def test_a_steer_that_never_arrived_is_said_to_be_lost(running):
    running.command(Send(text="also this", delivery="steer"))
    running.command(Interrupt())
    running.finish("interrupted")
    assert [notice.code for notice in running.events("notice")] == ["steer_lost"]


def test_what_the_policy_answers_never_shows_as_waiting(running):
    running.say(ask="read_only")
    assert running.written[-1] == {"decide": "read_only", "allow": True}
    rows = running.journal.rows
    assert "waiting" not in {status_of(fold(begin(rows[0]), rows[:n])) for n in range(len(rows))}


def test_the_policy_allows_nothing_that_it_could_not_record_or_that_was_interrupted(running):
    running.journal.room = 1
    running.say(ask="read_only-1")
    assert len(running.state.pending) == 1
    assert not any(message.get("allow") for message in running.written)
    running.journal.room = None
    running.command(Interrupt())
    running.say(ask="read_only-2")
    assert not any(message.get("allow") for message in running.written)
    assert running.state.pending == ()


def test_a_prompt_sent_just_after_deny_and_stop_runs(running):
    running.say(ask="a")
    running.command(Decide(approval="s1-1", decision=Decision(allow=False, stop=True)))
    running.command(Send(text="instead"))
    running.finish("interrupted")
    assert (running.status, running.prompts) == ("running", ["first", "instead"])


@pytest.mark.parametrize(
    "commands", [[Interrupt(), Send(text="new")], [Send(text="new", delivery="interrupt")]]
)
def test_work_that_was_cancelled_during_a_recovery_is_not_continued(running, commands):
    running.agent_dies()
    for command in commands:
        running.command(command)
    running.come_up().finish()
    assert (running.status, running.prompts) == ("idle", ["first", "new"])


def test_interrupting_prompts_go_before_the_queue_in_the_order_sent(running):
    for text, delivery in (("later", "queue"), ("use A", "interrupt"), ("no, B", "interrupt")):
        running.command(Send(text=text, delivery=delivery))
    for outcome in ("interrupted", "completed", "completed"):
        running.finish(outcome)
    assert running.prompts == ["first", "use A", "no, B", "later"]
