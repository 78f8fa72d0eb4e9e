"""Polls a session for the live view: its new events, its state and its pending requests."""

import time
from dataclasses import dataclass

from nucleic.api import Approval, Client, Session
from nucleic.core.transcript.records import Record

_QUIET_S = 0.25
_GATHER_S = 0.03  # Events are collected for this long, so that a burst causes one redraw.


@dataclass(frozen=True)
class Update:
    records: list[Record]
    session: Session
    requests: list[Approval]
    is_caught_up: bool  # The records so far include all that `session` and `requests` reflect.


class Feed:
    """Gives the updates of one session. Use it from one thread only."""

    def __init__(self, client: Client, session: str, since: int) -> None:
        self._client = client
        self._id = session
        self._follower = client.follow(session, since=since)
        self._seq = since
        self._requests: tuple[object, list[Approval]] = (None, [])

    def next(self) -> Update:
        records = self._follower.poll(_QUIET_S)
        session = self._client.session(self._id, brief=True)
        requests = self._requests_of(session)
        deadline = time.monotonic() + _GATHER_S
        while records and (left_s := deadline - time.monotonic()) > 0:
            records += self._follower.poll(left_s)
        self._seq = records[-1].seq if records else self._seq
        return Update(records, session, requests, self._seq >= (session.seq or 0))

    def close(self) -> None:
        self._follower.close()

    def _requests_of(self, session: Session) -> list[Approval]:
        if session.status != "waiting":
            return []
        if self._requests[0] != session.seq:  # A request may be megabytes, so read it once.
            self._requests = session.seq, self._client.approvals(self._id)
        return self._requests[1]
