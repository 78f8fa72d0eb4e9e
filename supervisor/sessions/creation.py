"""Stores new sessions one at a time, so that their names and branches are unique."""

import hashlib
import os
from pathlib import Path

from nucleic.core import names
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.admission import check_prompt
from nucleic.core.session.commands import Create
from nucleic.core.transcript.events import Event, Place, PromptQueued
from nucleic.diagnostics.event_log import log_events
from nucleic.store import placed
from nucleic.store.home import Home, SessionFolder
from nucleic.store.index.database import Unavailable
from nucleic.store.index.session_updates import adding, entry_of
from nucleic.store.index.sessions import Entry, current_entries
from nucleic.store.sessions import archive, incoming, lineage, listing
from nucleic.store.transcript import writer
from nucleic.store.work_root import work_root
from nucleic.supervisor.sessions.tcp_ports import choose_port


def register(home: Home, folder: SessionFolder, command_id: str, command: Create) -> None:
    if folder.path.exists():
        return  # This is a retry, and the session exists already.
    if command.prompt or not command.has_history:
        check_prompt(command.prompt)
    sessions = _reservations(home, command.draft.name)
    name, place = _choose(home, command, sessions)
    taken = {session.port for session in sessions}
    port = choose_port(folder.id, taken, probe=bool(command.draft.scripts.setup))
    update = {"name": name, "place": place, "port": port, "command_id": command_id}
    waiting = incoming.waiting_for(home, folder.id)
    has_files = command.has_history or bool(command.attachments)
    try:
        events: list[Event] = [command.draft.model_copy(update=update)]
        events += incoming.history(waiting) if command.has_history else ()
        if command.prompt:
            events.append(PromptQueued(text=command.prompt, attachments=command.attachments))
        archive.unmark(home, folder.id)  # A removed session may have had the same id.
        entry = Entry(folder.id, name, port, place.worktree, place.branch or None)
        with lineage.creating(folder, command.draft), adding(home, entry):
            state, rows = writer.create(folder, events, waiting.attachments if has_files else None)
    except OSError as error:
        raise NucleicError(
            "home_unusable",
            f"Cannot store the session in {home.sessions}: {error.strerror}.",
            "correct that folder's permissions",
        ) from None
    if has_files:
        incoming.discard(home, folder.id)
    log_events(folder, state, rows)


def _reservations(home: Home, wanted_name: str) -> list[Entry]:
    """The names, ports, worktrees and branches that a new session must not take."""
    try:
        indexed = current_entries(home)
    except Unavailable:
        return [entry_of(session) for session in listing.current_sessions(home)]
    entries = []
    for entry in indexed:
        # The index may be wrong about two kinds of session, so they are read from their files. One
        # has the wanted name, and may be archived without a marker. The other was too damaged to
        # give its name.
        if entry.name not in (wanted_name, entry.id):
            entries.append(entry)
            continue
        folder = home.session(entry.id)
        session = listing.session(home, folder)
        if folder.path.exists() and listing.has_reservations(home, session):
            entries.append(entry_of(session))
    return entries


def _choose(home: Home, command: Create, sessions: list[Entry]) -> tuple[str, Place]:
    wanted, place = command.draft.name, command.draft.place
    taken = {label for s in sessions for label in (s.name, s.id)} | placed.current_ids(home).keys()
    if command.name_is_fixed and wanted in taken:
        raise NucleicError(
            "name_in_use",
            f"No session was started, because one is called {wanted!r} already.",
            Advice(
                "choose another --name, or send that session a prompt: ",
                NextCommand("send", wanted, "TEXT"),
            ),
            Exit.REFUSED,
        )
    if place.in_place:
        return next(label for label in names.variants(wanted) if label not in taken), place
    parent = work_root(home) / home.worktrees.name / _repository_key(place)
    # These sessions have reserved a worktree and a branch, which may not exist yet.
    in_parent = [parent.name]
    siblings = [s for s in sessions if (s.worktree or "").split("/")[-2:-1] == in_parent]
    branches = {*command.branches, *(s.branch for s in siblings if s.branch)}
    folders = {os.path.basename(s.worktree or "").casefold() for s in siblings}
    for label in names.variants(wanted):
        branch = names.branch_for(label, branches)
        is_free = label.casefold() not in folders and not os.path.lexists(parent / label)
        if branch is not None and is_free and (command.name_is_fixed or label not in taken):
            chosen = place.model_copy(update={"branch": branch, "worktree": str(parent / label)})
            return wanted if command.name_is_fixed else label, chosen
    raise AssertionError("the variants never end")


def _repository_key(place: Place) -> str:
    """Returns a readable name for a repository that is the same in all of its checkouts."""
    git_dir = Path(place.git_dir)
    name = git_dir.parent.name if git_dir.name == ".git" else git_dir.name
    return f"{names.slug(name)}-{hashlib.sha256(place.git_dir.encode()).hexdigest()[:6]}"
