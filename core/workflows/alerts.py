"""Decides whether the user is told that a workflow has ended, and writes the short text for it."""

from nucleic.core.session.alerts import Alert, Reason
from nucleic.core.workflows.state import Surroundings, WorkflowState

# The user stopped a workflow of any other status, and needs no notification of that.
_REASONS: dict[str, Reason] = {
    "landed": "finished",
    "passed": "finished",
    "failed": "failed",
    "limited": "limited",
}


def alert_for(state: WorkflowState, around: Surroundings, status: str) -> Alert | None:
    """`status` is the one with which the workflow has come to rest."""
    if (reason := _REASONS.get(status)) is None:
        return None
    if state.is_of_file:
        return Alert(reason, state.id, f"Workflow {state.plan.name}")
    statuses = {seen.session.status for seen in around.sessions.values()}
    if state.started.of_kind != "best_of" or statuses <= {"stopped", "interrupted", "archived"}:
        return None
    # Its name may be made from the prompt, which must not leave the machine.
    return Alert(reason, next(iter(state.attempts)), f"Best-of {state.id}")
