"""Decides when a person has really looked at a session, so that it can be marked as seen.

Passing over a session with the arrow keys is no look. Nor is a screen that nobody is in front of.
"""

from collections.abc import Callable
from dataclasses import dataclass

from nucleic.cli.dashboard.model.hosts import Key
from nucleic.cli.dashboard.model.page import Page
from nucleic.cli.dashboard.model.session_list import Entry

LOOK_S = 1.0  # How long something must stay on the screen.
AWAY_S = 120.0  # After this long without a key or a click, the person may have left.

MarkSeen = Callable[[Key, int | None, str | None], None]  # It takes a seq and a snapshot.


@dataclass(frozen=True)
class _Look:
    session: Key
    finished_seq: int | None  # Set if the screen shows a finish that is unseen.
    snapshot: str | None


class Attention:
    def __init__(self, now: Callable[[], float], mark_seen: MarkSeen) -> None:
        self._now, self._mark_seen = now, mark_seen
        self._has_focus = True
        self._active_at = self._shown_at = now()
        self._look: _Look | None = None
        self._seq: int | None = None
        self._marked_finish: tuple[Key, int] | None = None
        self._reading: object = None
        self._files_read: tuple[Key, int | None, str] | None = None

    def note_input(self) -> None:
        if not self._is_present:
            self._shown_at = self._now()
        self._has_focus, self._active_at = True, self._now()

    def note_focus_lost(self) -> None:
        self._has_focus = False

    def note_drawn(self, entry: Entry | None, tab: str, page: Page | None) -> None:
        """`page` is None if the tab is covered, still loading, or not showing the latest work."""
        reading = entry and (entry.key, tab, entry.session.turns)
        if reading != self._reading:
            self._reading = reading
            self.leave()
        look = None
        if entry and page and page.seq is not None:
            s = entry.session
            finish = min(s.finished_seq or 0, s.seq or 0)
            is_shown = s.unseen and page.seq >= finish
            look, self._seq = (
                _Look(entry.key, finish if is_shown else None, page.snapshot),
                page.seq,
            )
        if look != self._look:
            self._look, self._shown_at = look, self._now()

    def tick(self) -> None:
        look = self._look
        if look is None or not self._is_present or self._now() < self._shown_at + LOOK_S:
            return
        if look.snapshot is not None:
            self._files_read = look.session, self._seq, look.snapshot
        if look.finished_seq is not None:
            finish = look.session, look.finished_seq
            if finish != self._marked_finish:
                self._marked_finish = finish
                self._mark_seen(look.session, self._seq, None)

    def leave(self) -> None:
        """Marks the diff that was read. Doing so any sooner would empty "since I last looked"."""
        read, self._files_read = self._files_read, None
        if read:
            self._mark_seen(*read)

    @property
    def _is_present(self) -> bool:
        return self._has_focus and self._now() < self._active_at + AWAY_S
