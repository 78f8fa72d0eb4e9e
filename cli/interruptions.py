"""Says where things stand after Ctrl-C, and what to type next."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from nucleic.api import NucleicError, Session
from nucleic.cli import ctrl_c
from nucleic.cli.invocation import Invocation, Standing
from nucleic.operations.interruptions import InterruptedInFlight, is_landing

if TYPE_CHECKING:
    from nucleic.api import Workflow

_ANSWER_WAIT_S = 3.0
_POLL_S = 0.05

_ANSWERED = Standing("The request may or may not have its answer.", "see with: nucleic approvals")
_STEERED = Standing("The change may or may not have been made.", "see with: nucleic ls")
_UNFINISHED = Standing("The command may have done only part of its work.", "run it again")
SESSION_MAY_BE_MADE = Standing("A session may yet be made.", "see with: nucleic ls")
CLUSTER_MAY_HAVE_CHANGED = Standing(
    "Nomad may be starting or stopping Nucleic on the nodes.",
    "run it again; see with: nucleic cluster status",
)
WORKFLOW_MAY_HAVE_STARTED = Standing(
    "The workflow may or may not have started.", "see with: nucleic workflow ls"
)

# What is true of each command at any moment. Those that only read are left out, and say nothing.
BY_COMMAND = {
    **dict.fromkeys(
        ("run", "fork", "import", "best-of"),
        Standing("No session was made.", "run it again to start one"),
    ),
    "merge": Standing("Nothing has landed.", "run it again"),
    "fetch": Standing("The branch is either as it was or up to date.", "run it again"),
    "send": Standing("Nothing was sent.", "run it again"),
    "wait": Standing("Only the waiting has ended; the sessions go on.", "see with: nucleic ls"),
    "rm": Standing(
        "A removal may be half done, but no work is lost.",
        "run it again to finish; see what is left with: nucleic ls",
    ),
    "restore": Standing(
        "The session is either still removed or wholly back, and no work is lost.", "run it again"
    ),
    "pr": Standing(
        "The branch may have been pushed, and its pull request opened.",
        "run it again, which opens no second pull request",
    ),
    "rewind": Standing(
        "Some files may have been put back already.", "run it again, or go back with --undo"
    ),
    "rules": Standing("Each rule is either changed or as it was.", "see with: nucleic rules ls"),
    "service": Standing(
        "The service may be starting or stopping.", "see with: nucleic service status"
    ),
    "pair": Standing("No more devices can use this code.", "see with: nucleic devices ls"),
    **dict.fromkeys(("approve", "deny", "answer"), _ANSWERED),
    **dict.fromkeys(("interrupt", "kill", "resume", "set", "open", "unsend", "handoff"), _STEERED),
    **dict.fromkeys(
        ("init", "trust", "capture", "report", "audit", "devices", "hosts", "web"), _UNFINISHED
    ),
}


def of_running_session(name: str) -> Standing:
    return Standing(
        f"Session {name} was made, and goes on.",
        f"follow it with: nucleic attach {name}; or stop it with: nucleic kill {name}",
    )


def of_run(call: Invocation, session_id: str, interrupt: KeyboardInterrupt) -> Standing:
    if call.host is not None:  # Asking could hang on the very link that was slow.
        return SESSION_MAY_BE_MADE
    is_in_flight = isinstance(interrupt, InterruptedInFlight)
    deadline = time.monotonic() + (_ANSWER_WAIT_S if is_in_flight else 0)
    while True:
        try:
            return of_running_session(call.client.session(session_id, brief=True).name)
        except NucleicError:
            if time.monotonic() >= deadline:
                return SESSION_MAY_BE_MADE if is_in_flight else BY_COMMAND["run"]
        time.sleep(_POLL_S)


def of_running_workflow(workflow: "Workflow") -> Standing:
    return Standing(
        f"{workflow.name} was started, and goes on.",
        f"follow it with: nucleic workflow wait {workflow.id}; "
        f"or stop it with: nucleic workflow stop {workflow.id}",
    )


@contextlib.contextmanager
def ending_draft(call: Invocation, session_id: str) -> Iterator[None]:
    """A host carries on without its caller, so Ctrl-C stops the agent while the link is open."""
    call.standing = Standing(
        "Its agent may be at work.", f"stop it with: nucleic kill {session_id}"
    )
    try:
        with ctrl_c.unmasked():
            yield
    except KeyboardInterrupt:
        if _has_stopped(call, session_id):
            call.standing = Standing("There is no draft, and no agent is at work.", "run it again")
        raise


def _has_stopped(call: Invocation, session_id: str) -> bool:
    """A host may not have made the session yet."""
    deadline = time.monotonic() + (0 if call.host is None else _ANSWER_WAIT_S)
    while True:
        try:
            if call.client.session(session_id, brief=True).status != "archived":
                call.client.kill(session_id)
        except NucleicError as error:
            if error.code != "unknown_session" or time.monotonic() >= deadline:
                return error.code == "unknown_session" and call.host is None
            time.sleep(_POLL_S)
        else:
            return True


def of_send(name: str) -> Standing:
    return Standing(
        "The follow-up may or may not be queued.", f"see with: nucleic logs {name} -n 5"
    )


def of_merge(call: Invocation, before: Sequence[Session]) -> Standing:
    """`before` has the sessions as they stood when the merge began."""
    if call.host is not None:
        return Standing(
            f"The merge may be going on at {call.host}. If the code was sent from here, the work "
            "may have landed here.",
            "run the same command again, or see with: nucleic ls",
        )
    return Standing(
        " ".join(_merge_outcome(call, session) for session in before),
        "run the same command again, which lands only what has not landed",
    )


def _merge_outcome(call: Invocation, before: Session) -> str:
    from nucleic.api.events import Landed, PromptQueued

    if before.cluster:  # Its node hears of a landing only afterwards.
        return f"{before.name} may or may not have landed."
    # This look also records a landing that git has finished meanwhile.
    name = call.client.session(before.id, brief=True).name
    if is_landing(os.environ, before.id):
        return f"{name} is landing, and git goes on by itself (see with: nucleic show {name})."
    since = [record.event for record in call.client.events(before.id, since=before.seq or 0)]
    for event in since:
        if isinstance(event, Landed):
            return f"{name} has landed on {event.target} as {event.commit[:10]}."
    if any(isinstance(event, PromptQueued) for event in since):
        return f"{name} has not landed, and its agent has a new prompt."
    return f"{name} has not landed."
