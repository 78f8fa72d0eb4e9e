"""Reads `state.json`, which caches a session's state and names the last row that it covers."""

import json
import os

# This avoids `hashlib`, which would make `ls` wait for OpenSSL to load.
from _blake2 import blake2b
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nucleic.core.limits import KIB, MIB
from nucleic.core.session.info import Session, changed
from nucleic.core.transcript.rows import HEAD, INERT_KINDS
from nucleic.store.files import read_file
from nucleic.store.home import SNAPSHOT, TRANSCRIPT, SessionFolder

REFRESH_AFTER_BYTES = 256 * KIB

_TAIL_BYTES_MAX = 1 * MIB


@dataclass(frozen=True)
class Snapshot:
    version: str  # The version of Nucleic that wrote it. Another version may keep other fields.
    offset: int  # Where the last row that it covers ends.
    row_bytes: int
    row_hash: str
    needs_worker: bool
    session: dict[str, Any]
    state: dict[str, Any]


def row_hash(line: bytes) -> str:
    return blake2b(line, digest_size=16).hexdigest()


def read(folder: SessionFolder, file: Path | None = None) -> tuple[Snapshot, bytes] | None:
    """Returns the snapshot and its last row, or None if it does not match the transcript."""
    try:
        fields = json.loads(read_file(file or folder.file(SNAPSHOT)).decode())
        snapshot = Snapshot(**{name: fields[name] for name in Snapshot.__dataclass_fields__})
        if not 0 < snapshot.row_bytes <= _TAIL_BYTES_MAX:
            return None
        start = snapshot.offset - snapshot.row_bytes
        row = read_file(folder.file(TRANSCRIPT), start, snapshot.row_bytes)
    except (OSError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
        return None
    return (snapshot, row) if row_hash(row) == snapshot.row_hash else None


def current_session(folder: SessionFolder, snapshot: Snapshot) -> Session | None:
    """Returns the current session, provided that only streamed output follows the snapshot."""
    try:
        session = Session.from_dict(snapshot.session)
        size = os.stat(folder.file(TRANSCRIPT)).st_size - snapshot.offset
        if not 0 <= size <= _TAIL_BYTES_MAX:
            return None
        tail = read_file(folder.file(TRANSCRIPT), snapshot.offset, size) if size else b""
    except (OSError, TypeError):
        return None
    head = None
    for line in tail.split(b"\n")[:-1]:
        head = HEAD.match(line)
        if head is None or head[3].decode() not in INERT_KINDS:
            return None
    if head is None:
        return session
    return changed(session, seq=int(head[1]), updated_at=head[2].decode(errors="replace"))


def remembered(folder: SessionFolder, names: tuple[str, ...]) -> dict[str, str]:
    """Returns the named text fields of a snapshot, even if it no longer matches its transcript."""
    try:
        session = json.loads(folder.snapshot.read_bytes())["session"]
        return {name: session[name] for name in names if isinstance(session[name], str)}
    except (OSError, KeyError, TypeError, ValueError, RecursionError):
        return {}
