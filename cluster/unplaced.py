"""What the operations do for a session that no node has yet."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nucleic.api import Removal
from nucleic.cluster import placing, records
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.model import Json
from nucleic.operations.caller import Caller
from nucleic.processes.system import boot_id
from nucleic.store import placed
from nucleic.store.placed import Placed

_EMPTY: dict[str, Callable[[], Any]] = {
    **dict.fromkeys(("approvals", "comments"), list),
    **dict.fromkeys(("events", "replay"), lambda: iter(())),
    **dict.fromkeys(("reply", "mark_seen"), lambda: None),
}
_AT_REST: Json = {"stage": None, "reason": None, "needs": None, "needs_text": None}


def perform(caller: Caller, name: str, arguments: Json, record: Placed) -> Any:
    """The caller holds the session's placing lock for any operation that changes something."""
    home, session = caller.home, record.session
    if name in _EMPTY:
        return _EMPTY[name]()
    if name == "session":
        return records.shown(home, record)
    if session.status == "archived" and name != "remove":
        raise NucleicError(
            "archived", f"{session.name} was removed before it started.", "", Exit.HALTED
        )
    if name == "resume":
        return records.shown(home, _queue_again(caller, record))
    if record.node is not None and not (name == "remove" and arguments.get("force")):
        message = f"{session.host} may have started {session.name}, and has not answered since."
        raise NucleicError("host_unreachable", message, "nucleic cluster status")
    if name in ("kill", "interrupt"):
        return _changed(
            caller, record, status="stopped", fix=f"nucleic resume {session.name}"
        ).session
    if name == "remove":
        return _remove(caller, record, is_purged=bool(arguments.get("purge")))
    raise NucleicError(
        "not_placed",
        f"Nothing was done, because {session.name} has not started on a node yet.",
        Advice(NextCommand("wait", session.name)),
        Exit.REFUSED,
    )


def _queue_again(caller: Caller, record: Placed) -> Placed:
    def queued(now: Placed) -> Placed:
        now = records.with_session(now, **_AT_REST)
        now = records.with_session(now, status="queued", stage="placement", fix=None)
        return replace(now, boot_id=boot_id(), refusals={})

    placing.wake_follower(caller)
    return records.change(caller.home, record.id, queued) or record


def _changed(caller: Caller, record: Placed, **changes: Any) -> Placed:
    now = records.change(
        caller.home, record.id, lambda r: records.with_session(r, **_AT_REST | changes)
    )
    placing.release(caller, record.id)
    return now or record


def _remove(caller: Caller, record: Placed, *, is_purged: bool) -> Removal:
    archived = _changed(caller, record, status="archived", fix=None, queued_prompts=0)
    if is_purged:
        placed.delete(caller.home, archived)
    prompt = (record.request or {})["options"]["prompt"]
    return Removal(
        id=record.id, name=record.session.name, purged=is_purged, cancelled_prompts=[prompt]
    )
