"""Adds the cached conflict marks to sessions. It runs no git, because `ls` imports it."""

import time
from collections.abc import Iterable, Mapping

from nucleic.core.session import needs
from nucleic.core.session.info import Session, changed
from nucleic.store.home import Home, SessionFolder
from nucleic.store.sessions import conflict_marks, listing


def all_marked(home: Home, sessions: list[Session]) -> list[Session]:
    """Returns the sessions with their conflicts. `sessions` must include every unarchived one."""
    live = (home.session(session.id) for session in sessions if session.status != "archived")
    return with_marks(sessions, _read(live))


def with_marks(sessions: list[Session], known: Mapping[str, conflict_marks.Marks]) -> list[Session]:
    """Adds the marks to a session. `known` maps the id of each unarchived session to its marks."""
    live = {session.id: session for session in sessions}
    conflicting_ids = conflict_marks.conflicting_ids(known)
    return [
        _marked(s, known[s.id], [live[other] for other in conflicting_ids[s.id]])
        if s.id in known
        else s
        for s in sessions
    ]


def one_marked(home: Home, session: Session) -> Session:
    known = {} if session.status == "archived" else _read(listing.current_folders(home))
    if session.id not in known:
        return session
    folders = map(home.session, conflict_marks.conflicting_ids(known)[session.id])
    others = (listing.session(home, folder) for folder in folders)
    return _marked(session, known[session.id], [s for s in others if s.status != "archived"])


def _read(folders: Iterable[SessionFolder]) -> Mapping[str, conflict_marks.Marks]:
    return {folder.id: found for folder in folders if (found := conflict_marks.read(folder))}


def _marked(session: Session, own: conflict_marks.Marks, others: list[Session]) -> Session:
    names = [session.target] if own.with_target and session.target else []
    if names:
        session = needs.with_target_conflict(session, _stamp(own.with_target_since_ns or 0))
    names += sorted(other.name for other in others)
    return changed(session, conflicts=names) if names else session


def _stamp(time_ns: int) -> str:
    """Writes a time as the transcript does, but without loading pydantic."""
    seconds, micros = divmod(max(0, min(time_ns, time.time_ns())) // 1000, 1_000_000)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{micros:06}Z"
