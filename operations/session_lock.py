"""Gives a command exclusive use of a session's files, while the session's prompts wait."""

import contextlib
from collections.abc import Iterator

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.admission import busy, refuse_if_external
from nucleic.core.session.commands import Note, Noted
from nucleic.core.session.info import Session
from nucleic.core.session.state import State
from nucleic.operations.caller import Caller
from nucleic.operations.sessions.steering import require_present
from nucleic.operations.sessions.waiting import watch
from nucleic.operations.submission import submit
from nucleic.store.home import CopiesHome, SessionFolder
from nucleic.store.locks import Lock
from nucleic.store.transcript.loading import load
from nucleic.store.transcript.writer import TranscriptWriter
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git

_QUIET_WAIT_S = 0.5


@contextlib.contextmanager
def held(caller: Caller, folder: SessionFolder, action: str) -> Iterator[State]:
    """Holds the session, so that no new turn starts, and yields its state.

    The hold is a lock, so it ends with this process. A turn that was under way or due still runs.
    """

    def is_settled(now: list[Session]) -> bool:
        # Wait for the worker's conflict marks, which could otherwise overwrite this command's
        # marks.
        is_marking = now[0].worker_pid is not None and folder.marks_due.exists()
        return now[0].stage != "checkpoint" and not is_marking

    lock = Lock.acquire(folder.hold, action, _QUIET_WAIT_S)
    if lock is None:
        caller.notify(f"Waiting for another command that is using session {folder.id}.")
    while lock is None:
        lock = Lock.acquire(folder.hold, action, _QUIET_WAIT_S)
    with lock:
        watch(caller, [folder], is_settled, WORK_TIMEOUT_S)
        state = load(folder).state
        refuse_if_external(state)
        yield state


def require_own_worktree(state: State, action: str) -> None:
    """Refuses a session without its own worktree. `action` is a participle, such as "merged"."""
    name = state.setup.name
    if state.setup.place.in_place:
        raise NucleicError(
            "no_worktree",
            f"{name} cannot be {action}, because it works in your own checkout (--no-worktree).",
            "use git there",
            Exit.REFUSED,
        )
    require_files(state, action)


def require_files(state: State, action: str) -> None:
    name = state.setup.name
    if state.archived:
        raise NucleicError(
            "archived",
            f"{name} cannot be {action}, because it was removed.",
            Advice("bring it back with: ", NextCommand("restore", state.id)),
            Exit.HALTED,
        )
    if state.admin_dir is None:
        raise NucleicError(
            "no_worktree",
            f"{name} cannot be {action}, because it has no worktree yet.",
            Advice(NextCommand("show", name)),
            Exit.REFUSED,
        )
    require_present(state)


def require_not_busy(state: State, action: str) -> None:
    """Refuses a busy session. If this passes while the session is held, no turn can start."""
    if state.agent_active or state.has_work:
        raise busy(state, action)


def worktree_git(caller: Caller, state: State) -> Git:
    return Git.at_root(state.setup.place.worktree, caller.env)


def note(
    caller: Caller, folder: SessionFolder, event: Noted, command_id: str | None = None
) -> None:
    """Records in the transcript what a command did to the session's files."""
    if isinstance(caller.home, CopiesHome):  # Only the command that made such a session uses it.
        with TranscriptWriter(folder) as transcript:
            transcript.record([event])
        return
    submit(caller, folder.id, Note(event=event), command_id)
