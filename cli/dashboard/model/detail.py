"""The tabs of the selected session: which is open, and the thread that fills it."""

from collections.abc import Callable, Mapping
from functools import partial

from nucleic.api import Client, SearchHit
from nucleic.cli.dashboard.drawing.canvas import Canvas
from nucleic.cli.dashboard.drawing.tabs import FIRST_REACH, FOLLOWED, TABS, DiffFilter, Subject
from nucleic.cli.dashboard.drawing.viewport import Viewport
from nucleic.cli.dashboard.model.diff_cursor import DiffCursor
from nucleic.cli.dashboard.model.hosts import Key
from nucleic.cli.dashboard.model.page import Page, Pages
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.view_refresher import Watch

StartWatch = Callable[[Callable[[], Pages], Canvas, Callable[[Page], None]], Watch]

_ROWS_ABOVE_HIT = 3


class Detail:
    def __init__(self, clients: Mapping[str, Client], start_watch: StartWatch) -> None:
        self._clients = clients
        self._start_watch = start_watch
        self._watch: Watch | None = None
        self._entry: Entry | None = None
        self._shown: tuple[Key | None, str] | None = None
        self._width = 0
        self._since = 0
        self._generation = 0
        self._is_reaching_back = False
        self._hit: SearchHit | None = None
        self._has_reached_hit = False
        self.tab = next(iter(TABS))
        self.viewport = Viewport()
        self.page = Page()
        self.is_loading = False
        self.diff_filter = DiffFilter()
        self.cursor: DiffCursor | None = None  # It is set during a review, and takes the keys.

    def turn(self, steps: int) -> None:
        names = list(TABS)
        self.tab = names[(names.index(self.tab) + steps) % len(names)]

    def aim(self, entry: Entry | None, width: int) -> None:
        is_stale = self.tab not in FOLLOWED and _milestone(entry) != _milestone(self._entry)
        self._entry, wanted = entry, (entry.key if entry else None, self.tab)
        if wanted != self._shown:
            self._begin(entry, wanted)
        elif width == self._width and not is_stale:
            return
        self._width = width
        self.restart()

    def open_at(self, entry: Entry, hit: SearchHit) -> None:
        """Shows the session's conversation at the place of a search hit."""
        self.tab, self._entry = "Conversation", entry
        self._begin(entry, (entry.key, self.tab))
        self._hit, self._since = hit, max(0, hit.seq - FIRST_REACH)
        self.restart()

    def begin_review(self, entry: Entry) -> None:
        self.tab = "Diff"
        self.aim(entry, self._width)
        self.cursor = DiffCursor(self.page, self.viewport)

    def end_review_unless_of(self, entry: Entry | None) -> None:
        if self._shown != (entry and entry.key, self.tab):
            self.cursor = None

    def filter_diff(self, wanted: DiffFilter) -> None:
        self.diff_filter = wanted
        self.restart()

    def scroll(self, key: str) -> None:
        self.viewport.scroll(key)
        if self.cursor:
            self.cursor.stay_in_view()
        has_more = self.tab in FOLLOWED and self._since and not self.is_loading
        if self._entry and has_more and self.viewport.is_at_top and key in ("up", "pageup", "home"):
            reach = (self._entry.session.seq or 0) - self._since
            self._since = max(0, self._since - 3 * reach)
            self._is_reaching_back, self._hit = True, None
            self.restart()

    def restart(self) -> None:
        if self._watch:
            self._watch.stop()
        self._generation += 1
        self.is_loading = self._entry is not None
        if entry := self._entry:
            canvas, client = Canvas(self._width), self._clients[entry.host]
            subject = Subject(
                client, entry.session, canvas, self._since, self._hit, self.diff_filter
            )
            show = partial(self._fill, self._generation)
            self._watch = self._start_watch(partial(TABS[self.tab], subject), canvas, show)

    def _begin(self, entry: Entry | None, wanted: tuple[Key | None, str]) -> None:
        if self._shown is None or wanted[0] != self._shown[0]:
            self.diff_filter = DiffFilter()
        self._shown, self.page, self.cursor = wanted, Page(), None
        self.viewport = Viewport(sticks_to_end=self.tab in FOLLOWED)
        self._since = max(0, (entry.session.seq or 0) - FIRST_REACH) if entry else 0
        self._hit, self._is_reaching_back, self._has_reached_hit = None, False, False

    def _fill(self, generation: int, page: Page) -> None:
        if generation != self._generation:
            return
        self.page = page
        self.viewport.fill(page.rows, has_grown_upward=self._is_reaching_back)
        self.is_loading = self._is_reaching_back = False
        if self.cursor:
            self.cursor.follow(page)
        if page.found_at is not None and not self._has_reached_hit:
            self._has_reached_hit = True
            self.viewport.show_from(page.found_at - _ROWS_ABOVE_HIT)


def _milestone(entry: Entry | None) -> object:
    """Changes whenever a tab that is only fetched at intervals should be fetched at once."""
    if entry is None:
        return None
    s = entry.session
    return s.status, s.turns, s.landed, s.unsent_comments, s.lines_added, s.lines_removed
