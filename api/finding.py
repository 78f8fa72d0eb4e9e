"""Lists sessions, and finds the one that a person means."""

import os
import shlex
from pathlib import Path

from nucleic.api import marking
from nucleic.api.context import Caller
from nucleic.core.errors import NucleicError
from nucleic.core.info import Session
from nucleic.store import listing
from nucleic.store.home import SESSION_ID, SessionFolder
from nucleic.store.orphans import holds_its_place

# What needs a person comes first.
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
    chosen = [
        session
        for session in marking.all_marked(caller.home, listing.sessions(caller.home))
        if (session.status == status if status else archived or session.status != "archived")
        and (group is None or session.group == group)
        and (folder is None or _holds(session, folder))
    ]
    return sorted(chosen, key=lambda session: (_urgency(session), session.created_at or ""))


def folder_of(caller: Caller, reference: str, *, prefix: bool = False) -> SessionFolder:
    """By id, else by name, else by the start of either."""
    if SESSION_ID.fullmatch(reference) and caller.home.session(reference).path.is_dir():
        return caller.home.session(reference)
    known = listing.sessions(caller.home)
    exact = [session for session in known if session.name == reference]
    exact = [session for session in exact if holds_its_place(caller.home, session)] or exact
    near = [s for s in known if reference and any(t.startswith(reference) for t in (s.name, s.id))]
    near = [session for session in near if session.status != "archived"] or near
    matches = exact or (near if prefix else [])
    if len(matches) == 1:
        return caller.home.session(matches[0].id)
    if len(matches or near) > 1:
        choices = ", ".join(sorted(f"{s.name} ({s.id})" for s in (matches or near)[:10]))
        raise NucleicError(
            "ambiguous_session",
            f"{reference!r} could mean more than one session: {choices}.",
            "give the whole name or id",
        )
    raise _unknown(reference, near, known)


def _unknown(reference: str, near: list[Session], known: list[Session]) -> NucleicError:
    import difflib

    names = [s.name for s in near] or difflib.get_close_matches(reference, [s.name for s in known])
    hint = f"did you mean {shlex.quote(names[0])}? " if names else ""
    return NucleicError(
        "unknown_session",
        f"No session has the name or id {reference!r}.",
        f"{hint}list them with: nucleic ls",
    )


def _holds(session: Session, folder: Path) -> bool:
    return any(root and folder.is_relative_to(root) for root in (session.repo, session.worktree))


def _urgency(session: Session) -> float:
    if session.health != "ok" and session.status != "waiting":
        return 0.5
    return _ORDER.index(session.status) if session.status in _ORDER else len(_ORDER)
