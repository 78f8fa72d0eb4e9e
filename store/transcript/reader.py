"""Reads a transcript, with or without a live writer."""

import os
from collections.abc import Iterator
from typing import BinaryIO

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import KIB, ROW_BYTES_MAX
from nucleic.core.transcript import records
from nucleic.core.transcript.records import Record
from nucleic.core.transcript.rows import HEAD
from nucleic.core.version import TRANSCRIPT_FORMAT
from nucleic.store.home import SessionFolder

_SCAN_BYTES = 16 * KIB  # Below this, reading on is quicker than bisecting.
_READ_BYTES = 32 * KIB
_LINE_BYTES_MAX = 4 * ROW_BYTES_MAX


class Damaged(NucleicError):
    def __init__(self, folder: SessionFolder, cause: str, fix: str | None = None) -> None:
        super().__init__(
            "damaged",
            f"Session {folder.id} is damaged: {cause}.",
            fix or f"its worktree is kept; repair or restore {folder.transcript}",
            Exit.HALTED,
        )


class Reader:
    """Reads rows from a given position on. It leaves an unfinished last line unread."""

    def __init__(self, folder: SessionFolder, seq: int = 0, offset: int | None = None) -> None:
        """Starts after `seq`. `offset` is where that row ends, if known."""
        self._folder = folder
        self.seq = seq
        self.offset = offset
        self.last_line = b""

    def read(self) -> Iterator[Record]:
        """Returns rows as they are stored. Call `whole` to get all of a row that was shortened."""
        try:
            with self._folder.transcript.open("rb") as file:
                yield from self._rows(file)
        except OSError as error:
            raise Damaged(
                self._folder, f"its transcript cannot be read ({error.strerror})"
            ) from None

    def skip_to(self, seq: int) -> None:
        """Skips rows that the caller has already received in another way, such as over the bus."""
        self.seq, self.offset = seq, None

    def _rows(self, file: BinaryIO) -> Iterator[Record]:
        offset = _offset_after(file, self.seq) if self.offset is None else self.offset
        lines, reread_at = _lines(file.fileno(), offset), None
        while line := next(lines, b""):
            record = _row(line)
            if record is None or record.seq != self.seq + 1:
                if record is None and not os.pread(file.fileno(), 1, offset + len(line)):
                    return
                if record is not None and self.offset is None and record.seq <= self.seq:
                    offset += len(line)
                    continue
                if reread_at == offset:
                    raise Damaged(
                        self._folder, f"line {self.seq + 1} of its transcript is unreadable"
                    )
                # Read again, because a new writer may have replaced an incomplete last line
                # meanwhile.
                lines, reread_at = _lines(file.fileno(), offset), offset
                continue
            if record.seq == 1 and getattr(record.event, "format", 0) > TRANSCRIPT_FORMAT:
                raise Damaged(
                    self._folder, "a newer version of Nucleic wrote it", "upgrade Nucleic"
                )
            offset += len(line)
            self.seq, self.offset, self.last_line = record.seq, offset, line
            yield record


def whole(folder: SessionFolder, record: Record) -> Record:
    """Returns the full event of a shortened row, or the shortened event if its blob is lost."""
    if record.blob is None:
        return record
    try:
        line = (folder.blobs / os.path.basename(record.blob)).read_bytes()
        return records.decode(line.removesuffix(b"\n"))
    except (OSError, ValueError):
        return record


def stored_line(folder: SessionFolder, record: Record, line: bytes) -> bytes:
    """Returns the whole row with its `private` member. Only a local `replay --raw` may use it."""
    if whole(folder, record) is record:
        return line.removesuffix(b"\n")
    return (folder.blobs / os.path.basename(record.blob or "")).read_bytes().removesuffix(b"\n")


def record_at(folder: SessionFolder, seq: int) -> Record:
    for record in Reader(folder, seq - 1).read():
        full = whole(folder, record)
        if full.blob is not None:
            raise Damaged(folder, f"the blob of row {seq} is lost")
        return full
    raise Damaged(folder, f"its transcript ends before row {seq}")


def _lines(descriptor: int, offset: int) -> Iterator[bytes]:
    """Yields lines, each taken from a single read.

    A line joined from two reads could be half of an old incomplete line and half of the row that
    replaced it.
    """
    size = _READ_BYTES
    while chunk := os.pread(descriptor, size, offset):
        *lines, rest = chunk.split(b"\n")
        if lines:
            yield from (line + b"\n" for line in lines)
            offset += len(chunk) - len(rest)
        elif len(chunk) < size:
            return
        elif size < _LINE_BYTES_MAX:
            size *= 2
        else:
            yield chunk  # Too long to be a row.
            offset += len(chunk)


def _row(line: bytes) -> Record | None:
    try:
        return records.decode(line[:-1]) if line.endswith(b"\n") else None
    except ValueError:
        return None


def _offset_after(file: BinaryIO, seq: int) -> int:
    """Finds by bisection the offset of a row at or shortly before the one after `seq`."""
    found, low, high = 0, 0, os.fstat(file.fileno()).st_size
    while seq and high - low > _SCAN_BYTES:
        middle = file.seek((low + high) // 2)
        start = middle + len(file.readline(_LINE_BYTES_MAX))
        head = HEAD.match(file.readline(KIB))
        if head is not None and int(head[1]) <= seq + 1:
            found, low = start, start
        else:
            high = middle
    return found
