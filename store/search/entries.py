"""Reads the searchable text out of a transcript.

Unlike `transcript.Reader`, it carries on after a damaged row, parses only the rows that it needs,
and does not import pydantic, which would take longer than the rest of a search.
"""

import json
import os
from collections.abc import Iterator
from datetime import datetime
from typing import Any, BinaryIO, NamedTuple

from nucleic.core.limits import NESTING_MAX, ROW_BYTES_MAX
from nucleic.core.transcript.rows import HEAD
from nucleic.store.home import SessionFolder
from nucleic.store.search.words import plain_line
from nucleic.store.transcript import snapshot

_KINDS = frozenset({b"prompt_queued", b"message", b"tool_started"})
_LINE_BYTES_MAX = 4 * ROW_BYTES_MAX
# The members of a tool's input that hold a command or a file name have names that end like this.
_MEMBER_ENDINGS = ("command", "cmd", "path", "paths", "file", "files", "filename")


class Entry(NamedTuple):
    seq: int
    time: str
    kind: str
    tool: str | None
    text: str  # One printable line.


class Position(NamedTuple):
    """How far a transcript has been read."""

    offset: int = 0
    seq: int = 0  # That of the last entry.
    row_bytes: int = 0
    row_hash: str = snapshot.row_hash(b"")
    met_damage: bool = False


def can_continue(file: BinaryIO, position: Position) -> bool:
    """False if what was read may have changed, by a repair, a backup or a power cut."""
    try:
        row = os.pread(file.fileno(), position.row_bytes, position.offset - position.row_bytes)
    except OSError:
        return False
    return snapshot.row_hash(row) == position.row_hash and not position.met_damage


class EntryReader:
    def __init__(self, folder: SessionFolder, file: BinaryIO, start: Position) -> None:
        self._folder = folder
        self._file = file
        self.position = start  # It moves once `read` has given every entry.

    def read(self) -> Iterator[Entry]:
        """Stops before an unfinished last line, and does not chase a busy writer."""
        offset, seq, _, _, met_damage = self.position
        size, last_line = os.fstat(self._file.fileno()).st_size, None
        self._file.seek(offset)
        while offset < size:
            try:
                line = self._file.readline(_LINE_BYTES_MAX)
            except OSError:
                break
            if not line.endswith(b"\n") and len(line) < _LINE_BYTES_MAX:
                break
            offset, last_line = offset + len(line), line
            if (head := HEAD.match(line)) and head[3] not in _KINDS:
                continue
            try:
                entry = _entry(self._whole(json.loads(line)))
            except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
                met_damage = True
                continue
            if entry is not None and entry.seq > seq:
                seq = entry.seq
                yield entry
        if last_line is not None:
            last_hash = snapshot.row_hash(last_line)
            self.position = Position(offset, seq, len(last_line), last_hash, met_damage)

    def _whole(self, row: dict[str, Any]) -> Any:
        """If a large row's blob is lost, the shortened row is all that can be searched."""
        if row.get("blob") is None:
            return row
        try:
            return json.loads((self._folder.blobs / os.path.basename(row["blob"])).read_bytes())
        except (OSError, ValueError):
            return row


def _entry(row: dict[str, Any]) -> Entry | None:
    kind, tool = row["kind"], None
    if kind == "tool_started":
        tool, text = plain_line(row["tool"]), _text_of_call(row["summary"], row["input"])
    # A recovery prompt only quotes the prompt that a crash cut off.
    elif kind == "message" or (kind == "prompt_queued" and row.get("origin") != "recovery"):
        attached = (attachment["name"] for attachment in row.get("attachments", ()))
        text = plain_line(" ".join([row["text"], *attached]))
    else:
        return None
    seq, time = row["seq"], row["time"]
    if not (isinstance(seq, int) and 0 < seq < 2**63 and datetime.fromisoformat(time).tzinfo):
        raise ValueError("not a transcript row")
    return Entry(seq, time, kind, tool, text) if text else None


def _text_of_call(summary: str, given: object) -> str:
    """The summary is cut to one short line, so the commands and paths come from the input."""
    details = " ".join(dict.fromkeys(map(plain_line, _details(given, False, NESTING_MAX))))
    summary = plain_line(summary)
    is_repeated = all(part in details for part in summary.removesuffix("…").split(", "))
    return (details if is_repeated else f"{summary} {details}").strip()


def _details(value: object, is_wanted: bool, depth: int) -> Iterator[str]:
    if isinstance(value, str) and is_wanted:
        yield value
    elif isinstance(value, list) and depth:
        for each in value:
            yield from _details(each, is_wanted, depth - 1)
    elif isinstance(value, dict) and depth:
        for name, each in value.items():
            yield from _details(each, name.lower().endswith(_MEMBER_ENDINGS), depth - 1)
