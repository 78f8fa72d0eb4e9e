"""Deals with what a workflow holds of a session that is being purged."""

import contextlib

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.session.info import Session
from nucleic.core.workflows.state import WorkflowState
from nucleic.operations.caller import Caller
from nucleic.operations.workflows import removing
from nucleic.store.home import Home, SessionFolder
from nucleic.store.workflows.logs import WorkflowLog


def reviewers(home: Home, session: Session) -> list[SessionFolder]:
    """Each of them was given the session's prompts and its diff."""
    state = _workflow_of(home, session)
    ids = state.attempts[session.id].reviewers if state else ()
    return [folder for folder in map(home.session, ids) if folder.path.exists()]


def forget(caller: Caller, session: Session) -> None:
    """Deletes the log if it has no other use, and otherwise says how to."""
    if (state := _workflow_of(caller.home, session)) is None:
        return
    others = (caller.home.session(id) for id in state.attempts if id != session.id)
    if not state.is_of_file and not any(folder.path.exists() for folder in others):
        removing.delete_record(caller, state)
        return
    caller.notify(
        Advice(
            f"The log of {state.plan.name} still holds texts of {session.name}, such as its "
            "summary. Delete that log with: ",
            NextCommand("workflow", "rm", state.id),
        )
    )


def _workflow_of(home: Home, session: Session) -> WorkflowState | None:
    if session.workflow is not None:
        with contextlib.suppress(NucleicError):  # It was removed already.
            state = WorkflowLog(home, session.workflow).read()
            return state if session.id in state.attempts else None
    return None
