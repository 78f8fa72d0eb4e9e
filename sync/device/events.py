"""A host's events, on the device."""

import contextlib
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from typing import Any

from nucleic.core.errors import NucleicError
from nucleic.core.model import Json
from nucleic.core.transcript.records import Record, decode
from nucleic.operations.sessions.following import Follower
from nucleic.sync import calls
from nucleic.sync.device.connecting import UNREACHABLE
from nucleic.sync.device.connection import Connection
from nucleic.sync.transport.link import error_in


def stored(ask: Callable[[str, Json], Any], session: str, after: int) -> Iterator[Record]:
    is_full = True
    while is_full:
        lines, is_full = ask("stored", {"session": session, "after": after})
        for record in _records(lines):
            after = record.seq
            yield record


class RemoteFollower(Follower):
    """If the host is out of reach, it gives one notice and keeps trying."""

    def __init__(
        self, connection: Connection, place: Json, on_notice: Callable[[str], None]
    ) -> None:
        self._connection = connection
        self._place = place | {"feed": uuid.uuid4().hex}
        self._on_notice = on_notice
        self._asked: Future[Json] | None = None
        self._has_given_notice = False

    def poll(self, timeout_s: float) -> list[Record]:
        asked = self._asked = self._asked or self._connection.start("poll", self._place)
        try:
            answer = asked.result(max(timeout_s, 0))
        except (TimeoutError, CancelledError):
            self._asked = None if asked.cancelled() else asked
            return []
        except NucleicError as error:
            self._asked = None
            if error.code != UNREACHABLE:
                raise
            if not self._has_given_notice:
                self._on_notice(f"{error.message} Still trying.")
            self._has_given_notice = True
            return []
        self._asked, self._has_given_notice = None, False
        if refusal := error_in(answer):
            raise refusal
        if records := _records(answer.get("result")):
            self._place = self._place | {"after": records[-1].seq}
        return records

    def close(self) -> None:
        if self._asked is not None:
            self._asked.cancel()
        with contextlib.suppress(NucleicError):
            self._connection.start("unfollow", self._place)


def _records(lines: Any) -> list[Record]:
    try:
        return [decode(line.encode()) for line in lines]
    except (AttributeError, TypeError, ValueError):
        raise calls.unsupported() from None
