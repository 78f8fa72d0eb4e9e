"""Loads a session's state from its snapshot and the transcript rows that follow it."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter
from pydantic_core import to_json

from nucleic.core.session import fold
from nucleic.core.session.state import State
from nucleic.core.session.status import describe
from nucleic.core.version import TRANSCRIPT_FORMAT, VERSION
from nucleic.store.files import replace_file
from nucleic.store.home import SessionFolder
from nucleic.store.transcript import snapshot
from nucleic.store.transcript.reader import Damaged, Reader

_STATE = TypeAdapter(State)


@dataclass(frozen=True)
class Loaded:
    state: State
    offset: int  # Where the last whole row ends.
    last_line: bytes


def load(folder: SessionFolder) -> Loaded:
    start = cached(folder)
    return replay(folder) if start is None else _fold_on(folder, start)


def replay(folder: SessionFolder) -> Loaded:
    """Computes the state from the transcript's first row on, without using the snapshot."""
    reader = Reader(folder, 0, 0)
    first = next(reader.read(), None)
    if first is None:
        raise Damaged(folder, "its transcript is empty or unreadable")
    try:
        state = fold.begin(first)
    except ValueError as error:
        raise Damaged(folder, str(error)) from None
    if state.id != folder.id:
        raise Damaged(folder, "its transcript is that of another session")
    return _fold_on(folder, Loaded(state, len(reader.last_line), reader.last_line))


def save_snapshot(folder: SessionFolder, loaded: Loaded, file: Path | None = None) -> None:
    """Saves a snapshot. A reader that tracks its own position passes its own `file`."""
    saved = snapshot.Snapshot(
        version=VERSION,
        offset=loaded.offset,
        row_bytes=len(loaded.last_line),
        row_hash=snapshot.row_hash(loaded.last_line),
        needs_worker=loaded.state.needs_worker,
        session=describe(loaded.state).to_dict(),
        state=_STATE.dump_python(loaded.state, mode="json"),
    )
    # The snapshot is only a cache, and readers can start from an older one.
    with contextlib.suppress(OSError):
        replace_file(file or folder.snapshot, to_json(vars(saved)), durable=False)


def cached(folder: SessionFolder, file: Path | None = None) -> Loaded | None:
    found = snapshot.read(folder, file)
    if found is None or found[0].version != VERSION:
        return None
    try:
        state = _STATE.validate_python(found[0].state)
    except ValueError:
        return None
    return Loaded(state, found[0].offset, found[1]) if state.id == folder.id else None


def _fold_on(folder: SessionFolder, start: Loaded) -> Loaded:
    if start.state.setup.format > TRANSCRIPT_FORMAT:
        raise Damaged(folder, "a newer version of Nucleic wrote it", "upgrade Nucleic")
    reader = Reader(folder, start.state.seq, start.offset)
    state = fold.fold(start.state, reader.read())
    return Loaded(state, reader.offset or start.offset, reader.last_line or start.last_line)
