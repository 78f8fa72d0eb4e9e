"""The messages on the bus, as msgpack maps. Unknown keys are ignored, so versions can differ."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import msgpack

from nucleic.core.errors import NucleicError, error_from_wire, error_to_wire
from nucleic.core.version import BUS_PROTOCOL

SUPERVISOR = b"supervisor"
WORKER_PREFIX = b"worker:"
STATE_PREFIX = b"state:"


@dataclass(frozen=True)
class Request:
    id: str
    session: str
    deadline: float  # This is monotonic time, which all processes on one machine share.
    command: bytes  # This is JSON, since msgpack cannot hold every number that a tool's input can.
    protocol: int = BUS_PROTOCOL


@dataclass(frozen=True)
class Reply:
    id: str
    error: dict[str, Any] | None = None
    protocol: int = BUS_PROTOCOL
    result: dict[str, Any] | None = None  # Only a command that asks a question has one.

    def __post_init__(self) -> None:
        is_garbled = self.error is not None and error_from_wire(self.error) is None
        if is_garbled or not isinstance(self.result, dict | None):
            raise TypeError("not a reply")

    @classmethod
    def refusal(cls, request_id: str, error: NucleicError) -> "Reply":
        return cls(request_id, error_to_wire(error))

    def raise_if_refused(self) -> None:
        if (error := error_from_wire(self.error)) is not None:
            raise error


@dataclass(frozen=True)
class Batch:
    """Rows that were just stored.

    If they are too large, `rows` is empty and readers use the file.
    """

    first: int
    rows: bytes
    protocol: int = BUS_PROTOCOL


Message = TypeVar("Message", Request, Reply, Batch)


def worker_address(session_id: str) -> bytes:
    return WORKER_PREFIX + session_id.encode()


def rows_topic(session_id: str) -> bytes:
    return f"rows:{session_id};".encode()  # Topics match by prefix, so `;` ends the id.


def state_topic(session_id: str) -> bytes:
    """A message on this topic has no content. It says that the session's state has changed."""
    return STATE_PREFIX + f"{session_id};".encode()


def session_of(topic: bytes) -> str:
    """Returns the session id that a state topic names."""
    return topic.removeprefix(STATE_PREFIX).removesuffix(b";").decode(errors="replace")


def pack(message: Request | Reply | Batch) -> bytes:
    return msgpack.packb(vars(message))


def unpack(shape: type[Message], payload: bytes) -> Message | None:
    """Returns None if the payload is not a message of that shape."""
    try:
        fields = msgpack.unpackb(payload)
        if not isinstance(fields, Mapping):
            return None
        known = {name: fields[name] for name in shape.__annotations__ if name in fields}
        for name, value in known.items():
            wanted = shape.__annotations__[name]
            if isinstance(wanted, type) and not isinstance(value, wanted):
                return None
        return shape(**known)
    except (TypeError, ValueError, msgpack.UnpackException):
        return None
