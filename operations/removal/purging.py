"""Deletes a session's record, for `rm --purge` or when it is too damaged to archive."""

import contextlib
import os
import shutil
from dataclasses import replace

from nucleic.approvals.ledger import recovery as ledger_recovery
from nucleic.approvals.rules import rules_file
from nucleic.core.errors import NucleicError
from nucleic.core.session.info import Session
from nucleic.core.session.state import State
from nucleic.core.workflows.watch.planning import workflow_id
from nucleic.operations.caller import Caller
from nucleic.operations.diagnostics.metrics import keeping_counts
from nucleic.operations.progress import announced
from nucleic.operations.removal.results import Removal
from nucleic.store.files import delete_tree
from nucleic.store.home import Home, SessionFolder
from nucleic.store.index import session_updates
from nucleic.store.runtime import Runtime
from nucleic.store.search.forgetting import forget_deleted
from nucleic.store.sessions import archive
from nucleic.store.transcript.loading import load
from nucleic.store.workflows.logs import WorkflowLog
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.removal import deletion, unsaved_work
from nucleic.worktrees.review import footprints


def holds_unlanded_work(git: Git, state: State) -> bool:
    """Whether a removed session's rescue ref holds work that exists nowhere else.

    This is checked afresh, as a pushed branch may be gone or rescued work may have landed.
    """
    tips, refs = state.archived.unlanded if state.archived else (), Refs(state.id)
    try:
        return not all(
            unsaved_work.is_held_elsewhere(git, refs, state.setup.place, tip) for tip in tips
        )
    except NucleicError:
        return True


def purge(caller: Caller, folder: SessionFolder, removal: Removal) -> Removal:
    """Deletes an archived session. Its folder goes last, so that a retry can still find it."""
    ledger_recovery.catch_up(caller.home, folder)
    place = load(folder).state.setup.place
    if removal.rescue_ref and not removal.unlanded and os.path.isdir(place.git_dir):
        git = deletion.repository_git(place, caller.env)
        with announced(caller, f"{removal.name}: deleting its checkpoints."):
            deletion.release(git, Refs(folder.id), place.git_dir)
        removal = replace(removal, rescue_ref=None, restore=None)
    _delete_record(caller.home, folder)
    return replace(removal, purged=True)


def remove_damaged(
    caller: Caller, folder: SessionFolder, session: Session, *, purge: bool
) -> Removal:
    """Removes a session whose transcript is damaged.

    Its worktree, branch and refs all stay, because the transcript cannot say which are its own.
    """
    home, rescued = caller.home, caller.home.rescued / folder.id
    ledger_recovery.catch_up(home, folder)
    Runtime.of(home, caller.env).delete_environments(folder.id)
    footprints.withdraw(home, folder)
    if purge:
        _delete_record(home, folder)
    else:
        home.rescued.mkdir(0o700, exist_ok=True)
        rescued.mkdir(exist_ok=True)
        archive.unmark(home, folder.id)
        with keeping_counts(home, folder):
            shutil.move(folder.path, rescued / "session")
        session_updates.forget(home, folder.id)
        forget_deleted(home)
    worktree = session.worktree or ""
    is_left = worktree.startswith(f"{home.worktrees_of(worktree)}/") and os.path.lexists(worktree)
    return Removal(
        id=folder.id,
        name=session.name,
        purged=purge,
        rescue_folder=str(rescued) if rescued.exists() else None,
        kept_worktree=worktree if is_left else None,
        kept_branch=session.branch if is_left else None,
    )


def _delete_record(home: Home, folder: SessionFolder) -> None:
    WorkflowLog(home, workflow_id(folder.id)).path.unlink(missing_ok=True)
    if ids := [rule.id for rule in rules_file.read_rules(home) if rule.session == folder.id]:
        rules_file.remove_rules(home, ids)
    for log in home.logs.glob(f"session-{folder.id}.*"):
        log.unlink(missing_ok=True)
    archive.unmark(home, folder.id)
    with keeping_counts(home, folder):
        folder.path.rename(folder.path.with_name(f".purged-{folder.id}"))
    session_updates.forget(home, folder.id)
    forget_deleted(home)
    # This includes any folder that a killed purge left.
    for aside in home.sessions.glob(".purged-*"):
        with contextlib.suppress(FileNotFoundError):
            delete_tree(aside)
