"""Records which sessions were delegated by whom, and stops them when their parent stops.

A child is recorded, as an empty file, before it is created. Its parent's stop is stored before its
children are listed, and one lock covers that listing and each creation. So a child is either
refused or found. The request to kill it is a file, which outlasts any crash.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.risk import MODES, Mode
from nucleic.core.session.state import State
from nucleic.core.transcript.events import SessionStarted
from nucleic.store.files import replace_file, sync_folder
from nucleic.store.home import SESSION_ID, SessionFolder
from nucleic.store.locks import Lock
from nucleic.store.transcript.loading import load

_LOCK_WAIT_S = 10.0


def parent_id(setup: SessionStarted) -> str | None:
    """The session that delegated this one. A fork and a reviewer have none."""
    return setup.parent if setup.parent in setup.shared_budgets and not setup.read_only else None


def records_of(parent: SessionFolder) -> Path:
    return parent.path / "children"


def waiting_lock(parent: SessionFolder) -> Path:
    """A shared lock on this file is held while the session waits for its children."""
    return records_of(parent) / ".waiting"


def record(records: Path, child: str) -> None:
    (records / child).touch(0o600)
    sync_folder(records)


def recorded(records: Path) -> list[str]:
    try:
        return sorted(filter(SESSION_ID.fullmatch, os.listdir(records)))
    except OSError:
        return []


def children(parent: SessionFolder) -> Iterator[tuple[SessionFolder, State]]:
    for child in recorded(records_of(parent)):
        folder = _beside(parent, child)
        if (state := _readable(folder)) is not None and parent_id(state.setup) == parent.id:
            yield folder, state


def descendants(parent: SessionFolder) -> Iterator[tuple[SessionFolder, State]]:
    for folder, state in children(parent):
        yield folder, state
        yield from descendants(folder)


def ancestors(folder: SessionFolder, state: State) -> Iterator[State]:
    """Yields the parent first."""
    parent = parent_id(state.setup)
    if parent is not None and (above := _readable(_beside(folder, parent))) is not None:
        yield above
        yield from ancestors(folder, above)


def widest_mode(folder: SessionFolder, state: State) -> Mode:
    """The widest mode that the sessions above this one leave it. A removed one sets no bound."""
    modes = [above.approve for above in ancestors(folder, state) if not above.archived]
    return min(modes, key=MODES.index, default=MODES[-1])


def halted_since(state: State) -> str | None:
    """When the session failed or reached its budget, if it has."""
    halt = state.halt
    is_final = halt is not None and (halt.status == "failed" or halt.budget not in (None, "day"))
    return halt.since if halt is not None and is_final else None


def refuse_if_stopped(parent: SessionFolder) -> None:
    # The request is read first, because it is deleted only once the transcript shows the stop.
    is_being_killed = parent.kill_intent.exists()
    state = load(parent).state
    if is_being_killed or state.stopped or halted_since(state):
        raise NucleicError(
            "parent_stopped",
            f"{state.setup.name} cannot delegate, as it is stopped, failed or over its budget.",
            "ask the user to resume it",
            Exit.HALTED,
        )


@contextlib.contextmanager
def creating(folder: SessionFolder, draft: SessionStarted) -> Iterator[None]:
    """Refuses a child whose parent has stopped, and holds back a stop until the child exists."""
    if (parent := parent_id(draft)) is None:
        yield
        return
    with _locked(_beside(folder, parent)):
        refuse_if_stopped(_beside(folder, parent))
        yield


def stop_descendants(parent: SessionFolder) -> None:
    """Stores a request to kill each. Its worker, or else the supervisor, carries that out."""
    if not records_of(parent).is_dir():
        return
    with _locked(parent):
        found = list(children(parent))
    for folder, state in found:
        if not state.stopped:
            with contextlib.suppress(FileNotFoundError):  # It has just been purged.
                folder.kill_intent.touch(0o600)
                sync_folder(folder.path)
        stop_descendants(folder)


def stop_descendants_if_halted(parent: SessionFolder, state: State) -> None:
    """Acts once for each halt, so that the user can resume a child without its parent."""
    since, done = halted_since(state), records_of(parent) / ".stopped-for"
    if since is None or not records_of(parent).is_dir():
        return
    with contextlib.suppress(OSError, NucleicError):
        if not done.exists() or done.read_text() != since:
            stop_descendants(parent)
            replace_file(done, since.encode(), durable=False)


@contextlib.contextmanager
def _locked(parent: SessionFolder) -> Iterator[None]:
    """The wait is limited, so that a process that hangs cannot prevent a stop."""
    lock = Lock.acquire(records_of(parent) / ".lock", "children", _LOCK_WAIT_S)
    with lock or contextlib.nullcontext():
        yield


def _beside(folder: SessionFolder, session_id: str) -> SessionFolder:
    return SessionFolder(session_id, folder.path.with_name(session_id))


def _readable(folder: SessionFolder) -> State | None:
    try:
        return load(folder).state
    except (NucleicError, OSError):
        return None
