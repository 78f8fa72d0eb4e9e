"""Dispatches each key to its action. The help and the footer are drawn from the same table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from nucleic.cli.dashboard.actions import approvals, merges, sessions
from nucleic.cli.dashboard.actions.dialogs import Dialog, Form
from nucleic.cli.dashboard.actions.fields import Field
from nucleic.cli.dashboard.drawing import diagnostics
from nucleic.cli.dashboard.drawing.canvas import Canvas, Hint
from nucleic.cli.dashboard.model.hosts import Key
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState

KeyAction = Callable[[DashboardState], None]


@dataclass(frozen=True)
class Command:
    word: str
    help: str
    action: KeyAction
    needs_session: bool = False


def _on_session(word: str, help: str, action: Callable[[DashboardState, Entry], None]) -> Command:
    def run(state: DashboardState) -> None:
        if state.board.selected:
            action(state, state.board.selected)
        else:
            state.say("No session is selected. c starts one.", "dim")

    return Command(word, help, run, needs_session=True)


def _filter(state: DashboardState) -> None:
    def keep() -> None:
        form.on_close = lambda: None
        state.close(form)

    field = Field("Words", state.board.filter, "of a name, task, status, agent or repository")
    form = Form("Filter", [field], "keep", keep)
    form.on_change = lambda: state.board.set_filter(field.value)
    form.on_close = partial(state.board.set_filter, "")
    state.open(form)


def _diagnose(state: DashboardState) -> None:
    def show(host: str, rows: Sequence[str]) -> None:
        parts[host] = rows
        dialog.show(lambda _: [row for part in parts.values() for row in part])

    def stop() -> None:
        for watch in watches:
            watch.stop()

    dialog, canvas = Dialog("Diagnostics", is_full=True), Canvas(state.width)
    parts: dict[str, Sequence[str]] = dict.fromkeys(state.clients, ())
    watches = [
        state.watch(
            partial(diagnostics.panel, client, canvas, host if len(parts) > 1 else None),
            canvas,
            partial(show, host),
        )
        for host, client in state.clients.items()
    ]
    dialog.on_close = stop
    state.open(dialog)


def _recall(state: DashboardState) -> None:
    def body(canvas: Canvas) -> list[str]:
        rows = [row for m in reversed(state.history) for row in canvas.text(m.text, m.style)]
        return rows or canvas.text("None yet.", "dim")

    state.open(Dialog("Messages, the latest first", body))


def _zoom(state: DashboardState, _: Entry) -> None:
    state.is_zoomed = not state.is_zoomed


def _help(state: DashboardState) -> None:
    def body(canvas: Canvas) -> list[str]:
        def column(title: str, hints: Sequence[Hint]) -> list[str]:
            width = max(len(key) for key, _ in hints)
            rows = (f" {canvas.paint(k.ljust(width), 'bold cyan')}  {words}" for k, words in hints)
            return [canvas.paint(title, "bold"), *rows]

        left = column("Sessions", [(key, command.help) for key, command in COMMANDS.items()])
        right = [*column("Moving", _MOVING), "", *column("The request in the bar", _ANSWERING)]
        return canvas.side_by_side(left, right)

    state.open(Dialog("Keys", body, is_full=True))


COMMANDS = {
    "c": Command("new", "create a session", sessions.new_session),
    "f": _on_session("follow-up", "send a follow-up (or Enter)", sessions.follow_up),
    "m": _on_session("merge", "see conflicts, and merge", merges.merge),
    "i": _on_session("interrupt", "interrupt the turn", sessions.interrupt),
    "r": _on_session("resume", "resume", sessions.resume),
    "x": _on_session("kill", "kill its processes", sessions.kill),
    "d": _on_session("remove", "remove it and its worktree", merges.remove),
    "/": Command("filter", "filter; Esc clears it", _filter, needs_session=True),
    "o": _on_session("open", "open the agent's own interface", sessions.open_agent),
    "z": _on_session("zoom", "zoom: hide or show the list", _zoom),
    "g": Command("diagnostics", "diagnostics", _diagnose),
    "!": Command("messages", "earlier messages", _recall),
    "?": Command("help", "this help", _help),
    "q": Command("quit", "quit; the agents work on", lambda state: state.shell.exit()),
}
_MOVING = (
    ("↑ ↓ j k", "select a session"),
    ("← → Tab", "change the tab"),
    ("PgUp PgDn", "scroll the tab"),
    ("Home End", "go to its start, or end"),
)
_ANSWERING = (
    ("y", "allow, or accept a plan"),
    ("Y", "confirm, where asked to"),
    ("a", "allow, and save the rule shown"),
    ("e", "edit the call, then allow it"),
    ("n", "deny"),
    ("w", "deny, and say why"),
    ("s", "deny, and stop the turn"),
    ("1-9 t", "choose, or type, an answer"),
    ("v", "view all of it"),
    ("Space", "show the next request"),
)
_STEPS = {"up": -1, "k": -1, "down": 1, "j": 1}
_TURNS = {"left": -1, "shift+tab": -1, "right": 1, "tab": 1}


def press(state: DashboardState, key: str, typed_at: float) -> None:
    """Handles one key. `key` is a character, or Textual's name for any other key."""
    state.messages.clear()
    if dialog := state.dialog:
        is_leaving = key == "q" or key.startswith("alt+")  # Esc and then a quick key arrive as Alt.
        if key in ("escape", "ctrl+c") or (is_leaving and not isinstance(dialog, Form)):
            state.close(dialog)
        else:
            dialog.press(key)
    elif state.inbox.to_confirm:
        approvals.confirm(state, key)
    elif key in approvals.KEYS:
        approvals.press(state, key, typed_at)
    elif key == " ":
        approvals.show_next(state)
    elif command := COMMANDS.get({"enter": "f", "ctrl+c": "q"}.get(key, key)):
        command.action(state)
    elif key in _STEPS:
        state.board.move(_STEPS[key])
        if state.board.selected:
            choose(state, state.board.selected.key)
    elif key in _TURNS:
        state.detail.turn(_TURNS[key])
    elif key == "escape":
        state.board.set_filter("")
        state.is_zoomed = False
    else:
        state.detail.scroll(key)


def choose(state: DashboardState, session: Key) -> None:
    if state.dialog is None and state.board.select(session):
        state.inbox.show_of(session)
        state.folder = None


def footer(state: DashboardState, canvas: Canvas) -> list[str]:
    if state.dialog:
        return canvas.hints(state.dialog.hints())
    session = state.board.selected.session if state.board.selected else None
    idle = {"i"} if session and not session.busy and session.status != "waiting" else set()
    unfit = idle | ({"r"} if session and not session.fix else set()) | {"!", "?", "q"}
    hints = [
        (key, command.word)
        for key, command in COMMANDS.items()
        if key not in unfit and (session or not command.needs_session)
    ]
    last = [(key, COMMANDS[key].word) for key in "?q"]
    while len(rows := canvas.hints(hints + last)) > 1 and hints:
        hints.pop()
    return rows
