"""Drives the pure engine through random graphs, outcomes, crashes and interventions."""

import os
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nucleic.core.workflows import fold, planning
from nucleic.core.workflows.plan import Plan, Task
from tests.core.workflows.world import World

EXAMPLES = int(os.environ.get("WORKFLOW_EXAMPLES") or 100)
MOVES_MAX = 5_000


@st.composite
def plans(draw):
    tasks = []
    for number in range(draw(st.integers(1, 7))):
        after = [each for each in tasks if draw(st.booleans())]
        task = Task(
            name=f"t{number}",
            after=tuple(each.name for each in after),
            depth=max((each.depth + 1 for each in after), default=0),
            agents=draw(st.sampled_from([("a",), ("a",), ("a", "b"), ("a", "a", "b")])),
            is_checked=draw(st.booleans()),
            review=draw(st.sampled_from([None, "r"])),
            rounds=draw(st.integers(1, 3)),
            lands=True,
        )
        tasks.append(task)
    return Plan(name="w", tasks=tuple(draw(st.permutations(tasks))))


def run_to_rest(world, disturbances=0):
    for _ in range(MOVES_MAX):
        world.advance()
        moves = [world.perform_one] * bool(world.under_way) + [world.take_turn] * bool(
            world.able_to_work()
        )
        if disturbances and (not moves or world.dice.random() < 0.1):
            disturbances -= 1
            world.disturb()
        elif moves:
            world.dice.choice(moves)()
        else:
            return world.described()
        assert max(Counter(name for name, _ in world.landings).values(), default=0) <= 1
    raise AssertionError("it never comes to rest")


def assert_log_tells_the_truth(world, workflow):
    assert {t.name for t in workflow.tasks if t.status == "landed"} == dict(world.landings).keys()
    assert fold.fold(fold.begin(world.log[0]), world.log[1:]) == world.state
    assert not any(session.awaits_verdict for session in world.sessions.values())
    reviewers = (s for s in world.sessions.values() if s.setup.workflow.is_reviewer)
    assert all(each.archived for each in reviewers)


@settings(max_examples=EXAMPLES)
@given(plans(), st.integers(1, 3), st.integers(0, 10), st.integers())
def test_left_alone_it_lands_or_fails_every_task_that_can_run(plan, max_running, kills, seed):
    world = World(plan, max_running, random.Random(seed))
    world.kills, advance = kills, world.advance

    def advance_within_bounds():
        advance()
        open_attempts = [each for each in world.state.attempts.values() if each.ending is None]
        unchosen = [each for each in open_attempts if not each.is_chosen]
        assert len(unchosen) <= max_running * planning.OPEN_ATTEMPTS_PER_SLOT

    world.advance = advance_within_bounds
    workflow = run_to_rest(world)
    assert_log_tells_the_truth(world, workflow)
    statuses = {task.name: task.status for task in workflow.tasks}
    assert workflow.status == ("landed" if {*statuses.values()} == {"landed"} else "failed")
    # A removal that has no entry may have been cut off with the worktree still on disk.
    assert all(id in world.state.attempts[id].removed for _, id in world.landings)
    for task in plan.tasks:
        attempts = world.state.attempts_by_task[task.name]
        if all(statuses[name] == "landed" for name in task.after):
            assert statuses[task.name] in ("landed", "failed")
            assert sorted(each.planned.agent for each in attempts) == sorted(task.agents)
            assert all(world.sent_back[each.session] < task.rounds for each in attempts)
        else:
            assert statuses[task.name] == "skipped" and not attempts


@settings(max_examples=EXAMPLES)
@given(plans(), st.integers(1, 3), st.integers(0, 10), st.integers(1, 12), st.integers())
def test_whatever_happened_a_resume_lands_the_rest_and_redoes_nothing(
    plan, max_running, kills, disturbances, seed
):
    world = World(plan, max_running, random.Random(seed))
    world.kills = kills
    workflow = run_to_rest(world, disturbances)
    assert workflow.status != "running"
    assert_log_tells_the_truth(world, workflow)

    world.is_kind = True
    for id in world.state.attempts.keys() & world.sessions.keys():
        if world.tree_of[id] == "base":  # The user does the work that the agent would not.
            world.tree_of[id] = f"by hand in {id}"
    for _ in range(2):  # A failure that was decided before the first resume may surface after it.
        world.resume()
        workflow = run_to_rest(world)
    assert workflow.status == "landed"
    assert_log_tells_the_truth(world, workflow)


@pytest.mark.parametrize(("gate", "action"), [("check", "check"), ("review", "read_review")])
def test_a_verdict_that_was_under_way_does_not_count_for_an_edited_gate(gate, action):
    task = Task(name="t", agents=("a",), is_checked=True, review="r", rounds=1, lands=True)
    world = World(Plan(name="w", tasks=(task,)), 1, random.Random(0))
    world.is_kind = True
    world.advance()
    while action not in [step.action for step, *_ in world.under_way.values()]:
        world.perform_one() if world.under_way else world.take_turn()
        world.advance()
    world.resume(Plan(name="w", tasks=(task.model_copy(update={gate: "stricter"}),)))
    assert run_to_rest(world).status == "landed"
    assert (gate, "stricter") in {(each, by) for each, by, _ in world.passed}
