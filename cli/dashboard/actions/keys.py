"""Dispatches each key. The menu, the help and the footer are drawn from the same table."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

from rich.text import Text

from nucleic.api import Session
from nucleic.cli.dashboard.actions import (
    approvals,
    best_of,
    cluster,
    comments,
    conversations,
    finding,
    merges,
    overviews,
    pull_requests,
    reviewing,
    sessions,
    updates,
    workflow_files,
    workflow_list,
    workflow_steering,
)
from nucleic.cli.dashboard.actions.commands import Command, by_key, on_session, where_allowed
from nucleic.cli.dashboard.actions.dialogs import Dialog, Form
from nucleic.cli.dashboard.actions.fields import Field
from nucleic.cli.dashboard.drawing import diagnostics
from nucleic.cli.dashboard.drawing.canvas import Canvas, Hint
from nucleic.cli.dashboard.model.hosts import Key
from nucleic.cli.dashboard.model.page import Page
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState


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
    def show(host: str, page: Page) -> None:
        parts[host] = page.rows
        dialog.show(lambda _: [row for part in parts.values() for row in part])

    def stop() -> None:
        for watch in watches:
            watch.stop()

    dialog, canvas = Dialog("Diagnostics", is_full=True), Canvas(state.width)
    parts: dict[str, Sequence[Text]] = dict.fromkeys(state.clients, ())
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
    def body(canvas: Canvas) -> list[Text]:
        rows = [row for m in reversed(state.history) for row in canvas.text(m.text, m.style)]
        return rows or canvas.text("None yet.", "dim")

    state.open(Dialog("Messages, the latest first", body))


def _zoom(state: DashboardState, _: Entry) -> None:
    state.is_zoomed = not state.is_zoomed


def _resume_or_restore(state: DashboardState, entry: Entry) -> None:
    if entry.session.status == "archived":
        finding.restore(state, entry)
    elif entry.session.over_budget == "shared":
        workflow_steering.raise_shared_budget(state, entry)
    else:
        sessions.resume(state, entry)


def _menu(state: DashboardState) -> None:
    def outside_review(command: Command, state: DashboardState) -> None:
        state.detail.cursor = None
        command.action(state)

    listed = [each for each in COMMANDS if each.key != ":"]
    if state.detail.cursor:  # Their keys mean other things in a review.
        others = (replace(c, key=None, action=partial(outside_review, c)) for c in listed)
        listed = [*reviewing.COMMANDS, *others]
    overviews.menu(state, listed)


def _help(state: DashboardState) -> None:
    overviews.show_help(state, COMMANDS, reviewing.COMMANDS)


COMMANDS = (
    Command("c", "new", "create a session", partial(where_allowed, sessions.new_session)),
    on_session("f", "follow-up", "send a follow-up (or Enter)", sessions.follow_up),
    on_session("l", "review", "look through the diff", DashboardState.begin_review, controls=False),
    on_session("m", "merge", "see conflicts, and merge", merges.merge),
    on_session("u", "update", "bring in its target's commits", updates.update),
    on_session("C", "check", "run the check; nothing lands", updates.check),
    on_session("b", "rewind", "put its files back to a turn", conversations.rewind),
    on_session("B", "undo", "undo the last rewind", conversations.undo_rewind),
    on_session("F", "fork", "fork it, now or at a turn", conversations.fork),
    on_session("i", "interrupt", "interrupt the turn", sessions.interrupt),
    on_session("r", "resume", "resume, or restore if removed", _resume_or_restore),
    on_session("x", "kill", "kill its processes", sessions.kill),
    on_session("d", "remove", "remove it and its worktree", merges.remove),
    Command("W", "workflows", "list and follow workflows", workflow_list.show),
    on_session("=", "compare", "compare its group", best_of.compare_group, controls=False),
    on_session(None, "handoff", "have another agent or account take over", conversations.hand_off),
    on_session(None, "pr", "push, and open or watch its pull request", pull_requests.push),
    on_session(None, "unwatch", "stop watching its pull request", pull_requests.unwatch),
    on_session(None, "fetch", "bring its work from another machine, as a branch", merges.fetch),
    on_session(None, "unsend", "withdraw its queued prompts", conversations.unsend),
    on_session(
        None, "comments", "list, drop or send the comments", comments.show_all, controls=False
    ),
    Command(
        None,
        "import",
        "go on with a conversation from an agent's own terminal",
        partial(where_allowed, conversations.import_conversation),
    ),
    Command(
        None, "start", "start a workflow from a file", partial(where_allowed, workflow_files.start)
    ),
    Command(
        None,
        "draft",
        "have an agent write a workflow",
        partial(where_allowed, workflow_files.draft),
    ),
    Command(
        None, "best-of", "give one task to several agents", partial(where_allowed, best_of.start)
    ),
    Command(None, "cluster", "list its nodes, and bring it up or down", cluster.show),
    Command(None, "restore", "list the removed (archived) sessions", finding.list_removed),
    Command("ctrl+f", "search", "search all sessions", finding.search),
    Command("/", "filter", "filter; Esc clears it", _filter, needs_session=True),
    on_session("o", "open", "open the agent's interface", sessions.open_agent),
    on_session("z", "zoom", "hide or show the list", _zoom, controls=False),
    Command("g", "diagnostics", "show processes and metrics", _diagnose),
    Command("!", "messages", "show earlier messages", _recall),
    Command(":", "menu", "list every action", _menu),
    Command("?", "help", "this help", _help),
    Command("q", "quit", "quit; the agents work on", lambda state: state.shell.exit()),
)
_BY_KEY = by_key(COMMANDS)
_ALIASES = {"enter": "f", "ctrl+c": "q", "ctrl+p": ":"}
_STEPS = {"up": -1, "k": -1, "down": 1, "j": 1}
_TURNS = {"left": -1, "shift+tab": -1, "right": 1, "tab": 1}


def press(state: DashboardState, key: str, typed_at: float) -> None:
    """Handles one key. `key` is a character, or Textual's name for any other key."""
    state.messages.clear()
    if dialog := state.dialog:
        is_leaving = key == "q" or key.startswith("alt+")  # Esc and then a quick key arrive as Alt.
        if key in ("escape", "ctrl+c") or (is_leaving and not dialog.takes_text):
            state.close(dialog)
        else:
            dialog.press(key)
    elif state.detail.cursor and key not in (":", "ctrl+p", "?", "!"):
        reviewing.press(state, state.detail.cursor, key)
    elif state.inbox.to_confirm:
        approvals.confirm(state, key)
    elif key in approvals.KEYS:
        approvals.press(state, key, typed_at)
    elif key == " ":
        approvals.show_next(state)
    elif command := _BY_KEY.get(_ALIASES.get(key, key)):
        command.run(state)
    elif key in _STEPS:
        state.board.move(_STEPS[key])
        if state.board.selected:
            choose(state, state.board.selected.key)
    elif key in _TURNS:
        state.detail.turn(_TURNS[key])
    elif key == "escape":
        state.board.set_filter("")
        if not state.is_zoomed:
            state.board.end_visit()
        state.is_zoomed = False
    else:
        state.detail.scroll(key)


def choose(state: DashboardState, session: Key) -> None:
    if state.dialog is None and state.board.select(session):
        state.inbox.show_of(session)
        state.folder = None


def footer(state: DashboardState, canvas: Canvas) -> list[Text]:
    if state.dialog:
        return canvas.hints(state.dialog.hints())
    if state.detail.cursor:
        commands, last = list(reviewing.COMMANDS), [("?", "help"), ("Esc", "back")]
    else:
        session = state.board.selected.session if state.board.selected else None
        commands = [_BY_KEY[key] for key in _likely_keys(session)]
        last = [(key, _BY_KEY[key].word) for key in ":?q"]
    hints = [_hint(state, each) for each in commands if not each.is_out_of_scope(state)]
    return _one_row(tuple(hints), tuple(last), canvas.width)


@lru_cache(maxsize=16)
def _one_row(hints: tuple[Hint, ...], last: tuple[Hint, ...], width: int) -> list[Text]:
    """Leaves out as many of `hints` as it takes. That is slow, and most frames have the same."""
    while len(rows := Canvas(width).hints(hints + last)) > 1 and hints:
        hints = hints[:-1]
    return rows


def _likely_keys(s: Session | None) -> list[str]:
    """The keys for the footer, of which a narrow screen shows only the first."""
    if s is None:
        return ["c", "W", "ctrl+f", "g"]
    if s.status == "archived":
        return [*"W" * bool(s.task), "r", "l", "ctrl+f", "c"]
    is_working = s.busy or s.status == "waiting"
    likely = "cf" + "r" * bool(s.fix) + ("ilx" if is_working else "lm" + "u" * bool(s.behind) + "d")
    related = "W" if s.task else "=" * bool(s.group)
    keys = [*related, *likely, "ctrl+f", *("" if is_working else "Cb"), *"WF/ozg"]
    return list(dict.fromkeys(keys))


def _hint(state: DashboardState, command: Command) -> Hint:
    entry = state.board.selected
    restores = command.key == "r" and entry and entry.session.status == "archived"
    return command.key_name, "restore" if restores else command.word
