"""Records what the user has looked at. It needs no service, and wakes no worker."""

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.operations.authorisation import calling_session
from nucleic.operations.caller import Caller
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import listing, seen, shown_files


def mark_seen(caller: Caller, folder: SessionFolder, seq: int | None, snapshot: str | None) -> None:
    session = listing.session(caller.home, folder)
    if session.status == "archived" or calling_session(caller) is not None:
        return
    if snapshot is not None and shown_files.find(folder, snapshot) is None:
        raise NucleicError(
            "unknown_snapshot",
            f"Nothing was marked as seen, because {session.name} no longer has that diff's files.",
            Advice("look again with: ", NextCommand("diff", session.name)),
            Exit.REFUSED,
        )
    # A number from the future would hide a finish that is still to come.
    now = session.seq or 0
    try:
        seen.record(folder, now if seq is None else min(seq, now), snapshot)
    except OSError as error:
        raise NucleicError(
            "not_marked",
            f"{session.name} could not be marked as seen: {error.strerror}.",
            f"free some space, or correct the permissions of {folder.path}",
        ) from None
