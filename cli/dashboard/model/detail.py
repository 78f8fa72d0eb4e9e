"""The tabs of the selected session: which is open, and the thread that fills it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from rich.text import Text

from nucleic.api import Client
from nucleic.cli.dashboard.drawing.canvas import Canvas
from nucleic.cli.dashboard.drawing.tabs import FIRST_REACH, FOLLOWED, TABS, Subject
from nucleic.cli.dashboard.drawing.viewport import Viewport
from nucleic.cli.dashboard.model.hosts import Key
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.view_refresher import Pages, Watch

StartWatch = Callable[[Callable[[], Pages], Canvas, Callable[[Sequence[Text]], None]], Watch]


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
        self.tab = next(iter(TABS))
        self.viewport = Viewport()
        self.is_loading = False

    def turn(self, steps: int) -> None:
        names = list(TABS)
        self.tab = names[(names.index(self.tab) + steps) % len(names)]

    def aim(self, entry: Entry | None, width: int) -> None:
        is_stale = self.tab not in FOLLOWED and _milestone(entry) != _milestone(self._entry)
        self._entry, wanted = entry, (entry.key if entry else None, self.tab)
        if wanted != self._shown:
            self.viewport = Viewport(sticks_to_end=self.tab in FOLLOWED)
            self._since = max(0, (entry.session.seq or 0) - FIRST_REACH) if entry else 0
            self._is_reaching_back = False
        elif width == self._width and not is_stale:
            return
        self._shown, self._width = wanted, width
        self._restart()

    def scroll(self, key: str) -> None:
        self.viewport.scroll(key)
        has_more = self.tab in FOLLOWED and self._since and not self.is_loading
        if self._entry and has_more and self.viewport.is_at_top and key in ("up", "pageup", "home"):
            reach = (self._entry.session.seq or 0) - self._since
            self._since = max(0, self._since - 3 * reach)
            self._is_reaching_back = True
            self._restart()

    def _restart(self) -> None:
        if self._watch:
            self._watch.stop()
        self._generation += 1
        self.is_loading = self._entry is not None
        if entry := self._entry:
            canvas = Canvas(self._width)
            subject = Subject(self._clients[entry.host], entry.session, canvas, self._since)
            show = partial(self._fill, self._generation)
            self._watch = self._start_watch(partial(TABS[self.tab], subject), canvas, show)

    def _fill(self, generation: int, rows: Sequence[Text]) -> None:
        if generation == self._generation:
            self.viewport.fill(rows, has_grown_upward=self._is_reaching_back)
            self.is_loading = self._is_reaching_back = False


def _milestone(entry: Entry | None) -> object:
    return entry and (entry.session.status, entry.session.turns, entry.session.landed)
