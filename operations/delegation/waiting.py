"""Waits for delegated sessions, and lends them the waiting session's slot meanwhile."""

import contextlib
import fcntl
from collections.abc import Iterator

from nucleic.adapters.delegation_tools import Wait
from nucleic.core.errors import NucleicError
from nucleic.core.session.commands import Reconsider
from nucleic.core.session.info import Session
from nucleic.operations.caller import Caller
from nucleic.operations.delegation.delegators import Delegator
from nucleic.operations.sessions.waiting import watch
from nucleic.operations.submission import submit
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import lineage


def wait(caller: Caller, delegator: Delegator, asked: Wait) -> tuple[list[Session], bool]:
    """Returns the sessions as they then are, and whether the time ran out."""

    def can_return(now: list[Session]) -> bool:
        if not asked.through_approvals and any(each.status == "waiting" for each in now):
            return True
        return not now or (any if asked.first else all)(map(_has_finished, now))

    sessions = list({s.id: s for s in map(delegator.child, asked.sessions)}.values())
    if not asked.sessions:
        sessions = delegator.children()
        if asked.first:  # One that finished earlier would end every later wait at once.
            sessions = [each for each in sessions if not _has_finished(each)] or sessions
    if not can_return(sessions):
        with _slot_lent(caller, delegator.parent):
            folders = [caller.home.session(each.id) for each in sessions]
            sessions = watch(caller, folders, can_return, asked.timeout_s)
    return sessions, not can_return(sessions)


def _has_finished(session: Session) -> bool:
    return not session.busy and session.status != "waiting"


@contextlib.contextmanager
def _slot_lent(caller: Caller, parent: SessionFolder | None) -> Iterator[None]:
    """The worker holds no slot while the lock is held, and a lock ends with its process."""
    if parent is None:
        yield
        return
    with lineage.waiting_lock(parent).open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        _wake(caller, parent)
        yield
    if not caller.has_left():  # The service may be stopping, and this would start it again.
        _wake(caller, parent)


def _wake(caller: Caller, parent: SessionFolder) -> None:
    with contextlib.suppress(NucleicError):
        submit(caller, parent.id, Reconsider())
