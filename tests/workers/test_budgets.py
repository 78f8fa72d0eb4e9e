"""A session's logic under a budget."""

import pytest

from nucleic.core.session.commands import Decide, Resume, Send
from nucleic.core.session.spending import Budget, Spent
from nucleic.core.session.status import describe
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.records import epoch_s
from nucleic.store.usage import day_of
from nucleic.workers.logic.budget_guard import LOOK_S
from nucleic.workers.logic.controller import INTERRUPT_TIMEOUT_S
from tests.support.simulation import Simulation

INTERRUPT = {"interrupt": True}
DAY = {"budget": {"day_usd": 10}}


def others_spend(simulation, usd):
    simulation.others_spent[day_of(simulation.time())] = Spent(cost_usd=usd)


@pytest.mark.parametrize(
    ("budget", "under", "rest", "reason"),
    [
        (Budget(usd=1), {"cost_usd": 0.9}, {"cost_usd": 0.1}, "$1.00 is reached ($1.00 spent)"),
        (Budget(tokens=1000), {"tokens_in": 999}, {"tokens_out": 2}, "(1,001 tokens spent)"),
    ],
)
def test_reaching_it_interrupts_the_turn_and_holds_the_queue(budget, under, rest, reason):
    session = Simulation(budget=budget).come_up()
    session.command(Send(text="second"))
    session.say(kind="usage", **under)
    assert INTERRUPT not in session.written
    session.say(kind="usage", **rest)
    assert session.written[-1] == INTERRUPT
    session.finish("interrupted")
    shown = describe(session.state)
    assert (shown.status, shown.over_budget, session.prompts) == ("limited", "session", ["first"])
    assert reason in shown.reason
    assert [turn.outcome for turn in session.events("turn_finished")] == ["limited"]


def test_a_raised_budget_goes_on_with_the_cut_off_turn_and_then_the_queue():
    session = Simulation(budget=Budget(usd=1, tokens=500)).come_up()
    session.command(Send(text="second"))
    session.say(kind="usage", cost_usd=1.5)
    session.finish("interrupted")
    session.command(Resume(budget=Budget(usd=3)))
    session.finish()
    assert ["> first" in session.prompts[1], session.prompts[2]] == [True, "second"]
    assert session.state.budget == Budget(usd=3, tokens=500)


def test_a_cost_that_comes_with_the_turns_end_stops_the_next_one():
    session = Simulation(budget=Budget(usd=1)).come_up()
    session.controller.on_agent_output(
        b'{"kind":"usage","cost_usd":2}\n{"kind":"turn_finished","outcome":"completed"}\n'
    )
    session.answer_owed()
    assert session.status == "limited"
    for command in (Send(text="more"), Resume()):
        session.command(command)
        assert (session.status, session.prompts) == ("limited", ["first"])


def test_a_turn_that_completes_before_the_interrupt_lands_is_limited_once():
    session = Simulation(budget=Budget(usd=1)).come_up()
    session.say(kind="usage", cost_usd=2)
    session.finish()
    assert (session.status, len(session.events("budget_reached"))) == ("limited", 1)


def test_background_work_and_a_turn_that_the_agent_begins_are_stopped_too():
    session = Simulation(budget=Budget(usd=1)).come_up()
    session.say(kind="usage", cost_usd=2)
    session.finish("interrupted")
    session.say(kind="turn_started")
    assert session.written.count(INTERRUPT) == 2
    session.say(kind="background_changed", tasks=1)
    session.finish("interrupted")
    session.advance(INTERRUPT_TIMEOUT_S)
    session.answer_owed()
    assert (session.agent_lives, session.status) == (False, "limited")


def test_a_crash_does_not_get_past_it():
    session = Simulation(budget=Budget(usd=1)).come_up()
    session.say(kind="usage", cost_usd=2)
    session.agent_lives = False
    session.start_worker()
    session.come_up()
    assert (session.status, session.prompts, session.agent_lives) == ("limited", ["first"], False)


def test_its_own_budget_never_resets():
    session = Simulation(budget=Budget(usd=1), resume_on_limit=True).come_up()
    session.say(kind="usage", cost_usd=2)
    session.finish("interrupted")
    assert not describe(session.state).busy


def test_the_others_spending_stops_a_silent_turn_until_the_next_day():
    session = Simulation(config=DAY, resume_on_limit=True).come_up()
    session.say(kind="usage", cost_usd=4)
    others_spend(session, 6)
    session.advance(LOOK_S)
    assert session.written[-1] == INTERRUPT
    session.finish("interrupted")
    shown = describe(session.state)
    assert (shown.status, shown.over_budget) == ("limited", "day")
    assert "--day-budget-usd" in shown.fix
    session.advance(epoch_s(shown.resets_at) - session.time() - 1)
    session.answer_owed()
    assert session.status == "limited"
    session.advance(1)
    session.come_up()
    assert "> first" in session.prompts[-1]


def test_a_spent_day_leaves_alone_what_rests_or_waits_and_starts_nothing():
    resting, asking = Simulation(config=DAY).come_up(), Simulation(config=DAY).come_up()
    resting.finish()
    asking.say(ask="a")
    for session in (resting, asking):
        others_spend(session, 10)
        session.controller.on_tick()
    assert (resting.status, asking.status) == ("idle", "waiting")
    resting.command(Send(text="more"))
    assert (resting.status, resting.prompts) == ("limited", ["first"])
    asking.advance(LOOK_S)
    asking.command(Decide(approval="s1-1", decision=Decision(allow=True)))
    assert asking.written[-1] == INTERRUPT
