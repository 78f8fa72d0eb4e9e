"""Brings a session's rows in the audit ledger up to date with its transcript.

Live and missed decisions take the same path: read the transcript on from a cursor, and append what
the ledger lacks. Any process may do so at any time. The cursor's file is also the lock that makes
them take turns, and is only a cache: losing it costs one scan.
"""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from pydantic import TypeAdapter

from nucleic.approvals.ledger import files as ledger_files
from nucleic.approvals.ledger.files import LOCK_WAIT_S, explained, locked, open_file
from nucleic.approvals.ledger.results import AuditRow
from nucleic.approvals.ledger.rows import Derivation
from nucleic.core.limits import ROW_BYTES_MAX
from nucleic.core.transcript import records
from nucleic.core.transcript.events import SessionStarted
from nucleic.core.transcript.rows import HEAD
from nucleic.core.version import TRANSCRIPT_FORMAT
from nucleic.processes.system import sync_data
from nucleic.store.home import Home, SessionFolder
from nucleic.store.transcript.reader import Damaged
from nucleic.store.transcript.snapshot import row_hash

_CHUNK_BYTES = 4 * ROW_BYTES_MAX  # Holds any row.
_APPROVAL = b'"kind":"approval_re'  # Requested or resolved.


@dataclass
class _Cursor:
    offset: int = 0  # Every decision before it is in the ledger, or was purged.
    row_bytes: int = 0
    row_hash: str = ""  # The hash of the row that ends at `offset`, in case a power cut undid it.
    derivation: Derivation = field(default_factory=Derivation)


_CURSOR = TypeAdapter(_Cursor)


def catch_up(home: Home, folder: SessionFolder, wait_s: float = LOCK_WAIT_S) -> None:
    """Returns once each decision in the transcript is durably in the ledger, or was purged.

    Call it before a session's folder is removed, and keep the folder if it raises NucleicError.
    """
    with explained(home, "update"):
        try:
            transcript = open_file(folder.transcript, os.O_RDONLY)
        except (FileNotFoundError, NotADirectoryError):
            return
        with transcript:
            if not _is_current(folder, transcript.fileno()):
                with locked(folder.ledger_cursor, fcntl.LOCK_EX, wait_s) as cursor_file:
                    _read_on(home, folder, transcript.fileno(), cursor_file, wait_s)


def _is_current(folder: SessionFolder, transcript: int) -> bool:
    """Whether the cursor is at the transcript's end.

    It takes no lock, so idle sessions are cheap.
    """
    try:
        with open_file(folder.ledger_cursor, os.O_RDONLY) as file:
            return _load(file, transcript).offset == os.fstat(transcript).st_size
    except FileNotFoundError:
        return False


def _read_on(
    home: Home, folder: SessionFolder, transcript: int, cursor_file: BinaryIO, wait_s: float
) -> None:
    cursor = _load(cursor_file, transcript)
    # Fix the end now, or a streaming agent would keep this loop going.
    end = os.fstat(transcript).st_size
    while cursor.offset < end and (chunk := _whole_lines(transcript, cursor.offset)):
        if rows := list(_derive(folder, chunk, cursor)):
            # Otherwise a power cut could lose a decision and keep its ledger row.
            sync_data(transcript)
            ledger_files.append(home, rows, wait_s)
        last_row = chunk[chunk.rfind(b"\n", 0, -1) + 1 :]
        cursor.offset += len(chunk)
        cursor.row_bytes, cursor.row_hash = len(last_row), row_hash(last_row)
        _save(cursor_file, cursor)


def _whole_lines(transcript: int, offset: int) -> bytes:
    data = os.pread(transcript, _CHUNK_BYTES, offset)
    whole = data[: data.rfind(b"\n") + 1]
    # A full chunk with no line feed is damage, and is returned so that it gets skipped.
    return data if not whole and len(data) == _CHUNK_BYTES else whole


def _derive(folder: SessionFolder, chunk: bytes, cursor: _Cursor) -> Iterator[AuditRow]:
    for line in _lines_that_matter(chunk, with_first=cursor.offset == 0):
        # A damaged line must not hide the decisions after it. `doctor` reports it.
        with contextlib.suppress(ValueError, OverflowError):
            record = records.decode(line)
            if isinstance(record.event, SessionStarted) and record.event.format > TRANSCRIPT_FORMAT:
                raise Damaged(folder, "a newer version of Nucleic wrote it", "upgrade Nucleic")
            if record.session == folder.id and (row := cursor.derivation.take(record)):
                yield row


def _lines_that_matter(chunk: bytes, *, with_first: bool) -> Iterator[bytes]:
    """Yields the approval rows, and the first row if asked.

    The others are not parsed, which would compete with a worker's session thread.
    """
    end = 0
    if with_first:
        end = max(0, chunk.find(b"\n"))
        yield chunk[:end]
    while (found := chunk.find(_APPROVAL, end)) >= 0 and (end := chunk.find(b"\n", found)) >= 0:
        start = chunk.rfind(b"\n", 0, found) + 1
        head = HEAD.match(chunk, start)
        if head is not None and head[3].startswith(b"approval_"):
            yield chunk[start:end]


def _load(file: BinaryIO, transcript: int) -> _Cursor:
    """Returns the saved cursor, or one at the start if it is damaged or for another transcript."""
    checksum, _, body = file.readline(_CHUNK_BYTES).rstrip().partition(b" ")
    if checksum == row_hash(body).encode():
        with contextlib.suppress(ValueError):
            cursor = _CURSOR.validate_json(body)
            row = os.pread(transcript, cursor.row_bytes, cursor.offset - cursor.row_bytes)
            if row_hash(row) == cursor.row_hash:
                return cursor
    return _Cursor()


def _save(file: BinaryIO, cursor: _Cursor) -> None:
    """Saves the cursor in place. Replacing the file would let a second process take its lock."""
    body = _CURSOR.dump_json(cursor)
    with contextlib.suppress(OSError):
        size = os.pwrite(file.fileno(), b"%s %s\n" % (row_hash(body).encode(), body), 0)
        os.ftruncate(file.fileno(), size)
