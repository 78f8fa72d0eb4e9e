"""Sends the one notification of a workflow that has ended."""

from nucleic.core.session.alerts import Alert, Reason
from nucleic.core.workflows.info import Workflow, WorkflowStatus
from nucleic.core.workflows.state import Surroundings, WorkflowState
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.store.runtime import Runtime
from nucleic.workers.notifications import notify

# The user stopped a workflow of any other status, and needs no notification of that.
REASONS: dict[WorkflowStatus, Reason] = {
    "landed": "finished",
    "passed": "finished",
    "failed": "failed",
    "limited": "limited",
}


def tell_user(home: Home, state: WorkflowState, around: Surroundings, workflow: Workflow) -> None:
    reason = REASONS.get(workflow.status)
    config = LiveConfig(home)().notify
    if reason is not None and state.is_of_file:
        notify(home, config, Alert(reason, workflow.id, f"Workflow {workflow.name}"))
    elif reason is not None and workflow.kind == "best_of":
        sessions = [seen.session for seen in around.sessions.values()]
        if not all(each.status in ("stopped", "interrupted", "archived") for each in sessions):
            # Its name may be made from the prompt, which must not leave the machine.
            notify(
                home, config, Alert(reason, next(iter(state.attempts)), f"Best-of {workflow.id}")
            )
    if workflow.status == "landed" and state.is_of_file:
        Runtime.of(home).delete_environments(workflow.id)
