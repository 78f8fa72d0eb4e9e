"""Sends a session's events to a device, a page at a time.

The device asks for the events after a given seq. So the host queues nothing for a slow device, and
after a broken link the device simply asks again.
"""

import contextlib
import itertools
import sys
import threading
import time
from collections.abc import Callable, Iterable

from pydantic import BaseModel, Field

from nucleic.api import Client, NucleicError
from nucleic.core.transcript.coalescing import coalesce
from nucleic.core.transcript.records import Record
from nucleic.operations.sessions.following import Follower
from nucleic.sync.transport.limits import CALLS_MAX, PAGE_BYTES_MAX

_WAIT_S = 15.0  # After this long without an event, the device gets an empty page and asks again.
_POLL_S = 0.25
_GATHER_S = 0.1  # How long text deltas are collected, so that they can be joined.


class Place(BaseModel, frozen=True):
    """The arguments of a request: which session, and where in its transcript to go on."""

    session: str
    after: int = Field(ge=0)
    last: int | None = None
    until: int | None = Field(default=None, ge=0, le=sys.maxsize)  # The last seq for `stored`.
    feed: str = ""
    coalesced: bool = False


def start(client: Client, place: Place) -> tuple[str, int]:
    """The session's id, and the seq after which its `last` events begin."""
    session = client.session(place.session, brief=True)
    from_end = 0 if place.last is None else (session.seq or 0) - place.last
    return session.id, max(place.after, from_end)


def stored(client: Client, place: Place) -> tuple[list[str], bool]:
    """A page, and whether it was cut short by its size."""
    count = None if place.until is None else max(0, place.until - place.after)
    page = _page(itertools.islice(client.events(place.session, since=place.after), count))
    is_full = len(page) != count and sum(len(record.line) for record in page) >= PAGE_BYTES_MAX
    return _lines(coalesce(page) if place.coalesced else page), is_full


class Feed:
    """The host's end of one remote follower. Hold `lock` while calling its methods."""

    def __init__(self, client: Client, place: Place) -> None:
        self.session = place.session
        self.confirmed = place.after  # The device is known to have everything up to here.
        self.is_closed = False
        self.lock = threading.Lock()
        self._client = client
        self._follower: Follower | None = None
        self._sent = place.after
        self._unsent: list[Record] = []

    def next(self, place: Place, is_abandoned: Callable[[], bool]) -> list[str]:
        self.confirmed = place.after
        if self._follower is None or place.after != self._sent:
            self.release()
            self._follower = self._client.follow(self.session, since=place.after)
            self._sent, self._unsent = place.after, []
        deadline = time.monotonic() + _WAIT_S
        while not (self._unsent or self.is_closed or is_abandoned() or time.monotonic() > deadline):
            self._unsent = self._follower.poll(_POLL_S)
            if self._unsent and place.coalesced:
                time.sleep(_GATHER_S)
                self._unsent += self._follower.poll(0)
        page = _page(self._unsent)
        del self._unsent[: len(page)]
        self._sent = page[-1].seq if page else self._sent
        return _lines(coalesce(page) if place.coalesced else page)

    def release(self) -> None:
        if self._follower is not None:
            self._follower.close()
            self._follower = None


class Feeds:
    """The feeds of one link. Its methods are safe to call from any thread."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._feeds: dict[str, Feed] = {}
        self._is_closed = False
        self._lock = threading.Lock()

    def poll(self, place: Place, is_abandoned: Callable[[], bool]) -> list[str]:
        with self._lock:
            if self._is_closed or (place.feed not in self._feeds and len(self._feeds) >= CALLS_MAX):
                message = f"One connection can follow {CALLS_MAX} sessions at most."
                raise NucleicError("too_many_calls", message, "close some followers")
            feed = self._feeds.setdefault(place.feed, Feed(self._client, place))
        with feed.lock:
            return [] if feed.is_closed else feed.next(place, is_abandoned)

    def close(self, name: str) -> None:
        with self._lock:
            feed = self._feeds.pop(name, None)
        if feed is not None:
            feed.is_closed = True
            with feed.lock:
                feed.release()

    def close_all(self) -> None:
        with self._lock:
            self._is_closed, names = True, list(self._feeds)
        for name in names:
            self.close(name)

    def lag(self) -> int:
        """How many stored events the device has not yet confirmed, over all of its feeds."""
        behind = 0
        for feed in list(self._feeds.values()):
            with contextlib.suppress(NucleicError):
                head = self._client.session(feed.session, brief=True).seq or 0
                behind += max(0, head - feed.confirmed)
        return behind


def _page(records: Iterable[Record]) -> list[Record]:
    page, size = [], 0
    for record in records:
        page.append(record)
        if (size := size + len(record.line)) >= PAGE_BYTES_MAX:
            break
    return page


def _lines(records: Iterable[Record]) -> list[str]:
    return [record.line.decode() for record in records]
