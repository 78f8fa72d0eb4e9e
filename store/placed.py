"""The sessions that run on the cluster, as this machine last saw them.

Each has one small file. A link for each current one reserves its name, and lets a listing skip
those that were removed. `ls` reads this module, so it imports nothing heavy.
"""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nucleic.core.session.info import Session
from nucleic.processes.system import boot_id
from nucleic.store.files import replace_file
from nucleic.store.home import SESSION_ID, Home
from nucleic.store.locks import exclusively, holder_of

_FORMAT = 1
_SETTLED_S = 0.1


@dataclass(frozen=True, kw_only=True)
class Placed:
    session: Session  # With this machine's name for it, and this machine's repository.
    resources: dict[str, Any]
    name_was_typed: bool = False  # Otherwise the name is private content.
    # The request to start it. It holds the prompt, and is dropped once the node has the session.
    request: dict[str, Any] | None = None
    boot_id: str = ""  # That of the boot in which it was last asked to start.
    node: str | None = None  # Nomad's id. It never changes once the node may have the session.
    refusals: dict[str, str] = field(default_factory=dict)  # Why each node could not start it.
    approvals: list[dict[str, Any]] = field(default_factory=list)
    problem: str | None = None  # Why its node cannot be reached.

    @property
    def id(self) -> str:
        return self.session.id

    @property
    def is_started(self) -> bool:
        return self.request is None


def has_any(home: Home) -> bool:
    return os.path.isdir(f"{home.root}/remote/placed")


def read(home: Home, session_id: str) -> Placed | None:
    if not SESSION_ID.fullmatch(session_id):
        return None
    try:
        fields = json.loads(file_of(home, session_id).read_bytes())
        known = {name: fields[name] for name in Placed.__dataclass_fields__ if name in fields}
        known["session"] = Session.from_dict(fields["session"])
        return Placed(**known)
    except (OSError, KeyError, TypeError, ValueError):
        return None


def current_ids(home: Home) -> dict[str, str]:
    """The id of each session that has not been removed, by its name."""
    found = {}
    with contextlib.suppress(OSError):
        for name in os.listdir(_names(home)):
            with contextlib.suppress(OSError):
                found[name] = os.readlink(_names(home) / name)
    return found


def id_named(home: Home, name: str) -> str | None:
    try:
        return None if "/" in name else os.readlink(_names(home) / name)
    except (OSError, ValueError):
        return None


def is_any_id(home: Home, text: str) -> bool:
    """Whether a session has this id, here or on the cluster."""
    if not SESSION_ID.fullmatch(text):
        return False
    return file_of(home, text).exists() or home.session(text).path.exists()


def current(home: Home) -> list[Placed]:
    return [each for id in current_ids(home).values() if (each := read(home, id))]


def everything(home: Home) -> list[Placed]:
    ids = (path.stem for path in _folder(home).glob("*.json"))
    return [each for id in ids if (each := read(home, id))]


def stamp(home: Home) -> object:
    """Changes whenever `shown` could. It is None just after a change, as file times are coarse."""
    try:
        times = [folder.stat().st_mtime for folder in (_folder(home), _names(home))]
    except OSError:
        return None
    is_settled = abs(time.time() - max(times)) > _SETTLED_S
    return (*times, holder_of(home.supervisor_lock) is not None) if is_settled else None


def shown(home: Home, records: list[Placed]) -> list[Session]:
    """What is stored is true only while the follower runs and the node answers."""
    is_followed = bool(records) and holder_of(home.supervisor_lock) is not None
    return [_shown(each, is_followed) for each in records]


def _shown(record: Placed, is_followed: bool) -> Session:
    session = record.session
    if session.status == "archived":
        return session
    if not record.is_started:
        if session.status != "queued" or (is_followed and record.boot_id == boot_id()):
            return session
        reason, fix = (
            "the service or the cluster was stopped before it was placed",
            f"nucleic resume {session.name}",
        )
        return replace(session, status="interrupted", stage=None, reason=reason, fix=fix)
    if not is_followed:
        reason = "the service is not running, so this is how it was last seen"
        return replace(session, health="unreachable", reason=reason, fix="nucleic service start")
    if record.problem is not None:
        return replace(
            session, health="unreachable", reason=record.problem, fix="nucleic cluster status"
        )
    return session


def reserve_name(home: Home, name: str, session_id: str) -> bool:
    for folder in (home.remote, _folder(home), _names(home)):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        (_names(home) / name).symlink_to(session_id)
    return id_named(home, name) == session_id


@contextlib.contextmanager
def changing(home: Home, session_id: str) -> Iterator[Placed | None]:
    """Yields the record as it now is, while nobody else can change it."""
    with exclusively(_folder(home) / "lock"):
        yield read(home, session_id)


def save(home: Home, record: Placed, *, durable: bool) -> None:
    fields = vars(record) | {"format": _FORMAT, "session": record.session.to_dict()}
    replace_file(file_of(home, record.id), json.dumps(fields).encode(), durable=durable)
    if record.session.status == "archived":
        _release_name(home, record)


def pause_all(home: Home) -> None:
    """Makes each session that has not been placed yet wait for `resume`."""
    for session_id in current_ids(home).values():
        with contextlib.suppress(OSError), changing(home, session_id) as record:
            if record is not None and not record.is_started:
                save(home, replace(record, boot_id=""), durable=True)


def delete(home: Home, record: Placed) -> None:
    _release_name(home, record)
    file_of(home, record.id).unlink(missing_ok=True)


def file_of(home: Home, session_id: str) -> Path:
    return _folder(home) / f"{session_id}.json"


def release_name(home: Home, name: str) -> None:
    (_names(home) / name).unlink(missing_ok=True)


def _release_name(home: Home, record: Placed) -> None:
    if id_named(home, record.session.name) == record.id:
        release_name(home, record.session.name)


def _folder(home: Home) -> Path:
    return home.remote / "placed"


def _names(home: Home) -> Path:
    return home.remote / "names"
