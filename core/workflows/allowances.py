"""Divides a workflow's budget among sessions on other machines.

Such a session must keep to the budget while this machine is asleep or out of reach. So each is
given a part as its own budget, and more when it has used that up and some is still free.
"""

import math

from nucleic.core.workflows.state import Attempt, Surroundings, WorkflowState

_LEAST_USD = 1e-6


def first_usd(state: WorkflowState, around: Surroundings) -> float | None:
    """A new session's part. Every attempt that has none yet could be given as much."""
    if state.budget_usd is None:
        return None
    waiting = 0
    for task in state.plan.tasks:
        if not state.landed_attempt(task.name):
            given = [
                each
                for each in state.current_attempts(task.name)
                if each.session in around.sessions
            ]
            waiting += max(0, len(task.agents) - len(given))
    return max(_free_usd(state, around) / max(waiting, 1), _LEAST_USD)


def raised_usd(state: WorkflowState, around: Surroundings, attempt: Attempt) -> float | None:
    """The new budget of a session that has used its own, or None if nothing is free."""
    open_attempts = sum(each.ending is None for each in state.attempts.values())
    more = _free_usd(state, around) / max(open_attempts, 1)
    return _promised_usd(attempt, around) + more if more >= _LEAST_USD else None


def is_used_up(attempt: Attempt, around: Surroundings) -> bool:
    """Whether its part has stopped it. If its reviewer spent the last of that, it has failed."""
    session = around.sessions[attempt.session].session
    has_spent_all = around.spent_usd.get(attempt.session, 0) >= (session.budget_usd or math.inf)
    return session.over_budget == "session" or (session.status == "failed" and has_spent_all)


def _free_usd(state: WorkflowState, around: Surroundings) -> float:
    promised = {
        id: _promised_usd(a, around) for id, a in state.attempts.items() if a.ending is None
    }
    return (state.budget_usd or 0) - sum({**around.spent_usd, **promised}.values())


def _promised_usd(attempt: Attempt, around: Surroundings) -> float:
    seen = around.sessions.get(attempt.session)
    own = seen.session.budget_usd if seen and seen.session.cluster else None
    return max(own or 0, around.spent_usd.get(attempt.session, 0))
