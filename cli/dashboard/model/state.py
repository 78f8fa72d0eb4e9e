"""The dashboard's state, and the calls that it makes to clients. Only the UI thread uses it."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

from nucleic.api import Client, NucleicError
from nucleic.cli.dashboard.actions.dialogs import Dialog
from nucleic.cli.dashboard.drawing.canvas import Canvas
from nucleic.cli.dashboard.model.attention import Attention
from nucleic.cli.dashboard.model.detail import Detail
from nucleic.cli.dashboard.model.hosts import HostMonitor, HostSnapshot, Key, explained
from nucleic.cli.dashboard.model.inbox import Inbox
from nucleic.cli.dashboard.model.next_steps import with_keys
from nucleic.cli.dashboard.model.page import Page, Pages
from nucleic.cli.dashboard.model.session_list import Entry, SessionList, news
from nucleic.cli.dashboard.model.view_refresher import Watch
from nucleic.cli.output.transfers import is_progress
from nucleic.sync.pairing.hosts import LOCAL

Result = TypeVar("Result")

_MESSAGE_S = 8.0
_MESSAGES_KEPT = 200
_REPEAT_S = 15.0
_THREADS_END_S = 0.5


class Shell(Protocol):
    """What the state needs of the terminal."""

    def post(self, action: Callable[[], None]) -> None:
        """Runs the action on the UI thread, and then redraws. Any thread may call this."""

    def lend_terminal(self, work: Callable[[], None]) -> None: ...

    def bell(self) -> None: ...

    def exit(self) -> None: ...


@dataclass(frozen=True)
class Message:
    text: str
    style: str
    at: float


class DashboardState:
    def __init__(
        self,
        clients: Mapping[str, Client],
        shell: Shell,
        *,
        notices: "queue.SimpleQueue[str] | None" = None,
        folder: str | None = None,
        is_cluster_up: Callable[[], bool] = lambda: False,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        """New sessions start in `folder`, until the person selects a session."""
        self.shell, self.folder, self.now = shell, folder, now
        self.is_cluster_up = is_cluster_up  # That of this machine. It answers at once.
        self.board = SessionList(clients)
        self.inbox = Inbox(now)
        self.detail = Detail(clients, self.watch)
        self.attention = Attention(now, self._mark_seen)
        self.last_search = ""
        self.dialog: Dialog | None = None
        self.is_zoomed = False
        self.width = 80
        self.messages: list[Message] = []
        self.history: deque[Message] = deque(maxlen=_MESSAGES_KEPT)
        self.clients = clients
        self._notices = notices or queue.SimpleQueue()
        self._heard: dict[str, float] = {}
        self._calls: list[threading.Thread] = []
        self._watches: list[Watch] = []
        self._monitors = {
            host: HostMonitor(host, client, partial(self._post_snapshot, host))
            for host, client in clients.items()
        }

    def start(self) -> None:
        for monitor in self._monitors.values():
            monitor.thread.start()

    def stop(self) -> None:
        """Stops the background threads, but does not wait for one whose host hangs."""
        self.attention.leave()
        readers: list[HostMonitor | Watch] = [*self._monitors.values(), *self._watches]
        for reader in readers:
            reader.stop()
        deadline = time.monotonic() + _THREADS_END_S
        for thread in (*(reader.thread for reader in readers), *self._calls):
            if thread.is_alive():
                thread.join(max(0, deadline - time.monotonic()))

    @property
    def calls_under_way(self) -> list[threading.Thread]:
        return [thread for thread in self._calls if thread.is_alive()]

    def tick(self) -> None:
        self.inbox.tick()
        self.attention.tick()
        if self.dialog:
            self.dialog.tick()
        while not self._notices.empty():
            self._hear(self._notices.get())
        is_fresh = (m for m in self.messages if m.style == "red" or self.now() < m.at + _MESSAGE_S)
        self.messages = list(is_fresh)

    def timed_parts(self) -> object:
        """A value that changes whenever the passing of time alone changes the screen."""
        age_step = int(time.time() / self.board.age_step_s())
        return tuple(self.messages), self.inbox.gone, self.inbox.is_live, age_step

    def say(self, text: str, style: str = "green") -> None:
        """Shows a message until the next key. One that is not red also goes after a few seconds."""
        self.messages.append(Message(text, style, self.now()))
        self.history.append(self.messages[-1])

    def complain(self, error: NucleicError) -> None:
        self.say(
            f"✗ {error.message}" + (f"\n  fix: {with_keys(error.fix)}" if error.fix else ""), "red"
        )

    def open(self, dialog: Dialog) -> None:
        self.dialog = dialog
        self.inbox.covered()

    def close(self, dialog: Dialog) -> None:
        if self.dialog is dialog:
            self.dialog = None
            dialog.on_close()

    def open_over(self, dialog: Dialog) -> None:
        """Opens a dialog, after which the present one comes back."""
        if self.dialog:
            dialog.on_close = partial(self.open, self.dialog)
        self.open(dialog)

    def go_to(self, entry: Entry) -> None:
        """Leaves all dialogs for a session, and puts its request in the bar."""
        self.dialog, self.folder = None, None
        self.board.visit(entry)
        self.inbox.show_of(entry.key)

    def begin_review(self, entry: Entry) -> None:
        """The review's keys take the place of the approval bar's, so the bar is hidden."""
        self.detail.begin_review(entry)
        self.inbox.covered()

    def name_of(self, entry: Entry) -> str:
        host = entry.host if self.board.has_several_hosts else None
        host = entry.session.host if entry.session.cluster and entry.host == LOCAL else host
        return entry.session.name + (f" on {host}" if host else "")

    def call(
        self,
        host: str,
        work: Callable[[Client], Result],
        done: Callable[[Result], None],
        failed: Callable[[NucleicError], None] | None = None,
    ) -> threading.Thread:
        """`work` runs on a new thread, and then `done` or `failed` on the UI thread."""

        def run() -> None:
            self._work(host, work, done, failed or self.complain)
            self._monitors[host].reload()

        self._calls = [*self.calls_under_way, threading.Thread(target=run, daemon=True)]
        self._calls[-1].start()
        return self._calls[-1]

    def read(
        self,
        host: str,
        work: Callable[[Client], Result],
        done: Callable[[Result], None],
        failed: Callable[[NucleicError], None],
    ) -> None:
        """As `call`, for work that changes nothing. Quitting does not wait for it."""
        threading.Thread(target=self._work, args=(host, work, done, failed), daemon=True).start()

    def read_for(
        self,
        dialog: Dialog,
        busy: str,
        host: str,
        work: Callable[[Client], Result],
        done: Callable[[Result], None],
    ) -> None:
        self.read(host, work, *self._outcomes_in(dialog, busy, done, lambda _: None))

    def call_from(
        self,
        dialog: Dialog,
        busy: str,
        host: str,
        work: Callable[[Client], Result],
        done: Callable[[Result], None],
        failed: Callable[[NucleicError], None] = lambda _: None,
    ) -> None:
        """The dialog stays, so that a refusal is shown there and nothing typed is lost."""
        self.call(host, work, *self._outcomes_in(dialog, busy, done, failed))

    def _outcomes_in(
        self,
        dialog: Dialog,
        busy: str,
        done: Callable[[Result], None],
        failed: Callable[[NucleicError], None],
    ) -> tuple[Callable[[Result], None], Callable[[NucleicError], None]]:
        def succeed(result: Result) -> None:
            dialog.busy = None
            done(result)

        def fail(error: NucleicError) -> None:
            dialog.busy, dialog.error = None, error
            if self.dialog is dialog:
                failed(error)
            else:
                self.complain(error)

        dialog.busy, dialog.error = busy, None
        return succeed, fail

    def _work(
        self,
        host: str,
        work: Callable[[Client], Result],
        done: Callable[[Result], None],
        failed: Callable[[NucleicError], None],
    ) -> None:
        try:
            outcome = partial(done, work(self.clients[host]))
        except Exception as error:
            outcome = partial(failed, explained(error))
        self.shell.post(outcome)

    def _mark_seen(self, session: Key, seq: int | None, snapshot: str | None) -> None:
        def ignore(_: object) -> None:
            """Nobody asked for this call. If it fails, the session only stays unseen."""

        host, id = session
        if snapshot is None:
            self.board.keep_in_place(session)
        self.call(host, lambda c: c.mark_seen(id, seq=seq, snapshot=snapshot), ignore, ignore)

    def watch(
        self, pages: Callable[[], Pages], canvas: Canvas, show: Callable[[Page], None]
    ) -> Watch:
        watch = Watch(pages, canvas, lambda page: self.shell.post(partial(show, page)))
        self._watches = [*(each for each in self._watches if each.thread.is_alive()), watch]
        return watch

    def _hear(self, notice: str) -> None:
        """Says a notice once, although a tab that is fetched at intervals repeats its own."""
        now = self.now()
        self._heard = {text: at for text, at in self._heard.items() if now < at + _REPEAT_S}
        if is_progress(notice):
            self.messages = [each for each in self.messages if not is_progress(each.text)]
            self.messages.append(Message(notice, "cyan", now))
        elif notice not in self._heard:
            self.say(notice, "yellow")
        self._heard[notice] = now

    def _post_snapshot(self, host: str, snapshot: HostSnapshot) -> None:
        self.shell.post(partial(self._see, host, snapshot))

    def _see(self, host: str, snapshot: HostSnapshot) -> None:
        before = self.board.snapshots[host]
        self.board.update(host, snapshot)
        self.inbox.update(r for each in self.board.snapshots.values() for r in each.requests)
        # The first host is this machine, whose settings decide whether the terminal rings.
        if news(before, snapshot) & next(iter(self.board.snapshots.values())).rings_on:
            self.shell.bell()
