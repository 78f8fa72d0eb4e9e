"""Stores new sessions. One at a time, which is what keeps names and branches unique."""

import hashlib
import os
from pathlib import Path

from nucleic.core import names
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.admission import check_prompt
from nucleic.core.session.commands import Create
from nucleic.core.session.info import Session
from nucleic.core.transcript.events import Place, PromptQueued
from nucleic.diagnostics.event_log import log_events
from nucleic.store.home import Home, SessionFolder
from nucleic.store.sessions import archive, listing
from nucleic.store.transcript import writer
from nucleic.store.work_root import work_root
from nucleic.supervisor.sessions.tcp_ports import choose_port


def register(home: Home, folder: SessionFolder, command_id: str, command: Create) -> None:
    if folder.path.exists():
        return  # A retry.
    check_prompt(command.prompt)
    sessions = listing.current_sessions(home)
    name, place = _choose(home, command, sessions)
    taken = {session.port for session in sessions}
    port = choose_port(folder.id, taken, probe=bool(command.draft.scripts.setup))
    update = {"name": name, "place": place, "port": port, "command_id": command_id}
    try:
        archive.strike(home, folder.id)  # Its id may be that of a session that is gone.
        state, rows = writer.create(
            folder, [command.draft.model_copy(update=update), PromptQueued(text=command.prompt)]
        )
    except OSError as error:
        raise NucleicError(
            "home_unusable",
            f"Cannot store the session in {home.sessions}: {error.strerror}.",
            "mend that folder's permissions",
        ) from None
    log_events(folder, state, rows)


def _choose(home: Home, command: Create, sessions: list[Session]) -> tuple[str, Place]:
    wanted, place = command.draft.name, command.draft.place
    taken = {label for s in sessions for label in (s.name, s.id)}
    if command.name_is_fixed and wanted in taken:
        raise NucleicError(
            "name_in_use",
            f"No session was started, because one is called {wanted!r} already.",
            Advice(
                "choose another --name, or talk to that one: ", NextCommand("send", wanted, "TEXT")
            ),
            Exit.REFUSED,
        )
    if place.in_place:
        return next(label for label in names.variants(wanted) if label not in taken), place
    parent = work_root(home) / home.worktrees.name / _repository_key(place)
    # Sessions whose worktree and branch are promised, but may not exist yet.
    siblings = [s for s in sessions if s.worktree and Path(s.worktree).parent.name == parent.name]
    branches = {*command.branches, *(s.branch for s in siblings if s.branch)}
    folders = {Path(s.worktree or "").name.casefold() for s in siblings}
    for label in names.variants(wanted):
        branch = names.branch_for(label, branches)
        is_free = label.casefold() not in folders and not os.path.lexists(parent / label)
        if branch is not None and is_free and (command.name_is_fixed or label not in taken):
            chosen = place.model_copy(update={"branch": branch, "worktree": str(parent / label)})
            return wanted if command.name_is_fixed else label, chosen
    raise AssertionError("the variants never end")


def _repository_key(place: Place) -> str:
    """Readable, and the same from each of a repository's checkouts."""
    git_dir = Path(place.git_dir)
    name = git_dir.parent.name if git_dir.name == ".git" else git_dir.name
    return f"{names.slug(name)}-{hashlib.sha256(place.git_dir.encode()).hexdigest()[:6]}"
