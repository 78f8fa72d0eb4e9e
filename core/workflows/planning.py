"""Decides a workflow's next steps from its state and its sessions. It does no I/O.

The same state always gives the same steps, so an engine that was killed goes on where it stood.
"""

from collections.abc import Collection, Iterator

from nucleic.core import names
from nucleic.core.workflows import allowances, attempt_steps, ranking
from nucleic.core.workflows.entries import AttemptPlanned
from nucleic.core.workflows.plan import Task
from nucleic.core.workflows.state import Attempt, Surroundings, WorkflowState
from nucleic.core.workflows.steps import Due, Step

# Work that waits for its check needs no slot, but its base grows older the longer it waits. So only
# this many attempts are open for each slot.
OPEN_ATTEMPTS_PER_SLOT = 2


def next_steps(
    state: WorkflowState, around: Surroundings, under_way: Collection[str] = ()
) -> list[Due]:
    """`under_way` holds the keys of the steps that have begun and not yet ended."""
    due: list[Due] = []
    for attempt in state.attempts.values():
        if attempt.session not in under_way:
            due += [Step("remove", attempt.session, each) for each in attempt.spare_reviewers]
            due += filter(None, [attempt_steps.next_for(state, attempt, around)])
    # Tasks are planned only on attempts that are up to date, which the entries above would change.
    is_settled = all(isinstance(each, Step) for each in due)
    if state.is_of_file and is_settled and not state.is_paused(around.boot_id):
        taken = {*under_way, *(each.key for each in due if isinstance(each, Step))}
        due += _choices(state, taken)
        due += () if around.excess else _new_attempts(state, around)
    return [each for each in due if not (isinstance(each, Step) and each.key in under_way)]


def _choices(state: WorkflowState, taken: Collection[str]) -> Iterator[Step]:
    """Once all of a task's attempts have ended, the best that passed is to land."""
    for task in state.plan.tasks:
        attempts = state.current_attempts(task.name)
        is_open = any(each.ending is None or each.session in taken for each in attempts)
        if is_open or state.landed_attempt(task.name) or _missing_agents(state, task):
            continue
        if passed := [each for each in attempts if each.outcome == "passed"]:
            yield Step("choose", min(passed, key=ranking.rank_of_attempt).session)


def _new_attempts(state: WorkflowState, around: Surroundings) -> Iterator[AttemptPlanned]:
    room = _room(state, around)
    for task in state.plan.tasks:
        if room <= 0:
            return
        if state.landed_attempt(task.name) or not all(map(state.landed_attempt, task.after)):
            continue
        made = len(state.attempts_by_task[task.name])
        for number, agent in enumerate(_missing_agents(state, task)[:room], made + 1):
            command_id = f"{state.id}/{task.name}/{number}"
            room -= 1
            yield AttemptPlanned(
                session=names.session_id(command_id),
                task=task.name,
                agent=agent,
                command_id=command_id,
                definition=task.definition,
            )


def _missing_agents(state: WorkflowState, task: Task) -> list[str]:
    attempts, missing = state.current_attempts(task.name), list(task.agents)
    if any(each.planned.definition != task.definition for each in attempts):
        return []  # An attempt at the task's earlier form is still under way.
    for attempt in attempts:
        missing.remove(attempt.planned.agent)
    return missing


def _room(state: WorkflowState, around: Surroundings) -> int:
    open_attempts = [each for each in state.attempts.values() if each.ending is None]
    unblocked = [each for each in open_attempts if not needs_person(each, around)]
    working = [each for each in unblocked if _needs_slot(each, around)]
    slots = around.max_running
    return min(slots - len(working), slots * OPEN_ATTEMPTS_PER_SLOT - len(unblocked))


def _needs_slot(attempt: Attempt, around: Surroundings) -> bool:
    seen = around.sessions.get(attempt.session)
    return seen is None or not seen.is_ready or attempt.review is not None


def needs_person(attempt: Attempt, around: Surroundings) -> bool:
    """Whether the session of an open attempt waits for an answer, or was left by the user."""
    seen = around.sessions.get(attempt.session)
    if seen is None or attempt.ending is not None or not attempt.is_created:
        return False
    session = seen.session
    if (
        session.cluster
        and session.health == "ok"
        and (seen.is_ready or allowances.is_used_up(attempt, around))
    ):
        return False
    return not session.busy or session.health != "ok"
