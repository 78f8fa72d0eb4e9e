"""A session passes to another agent, whenever its worker dies."""

import contextlib
import itertools

import pytest

from nucleic.core.errors import NucleicError
from nucleic.core.session.commands import Handoff, Send, Unsend
from nucleic.core.session.fold import begin, fold
from nucleic.core.session.spending import Budget
from nucleic.core.session.status import describe, status_of
from nucleic.core.transcript.events import AgentSpec
from tests.support.simulation import Crash, Simulation

SECOND, THIRD = (AgentSpec(name=name, protocol="claude", command=(name,)) for name in "BC")


def receive(simulation):
    simulation.say(received=simulation.written[-1]["nonce"])


def statuses(simulation):
    first, *rows = simulation.journal.events_after(0)
    return set(
        map(status_of, itertools.accumulate(([row] for row in rows), fold, initial=begin(first)))
    )


def test_each_fallback_takes_over_once_and_then_the_session_is_limited():
    simulation = Simulation(fallbacks=(SECOND, THIRD)).come_up()
    for name in "BC":
        simulation.finish("limited")
        simulation.come_up()
        assert simulation.state.setup.agent.name == name
        assert simulation.prompts[-1].startswith("the brief\n\nThe other agent's last turn")
        assert "> first" in simulation.prompts[-1]
        receive(simulation)
    assert "limited" not in statuses(simulation)  # So `wait` does not return in between.
    simulation.finish("limited")
    assert (simulation.status, simulation.launches) == ("limited", [False] * 3)


def test_a_fallback_spends_from_the_same_budget_and_never_gets_around_it():
    simulation = Simulation(fallbacks=(SECOND, THIRD), budget=Budget(usd=1)).come_up()
    simulation.say(kind="usage", cost_usd=0.6)
    simulation.finish("limited")
    simulation.come_up().say(kind="usage", cost_usd=0.6)
    simulation.finish("limited")
    session = describe(simulation.state)
    assert (session.status, session.over_budget, session.agent) == ("limited", "session", "B")


@pytest.mark.parametrize("steps", range(14))
def test_a_worker_that_dies_at_any_step_of_a_hand_off_loses_nothing(steps):
    simulation = Simulation(fallbacks=(SECOND, THIRD)).come_up()
    simulation.command(Send(text="second"))
    simulation.say(kind="turn_finished", outcome="limited")
    simulation.journal.sync()
    simulation.steps_to_crash = steps
    with contextlib.suppress(Crash):
        simulation.come_up()
    simulation.journal.reopen()
    simulation.start_worker()
    simulation.come_up()

    assert simulation.state.setup.agent.name == "B"
    assert simulation.prompts[-1].startswith("the brief") and "> first" in simulation.prompts[-1]
    receive(simulation)
    simulation.finish()
    assert simulation.prompts[-1] == "second"
    assert len(simulation.events("agent_changed")) == 1


def test_a_hand_off_is_refused_under_a_turn_and_waits_for_a_prompt_when_idle():
    simulation = Simulation().come_up()
    with pytest.raises(NucleicError) as raised:
        simulation.command(Handoff(agent=SECOND))
    assert raised.value.code == "session_busy"
    simulation.finish()
    simulation.command(Handoff(agent=SECOND))
    simulation.answer_owed()
    assert (simulation.status, simulation.agent_lives) == ("idle", False)
    simulation.command(Send(text="next"))
    assert simulation.come_up().prompts[-1] == "the brief\n\nnext"
    assert "context_lost" not in [notice.code for notice in simulation.events("notice")]


def test_unsend_leaves_the_running_turn_and_frees_a_place_in_the_queue():
    simulation = Simulation().come_up()
    simulation.command(Send(text="second"))
    simulation.command(Unsend())
    simulation.finish()
    assert (simulation.status, simulation.prompts) == ("idle", ["first"])

    simulation.slot_is_free = False
    simulation.command(Send(text="third"))
    assert simulation.status == "queued"
    simulation.command(Unsend())
    assert simulation.status == "idle"


def test_tokens_are_priced_by_model_or_else_by_agent_unless_the_agent_reports_a_cost():
    agent = AgentSpec(name="A", protocol="claude", command=("a",))
    prices = {"A": {"input": 2, "cached_input": 1, "output": 10}, "big": {"input": 7, "output": 0}}
    tokens = {
        "kind": "usage",
        "tokens_in": 3_000_000,
        "tokens_cached": 1_000_000,
        "tokens_out": 10**5,
    }
    for model, cost in ((None, 6), ("big", 21)):
        spec = agent.model_copy(update={"model": model})
        simulation = Simulation(config={"prices": prices}, agent=spec, budget=Budget(usd=6))
        simulation.come_up().say(**tokens)
        session = describe(simulation.state)
        assert (session.cost_usd, session.cost_is_estimate) == (cost, True)
        assert simulation.state.halt.budget == "session"

    simulation = Simulation(config={"prices": prices}, agent=agent).come_up()
    simulation.say(kind="usage", cost_usd=0.5)
    simulation.say(**tokens)
    assert (simulation.state.spent.cost_usd, simulation.state.estimated_agents) == (0.5, ())


def test_a_withdrawn_first_prompt_is_not_the_task():
    simulation = Simulation("withdrawn")
    simulation.command(Unsend())
    simulation.command(Send(text="the task"))
    assert describe(simulation.state).prompt == "the task"


def test_a_path_is_no_slash_command_and_a_command_does_not_use_up_the_brief():
    simulation = Simulation().come_up()
    simulation.finish()
    simulation.command(Handoff(agent=SECOND))
    for text in ("/compact", "/api/users fails", "third"):
        simulation.command(Send(text=text))
        receive(simulation.come_up())
        simulation.finish()
    briefed = ["the brief\n\n/compact", "the brief\n\n/api/users fails"]
    assert simulation.prompts[1:] == [*briefed, "third"]
