"""Stores attachments, and carries what a new session starts with from a client to the supervisor.

A session's folder appears all at once, so its first attachments and its inherited history wait in
`Home.incoming` until then. They can be too large for the bus.
"""

import contextlib
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pydantic_core import from_json

from nucleic.core.errors import NucleicError
from nucleic.core.transcript.events import KINDS, Event
from nucleic.store.files import replace_file
from nucleic.store.home import Home, SessionFolder

_ABANDONED_AFTER_S = 3600


def waiting_for(home: Home, session_id: str) -> SessionFolder:
    return SessionFolder(session_id, home.incoming / session_id)


def save(folder: SessionFolder, blobs: Mapping[str, bytes], history: Iterable[Event] = ()) -> None:
    """Writes attachments by their hashes, and any history, into a session's or a waiting folder."""
    try:
        for parent in (folder.path.parent, folder.path, folder.blobs, folder.attachments):
            parent.mkdir(0o700, exist_ok=True)
        for sha256, data in blobs.items():
            replace_file(folder.attachments / sha256, data, durable=True)
        if rows := b"".join(event.model_dump_json().encode() + b"\n" for event in history):
            replace_file(_history_file(folder), rows, durable=False)
    except OSError as error:
        raise NucleicError(
            "home_unusable",
            f"Nothing was sent, because {folder.path} cannot be written: {error.strerror}.",
            "free some space there, or correct its permissions",
        ) from None


def history(folder: SessionFolder) -> Iterator[Event]:
    for line in _history_file(folder).read_bytes().splitlines():
        fields = from_json(line)
        yield KINDS[fields["kind"]].model_validate(fields)


def attachment(folder: SessionFolder, sha256: str) -> bytes | None:
    """Returns an attachment's content, or None if it is not there."""
    try:
        return (folder.attachments / os.path.basename(sha256)).read_bytes()
    except (OSError, ValueError):
        return None


def discard(home: Home, session_id: str) -> None:
    """Deletes what waits for this session, and what killed clients have left."""
    shutil.rmtree(waiting_for(home, session_id).path, ignore_errors=True)
    with contextlib.suppress(OSError):
        for path in home.incoming.iterdir():
            if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_S:
                shutil.rmtree(path)


def _history_file(folder: SessionFolder) -> Path:
    return folder.path / "history.ndjson"
