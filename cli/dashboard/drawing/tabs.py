"""What each tab shows of a session. All of it runs off the UI thread."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from nucleic.api import Client, Session
from nucleic.cli.dashboard.drawing.canvas import Canvas
from nucleic.cli.dashboard.model.hosts import for_client
from nucleic.cli.dashboard.model.view_refresher import Pages
from nucleic.cli.views import diffs, labels, sessions
from nucleic.cli.views.conversation import Conversation
from nucleic.cli.views.traces import trace_text
from nucleic.cli.views.widths import fit
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record

FIRST_REACH = 2000  # Events. A long transcript is read from its end, and further on demand.

_POLL_S = 0.2
_FRAME_S = 0.08
_BREATH_S = 0.02  # Between batches of history, so that the UI thread gets the interpreter.
_REFRESH_S = 2.0
_LINE_BYTES_MAX = 4000


@dataclass(frozen=True)
class Subject:
    client: Client
    session: Session
    canvas: Canvas
    since: int  # The seq that history is shown after.


def conversation(subject: Subject) -> Pages:
    canvas, rows = subject.canvas, _opening(subject)
    talk = Conversation(canvas, subject.session.name, partial(for_client, subject.client))
    draft: list[str] = []
    for records, is_current in _batches(subject):
        if records:
            text = "".join(talk.feed(_shortened(r.event, subject.session)) for r in records)
            text += talk.catch_up()
            rows += canvas.rows(text.removesuffix("\n")) if text else ()
            draft = canvas.rows(unsettled) if (unsettled := talk.draft()) else []
        yield (rows + draft, _FRAME_S) if is_current else (None, _BREATH_S)


def log(subject: Subject) -> Pages:
    canvas, rows, deltas = subject.canvas, _opening(subject), 0
    for records, is_current in _batches(subject):
        for record in records:
            deltas = deltas + 1 if record.kind == "text_delta" else 0
            if deltas > 1:
                rows.pop()
            head = f"{record.seq:>6} {labels.local_time(record.time)[11:]} "
            facts = f"×{deltas}" if deltas else _facts(record)
            room = canvas.width - len(head) - len(record.kind) - 1
            kind = canvas.paint(record.kind, "cyan")
            rows.append(f"{canvas.paint(head, 'dim')}{kind} {fit(facts, max(0, room))}")
        yield (rows, _FRAME_S) if is_current else (None, _BREATH_S)


def diff(subject: Subject) -> Pages:
    def draw() -> str:
        found = subject.client.diff(subject.session.id, binary=False)
        if not found.files:
            return subject.canvas.paint("No changes that have not landed.", "dim")
        patch = diffs.patch(subject.canvas, found.patch or "")
        return f"{diffs.stat(subject.canvas, found)}\n{patch}".removesuffix("\n")

    return _redrawn(subject.canvas, draw)


def trace(subject: Subject) -> Pages:
    client, canvas = subject.client, subject.canvas
    return _redrawn(canvas, lambda: trace_text(canvas, client.trace(subject.session.id)))


def details(subject: Subject) -> Pages:
    client, canvas = subject.client, subject.canvas
    return _redrawn(canvas, lambda: sessions.details(canvas, client.session(subject.session.id)))


TABS: dict[str, Callable[[Subject], Pages]] = {
    "Conversation": conversation,
    "Diff": diff,
    "Log": log,
    "Trace": trace,
    "Details": details,
}
FOLLOWED = ("Conversation", "Log")


def _redrawn(canvas: Canvas, draw: Callable[[], str]) -> Pages:
    """What is costly to fetch is fetched less often."""
    drawn, rows = None, list[str]()
    while True:
        began, text = time.monotonic(), draw()
        if text != drawn:
            drawn, rows = text, canvas.rows(text)
        yield rows, max(_REFRESH_S, 10 * (time.monotonic() - began))


def _batches(subject: Subject) -> Iterator[tuple[list[Record], bool]]:
    """With each, whether the history has all been read: the view opens at its end."""
    with subject.client.follow(subject.session.id, since=subject.since) as follower:
        while True:
            records = follower.poll(_POLL_S)
            if records and records[-1].seq < (subject.session.seq or 0):
                yield records, False
                continue
            until = time.monotonic() + _FRAME_S
            while records and time.monotonic() < until and (more := follower.poll(0)):
                records += more
            yield records, True


def _opening(subject: Subject) -> list[str]:
    words = f"{subject.since:,} earlier events. Scroll up for more."
    return [subject.canvas.row(words, "dim")] if subject.since else []


def _shortened(event: e.Event, session: Session) -> e.Event:
    if session.worktree and isinstance(event, e.ToolStarted | e.ApprovalRequested):
        summary = event.summary.removeprefix(f"{session.worktree}/")
        return event.model_copy(update={"summary": summary})
    return event


def _facts(record: Record) -> str:
    if len(record.line) > _LINE_BYTES_MAX:
        return f"({len(record.line):,} bytes)"
    fields = record.event.model_dump(mode="json", exclude={"kind", "command_id"})
    return " ".join(
        f"{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in fields.items()
        if value not in (None, "", [], {})
    )
