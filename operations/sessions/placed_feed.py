"""Keeps the sessions on the cluster up to date, and reads again only those that have changed."""

from nucleic.core.session.info import Session
from nucleic.store import placed
from nucleic.store.home import Home
from nucleic.store.placed import Placed
from nucleic.store.sessions.review_files import FileVersion, version_of


class PlacedFeed:
    def __init__(self, home: Home) -> None:
        self.records: list[Placed] = []
        self.sessions: list[Session] = []
        self._home = home
        self._stamp: object = None
        self._known: dict[str, tuple[FileVersion, Placed | None]] = {}

    def update(self) -> bool:
        """Returns whether any of them has changed."""
        if not placed.has_any(self._home):
            return False
        stamp = placed.stamp(self._home)
        if stamp is not None and stamp == self._stamp:
            return False
        known, self._stamp = {}, stamp
        for session_id in placed.current_ids(self._home).values():
            version = version_of(str(placed.file_of(self._home, session_id)))
            earlier = self._known.get(session_id)
            is_same = earlier is not None and earlier[0] == version
            known[session_id] = (
                earlier if earlier and is_same else (version, placed.read(self._home, session_id))
            )
        self._known, before = known, self.sessions
        self.records = [each for _, each in known.values() if each]
        self.sessions = placed.shown(self._home, self.records)
        return self.sessions != before
