"""Deletes a workflow's record. Its branch and its sessions are not part of that."""

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.spending import Budget
from nucleic.core.transcript.events import LoopResumed
from nucleic.core.workflows.state import WorkflowState
from nucleic.operations.caller import Caller
from nucleic.operations.session_lock import note
from nucleic.operations.workflows import reading
from nucleic.operations.workflows.observing import Observer
from nucleic.store.runtime import Runtime, engine_environment_id
from nucleic.store.shared_budgets import SharedBudgets
from nucleic.store.transcript.loading import load
from nucleic.store.workflows import markers
from nucleic.store.workflows.logs import WorkflowLog


def remove(caller: Caller, reference: str) -> None:
    observer = Observer(caller.home, reading.resolve(caller, reference))
    workflow, (state, around) = observer.described(), observer.look()
    if workflow.status in ("running", "waiting"):
        raise NucleicError(
            "workflow_running",
            f"{workflow.name} was not removed, because it is {workflow.status}.",
            Advice("stop it first with: ", NextCommand("workflow", "stop", workflow.id)),
            Exit.REFUSED,
        )
    for session_id in state.attempts:
        seen = around.sessions.get(session_id)
        if seen and seen.session.health != "damaged" and not seen.session.cluster:
            _release(caller, session_id)
    if state.budget_usd:  # Nothing could raise it any more, so it must not hold its sessions.
        SharedBudgets(caller.home.root).set_for_workflow(state.id, Budget())
    delete_record(caller, state)


def delete_record(caller: Caller, state: WorkflowState) -> None:
    """The log goes last, so that a retry can still find the workflow."""
    runtime = Runtime.of(caller.home, caller.env)
    for saved_as in (state.id, *map(engine_environment_id, state.attempts)):
        runtime.delete_environments(saved_as)
    markers.remove(caller.home, state.id)
    WorkflowLog(caller.home, state.id).path.unlink(missing_ok=True)


def _release(caller: Caller, session_id: str) -> None:
    """Otherwise its next turn would wait for ever to be judged."""
    folder = caller.home.session(session_id)
    state = load(folder).state
    if (membership := state.setup.workflow) is not None and not state.archived:
        free = membership.model_copy(update={"judged": "never", "name": None, "task": None})
        note(caller, folder, LoopResumed(membership=free))
