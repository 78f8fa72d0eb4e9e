"""Shares the terminal out among the parts of the screen, and draws each."""

from dataclasses import dataclass, field

from rich.text import Text

from nucleic.cli.dashboard.actions import keys
from nucleic.cli.dashboard.drawing.approval_bar import bar
from nucleic.cli.dashboard.drawing.canvas import Canvas, highlighted, styled
from nucleic.cli.dashboard.drawing.diff_rows import file_name
from nucleic.cli.dashboard.drawing.listing import Line, header, listing, standing
from nucleic.cli.dashboard.drawing.tabs import TABS
from nucleic.cli.dashboard.model.diff_cursor import DiffCursor
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.views import labels
from nucleic.cli.views.widths import fit
from nucleic.core.text.display import counted

_SIDE_BY_SIDE_FROM = 160  # Columns.
_MESSAGE_ROWS_MAX = 4
_DETAIL_ROWS_MIN = 4
_LOOK_ROWS_MIN = 3  # With fewer rows of a tab in view, nobody has read it.


@dataclass
class Frame:
    header: list[Text]
    sessions: list[Line] = field(default_factory=list)
    detail: list[Text] = field(default_factory=list)
    bar: list[Text] = field(default_factory=list)  # Messages, then the request or a dialog.
    footer: list[Text] = field(default_factory=list)
    body_height: int = 0  # Of the list and the tabs together.
    sessions_width: int | None = None  # Set when the list stands beside the tabs.


def draw(state: DashboardState, width: int, height: int) -> Frame:
    state.tick()
    state.width, canvas, board = width, Canvas(width), state.board
    frame = Frame(header(board, canvas))
    if board.filter:
        shown = f"{len(board.entries)} of {len(board.sessions)}"
        frame.header.append(canvas.row(f"Filter: {board.filter} ({shown}) · Esc clears it", "cyan"))
    state.detail.end_review_unless_of(board.selected)
    frame.bar, frame.footer = _bottom(state, canvas, height - len(frame.header))
    room = max(0, height - len(frame.header) - len(frame.bar) - len(frame.footer))
    list_room = detail_room = frame.body_height = room
    if board.selected is None:
        detail_room = 0
    elif state.is_zoomed or state.detail.cursor:
        list_room = 0
    elif width >= _SIDE_BY_SIDE_FROM:
        frame.sessions_width = width // 2
    lines = listing(board, Canvas(frame.sessions_width or width)) if list_room else []
    if list_room and detail_room and not frame.sessions_width:
        list_room = min(len(lines), max(room * 3 // 5, min(room, 3)))
        list_room = list_room if room - list_room >= _DETAIL_ROWS_MIN else room
        detail_room = room - list_room
    frame.sessions = _window(state, lines, list_room)
    inner = Canvas(width - (frame.sessions_width + 2 if frame.sessions_width else 0))
    state.detail.aim(board.selected, inner.width)
    if board.selected and detail_room:
        frame.detail = _detail(state, board.selected, inner, detail_room)
    _note_what_is_shown(state, is_visible=detail_room > _LOOK_ROWS_MIN)
    return frame


def _note_what_is_shown(state: DashboardState, *, is_visible: bool) -> None:
    detail = state.detail
    shows_latest = detail.tab == "Diff" or detail.viewport.shows_end
    page = detail.page if is_visible and shows_latest and not detail.is_loading else None
    state.attention.note_drawn(state.board.selected, detail.tab, page)


def _bottom(state: DashboardState, canvas: Canvas, room: int) -> tuple[list[Text], list[Text]]:
    said = [row for m in state.messages for row in canvas.text(m.text, m.style)]
    if len(said) > _MESSAGE_ROWS_MAX:
        said[_MESSAGE_ROWS_MAX - 1 :] = [canvas.row("… ! shows all of it", "dim")]
    if state.dialog is None and state.detail.cursor:
        if count := len(state.inbox.waiting):
            waiting = f" {counted(count, 'request')} waiting. Esc goes back, to answer."
            said.append(canvas.row(waiting, "bold yellow"))
        return said, keys.footer(state, canvas)
    if state.dialog is None:
        rows = bar(state.inbox, canvas, room * 2 // 5, names_host=state.board.has_several_hosts)
        return said + rows, keys.footer(state, canvas)
    expected = len(keys.footer(state, canvas))
    rows = state.dialog.rows(canvas, room - len(said) - expected)
    footer = keys.footer(state, canvas)  # It depends on whether the dialog scrolls.
    if len(footer) != expected:
        rows = state.dialog.rows(canvas, room - len(said) - len(footer))
    return said + rows, footer


def _window(state: DashboardState, lines: list[Line], room: int) -> list[Line]:
    """Scroll the list, keeping the column titles, the selection and the top heading in view."""
    if len(lines) <= room or state.board.selected is None:
        return lines[:room]
    at = [key for _, key in lines].index(state.board.selected.key)
    if room < 4:
        return lines[at : at + room]
    height = room - 2
    top = max(1, min(at - height // 2, len(lines) - height))
    heading = next(line for line in lines[top::-1] if line[1] is None)
    hidden = lines[: top + 1], lines[top + height :]
    above, below = (sum(key is not None for _, key in part) for part in hidden)
    more = labels.joined(f"↑ {above} more" * bool(above), f"↓ {below} more" * bool(below))
    return [
        lines[0],
        heading,
        *lines[top + 1 : top + height],
        (Text.assemble("   ", styled(more, "dim")), None),
    ]


def _detail(state: DashboardState, entry: Entry, canvas: Canvas, room: int) -> list[Text]:
    detail, session = state.detail, entry.session
    trouble = labels.joined(session.reason, session.fix and f"fix: {session.fix}")
    notes = canvas.text(trouble, "yellow")[: min(3, room // 2)] if session.reason else []
    if room > _DETAIL_ROWS_MIN + len(notes) and (facts := standing(session)):
        notes += canvas.text(facts, "dim")[:2]
    if detail.tab == "Diff" and (which := detail.diff_filter.words):
        notes = [canvas.row(f"Only the changes {which}", "cyan"), *notes][: room - 1]
    height = room - 1 - len(notes)
    rows = detail.viewport.visible(height)
    if detail.cursor:
        rows = _with_cursor(rows, detail.viewport.top, detail.cursor, canvas)
    tabs = Text(" ").join(
        styled(f"[{name}]", "bold cyan") if name == detail.tab else styled(name, "dim")
        for name in TABS
    )
    usual = "" if detail.cursor else "←→"
    place = "loading…" if detail.is_loading else detail.viewport.position or usual
    name = fit(state.name_of(entry), max(8, canvas.width - tabs.cell_len - len(place) - 9))
    title = canvas.rule(Text.assemble(styled(name, "bold"), "  ", tabs), styled(place, "dim"))
    if detail.cursor and (line := detail.cursor.line) and line.file and line.kind != "entry":
        # The file's own heading may have scrolled away.
        name = fit(
            f"{state.name_of(entry)} · {file_name(line.file)}", canvas.width - len(place) - 7
        )
        title = canvas.rule(styled(name, "bold"), styled(place, "dim"))
    return [title, *rows, *[Text()] * (height - len(rows)), *notes]


def _with_cursor(rows: list[Text], top: int, cursor: DiffCursor, canvas: Canvas) -> list[Text]:
    shown, chosen = [], cursor.chosen_rows
    for index, row in enumerate(rows, top):
        if index in chosen:
            row = styled(row.plain + " " * (canvas.width - row.cell_len), "reverse")
        shown.append(highlighted(row, [cursor.sought]) if cursor.sought else row)
    return shown
