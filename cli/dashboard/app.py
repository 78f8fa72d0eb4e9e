"""The Textual application: it hands keys to `keys`, and shows what `frame` draws."""

import contextlib
import queue
import signal
import sys
import time
from collections.abc import Callable, Mapping

from textual import events
from textual.app import App, ComposeResult
from textual.containers import Container
from textual.message import Message

from nucleic.api import Client
from nucleic.cli.commands.open import terminal_restored
from nucleic.cli.dashboard.actions import keys
from nucleic.cli.dashboard.drawing.frame import Frame, draw
from nucleic.cli.dashboard.drawing.pane import Pane
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.output.screen import Screen

_TICK_S = 0.25
_WHEEL_ROWS = 3
_SIGNS_OF_A_PERSON = (
    *(events.Key, events.Paste, events.AppFocus),
    *(events.MouseDown, events.MouseScrollUp, events.MouseScrollDown),
)


class Posted(Message):
    def __init__(self, action: Callable[[], None]) -> None:
        super().__init__()
        self.action = action


class Dashboard(App[None], inherit_bindings=False):
    TITLE = "Nucleic"
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Screen { background: ansi_default; color: ansi_default; overflow: hidden; }
    Pane { height: 0; }
    #body.wide { layout: horizontal; }
    #body.wide #detail { width: 1fr; margin-left: 2; }
    """

    def __init__(
        self,
        clients: Mapping[str, Client],
        *,
        notices: "queue.SimpleQueue[str] | None" = None,
        folder: str | None = None,
        is_cluster_up: Callable[[], bool] = lambda: False,
        now: Callable[[], float] = time.monotonic,
        must_end: Callable[[], bool] = lambda: False,
    ) -> None:
        """`clients` maps each host's name to its client, this machine's first."""
        super().__init__(ansi_color=True)  # The terminal's own colours suit a light theme too.
        self.state = DashboardState(
            clients, self, notices=notices, folder=folder, is_cluster_up=is_cluster_up, now=now
        )
        self._must_end = must_end
        self._frame = Frame([])
        self._is_redraw_due = False
        self._drawn_timed_parts: object = None
        self._body = Container(id="body")
        self._panes = {id: Pane(id) for id in ("header", "sessions", "detail", "bar", "footer")}

    def compose(self) -> ComposeResult:
        yield self._panes["header"]
        with self._body:
            yield self._panes["sessions"]
            yield self._panes["detail"]
        yield self._panes["bar"]
        yield self._panes["footer"]

    def on_mount(self) -> None:
        self.state.start()
        self.set_interval(_TICK_S, self._tick)
        self._redraw()

    def on_unmount(self) -> None:
        self.state.stop()

    def on_resize(self) -> None:
        self.call_later(self._redraw)

    def on_posted(self, message: Posted) -> None:
        message.action()
        self._redraw()

    async def on_event(self, event: events.Event) -> None:
        """Handles keys here, in order, so that each sees the state that the previous one left."""
        if isinstance(event, events.AppBlur):
            self.state.attention.note_focus_lost()
        elif isinstance(event, _SIGNS_OF_A_PERSON):
            self.state.attention.note_input()
        if isinstance(event, events.Key):
            is_text = event.is_printable and not event.key.startswith("alt+")
            key = event.character if is_text and event.character else event.key
            keys.press(self.state, key, self.state.now() - (time.monotonic() - event.time))
        elif isinstance(event, events.Paste):
            if self.state.dialog:  # Pasted text is never taken for keys.
                self.state.dialog.paste(event.text)
        else:
            await super().on_event(event)
            return
        if self.state.dialog and self.state.dialog.takes_text:  # Typing may outrun drawing.
            self._redraw_soon()
        else:
            self._redraw()

    def on_click(self, event: events.Click) -> None:
        lines = self._frame.sessions if event.widget is self._panes["sessions"] else []
        row = event.screen_y - len(self._frame.header)
        if 0 <= row < len(lines) and (session := lines[row][1]):
            keys.choose(self.state, session)
            self._redraw()

    def on_mouse_scroll_up(self) -> None:
        self._wheel("up")

    def on_mouse_scroll_down(self) -> None:
        self._wheel("down")

    def post(self, action: Callable[[], None]) -> None:
        with contextlib.suppress(RuntimeError):  # The event loop has closed.
            self.post_message(Posted(action))

    def lend_terminal(self, work: Callable[[], None]) -> None:
        before = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is meant for `work`.
        try:
            with self.suspend(), terminal_restored(Screen.of(sys.__stdout__)):
                work()
        finally:
            signal.signal(signal.SIGINT, before)
        self.state.inbox.covered()

    def _wheel(self, key: str) -> None:
        dialog = self.state.dialog
        for _ in range(_WHEEL_ROWS):
            (dialog or self.state.detail).scroll(key)
        self._redraw()

    def _tick(self) -> None:
        if self._must_end():
            self.exit()
        # Drawing a long list is slow, and every change but the passing of time redraws by itself.
        self.state.tick()
        if self.state.timed_parts() != self._drawn_timed_parts:
            self._redraw()

    def _redraw_soon(self) -> None:
        """Redraws once, after all the events that are already queued."""
        if not self._is_redraw_due:
            self._is_redraw_due = True
            self.post(lambda: None)

    def _redraw(self) -> None:
        self._is_redraw_due = False
        before = self._frame
        self._drawn_timed_parts = self.state.timed_parts()
        frame = self._frame = draw(self.state, self.size.width, self.size.height)
        self._body.styles.height = frame.body_height
        if frame.sessions_width != before.sessions_width:  # Setting it lays out the screen anew.
            self._body.set_class(frame.sessions_width is not None, "wide")
            self._panes["sessions"].styles.width = frame.sessions_width
        self._panes["sessions"].show([row for row, _ in frame.sessions])
        for id in ("header", "detail", "bar", "footer"):
            self._panes[id].show(getattr(frame, id))
