"""Lists sessions, and finds a session from the name or id that the user typed."""

import contextlib
import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.session.info import Session
from nucleic.core.session.needs import BLOCKS_LANDING
from nucleic.operations.caller import Caller
from nucleic.operations.review import conflict_marks
from nucleic.operations.review.git_facts import with_git_facts
from nucleic.store import placed
from nucleic.store.home import SESSION_ID, Home, SessionFolder
from nucleic.store.sessions import listing

_Names = dict[str, str]  # Maps each session's id to its name.

# Sessions that need a person come first.
_ORDER = (
    "waiting",
    "failed",
    "limited",
    "interrupted",
    "idle",
    "running",
    "starting",
    "queued",
    "external",
)


def sessions(
    caller: Caller,
    *,
    archived: bool = False,
    status: str | None = None,
    repo: str | os.PathLike[str] | None = None,
    group: str | None = None,
) -> list[Session]:
    folder = None if repo is None else Path(repo).expanduser().resolve()
    read = listing.sessions if archived or status == "archived" else listing.current_sessions
    found = conflict_marks.all_marked(caller.home, read(caller.home))
    if placed.has_any(caller.home):
        on_cluster = placed.everything if read is listing.sessions else placed.current
        found = [*found, *placed.shown(caller.home, on_cluster(caller.home))]
    chosen = [
        session if session.cluster else with_git_facts(caller, session)
        for session in found
        if (session.status == status if status else archived or session.status != "archived")
        and (group is None or session.group == group)
        and (folder is None or _holds(session, folder))
    ]
    return most_urgent_first(chosen)


def most_urgent_first(found: Iterable[Session]) -> list[Session]:
    return sorted(found, key=lambda session: (_urgency(session), session.created_at or ""))


def folder_of(caller: Caller, reference: str, *, prefix: bool = False) -> SessionFolder:
    """Find a session by its id, else by its name, else by the start of either."""
    if SESSION_ID.fullmatch(reference) and caller.home.session(reference).path.is_dir():
        return caller.home.session(reference)
    home = caller.home
    likely_id = caller.seen_names.get(reference) or _indexed_id(home, reference)
    if likely_id is not None and _is_current_and_named(home, likely_id, reference):
        return home.session(likely_id)
    sessions = [listing.session(home, folder) for folder in listing.current_folders(home)]
    reserved = {s.id: s.name for s in sessions if listing.has_reservations(home, s)}
    if len(set(reserved.values())) == len(reserved):
        caller.seen_names.update((name, id) for id, name in reserved.items())
    if exact := _named(reserved, reference):
        return home.session(_only(reference, exact))
    known = _archived_names(home) | {s.id: s.name for s in sessions}
    if exact := _named(known, reference):
        return home.session(_only(reference, exact))
    live = {s.id: s.name for s in sessions if s.status != "archived"}
    near = _starting_with(live, reference) or _starting_with(known, reference)
    if len(near) > 1 or (near and prefix):
        return home.session(_only(reference, near))
    raise _unknown(reference, near, known)


def _indexed_id(home: Home, name: str) -> str | None:
    # These imports are late, so that `ls` does not load SQLite.
    from nucleic.store.index.database import Unavailable
    from nucleic.store.index.sessions import current_ids_named

    try:
        ids = current_ids_named(home, name)
    except Unavailable:
        return None
    return ids[0] if len(ids) == 1 else None


def _archived_names(home: Home) -> _Names:
    from nucleic.store.index.database import Unavailable
    from nucleic.store.index.sessions import archived_names
    from nucleic.store.sessions import archive

    with contextlib.suppress(Unavailable):
        return archived_names(home)
    return archive.names(home)


def _is_current_and_named(home: Home, session_id: str, name: str) -> bool:
    """Checks one session alone. Current sessions have unique names, so one match is enough."""
    session = listing.session(home, home.session(session_id))
    return session.status != "archived" and session.health != "damaged" and session.name == name


def _named(among: _Names, reference: str) -> _Names:
    return {id: name for id, name in among.items() if name == reference}


def _starting_with(among: _Names, start: str) -> _Names:
    return {
        id: name
        for id, name in among.items()
        if start and (name.startswith(start) or id.startswith(start))
    }


def _only(reference: str, matches: _Names) -> str:
    if len(matches) > 1:
        choices = ", ".join(sorted(f"{name} ({id})" for id, name in matches.items())[:10])
        raise NucleicError(
            "ambiguous_session",
            f"{reference!r} could mean more than one session: {choices}.",
            "give the whole name or id",
        )
    return next(iter(matches))


def _unknown(reference: str, near: _Names, known: _Names) -> NucleicError:
    import difflib

    names = list(near.values()) or difflib.get_close_matches(reference, known.values())
    hint = f"did you mean {shlex.quote(names[0])}? " if names else ""
    return NucleicError(
        "unknown_session",
        f"No session has the name or id {reference!r}.",
        Advice(f"{hint}list them with: ", NextCommand("ls")),
    )


def _holds(session: Session, folder: Path) -> bool:
    if session.repo and Path(session.repo).parent == folder and (folder / ".git").is_file():
        return True  # This is the top folder of a bare layout.
    return any(root and folder.is_relative_to(root) for root in (session.repo, session.worktree))


def _urgency(session: Session) -> float:
    # An older host reports a refused merge, but no `needs`.
    is_refused = session.merge_refusal is not None and session.status == "idle"
    is_unwell = session.health != "ok" and session.status != "waiting"
    if is_refused or is_unwell or session.needs in BLOCKS_LANDING:
        return 0.5
    if session.needs == "review":
        return _ORDER.index("idle") - 0.5
    if session.resumes_on_reset:  # It goes on without a person.
        return _ORDER.index("queued")
    return _ORDER.index(session.status) if session.status in _ORDER else len(_ORDER)
