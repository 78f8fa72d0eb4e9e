"""Sends the one notification of a workflow that has ended."""

from nucleic.core.workflows.alerts import alert_for
from nucleic.core.workflows.state import Surroundings, WorkflowState
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.store.runtime import Runtime
from nucleic.workers.notifications import notify


def tell_user(home: Home, state: WorkflowState, around: Surroundings, status: str) -> None:
    if (alert := alert_for(state, around, status)) is not None:
        notify(home, LiveConfig(home)().notify, alert)
    if status == "landed" and state.is_of_file:  # It may hold keys, and nothing is left to start.
        Runtime.of(home).delete_environments(state.id)
