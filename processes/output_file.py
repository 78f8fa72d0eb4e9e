"""Keeps all that a script prints in a private file, since transcripts and messages hold a part."""

import contextlib
import errno
import os
from pathlib import Path

from nucleic.core.limits import SCRIPT_FILE_BYTES_MAX


class OutputFile:
    """Appends output to a file, if given one. A failed write stops this, but not the script."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._descriptor: int | None = None
        self._room = self._left_out = 0
        if path is None:
            return
        with contextlib.suppress(OSError):
            # Earlier runs stay in the file until they take up half of its size limit.
            is_half_full = path.exists() and path.stat().st_size > SCRIPT_FILE_BYTES_MAX // 2
            flags = os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if is_half_full else os.O_APPEND)
            self._descriptor = os.open(path, flags, 0o600)
            self._room = SCRIPT_FILE_BYTES_MAX - os.fstat(self._descriptor).st_size

    def add(self, chunk: bytes) -> None:
        fitting = chunk[: self._room]
        self._room -= len(fitting)
        self._left_out += len(chunk) - len(fitting)
        self._write(fitting)

    def close(self, tail: bytes) -> None:
        """`tail` is the end of the output, which is kept even where the middle is not."""
        if self._left_out:
            self._write(marked_end(tail, self._left_out))
        if self._descriptor is not None:
            os.close(self._descriptor)

    def _write(self, data: bytes) -> None:
        if self._descriptor is None or not data:
            return
        try:
            os.write(self._descriptor, data)
        except OSError as error:
            os.close(self._descriptor)
            self._descriptor = None
            if self._path is not None and error.errno in (errno.ENOSPC, errno.EDQUOT):
                with contextlib.suppress(OSError):
                    self._path.unlink()  # The transcript needs the room more.


def marked_end(tail: bytes, left_out: int) -> bytes:
    """Return what `tail` has of the last `left_out` bytes, after a note of how many it lacks."""
    mark = f"\n[cut: {left_out - len(tail):,} bytes]\n" if left_out > len(tail) else ""
    return mark.encode() + tail[-left_out:]
