"""Keeps the index up to date, on a thread that nothing waits for.

It adds nothing to the search index, which each search fills, but it erases deleted sessions there.
"""

import contextlib
import threading
import time

from nucleic.core.errors import NucleicError
from nucleic.store.home import Home
from nucleic.store.index import database, session_updates
from nucleic.store.index import usage as usage_index
from nucleic.store.index.stamps import settled_stamp_of
from nucleic.store.search.forgetting import forget_deleted
from nucleic.store.usage import day_of
from nucleic.telemetry.log import log

_CHECK_EVERY_S = 1.0
_RETRY_AFTER_FAILURE_S = 5.0
# After this many attempts, assume that a suspended process holds the lock.
_LOCKED_ATTEMPTS_MAX = 5


class Indexer:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._closed = threading.Event()
        self._is_verified = False
        self._locked_attempts = 0
        self._sessions_stamp: str | None = None

    def run(self) -> None:
        indexed: list[str | None] = []
        delay_s = 0.0
        while not self._closed.wait(delay_s):
            delay_s, stamps = _CHECK_EVERY_S, self._stamps()
            if stamps == indexed and None not in stamps:
                continue
            try:
                self._update_or_rebuild()
                indexed, self._locked_attempts = stamps, 0
            except database.Locked:
                self._locked_attempts += 1
            except (database.Unavailable, NucleicError, OSError):  # The disk may be full.
                delay_s = _RETRY_AFTER_FAILURE_S
            self._erase_deleted_from_search()

    def close(self) -> None:
        self._closed.set()

    def _stamps(self) -> list[str | None]:
        home = self._home
        today = home.usage / day_of(time.time())
        watched = (home.index, home.sessions, home.archived, home.usage, today)
        return [settled_stamp_of(path) for path in watched]

    def _erase_deleted_from_search(self) -> None:
        """A purge does this itself, unless it is cut off or the folder is deleted by hand."""
        stamp = settled_stamp_of(self._home.sessions)
        if stamp is None or stamp != self._sessions_stamp:
            with contextlib.suppress(NucleicError, OSError):
                forget_deleted(self._home)
                self._sessions_stamp = stamp

    def _update_or_rebuild(self) -> None:
        try:
            if self._locked_attempts >= _LOCKED_ATTEMPTS_MAX:
                raise database.Invalid
            self._update()
        except database.Invalid:
            self._locked_attempts = 0
            database.recreate(self._home)
            self._update()
            log("index_rebuilt", "store")

    def _update(self) -> None:
        """Updates the index. The first update rereads all files, as they may have been restored."""
        if not self._is_verified:
            database.verify(self._home)
        session_updates.update(self._home, force=not self._is_verified)
        self._is_verified = True
        usage_index.update(self._home)
