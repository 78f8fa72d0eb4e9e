"""Replays a session's transcript, to show the session as it was at any event."""

import itertools
import sys
from collections.abc import Iterator
from dataclasses import replace

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.fold import begin, fold
from nucleic.core.session.info import Session
from nucleic.core.session.status import describe
from nucleic.core.transcript.records import Record
from nucleic.store.home import SessionFolder
from nucleic.store.transcript.reader import Damaged, Reader, stored_line, whole


def session_at(folder: SessionFolder, seq: int | None) -> Session:
    """Returns the session as of event `seq`.

    It uses no snapshot and reads no further than asked, so it works up to the point where a
    transcript is damaged.
    """
    if seq is not None and seq < 1:
        raise _no_such_event(seq, "events count from 1")
    rows = itertools.islice(Reader(folder, 0, 0).read(), seq and min(seq, sys.maxsize))
    try:
        state = fold(begin(next(rows)), rows)
    except (StopIteration, ValueError):
        raise Damaged(folder, "its transcript does not open with session_started") from None
    if seq is not None and state.seq < seq:
        raise _no_such_event(seq, f"the last one is {state.seq}")
    return describe(state)


def replay(folder: SessionFolder, until: int | None, *, raw: bool) -> Iterator[Record]:
    reader = Reader(folder, 0, 0)
    for record in itertools.islice(reader.read(), until and min(until, sys.maxsize)):
        full = whole(folder, record)
        yield replace(full, line=stored_line(folder, record, reader.last_line)) if raw else full


def _no_such_event(seq: int, cause: str) -> NucleicError:
    return NucleicError(
        "unknown_seq", f"There is no event {seq}: {cause}.", "leave out --until", Exit.USAGE
    )
