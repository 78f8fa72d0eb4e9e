"""An event with its place in a transcript, and its form as one line of JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic_core import from_json, to_json

from nucleic.core.limits import KIB, PREVIEW_CHARS_MAX
from nucleic.core.model import Json
from nucleic.core.text.display import cut
from nucleic.core.transcript.events import KINDS, Event, TextDelta

_FIELD_BYTES_MAX = 16 * KIB


@dataclass(slots=True)  # Not frozen, which would triple the cost of making one.
class Record:
    session: str
    seq: int
    time: str
    event: Event
    line: bytes  # The row as JSON, with no LF and no `private` member.
    blob: str | None = None  # Set when the row holds a cut copy of the event.

    @property
    def kind(self) -> str:
        return self.event.kind


def timestamp(epoch_s: float) -> str:
    """ISO 8601 in UTC, of fixed width so that it sorts as text."""
    moment = datetime.fromtimestamp(epoch_s, UTC)
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def epoch_s(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def stamp(session: str, seq: int, time: str, event: Event) -> Record:
    head = f'{{"session":"{session}","seq":{seq},"time":"{time}",'.encode()
    body = event.__pydantic_serializer__.to_json(event)
    return Record(session, seq, time, event, head + body[1:])


def stamp_text(session: str, first: int, time: str, deltas: Sequence[TextDelta]) -> list[Record]:
    """Does what `stamp` would do to each, in half the time. Most rows are streamed text."""
    head = f'{{"session":"{session}","seq":'.encode()
    middle = f',"time":"{time}","kind":"text_delta","text":'.encode()
    rows = []
    for seq, delta in enumerate(deltas, first):
        subagent = b"null" if delta.subagent is None else to_json(delta.subagent)
        line = b'%b%d%b%b,"subagent":%b}' % (head, seq, middle, to_json(delta.text), subagent)
        rows.append(Record(session, seq, time, delta, line))
    return rows


def stored_form(record: Record, private: Json | None) -> bytes:
    if private is None:
        return record.line + b"\n"
    return record.line[:-1] + b',"private":' + to_json(private) + b"}\n"


def decode(line: bytes) -> Record:
    """Reads a row and drops its `private` member. Raises ValueError if it is no row."""
    row = from_json(line)
    try:
        session, seq, time = row["session"], row["seq"], row["time"]
        event = KINDS.get(row["kind"], Event).__pydantic_validator__.validate_python(row)
    except (KeyError, TypeError):
        raise ValueError("not a transcript row") from None
    if not (isinstance(session, str) and isinstance(seq, int) and isinstance(time, str)):
        raise ValueError("not a transcript row")
    if row.pop("private", None) is not None:
        line = to_json(row)
    return Record(session, seq, time, event, line, row.get("blob"))


def abridge(record: Record, blob: str) -> Record:
    """Returns a small row to stand in for a large one. The fold gives the same state for both."""
    row = {key: _abridged(value) for key, value in from_json(record.line).items()}
    return decode(to_json(row | {"blob": blob}))


def _abridged(value: Any) -> Any:
    if isinstance(value, str):
        return cut(value, 2 * PREVIEW_CHARS_MAX)
    if isinstance(value, dict | list) and len(to_json(value)) > _FIELD_BYTES_MAX:
        return type(value)()
    return value
