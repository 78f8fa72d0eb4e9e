"""Brings back a removed session, with its worktree, branch, files and conversation."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from nucleic.core import names
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.session.info import Session
from nucleic.core.session.state import State
from nucleic.core.transcript.events import Checkpoint, Place, SessionRestored
from nucleic.operations.caller import Caller
from nucleic.operations.progress import announced
from nucleic.operations.removal import refusals, removing, restore_intent
from nucleic.operations.repositories.repair import make_worktree_again
from nucleic.operations.session_lock import held, note
from nucleic.operations.sessions import lookup
from nucleic.operations.submission import new_command_id
from nucleic.store.files import delete_tree
from nucleic.store.home import SESSION_ID, Home, SessionFolder
from nucleic.store.index import session_updates
from nucleic.store.index.database import Unavailable
from nucleic.store.sessions import archive, listing
from nucleic.store.transcript.loading import load
from nucleic.store.transcript.reader import Reader
from nucleic.supervisor.sessions.tcp_ports import choose_port
from nucleic.worktrees import repository
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.removal import recreation, rescue
from nucleic.worktrees.removal.rescue import Rescued
from nucleic.worktrees.sandboxed.inner_repository import Owner
from nucleic.worktrees.setup import creation
from nucleic.worktrees.snapshots import checkpoints


def restore(caller: Caller, reference: str) -> Session:
    folder = _find(caller, reference)
    if folder.removing.exists() and load(folder).state.archived:
        removing.remove(caller, folder, force=False, purge=False, only_landed=False)
    with held(caller, folder, "restore") as state:
        if state.archived is None and not restore_intent.exists(folder):
            raise refusals.not_removed(state.setup.name)
        try:
            restore_intent.settle(caller, folder, state)
            if state.archived is not None:
                _bring_back(caller, folder, state)
                restore_intent.settle(caller, folder, load(folder).state)
        except OSError as error:
            raise NucleicError(
                "restore_failed",
                f"Restoring {state.setup.name} did not finish: {refusals.cause_of(error)}",
                Advice(
                    "free some space or correct the permissions, then: ",
                    NextCommand("restore", state.id),
                ),
            ) from None
    archive.announce_return(caller.home, folder.id)
    with contextlib.suppress(Unavailable):  # The supervisor then updates the index.
        session_updates.update(caller.home)
    return listing.session(caller.home, folder)


def _find(caller: Caller, reference: str) -> SessionFolder:
    """A name means the last removed session of that name, though a live one may have it too."""
    home = caller.home
    if SESSION_ID.fullmatch(reference) and home.session(reference).path.is_dir():
        return home.session(reference)
    ids = [id for id, name in archive.names(home).items() if name == reference]
    found = (listing.session(home, f) for f in [*map(home.session, ids), *home.current_folders()])
    named = [session for session in found if session.name == reference]
    cut_off = [session for session in named if restore_intent.exists(home.session(session.id))]
    if candidates := cut_off or [session for session in named if session.status == "archived"]:
        return home.session(max(candidates, key=lambda session: session.updated_at or "").id)
    try:
        return lookup.folder_of(caller, reference)
    except NucleicError as error:
        if error.code != "unknown_session":
            raise
        raise NucleicError(
            error.code,
            f"{error.message} One that was removed with --purge cannot be restored.",
            Advice("list the removed ones with: ", NextCommand("ls", "--status", "archived")),
        ) from None


def _bring_back(caller: Caller, folder: SessionFolder, state: State) -> None:
    old, archived = state.setup, state.archived
    assert archived is not None
    if not os.path.isdir(old.place.git_dir):
        raise refusals.repository_gone(old.name, old.place.repo)
    git, place, admin_dir = Git.of_repository(old.place.git_dir, caller.env), old.place, None
    warnings: list[str] = []
    with announced(caller, f"{old.name}: bringing back its worktree."):
        if place.in_place:
            admin_dir = state.admin_dir
        elif state.admin_dir is None:  # Its worker makes the worktree, as it would have at first.
            place = _free_place(caller.home, git, state, None)
        elif archived.keeps_worktree:
            admin_dir, warnings = _adopt_worktree(caller, folder, state)
        else:
            place, admin_dir, warnings = _recreate_worktree(caller, folder, git, state)
    # These are chosen last, since nothing reserves them until the event is stored.
    others = _others(caller.home, state)
    taken, ports = {x for s in others for x in (s.name, s.id)}, {s.port for s in others}
    name = next(label for label in names.variants(old.name) if label not in taken)
    port = choose_port(state.id, ports, probe=True) if old.port in ports else old.port
    restored = SessionRestored(name=name, place=place, port=port, admin_dir=admin_dir)
    note(caller, folder, restored, new_command_id())
    for text in (*_differences(state, restored), *warnings):
        caller.notify(text)


def _adopt_worktree(caller: Caller, folder: SessionFolder, state: State) -> tuple[str, list[str]]:
    """Takes up a worktree that its removal could not check, and so left as it was."""
    place = state.setup.place
    for other in _others(caller.home, state):
        if other.worktree == place.worktree:
            raise refusals.place_taken(state.setup.name, other)
    admin_dirs = creation.admin_folders(place)
    linked = os.path.isdir(place.worktree) and Git.at_root(place.worktree, caller.env).query(
        "rev-parse", "--absolute-git-dir"
    )
    if linked and admin_dirs and admin_dirs[0].samefile(linked):
        return linked, []
    admin_dir, warnings = make_worktree_again(caller, folder, state)
    return admin_dir, ["Its files are those of its branch and its last checkpoint.", *warnings]


def _recreate_worktree(
    caller: Caller, folder: SessionFolder, git: Git, state: State
) -> tuple[Place, str, list[str]]:
    if (rescued := rescue.read(git, Refs(state.id))) is None:
        raise refusals.pruned(state.setup.name, state.id)
    place = _claim_place(caller.home, git, state, rescued)
    restore_intent.record(folder, place)
    try:
        admin_dir, warnings = recreation.recreate(
            place, rescued, caller.env, Owner.of(caller.home, state)
        )
        saved = caller.home.rescued / state.id / "files"
        recreation.put_back_files(Git.at_root(place.worktree, caller.env), saved, folder.ignored)
        wanted = rescued.refs or _refs_by_transcript(folder, state, rescued)
        checkpoints.point(git, {r: c for r, c in wanted.items() if git.query("cat-file", "-t", c)})
    except (NucleicError, OSError, KeyboardInterrupt):
        delete_tree(Path(place.worktree))
        restore_intent.settle(caller, folder, state)
        raise
    return place, admin_dir, warnings


def _refs_by_transcript(folder: SessionFolder, state: State, rescued: Rescued) -> dict[str, str]:
    """Works out the session's refs for a rescue by version 0.1, which did not list them."""
    refs, found = Refs(state.id), dict[str, str]()
    for record in Reader(folder, 0).read():
        if isinstance(event := record.event, Checkpoint) and event.commit is not None:
            found |= {refs.turn(event.turn): event.commit, refs.latest: event.commit}
    if state.landed:
        found[refs.landing(state.landings[-1].commit)] = rescued.head
    return found


def _claim_place(home: Home, git: Git, state: State, rescued: Rescued) -> Place:
    """Makes an empty folder for the worktree. The supervisor gives out no folder that exists."""
    while True:
        place = _free_place(home, git, state, rescued)
        Path(place.worktree).parent.mkdir(0o700, parents=True, exist_ok=True)
        Path(place.worktree).mkdir(exist_ok=True)
        if all(other.worktree != place.worktree for other in _others(home, state)):
            return place


def _free_place(home: Home, git: Git, state: State, rescued: Rescued | None) -> Place:
    """Keeps the old folder and branch where it can. An agent may file conversations by folder."""
    old, others = state.setup.place, _others(home, state)
    reserved = {(other.worktree or "").casefold() for other in others}
    worktree = next(
        path
        for path in names.variants(old.worktree)
        if path.casefold() not in reserved
        and _is_vacant(path)
        and not creation.admin_folders(old.model_copy(update={"worktree": path}))
    )
    beside = [s for s in others if os.path.dirname(s.worktree or "") == os.path.dirname(worktree)]
    branch = _free_branch(git, old.branch, beside, rescued)
    return old.model_copy(update={"worktree": worktree, "branch": branch})


def _free_branch(git: Git, old: str, beside: Sequence[Session], rescued: Rescued | None) -> str:
    reserved = {session.branch for session in beside if session.branch}
    if rescued and old not in reserved and recreation.can_use_branch(git, old, rescued):
        return old
    taken = {*repository.session_branches(git), *reserved}
    labels = names.variants(old.partition("/")[2])
    return next(filter(None, (names.branch_for(label, taken) for label in labels)))


def _is_vacant(path: str) -> bool:
    """An empty folder counts, as a restore that was killed at its first step leaves one."""
    if not os.path.lexists(path):
        return True
    return os.path.isdir(path) and not os.path.islink(path) and not os.listdir(path)


def _others(home: Home, state: State) -> list[Session]:
    return [session for session in listing.current_sessions(home) if session.id != state.id]


def _differences(state: State, now: SessionRestored) -> list[str]:
    old = state.setup
    changes = {
        "name": (old.name, now.name),
        "branch": (old.place.branch, now.place.branch),
        "folder": (old.place.worktree, now.place.worktree),
        "port": (old.port, now.port),
    }
    return [
        f"Its {what} {before} has been taken meanwhile, so it now has {after}."
        for what, (before, after) in changes.items()
        if before != after
    ]
