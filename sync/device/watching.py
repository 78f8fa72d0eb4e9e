"""A host's feed of sessions, on the device."""

import contextlib
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from typing import Any

from pydantic import BaseModel, ValidationError

from nucleic.core.errors import NucleicError
from nucleic.core.model import Json
from nucleic.core.session.info import Session
from nucleic.operations.sessions.changes import SessionChanges, apply_changes, changes_between
from nucleic.operations.sessions.watching import ITERATION_POLL_S, Watcher
from nucleic.sync import calls
from nucleic.sync.device.connecting import UNREACHABLE
from nucleic.sync.device.connection import Connection
from nucleic.sync.transport.link import error_in

_LISTING_S = 0.3  # How often a host that has no feed is asked for all of its sessions.


class _Changes(BaseModel):
    sessions: list[Any]  # These are checked as any other list of sessions from a host is.
    gone: list[str] = []


class _Batch(BaseModel):
    changes: _Changes
    is_complete: bool  # The host started again, so a session that it leaves out is gone.


class RemoteWatcher(Watcher):
    """It reconnects after a broken link, and then reports only what changed in the meantime.

    If the host stays out of reach for longer than the client's patience, `poll` raises
    `host_unreachable`, so that the caller knows that its list is stale. It can be polled again.
    Iteration gives a notice instead, and keeps trying.
    """

    def __init__(
        self,
        connection: Connection,
        parse_sessions: Callable[[object], list[Session]],
        on_notice: Callable[[str], None],
    ) -> None:
        self._connection = connection
        self._parse_sessions = parse_sessions
        self._on_notice = on_notice
        self._name = uuid.uuid4().hex
        self._received = 0
        self._reported = None
        self._request: Future[Json] | None = None
        self._host_has_feed = True
        self._next_request_at = 0.0
        self._has_given_notice = False

    def poll(self, timeout_s: float) -> SessionChanges | None:
        deadline = time.monotonic() + timeout_s
        while (answer := self._next_answer(deadline)) is not None:
            if (batch := self._batch_in(answer)) is not None:
                sessions = self._parse_sessions(batch.changes.sessions)
                earlier = {} if batch.is_complete else self._reported or {}
                sent = SessionChanges(sessions=sessions, gone=batch.changes.gone)
                current = apply_changes(earlier, sent)
                changes = changes_between(self._reported, current)
                self._reported, self._received = current, self._received + 1
                if changes is not None:
                    return changes
            if time.monotonic() >= deadline:
                break
        return None

    def close(self) -> None:
        if self._request is not None:
            self._request.cancel()
        if self._host_has_feed:
            with contextlib.suppress(NucleicError):
                self._connection.start("unwatch", {"feed": self._name})

    def __iter__(self) -> Iterator[SessionChanges]:
        while True:
            try:
                changes = self.poll(ITERATION_POLL_S)
            except NucleicError as error:
                if error.code != UNREACHABLE:
                    raise
                if not self._has_given_notice:
                    self._on_notice(f"{error.message} Still trying.")
                self._has_given_notice = True
                time.sleep(ITERATION_POLL_S)
            else:
                if changes is not None:
                    yield changes

    def _next_answer(self, deadline: float) -> Json | None:
        """None if the time runs out. The request then stays open for the next call."""
        if self._request is None:
            time.sleep(max(0, min(self._next_request_at, deadline) - time.monotonic()))
            if time.monotonic() < self._next_request_at:
                return None
            self._request = self._send_request()
        try:
            answer = self._request.result(max(0, deadline - time.monotonic()))
        except (TimeoutError, CancelledError):
            self._request = None if self._request.cancelled() else self._request
            return None
        except NucleicError:
            self._request = None
            raise
        self._request, self._has_given_notice = None, False
        return answer

    def _send_request(self) -> Future[Json]:
        if self._host_has_feed:
            return self._connection.start("watch", {"feed": self._name, "received": self._received})
        self._next_request_at = time.monotonic() + _LISTING_S
        return self._connection.start("sessions", {})

    def _batch_in(self, answer: Json) -> _Batch | None:
        if refusal := error_in(answer):
            if refusal.code != "unsupported_command" or not self._host_has_feed:
                raise refusal
            self._host_has_feed = False
            return None
        result = answer.get("result")
        if not self._host_has_feed:
            result = {"changes": {"sessions": result}, "is_complete": True}
        try:
            return None if result is None else _Batch.model_validate(result)
        except ValidationError:
            raise calls.unsupported() from None
