"""Performs one step, and decides what its failure means."""

import contextlib
import time
from collections.abc import Callable

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.workflows.state import Surroundings, WorkflowState
from nucleic.core.workflows.steps import Action, Step
from nucleic.operations.workflows.environments import caller_for
from nucleic.store.home import Home
from nucleic.telemetry.log import log, log_failure
from nucleic.workflows import cluster_steps, judging, reviewing, session_steps
from nucleic.workflows.context import Context

FAILURES_MAX = 3  # In a row, for a step that failed for no stated reason, such as a git command.
_FIRST_DELAY_S = 0.1
_DELAY_S_MAX = 5.0

_ACTIONS: dict[Action, Callable[[Context], None]] = {
    "start": session_steps.start,
    "release": session_steps.release,
    "deliver": session_steps.deliver,
    "settle": session_steps.settle,
    "reopen": session_steps.reopen,
    "choose": session_steps.reopen,
    "kill": session_steps.kill,
    "remove": session_steps.remove,
    "read_work": judging.read_work,
    "check": judging.check,
    "land": judging.land,
    "send_back": judging.send_back,
    "start_review": reviewing.start,
    "read_review": reviewing.read,
}
_ON_CLUSTER: dict[Action, Callable[[Context], None]] = {
    "start": cluster_steps.start,
    "deliver": cluster_steps.deliver,
    "reopen": cluster_steps.reopen,
    "choose": cluster_steps.reopen,
    "raise_budget": cluster_steps.raise_budget,
    "kill": cluster_steps.kill,
    "remove": cluster_steps.remove,
    "read_work": cluster_steps.read_work,
    "land": cluster_steps.land,
    "send_back": cluster_steps.send_back,
}
# These say nothing about the work. They pass, or the user is doing something with the session.
_PASSING = (
    *("no_answer", "service_failed", "disk_full", "unresponsive", "still_landing"),
    *("host_unreachable", "nomad_unreachable", "outcome_unknown"),
    *("session_busy", "session_external", "session_stopped", "archived", "withdrawn"),
)
# The attempt has ended already or is being stopped, so these are tried until they succeed.
_CANNOT_FAIL: tuple[Action, ...] = ("settle", "kill", "remove")


def perform(
    home: Home, step: Step, state: WorkflowState, around: Surroundings, failures: int
) -> bool:
    """Returns False if the step failed and is to be decided again."""
    log("workflow_step", workflow=state.id, session=step.session_id, kind=step.action)
    context = None
    try:
        context = Context(caller_for(home, state, step.session_id), step, state, around)
        (_ON_CLUSTER if context.is_on_cluster else _ACTIONS)[step.action](context)
        return True
    except NucleicError as caught:
        error = caught
    except OSError as caught:
        error = NucleicError(
            "os_error", f"{caught}.", "free some space, or correct the permissions"
        )
    except Exception as caught:
        log_failure(caught)
        message = f"Nucleic met an internal error: {type(caught).__name__}."
        error = NucleicError("internal", message, "report it with: nucleic report")
    log("workflow_step_failed", workflow=state.id, session=step.session_id, code=error.code)
    is_final = error.exit_code != Exit.ERROR or failures + 1 >= FAILURES_MAX
    if context and is_final and error.code not in _PASSING and step.action not in _CANNOT_FAIL:
        with contextlib.suppress(NucleicError):
            fix = f"{error.fix}; then: {context.resume_advice}" if error.fix else None
            context.end(
                "failed", well_formed(error.message), well_formed(fix or context.resume_advice)
            )
            return True
    time.sleep(min(_FIRST_DELAY_S * 2 ** min(failures, 10), _DELAY_S_MAX))
    return False
