"""Reads what one session has stored. None of it needs the service."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from nucleic.core.limits import PREVIEW_CHARS_MAX
from nucleic.core.session.info import Session
from nucleic.core.session.state import Preview
from nucleic.core.transcript.events import Checked, MergeRefused, Message, PromptQueued, ToolStarted
from nucleic.core.transcript.records import Record
from nucleic.operations.caller import Caller
from nucleic.operations.review import conflict_marks
from nucleic.operations.review.git_facts import with_git_facts
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import listing
from nucleic.store.transcript.loading import load
from nucleic.store.transcript.reader import Damaged, Reader, record_at, whole


def session_in_full(caller: Caller, folder: SessionFolder) -> Session:
    """Returns the session with the full texts that a listing would shorten."""
    session = with_git_facts(caller, listing.session(caller.home, folder), thorough=True)
    session = conflict_marks.one_marked(caller.home, session)
    if session.merge_refusal is not None or session.verdict is not None:
        session = _with_outputs(folder, session)
    if max(len(session.prompt or ""), len(session.last_message or "")) < PREVIEW_CHARS_MAX:
        return session
    try:
        state = load(folder).state
        prompt, message = _text(folder, state.first_prompt), _text(folder, state.last_message)
    except Damaged:
        return session
    return replace(session, prompt=prompt, last_message=message)


def start_after(folder: SessionFolder, since: int, last: int | None) -> int:
    return max(since, 0) if last is None else max(since, load(folder).state.seq - last, 0)


def events(folder: SessionFolder, after: int) -> Iterator[Record]:
    reader = Reader(folder, after)
    for record in reader.read():
        yield whole(folder, record)
    if reader.seq == 0:
        raise Damaged(folder, "its transcript is empty or unreadable")


def reply(folder: SessionFolder) -> str | None:
    """Returns what the agent said in its latest turn, after its last tool call."""
    turn_seq = load(folder).state.turn_seq
    if turn_seq is None:
        return None
    messages: list[Record] = []
    for record in Reader(folder, turn_seq).read():
        match record.event:
            case Message(subagent=None):
                messages.append(record)
            case ToolStarted(subagent=None):
                messages.clear()
    said = (whole(folder, record).event for record in messages)
    return "\n\n".join(event.text for event in said if isinstance(event, Message)) or None


def _with_outputs(folder: SessionFolder, session: Session) -> Session:
    with contextlib.suppress(Damaged):
        state = load(folder).state
        if session.merge_refusal is not None and state.refused_merge is not None:
            session = replace(session, merge_output=_output(folder, state.refused_merge.seq))
        if session.verdict is not None and state.check is not None:
            session = replace(session, check_output=_output(folder, state.check.seq))
    return session


def _output(folder: SessionFolder, seq: int) -> str | None:
    event = record_at(folder, seq).event
    return (event.output or None) if isinstance(event, MergeRefused | Checked) else None


def _text(folder: SessionFolder, preview: Preview | None) -> str | None:
    event = record_at(folder, preview.seq).event if preview else None
    return event.text if isinstance(event, Message | PromptQueued) else None
