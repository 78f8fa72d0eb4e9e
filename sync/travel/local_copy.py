"""A short-lived local session that holds a host's work, for the merge queue to work on.

It has a transcript and a worktree like any other, so the usual code lands it, with the user's own
hooks, check and sandbox. It has no worker, and no list shows it.
"""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from nucleic.core import names
from nucleic.core.errors import NucleicError
from nucleic.core.transcript import events as e
from nucleic.core.transcript.values import Membership
from nucleic.operations.caller import Caller
from nucleic.processes.system import boot_id
from nucleic.store.files import delete_tree
from nucleic.store.home import SESSION_ID, CopiesHome, Home, SessionFolder
from nucleic.store.locks import exclusively, try_flock
from nucleic.store.transcript import writer
from nucleic.store.transcript.loading import load
from nucleic.store.work_root import work_root
from nucleic.sync.travel.messages import Export
from nucleic.sync.travel.records import Travelled
from nucleic.worktrees.git import Git
from nucleic.worktrees.sandboxed.inner_repository import Owner
from nucleic.worktrees.setup import creation


@contextlib.contextmanager
def one_at_a_time(caller: Caller, travelled: Travelled) -> Iterator[None]:
    with exclusively(_lock_file(caller.home, travelled.session.id)):
        yield


def delete_abandoned(caller: Caller) -> None:
    """Deletes the copies, with their worktrees and branches, of merges that were killed."""
    home = CopiesHome(caller.home.root, caller.home.config_file)
    for path in home.sessions.glob("*"):
        if SESSION_ID.fullmatch(path.name):
            with contextlib.suppress(NucleicError, OSError):
                _delete_if_unused(caller, home.session(path.name))


def _delete_if_unused(caller: Caller, folder: SessionFolder) -> None:
    with _lock_file(caller.home, folder.id).open("a") as lock:
        if try_flock(lock.fileno(), fcntl.LOCK_EX):
            _delete(caller, load(folder).state.setup.place, folder)


def _lock_file(home: Home, session_id: str) -> Path:
    return home.remote / "locks" / session_id


@contextlib.contextmanager
def local_copy(
    caller: Caller, travelled: Travelled, work: Export, membership: Membership | None = None
) -> Iterator[tuple[Caller, SessionFolder]]:
    """Yields the copy, with the caller that can see it. Hold `one_at_a_time` meanwhile."""
    session, origin = travelled.session, travelled.origin
    home = CopiesHome(caller.home.root, caller.home.config_file)
    folder = home.session(session.id)
    place = e.Place(
        repo=origin.repo,
        git_dir=origin.git_dir,
        worktree=str(work_root(caller.home) / home.merges.name / "fetched" / session.id),
        branch=f"{names.BRANCH_PREFIX}-fetched/{session.id}",
        base=session.target or work.base_commit[:10],
        base_commit=work.base_commit,
        target=session.target,
    )
    _delete(caller, place, folder)  # A command that was killed may have left it.
    try:
        home.sessions.mkdir(0o700, exist_ok=True)
        started = e.SessionStarted(
            name=session.name,
            agent=e.AgentSpec(name=session.agent or "", protocol="", command=()),
            place=place,
            boot_id=boot_id(),
            sandbox=session.sandbox,
            workflow=membership,
        )
        # Nothing is left uncommitted, since the user's settings might ignore or leave out a file.
        first = e.HistoryInherited(
            source="import", turn=0, folder="", head=work.commit, files=work.commit
        )
        state, _ = writer.create(folder, [started])
        admin_dir = creation.create(place, caller.env, first, Owner.of(home, state))
        with writer.TranscriptWriter(folder) as transcript:
            transcript.record([e.WorktreeReady(admin_dir=admin_dir)])
        yield replace(caller, home=home, seen_names={}, command_id=None), folder
    finally:
        _delete(caller, place, folder)


def _delete(caller: Caller, place: e.Place, folder: SessionFolder) -> None:
    if Path(place.worktree).exists() or folder.path.exists():
        repo = Git.of_repository(place.git_dir, caller.env)
        creation.undo(repo, place)
        if os.path.isdir(place.git_dir):
            repo.attempt("branch", "--delete", "--force", place.branch)  # The host has the work.
        with contextlib.suppress(FileNotFoundError):
            delete_tree(folder.path)
