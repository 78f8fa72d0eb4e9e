"""Marks a session as seen once a command has shown it to a person."""

import contextlib

from nucleic.api import Diff, NucleicError, Session
from nucleic.cli.invocation import Invocation


def note_finish_shown(call: Invocation, shown: Session) -> None:
    """`shown` is the session as it was when the command read it. JSON is read by a script."""
    if shown.unseen and not call.as_json:
        _mark(call, shown.id, shown.seq, None)


def note_event_shown(call: Invocation, session: str, seq: int) -> None:
    """Use this for the event that ends a turn."""
    _mark(call, session, seq, None)


def note_diff_shown(call: Invocation, session: str, shown: Diff, *, with_files: bool) -> None:
    if shown.snapshot is not None:
        _mark(call, session, shown.seq, shown.snapshot if with_files else None)


def _mark(call: Invocation, session: str, seq: int | None, snapshot: str | None) -> None:
    # The command has done its work, so a full disk or an older host must not make it fail.
    with contextlib.suppress(NucleicError):
        if not call.out.is_closed:
            call.client.mark_seen(session, seq=seq, snapshot=snapshot)
