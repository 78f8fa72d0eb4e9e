"""Sends the feed of sessions to a device, one batch for each request.

The device says how many batches it has received. If that is not the number that were sent, as after
a broken link, the host starts again with all sessions. So the host never queues anything.
"""

import threading
import time
from collections.abc import Callable

from pydantic import BaseModel, ValidationError

from nucleic.api import Client, NucleicError
from nucleic.core.model import Json
from nucleic.operations.sessions.watching import Watcher
from nucleic.sync import calls
from nucleic.sync.transport.limits import CALLS_MAX

_WAIT_S = 15.0  # After this long without a change, the device is told so and asks again.
_POLL_S = 0.25


class _Request(BaseModel, frozen=True):
    feed: str  # The device chooses this name.
    received: int = 0


class _SessionFeed:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._watcher: Watcher | None = None
        self._sent = 0
        self._is_closed = False
        self._lock = threading.Lock()

    def next_batch(self, received: int, is_abandoned: Callable[[], bool]) -> Json | None:
        deadline = time.monotonic() + _WAIT_S
        with self._lock:
            if self._is_closed:
                return None
            if received != self._sent:
                self._close_watcher()
            is_complete = self._watcher is None
            self._watcher = self._watcher or self._client.watch()
            self._sent = -1  # If polling raises an error, the next request starts again.
            while (changes := self._watcher.poll(_POLL_S)) is None:
                if self._is_closed or is_abandoned() or time.monotonic() > deadline:
                    self._sent = received
                    return None
            self._sent = received + 1
            return {"changes": changes, "is_complete": is_complete}

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            self._close_watcher()

    def _close_watcher(self) -> None:
        if self._watcher is not None:
            self._watcher.close()
            self._watcher = None


class SessionFeeds:
    """The feeds of one link. Its methods are safe to call from any thread."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._feeds: dict[str, _SessionFeed] = {}
        self._is_closed = False
        self._lock = threading.Lock()

    def watch(self, args: Json, is_abandoned: Callable[[], bool]) -> Json | None:
        """The next batch, and whether it holds all sessions. None if nothing has changed."""
        request = _parse(args)
        with self._lock:
            is_full = request.feed not in self._feeds and len(self._feeds) >= CALLS_MAX
            if self._is_closed or is_full:
                message = f"One connection can have {CALLS_MAX} watchers at most."
                raise NucleicError("too_many_calls", message, "close some watchers")
            feed = self._feeds.setdefault(request.feed, _SessionFeed(self._client))
        return feed.next_batch(request.received, is_abandoned)

    def unwatch(self, args: Json) -> None:
        with self._lock:
            feed = self._feeds.pop(_parse(args).feed, None)
        if feed is not None:
            feed.close()

    def close_all(self) -> None:
        with self._lock:
            self._is_closed, feeds, self._feeds = True, self._feeds, {}
        for feed in feeds.values():
            feed.close()


def _parse(args: Json) -> _Request:
    try:
        return _Request.model_validate(args)
    except ValidationError:
        raise calls.unsupported() from None
