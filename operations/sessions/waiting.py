"""Waits for sessions to reach a state."""

import contextlib
import time
from collections.abc import Callable, Sequence
from functools import partial

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.info import Session
from nucleic.operations.caller import Caller
from nucleic.operations.sessions.tracking import SessionTracker
from nucleic.store import placed
from nucleic.store.home import SessionFolder
from nucleic.store.locks import holder_of
from nucleic.store.sessions import listing
from nucleic.store.transcript.loading import load
from nucleic.supervisor import control

# A condition may depend on more than the sessions, so it is also checked while none changes.
_RECHECK_S = 0.25


def wait(
    caller: Caller,
    folders: Sequence[SessionFolder],
    *,
    first: bool,
    through_approvals: bool,
    timeout_s: float | None,
) -> list[Session]:
    def is_over(session: Session) -> bool:
        needs_answer = session.status == "waiting" and session.health != "disk_full"
        return not session.busy and not (through_approvals and needs_answer)

    def are_over(sessions: list[Session]) -> bool:
        return (any if first else all)(map(is_over, sessions))

    sessions = watch(caller, folders, are_over, timeout_s) if folders else []
    if sessions and not are_over(sessions):
        late = [session for session in sessions if not is_over(session)]
        states = ", ".join(f"{session.name} is {session.status}" for session in late)
        raise NucleicError(
            "timed_out",
            f"Stopped waiting after {timeout_s:g} s: {states}.",
            Advice(
                "nothing was stopped; keep waiting with: ",
                NextCommand("wait", *(s.name for s in late)),
            ),
            Exit.TIMED_OUT,
        )
    return [session for session in sessions if is_over(session)]


def watch(
    caller: Caller,
    folders: Sequence[SessionFolder],
    condition: Callable[[list[Session]], bool],
    timeout_s: float | None,
) -> list[Session]:
    """Returns the sessions as they are when the condition holds, or when the time runs out."""
    deadline = float("inf") if timeout_s is None else time.monotonic() + timeout_s
    ids = [folder.id for folder in folders]
    tracker = SessionTracker(caller, lambda: folders, partial(_read_or_recover, caller), only=ids)

    def current() -> list[Session]:
        return [tracker.sessions[session_id] for session_id in ids]

    def can_return() -> bool:
        return condition(current()) or time.monotonic() >= deadline

    with contextlib.closing(tracker):
        tracker.sweep()
        while not can_return():
            if caller.has_left():
                raise NucleicError(
                    "closed", "The caller is no longer waiting for the answer.", "ask again"
                )
            tracker.update(min(_RECHECK_S, deadline - time.monotonic()))
            if len(ids) > 1 and can_return():
                tracker.sweep()  # The bus may have dropped a change to one of the other sessions.
        return current()


def _read_or_recover(caller: Caller, folder: SessionFolder) -> Session:
    """Starts the service if the session's worker has died and no supervisor can replace it."""
    if (on_cluster := placed.read(caller.home, folder.id)) is not None:
        if holder_of(caller.home.supervisor_lock) is None and on_cluster.is_started:
            control.start(caller.home, caller.env)
        return placed.shown(caller.home, [on_cluster])[0]
    session = listing.session(caller.home, folder)
    if session.worker_pid is None and session.health == "ok" and load(folder).state.needs_worker:
        if holder_of(caller.home.supervisor_lock) is None:
            control.start(caller.home, caller.env)
        return listing.session(caller.home, folder)
    return session
