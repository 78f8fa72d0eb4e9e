"""What each tab shows of a session. All of it runs off the UI thread."""

import json
import shlex
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rich.text import Text

from nucleic.api import Client, Comment, Diff, SearchHit, Session
from nucleic.cli.dashboard.drawing.canvas import Canvas, highlighted, styled
from nucleic.cli.dashboard.drawing.diff_rows import diff_page
from nucleic.cli.dashboard.model.diff_lines import diff_lines
from nucleic.cli.dashboard.model.hosts import for_client
from nucleic.cli.dashboard.model.page import Page, Pages
from nucleic.cli.history import turns_until
from nucleic.cli.views import labels, sessions
from nucleic.cli.views.conversation import Conversation
from nucleic.cli.views.traces import trace_text
from nucleic.cli.views.widths import fit
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record

FIRST_REACH = 2000  # Events. A long transcript is read from its end, and further on demand.

_POLL_S = 0.2
_FRAME_S = 0.08
_YIELD_S = 0.02  # Between batches of history, so that the UI thread gets the interpreter.
_REFRESH_S = 2.0
_LINE_BYTES_MAX = 4000


@dataclass(frozen=True)
class DiffFilter:
    unseen: bool = False
    paths: tuple[str, ...] = ()

    @property
    def typed_paths(self) -> str:
        return shlex.join(self.paths)

    @property
    def words(self) -> str:
        parts = "since you last looked" * self.unseen, self.paths and f"in {self.typed_paths}"
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True)
class Subject:
    client: Client
    session: Session
    canvas: Canvas
    since: int  # The seq that history is shown after.
    hit: SearchHit | None = None
    diff_filter: DiffFilter = DiffFilter()


def conversation(subject: Subject) -> Pages:
    client, canvas, session, hit = subject.client, subject.canvas, subject.session, subject.hit
    turns_before = partial(turns_until, client, session.id, subject.since)
    # The name of a removed session may have passed to another.
    name = session.id if session.status == "archived" else session.name
    talk = Conversation(canvas, name, partial(for_client, client), turns_before)

    def rows_of(text: str) -> list[Text]:
        return canvas.rows(text.removesuffix("\n")) if text else []

    def told(records: list[Record]) -> str:
        return "".join(talk.feed(_shortened(r.event, session)) for r in records)

    rows, draft, seq, found_at = _opening(subject), list[Text](), subject.since, None
    for records, is_current in _batches(subject):
        has_found = False
        if records:
            seq = records[-1].seq
            if hit and records[0].seq <= hit.seq <= seq:
                rows += rows_of(told([r for r in records if r.seq < hit.seq]))
                own, at = _marked(rows_of(told([r for r in records if r.seq == hit.seq])), hit)
                found_at, has_found = len(rows) + at, True
                rows += own
                records = [r for r in records if r.seq > hit.seq]
            # Until the hit, a reply is held back, since the hit may be the message that ends it.
            rows += rows_of(told(records) + ("" if hit and seq < hit.seq else talk.catch_up()))
            draft = canvas.rows(unsettled) if (unsettled := talk.draft()) else []
        if is_current:
            yield Page(rows + draft, seq, found_at), _FRAME_S
        else:  # A hit is shown at once, however much comes after it.
            yield Page(rows + draft, None, found_at) if has_found else None, _YIELD_S


def _marked(rows: list[Text], hit: SearchHit) -> tuple[list[Text], int]:
    """Highlights the hit's words, and returns the row that holds the most of them."""
    words = {text.lower() for text, is_match in hit.parts() if is_match}
    held = [sum(word in row.plain.lower() for word in words) for row in rows]
    return [highlighted(row, words) for row in rows], held.index(max(held)) if held else 0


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
            shown = fit(facts, max(0, room))
            rows.append(Text.assemble(styled(head, "dim"), styled(record.kind, "cyan"), " ", shown))
        yield (Page(tuple(rows)), _FRAME_S) if is_current else (None, _YIELD_S)


def diff(subject: Subject) -> Pages:
    client, session, wanted = subject.client, subject.session, subject.diff_filter
    # A host with an older release refuses these options, so only those in use are given.
    options: dict[str, Any] = {name: value for name, value in vars(wanted).items() if value}
    drawn: object = None
    page = Page()
    while True:
        began, found = time.monotonic(), client.diff(session.id, binary=False, **options)
        comments = client.comments(session.id) if session.unsent_comments else []
        # Since the last look, removed lines have other numbers than their comments give.
        comments = [each for each in comments if not (each.removed and wanted.unseen)]
        if (found.patch, comments) != drawn:
            drawn = found.patch, comments
            page = _diff_page(subject, found, comments)
        # A diff of some paths does not show what the session did.
        seq = None if wanted.paths else found.seq
        yield replace(page, seq=seq, snapshot=found.snapshot), _rest_after(began)


def _diff_page(subject: Subject, found: Diff, comments: list[Comment]) -> Page:
    if found.files:
        return diff_page(subject.canvas, found, diff_lines(found, comments))
    which = subject.diff_filter.words or "that have not landed"
    return Page(subject.canvas.text(f"No changes {which}.", "dim"))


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
    drawn, rows = None, list[Text]()
    while True:
        began, text = time.monotonic(), draw()
        if text != drawn:
            drawn, rows = text, canvas.rows(text)
        yield Page(rows), _rest_after(began)


def _rest_after(began: float) -> float:
    """The interval between two fetches, which grows longer if fetching is slow."""
    return max(_REFRESH_S, 10 * (time.monotonic() - began))


def _batches(subject: Subject) -> Iterator[tuple[list[Record], bool]]:
    """Yield batches of records, each with whether the stored history has all been read."""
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


def _opening(subject: Subject) -> list[Text]:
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
