"""The commands that make, list, drop and send comments on a session's lines."""

from functools import partial

from nucleic.api import Client, Comment
from nucleic.cli.dashboard.actions.commands import may_control
from nucleic.cli.dashboard.actions.dialogs import Form
from nucleic.cli.dashboard.actions.fields import Field
from nucleic.cli.dashboard.actions.picker import Item, Picker
from nucleic.cli.dashboard.drawing.canvas import styled
from nucleic.cli.dashboard.model.diff_cursor import DiffCursor
from nucleic.cli.dashboard.model.diff_lines import selection
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.views import diffs
from nucleic.cli.views.widths import fit
from nucleic.core.text.display import revealed

_TEXT_ROWS_MAX = 3


def add(state: DashboardState, entry: Entry, cursor: DiffCursor) -> None:
    if (lines := selection(cursor.chosen)) is None:
        state.say("A comment goes on a line of a file, or on a range within one file.", "yellow")
        return
    if lines.removed and state.detail.diff_filter.unseen:
        # Here they are numbered as at the last look, which the agent knows nothing of.
        state.say("To comment on removed lines, show the whole diff with u.", "yellow")
        return

    def submit() -> None:
        def work(client: Client) -> Comment:
            return client.add_comment(
                entry.session.id,
                lines.path,
                lines.first,
                said,
                end_line=lines.last,
                removed=lines.removed,
                quote=lines.quote,
            )

        if said := text.value.strip():
            state.call_from(form, "Keeping…", entry.host, work, done)

    def done(_: Comment) -> None:
        state.close(form)
        cursor.end_range()

    numbers = f"{lines.first}" + f"-{lines.last}" * (lines.last != lines.first)
    title = f"Comment on {revealed(lines.path)}:{numbers}" + " (removed)" * lines.removed
    text = Field("Comment", hint="it is kept until you send them all")
    form = Form(title, [text], "keep", submit)
    state.open(form)


def drop(state: DashboardState, entry: Entry, cursor: DiffCursor) -> None:
    if cursor.line is None or (comment := cursor.line.comment) is None:
        state.say("Put the cursor on a comment to drop it. L lists them all.", "yellow")
    else:
        state.call(entry.host, partial(_drop, entry, comment), partial(_say_dropped, state))


def show_all(state: DashboardState, entry: Entry) -> None:
    """Lists the comments, so that they can be read once more before they are sent."""

    def show(found: list[Comment]) -> None:
        listed[:] = found
        picker.fill([item(each) for each in found])
        offers = {"s": ("send them all", send), "d": ("drop this one", drop_chosen)}
        picker.offers = offers if found else {}

    def item(comment: Comment) -> Item:
        lines = comment.text.split("\n")
        below = [styled(fit(line, None), "yellow") for line in lines[:_TEXT_ROWS_MAX]]
        below += [styled("…", "dim")] * (len(lines) > _TEXT_ROWS_MAX)
        return Item(
            diffs.place(comment), partial(go_to, comment), "".join(comment.quote[:1]), below
        )

    def go_to(comment: Comment) -> None:
        state.close(picker)
        if state.detail.cursor is None:
            state.begin_review(entry)
        if cursor := state.detail.cursor:
            cursor.go_to_comment(comment)

    def drop_chosen() -> None:
        def done(dropped: Comment) -> None:
            _say_dropped(state, dropped)
            show([each for each in listed if each.id != dropped.id])

        if picker.index is not None and may_control(state, entry.host):
            work = partial(_drop, entry, listed[picker.index])
            state.call_from(picker, "Dropping…", entry.host, work, done)

    def send() -> None:
        if may_control(state, entry.host):
            state.call_from(picker, "Sending…", entry.host, lambda c: c.send_comments(id), sent)

    def sent(comments: list[Comment]) -> None:
        state.close(picker)
        state.say(f"Sent {diffs.comment_count(len(comments))} to {entry.session.name}.")

    id, listed = entry.session.id, list[Comment]()
    empty = "There are none. In a review (l), c comments on the line under the cursor."
    picker = Picker(f"Comments for {state.name_of(entry)}, not sent yet", "go to it", empty=empty)
    state.open(picker)
    state.read_for(picker, "Reading…", entry.host, lambda client: client.comments(id), show)


def _drop(entry: Entry, comment: Comment, client: Client) -> Comment:
    return client.drop_comment(entry.session.id, comment.id)


def _say_dropped(state: DashboardState, comment: Comment) -> None:
    """The message holds the whole text, so that `!` can still show a comment dropped by mistake."""
    state.say(f"Dropped the comment on {diffs.place(comment)}: {comment.text}", "dim")
