"""Where captures are kept: a numbered folder for each agent process, in the fixture format."""

import contextlib
import errno
import json
import os
from collections.abc import Sequence
from pathlib import Path

from nucleic.core.limits import CAPTURE_BYTES_MAX, CAPTURES_KEPT_MAX
from nucleic.core.model import Json
from nucleic.core.text import jsonlines
from nucleic.store.files import delete_tree

_NATIVE, _NORMALIZED = "native.ndjson", "normalized.json"
_LIST_END = b"\n]\n"


def captures_in(root: Path) -> list[Path]:
    """Lists the capture folders, oldest first."""
    numbered = (path for path in root.glob("*") if path.name.isdecimal())
    return sorted(numbered, key=lambda path: int(path.name))


def read_rows(folder: Path) -> list[Json]:
    """Reads a capture's rows, without a last line that is unfinished or was cut off by a crash."""
    try:
        lines = (folder / _NATIVE).read_bytes().split(b"\n")[:-1]
    except FileNotFoundError:
        return []
    return [json.loads(line) for line in lines]


class CaptureWriter:
    """Writes one capture. Its files are valid after each `write`, in case the worker is killed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: list[int] = []
        self._native_bytes = 0
        self._listed_bytes = 0

    def write(self, rows: Sequence[Json], reports: Sequence[Json], secret: str | None) -> None:
        """Appends to the capture, without any occurrence of `secret`.

        Raises OSError if writing fails or the capture reaches its size limit.
        """
        native = b"".join(map(jsonlines.encode, rows))
        listed = b"".join(b",\n  " + jsonlines.encode(report)[:-1] for report in reports)
        if secret:
            native, listed = (x.replace(secret.encode(), b"[left out]") for x in (native, listed))
        if not self._listed_bytes:
            listed = listed.removeprefix(b",")
        if self._native_bytes + self._listed_bytes + len(native) + len(listed) > CAPTURE_BYTES_MAX:
            raise OSError(errno.EFBIG, f"it reached its limit of {CAPTURE_BYTES_MAX:,} bytes")
        if not self._files:
            self._open()
        _put(self._files[0], native, self._native_bytes)
        self._native_bytes += len(native)
        if listed:
            _put(self._files[1], listed + _LIST_END, len(b"[") + self._listed_bytes)
            self._listed_bytes += len(listed)

    def close(self) -> None:
        while self._files:
            with contextlib.suppress(OSError):
                os.close(self._files.pop())

    def _open(self) -> None:
        self._root.mkdir(0o700, exist_ok=True)
        earlier = captures_in(self._root)
        folder = self._root / str(int(earlier[-1].name) + 1 if earlier else 1)
        folder.mkdir(0o700)
        for old in [*earlier, folder][:-CAPTURES_KEPT_MAX]:
            delete_tree(old)
        for name in (_NATIVE, _NORMALIZED):
            self._files.append(os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        _put(self._files[1], b"[" + _LIST_END, 0)


def _put(descriptor: int, data: bytes, offset: int) -> None:
    while data:
        written = os.pwrite(descriptor, data, offset)
        data, offset = data[written:], offset + written
