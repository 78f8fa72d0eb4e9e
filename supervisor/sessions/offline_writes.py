"""Writes to the transcript of a session without a worker, ending the worker first if needed."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from nucleic.broker.announcements import announce_change
from nucleic.core.errors import NucleicError
from nucleic.core.session.recovery import closing_events, departure_events
from nucleic.core.session.state import State
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record
from nucleic.diagnostics.event_log import log_events
from nucleic.processes import tree
from nucleic.processes.identity import Identity
from nucleic.processes.system import boot_id
from nucleic.store.files import DiskFull, is_out_of_room, sync_folder
from nucleic.store.home import Home, SessionFolder
from nucleic.store.locks import Lock, holder_of
from nucleic.store.runtime import agent_marker
from nucleic.store.sessions import lineage
from nucleic.store.sessions.tracked_processes import stored_tracker
from nucleic.store.transcript import snapshot
from nucleic.store.transcript.reader import Damaged
from nucleic.store.transcript.writer import TranscriptWriter

WORKER_GRACE_S = tree.GRACE_S + 1.0

_LOCK_WAIT_S = 0.05
_EVICTIONS_MAX = 100


class Occupied(NucleicError):
    def __init__(self, folder: SessionFolder) -> None:
        super().__init__(
            "session_busy",
            f"Another process holds session {folder.id}.",
            f"see which in {folder.lock}",
        )


def may_need_attention(folder: SessionFolder) -> bool:
    """Checks quickly whether a session may need a monitor, as there may be thousands of them."""
    try:
        found = snapshot.read(folder)
        if found is None or found[0].needs_worker or folder.kill_intent.exists():
            return True
        return snapshot.current_session(folder, found[0]) is None or bool(holder_of(folder.lock))
    except OSError:
        return False


@contextlib.contextmanager
def writing(folder: SessionFolder) -> Iterator[TranscriptWriter]:
    lock = Lock.acquire(folder.lock, "supervisor", _LOCK_WAIT_S)
    if lock is None:
        raise Occupied(folder)
    with lock, _logging_writer(folder) as journal:
        yield journal
    announce_change(folder.id)


def _logging_writer(folder: SessionFolder) -> TranscriptWriter:
    def on_stored(records: Sequence[Record]) -> None:
        log_events(folder, journal.state, records)
        lineage.stop_descendants_if_halted(folder, journal.state)

    journal = TranscriptWriter(folder, on_stored)
    return journal


def store_kill_intent(folder: SessionFolder) -> None:
    """Records the request to kill in an empty file, which can be created even on a full disk."""
    try:
        folder.kill_intent.touch(0o600)
    except OSError as error:
        raise DiskFull if is_out_of_room(error) else error from None
    sync_folder(folder.path)


def carry_out_kill(home: Home, folder: SessionFolder, command_id: str | None = None) -> None:
    def rows(state: State) -> list[e.Event]:
        stopped = e.SessionStopped(command_id=command_id)
        return [] if state.stopped else [*closing_events(state, "it was killed"), stopped]

    lineage.stop_descendants(folder)
    with contextlib.suppress(Damaged):  # Its processes are gone, and nothing will restart them.
        end_worker_and_record(home, folder, rows)
    folder.kill_intent.unlink(missing_ok=True)
    sync_folder(folder.path)


def shut_down(home: Home, folder: SessionFolder) -> None:
    def rows(state: State) -> list[e.Event]:
        left = e.WorkerLeft(reason="shutdown" if state.boot_id == boot_id() else "reboot")
        return departure_events(state, left) if state.needs_worker else []

    if may_need_attention(folder):
        try:
            if folder.kill_intent.exists():
                carry_out_kill(home, folder)
            end_worker_and_record(home, folder, rows)
        except Damaged:
            pass
        except DiskFull:
            # Otherwise the next start would mistake this for a crash, and resume the session.
            store_kill_intent(folder)


def end_worker_and_record(
    home: Home, folder: SessionFolder, rows: Callable[[State], Sequence[e.Event]]
) -> None:
    marker = agent_marker(home, folder.id)
    for _ in range(_EVICTIONS_MAX):
        holder = holder_of(folder.lock)
        if holder is not None and holder.role == "worker" and holder.process is not None:
            end_worker(holder.process, marker)
        lock = Lock.acquire(folder.lock, "supervisor", _LOCK_WAIT_S)
        if lock is not None:
            with lock:
                end_leftovers(home, folder)
                with _logging_writer(folder) as journal:
                    journal.record(rows(journal.state))
            announce_change(folder.id)
            return
    raise Occupied(folder)


def end_leftovers(home: Home, folder: SessionFolder) -> None:
    """Ends what the agent left running, for a session that has no worker."""
    tracker = stored_tracker(folder)
    tree.end(agent_marker(home, folder.id), known=tracker.survey())
    tracker.survey()  # This takes the ended processes off the record.


def end_worker(worker: Identity, marker: str) -> None:
    worker.ask_to_end()
    if not worker.wait(WORKER_GRACE_S):
        # End the worker's descendants first, while orphaned processes are still its children.
        tree.end(marker, parent=worker, grace_s=1.0)
        worker.kill(WORKER_GRACE_S)
