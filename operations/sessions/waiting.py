"""Waits for sessions to reach a state."""

import contextlib
import time
from collections.abc import Callable, Sequence

from nucleic.broker.events import Subscriber
from nucleic.broker.messages import state_topic
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.info import Session
from nucleic.operations.caller import Caller
from nucleic.store.home import SessionFolder
from nucleic.store.locks import holder_of
from nucleic.store.runtime import Runtime
from nucleic.store.sessions import listing
from nucleic.store.transcript.loading import load
from nucleic.supervisor import control

# The bus says when to look. It may drop, above all before a new subscription has spread.
_FIRST_LOOK_S = 0.01
_LOOK_S_MAX = 0.25
_REST_S = 0.001  # For each further session, or looking at many busy ones would take a whole core.


def wait(
    caller: Caller,
    folders: Sequence[SessionFolder],
    *,
    first: bool,
    through_approvals: bool,
    timeout_s: float | None,
) -> list[Session]:
    def is_over(session: Session) -> bool:
        asks = session.status == "waiting" and session.health != "disk_full"
        return not session.busy and not (through_approvals and asks)

    def verdict(sessions: list[Session]) -> bool:
        return (any if first else all)(map(is_over, sessions))

    sessions = watch(caller, folders, verdict, timeout_s) if folders else []
    if sessions and not verdict(sessions):
        late = [session for session in sessions if not is_over(session)]
        states = ", ".join(f"{session.name} is {session.status}" for session in late)
        raise NucleicError(
            "timed_out",
            f"Stopped waiting after {timeout_s:g} s: {states}.",
            Advice(
                "nothing was stopped; wait on with: ", NextCommand("wait", *(s.name for s in late))
            ),
            Exit.TIMED_OUT,
        )
    return [session for session in sessions if is_over(session)]


def watch(
    caller: Caller,
    folders: Sequence[SessionFolder],
    verdict: Callable[[list[Session]], bool],
    timeout_s: float | None,
) -> list[Session]:
    """The sessions as they are when the verdict is yes, or when the time runs out."""
    deadline = float("inf") if timeout_s is None else time.monotonic() + timeout_s
    topics = [state_topic(folder.id) for folder in folders]
    with contextlib.closing(Subscriber(Runtime.of(caller.home, caller.env), topics)) as changes:
        patience_s = _FIRST_LOOK_S
        while True:
            sessions = [_attended(caller, folder) for folder in folders]
            if verdict(sessions) or time.monotonic() >= deadline:
                return sessions
            if caller.has_left():
                raise NucleicError("closed", "Nobody waits for the answer any more.", "ask again")
            time.sleep(max(0, min(_REST_S * (len(folders) - 1), deadline - time.monotonic())))
            if changes.receive(min(patience_s, deadline - time.monotonic())) is not None:
                while changes.receive(0) is not None:
                    pass
            patience_s = min(patience_s * 2, _LOOK_S_MAX)


def _attended(caller: Caller, folder: SessionFolder) -> Session:
    """Starts the service for a session whose worker died while nothing could restart it."""
    session = listing.session(caller.home, folder)
    if session.worker_pid is None and session.health == "ok" and load(folder).state.needs_worker:
        if holder_of(caller.home.supervisor_lock) is None:
            control.start(caller.home, caller.env)
        return listing.session(caller.home, folder)
    return session
