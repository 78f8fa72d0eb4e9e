"""Gathers comments on a session's lines, and sends them to its agent as one follow-up.

Every change is made under one lock. A follow-up's command id is stored before it is sent, and its
comments are deleted only once the transcript has it. So a command that is killed in between loses
nothing, and the next one sends nothing twice.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import PROMPT_BYTES_MAX
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript import records
from nucleic.core.transcript.events import PromptQueued
from nucleic.operations.caller import Caller
from nucleic.operations.review import quotes
from nucleic.operations.review.comment_texts import follow_up
from nucleic.operations.review.results import Comment
from nucleic.operations.session_lock import require_files
from nucleic.operations.sessions import steering
from nucleic.operations.submission import new_command_id
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import comments as comment_file
from nucleic.store.sessions.comments import Sending, Stored
from nucleic.store.sessions.review_files import locked
from nucleic.store.transcript.loading import load
from nucleic.store.transcript.reader import Reader

COMMENTS_MAX = 200
TEXT_CHARS_MAX = 10_000


def unsent(folder: SessionFolder) -> list[Comment]:
    return _comments(folder, _without_sent(folder, comment_file.read(folder)))


def add(
    caller: Caller,
    folder: SessionFolder,
    lines: quotes.Lines,
    text: str,
    shown: Sequence[str] | None,
) -> Comment:
    text = well_formed(text).strip()
    if not 0 < len(text) <= TEXT_CHARS_MAX:
        raise NucleicError(
            "bad_comment",
            f"A comment needs some text, and at most {TEXT_CHARS_MAX:,} characters of it.",
            "give the text in quotes",
            Exit.USAGE,
        )
    state = load(folder).state
    require_files(state, "commented on")
    lines = quotes.checked(state, lines)
    quote = quotes.quote_of(caller, state, lines, shown)
    with locked(folder, "comments"):
        stored = _without_sent(folder, comment_file.read(folder))
        comment = Comment(
            id=stored.last_id + 1,
            path=lines.path,
            line=lines.first,
            end_line=lines.last,
            removed=lines.removed,
            quote=quote,
            text=text,
            created_at=records.timestamp(time.time()),
        )
        _require_room(state.setup.name, [*_comments(folder, stored), comment])
        kept = [*stored.comments, comment.to_dict()]
        comment_file.write(folder, replace(stored, comments=kept, last_id=comment.id))
    return comment


def drop(folder: SessionFolder, comment_id: int) -> Comment:
    with locked(folder, "comments"):
        stored = _without_sent(folder, comment_file.read(folder))
        for comment in _comments(folder, stored):
            if comment.id == comment_id:
                comment_file.write(folder, _without(stored, [comment_id]))
                return comment
    name = load(folder).state.setup.name
    raise NucleicError(
        "unknown_comment",
        f"{name} has no unsent comment {comment_id}.",
        Advice("list them with: ", NextCommand("comment", name, "--list")),
    )


def send(caller: Caller, folder: SessionFolder) -> list[Comment]:
    with locked(folder, "comments"):
        found = comment_file.read(folder)
        stored, sent = _without_sent(folder, found), []
        if stored != found:
            comment_file.write(folder, stored)
        # A killed command's follow-up may still be on its way, so it is repeated just as it was.
        # Any comments that were added after it go in a second one.
        while waiting := _comments(folder, stored):
            sending = stored.sending
            batch = [each for each in waiting if sending and each.id in sending.comment_ids]
            if sending is None or not batch:
                batch, ids = waiting, [each.id for each in waiting]
                sending = Sending(new_command_id(), load(folder).state.seq, ids)
            _send_batch(caller, folder, stored, sending, batch)
            stored = replace(_without(stored, sending.comment_ids), sending=None)
            comment_file.write(folder, stored)
            sent += batch
        return sent


def _send_batch(
    caller: Caller, folder: SessionFolder, stored: Stored, sending: Sending, batch: list[Comment]
) -> None:
    comment_file.write(folder, replace(stored, sending=sending))
    try:
        steering.send(caller, folder, follow_up(batch), "queue", sending.command_id)
    except NucleicError as error:
        # A session that refused the only attempt will never store it.
        is_refused = error.exit_code in (Exit.HALTED, Exit.REFUSED)
        if is_refused and sending != stored.sending and not _is_stored(folder, sending):
            comment_file.write(folder, stored)
        raise


def _without_sent(folder: SessionFolder, stored: Stored) -> Stored:
    if stored.sending is None or not _is_stored(folder, stored.sending):
        return stored
    return replace(_without(stored, stored.sending.comment_ids), sending=None)


def _is_stored(folder: SessionFolder, sending: Sending) -> bool:
    events = (record.event for record in Reader(folder, sending.after_seq).read())
    return any(isinstance(e, PromptQueued) and e.command_id == sending.command_id for e in events)


def _without(stored: Stored, ids: Sequence[int]) -> Stored:
    return replace(stored, comments=[each for each in stored.comments if each["id"] not in ids])


def _comments(folder: SessionFolder, stored: Stored) -> list[Comment]:
    try:
        return [Comment(**fields) for fields in stored.comments]
    except TypeError:
        raise comment_file.unreadable(folder) from None


def _require_room(name: str, comments: Sequence[Comment]) -> None:
    if len(comments) > COMMENTS_MAX or len(follow_up(comments).encode()) > PROMPT_BYTES_MAX:
        raise NucleicError(
            "too_many_comments",
            f"The comment was not kept, because one follow-up holds at most {COMMENTS_MAX} "
            f"comments and {PROMPT_BYTES_MAX:,} bytes.",
            Advice("send the others first with: ", NextCommand("comment", name, "--send")),
            Exit.REFUSED,
        )
