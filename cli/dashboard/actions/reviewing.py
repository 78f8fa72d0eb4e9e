"""The keys of a review, in which a cursor moves through the Diff tab and the tab has the screen."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from nucleic.api import NucleicError
from nucleic.cli.dashboard.actions import comments
from nucleic.cli.dashboard.actions.commands import Command, by_key, on_session
from nucleic.cli.dashboard.actions.dialogs import Form
from nucleic.cli.dashboard.actions.fields import Field
from nucleic.cli.dashboard.actions.picker import Item, Picker
from nucleic.cli.dashboard.drawing.diff_rows import counts, file_name
from nucleic.cli.dashboard.model.diff_cursor import DiffCursor
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.editor import open_in_editor
from nucleic.cli.typed_paths import split_words
from nucleic.sync.device.client import RemoteClient

ReviewAction = Callable[[DashboardState, Entry, DiffCursor], None]


def press(state: DashboardState, cursor: DiffCursor, key: str) -> None:
    line = cursor.line
    if key == "enter" and line and line.kind == "entry":
        cursor.go_to_file(line.path)
    elif command := _BY_KEY.get({"enter": "c"}.get(key, key)):
        command.run(state)
    elif key == "escape" and (cursor.has_range or cursor.sought):
        cursor.end_range()
        cursor.sought = ""
    elif key in ("escape", "q", "ctrl+c") or key.startswith("alt+"):
        state.detail.cursor = None
    else:
        cursor.move("pagedown" if key == " " else key)


def _step_file(step: int, state: DashboardState, _: Entry, cursor: DiffCursor) -> None:
    if not cursor.step_file(step):
        state.say(f"There is no {'later' if step > 0 else 'earlier'} file.", "dim")


def _list_files(state: DashboardState, _: Entry, cursor: DiffCursor) -> None:
    def go(path: str) -> None:
        state.close(picker)
        cursor.go_to_file(path)

    files = (line.file for line in cursor.lines if line.kind == "entry" and line.file)
    picker = Picker("Changed files", "go to it", field=Field("Path", hint="any part of it"))
    picker.fill(
        [Item(file_name(f), partial(go, f.path), f"{f.status} {counts(f).plain}") for f in files]
    )
    state.open(picker)


def _find(state: DashboardState, entry: Entry, cursor: DiffCursor) -> None:
    def submit() -> None:
        state.close(form)
        cursor.sought = text.value
        if cursor.sought:
            _step_match(0, state, entry, cursor)

    text = Field("Text", hint="in any letter case")
    form = Form("Find in the diff", [text], "find", submit)
    state.open(form)


def _step_match(step: int, state: DashboardState, _: Entry, cursor: DiffCursor) -> None:
    place, count = cursor.step_match(step)
    if count:
        state.say(f"Match {place:,} of {count:,}. n goes to the next, and N back.", "dim")
    elif cursor.sought:
        state.say(f"The diff does not hold: {cursor.sought}", "yellow")
    else:
        state.say("Press / first, and type what to find.", "dim")


def _filter_paths(state: DashboardState, _entry: Entry, _cursor: DiffCursor) -> None:
    def submit() -> None:
        try:
            paths = tuple(split_words(field.value))
        except NucleicError as error:
            form.error = error
            return
        state.close(form)
        state.detail.filter_diff(replace(state.detail.diff_filter, paths=paths))

    field = Field("Paths", state.detail.diff_filter.typed_paths, "files, folders or globs; or all")
    form = Form("Show only these paths", [field], "show", submit)
    state.open(form)


def _toggle_unseen(state: DashboardState, _entry: Entry, _cursor: DiffCursor) -> None:
    before = state.detail.diff_filter
    state.detail.filter_diff(replace(before, unseen=not before.unseen))


def _edit(state: DashboardState, entry: Entry, cursor: DiffCursor) -> None:
    line, worktree = cursor.line, entry.session.worktree
    if entry.session.cluster or isinstance(state.clients[entry.host], RemoteClient):
        where = entry.session.host or entry.host
        state.say(f"Its files are on {where}, so your editor cannot open them.", "yellow")
        return
    if line is None or (path := line.path) is None or worktree is None:
        state.say("Put the cursor in a file to edit it.", "yellow")
        return

    def edit() -> None:
        try:
            open_in_editor(worktree, [path], line=line.nearest)
        except NucleicError as error:
            state.complain(error)

    state.shell.lend_terminal(edit)
    state.detail.restart()


def _command(
    key: str, word: str, help: str, action: ReviewAction, *, controls: bool = False
) -> Command:
    def run(state: DashboardState, entry: Entry) -> None:
        if state.detail.cursor:
            action(state, entry, state.detail.cursor)

    return on_session(key, word, help, run, controls=controls)


COMMANDS = (
    _command("c", "comment", "comment on the lines (or Enter)", comments.add, controls=True),
    _command("v", "range", "start or cancel a range", lambda _s, _e, at: at.toggle_range()),
    on_session("L", "send", "list the comments; send them", comments.show_all, controls=False),
    _command("f", "files", "list the files", _list_files),
    _command("/", "find", "find text", _find),
    _command("u", "unseen", "only since I last looked", _toggle_unseen),
    _command("e", "edit", "open my editor at the line", _edit),
    _command("p", "paths", "only some paths", _filter_paths),
    _command("]", "next file", "go to the next file", partial(_step_file, 1)),
    _command("[", "previous file", "go to the file before", partial(_step_file, -1)),
    _command("n", "next match", "go to the next match", partial(_step_match, 1)),
    _command("N", "previous match", "go to the match before", partial(_step_match, -1)),
    _command("d", "drop", "drop this comment", comments.drop, controls=True),
)
_BY_KEY = by_key(COMMANDS)
