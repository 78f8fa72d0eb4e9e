"""Works out a session's status when the worker that its transcript names is gone."""

from dataclasses import replace

from nucleic.core.session.fold import fold
from nucleic.core.session.info import Session
from nucleic.core.session.recovery import closing_events, departure_events
from nucleic.core.session.state import State
from nucleic.core.session.status import describe
from nucleic.core.transcript import records
from nucleic.core.transcript.events import Event, SessionStopped, WorkerLeft
from nucleic.processes.identity import Identity
from nucleic.processes.system import boot_id
from nucleic.store.home import Home, SessionFolder
from nucleic.store.locks import Holder, holder_of


def fold_session(home: Home, folder: SessionFolder, state: State) -> tuple[Session, Holder | None]:
    holder = holder_of(folder.lock)
    if folder.kill_intent.exists() and (holder is None or holder.role != "worker"):
        return _described_after(
            state, [*closing_events(state, "it was killed"), SessionStopped()]
        ), holder
    if not state.needs_worker or (holder is not None and holder.pid == state.worker_pid):
        return describe(state), holder
    if state.boot_id != boot_id():
        return _described_after(state, departure_events(state, WorkerLeft(reason="reboot"))), holder
    if state.is_parked:
        return describe(state), holder
    if (lent := state.external) and Identity(lent.pid, lent.start_time, lent.boot_id).is_alive():
        return replace(describe(state), worker_pid=None), holder
    if holder is None and holder_of(home.supervisor_lock) is None:
        stranded = _described_after(state, departure_events(state, WorkerLeft(reason="shutdown")))
        if stranded.status == "interrupted" and state.halt is None:
            reason = "its worker died while the service was down"
            stranded = replace(stranded, reason=reason, fix="nucleic service start")
        return stranded, holder
    if state.worker_pid is None:
        return describe(state), holder
    recovering = _described_after(state, closing_events(state, "the worker died", continues=True))
    if state.halt is None:
        recovering = replace(recovering, status="starting", stage="recovery")
    return replace(recovering, worker_pid=None), holder


def _described_after(state: State, events: list[Event]) -> Session:
    """Describes the session as it will be once these events have been recorded."""
    coming = (
        records.stamp(state.id, seq, state.updated_at, event)
        for seq, event in enumerate(events, state.seq + 1)
    )
    return replace(describe(fold(state, coming)), seq=state.seq)
