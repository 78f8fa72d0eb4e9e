"""Updates sessions after their repository has moved, and rebuilds deleted worktrees."""

import contextlib
import os
import shutil
import time
from pathlib import Path

from nucleic.approvals.rules import rules_file
from nucleic.approvals.session_policy import repository_of
from nucleic.core.errors import NucleicError
from nucleic.core.names import variants
from nucleic.core.session.commands import Kill
from nucleic.core.session.state import State
from nucleic.core.session.status import describe
from nucleic.core.transcript.events import Place, RepositoryMoved, WorktreeRebuilt
from nucleic.operations.caller import Caller
from nucleic.operations.progress import announced
from nucleic.operations.removal.results import Repair
from nucleic.operations.repositories.trust import checkout_at
from nucleic.operations.session_lock import held, note
from nucleic.operations.submission import new_command_id, submit
from nucleic.store.config import repo_config
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import archive
from nucleic.store.sessions.missing_folders import missing_files
from nucleic.store.transcript.loading import load
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.removal import deletion, ignored_files
from nucleic.worktrees.sandboxed.inner_repository import Owner
from nucleic.worktrees.setup import creation, repair
from nucleic.worktrees.setup.populate import populate_worktree


def follow_move(caller: Caller, folder: str | os.PathLike[str] | None) -> Repair:
    """Points sessions, rules and trust at a repository's new location.

    The rules move first, so that no session is ever there without its deny rules.
    """
    checkout, repo = checkout_at(caller, folder)
    moves = []
    for session in caller.home.session_folders():
        # A damaged transcript does not tell where the session was.
        with contextlib.suppress(NucleicError):
            state = load(session).state
            if (place := _new_place(caller, state, repo, checkout.git_dir)) is not None:
                moves.append((state, place))
    olds = {
        state.setup.place.repo for state, place in moves if state.setup.place.repo != place.repo
    }
    scopes = {repository_of(state.setup.place.git_dir) for state, _ in moves}
    scope = repository_of(checkout.git_dir)
    try:
        rules = sum(rules_file.move_rules(caller.home, old, scope) for old in scopes - {scope})
        trusts = [repo_config.follow_move(caller.home, old, repo) for old in olds]
        for state, place in moves:
            sandbox = Owner.of(caller.home, state)
            admin_dir = None if state.archived else repair.reconnect(place, caller.env, sandbox)
            session = caller.home.session(state.id)
            moved = RepositoryMoved(place=place, admin_dir=admin_dir)
            note(caller, session, moved, new_command_id())
            archive.mark(caller.home, session)
    except OSError as error:
        raise _failed(f"The repair of {repo}", error) from None
    return Repair(
        repo=repo,
        moved_from=sorted(olds),
        sessions=sorted(state.setup.name for state, _ in moves if not state.archived),
        rules=rules,
        trusted=any(trusts),
    )


def rebuild_worktree(caller: Caller, folder: SessionFolder) -> None:
    """Rebuilds a deleted worktree. The session is stopped, as its agent was in the old folder."""
    if not _lacks_worktree(load(folder).state):
        return
    submit(caller, folder.id, Kill(), new_command_id())
    with held(caller, folder, "resume") as state:
        if not _lacks_worktree(state):
            return
        name = state.setup.name
        try:
            with announced(caller, f"{name}: rebuilding its worktree."):
                admin_dir, warnings = make_worktree_again(caller, folder, state)
        except OSError as error:
            raise _failed(f"Rebuilding the worktree of {name}", error) from None
        note(caller, folder, WorktreeRebuilt(admin_dir=admin_dir), new_command_id())
    caller.notify(f"The worktree of {name} was rebuilt from its branch and its last checkpoint.")
    for warning in warnings:
        caller.notify(warning)


def make_worktree_again(
    caller: Caller, folder: SessionFolder, state: State
) -> tuple[str, list[str]]:
    """Returns git's folder for the rebuilt worktree, and warnings."""
    place = state.setup.place
    # The folder may have lost only its link to git, and its files may be the only copies.
    move_to_rescued(caller, state.id, Path(place.worktree))
    admin_dir, warnings = repair.rebuild(
        place, Refs(state.id), caller.env, Owner.of(caller.home, state)
    )
    warnings += populate_worktree(place.repo, place.worktree, caller.env)
    ignored_files.remember(Git.at_root(place.worktree, caller.env), folder.ignored)
    return admin_dir, warnings


def move_to_rescued(caller: Caller, session_id: str, files: Path, what: str | None = None) -> None:
    """Moves a folder, unless it is empty, to a new place in `rescued/`, and says where."""
    if files.is_dir() and any(files.iterdir()):
        caller.home.rescued.mkdir(0o700, exist_ok=True)
        labels = variants(f"{session_id}-{time.strftime('%Y%m%d-%H%M%S')}")
        kept = next(path for label in labels if not (path := caller.home.rescued / label).exists())
        shutil.move(files, kept)
        caller.notify(f"{what or f'The files that were left in {files}'} are now in {kept}.")


def _lacks_worktree(state: State) -> bool:
    """Whether the worktree is missing. Raises an error if the repository is missing too."""
    missing = missing_files(describe(state), state.admin_dir)
    if missing is not None and missing.code != "worktree_missing":
        raise missing
    return missing is not None


def _new_place(caller: Caller, state: State, repo: str, git_dir: str) -> Place | None:
    """Returns the session's new place, if it lost its repository and belongs to this one."""
    old = state.setup.place
    has_git_dir = os.path.isdir(old.git_dir) and (
        bool(state.archived) or state.admin_dir is None or os.path.isdir(state.admin_dir)
    )
    if has_git_dir and (old.git_dir != git_dir or os.path.isdir(old.repo)):
        return None
    keeps_checkout = not has_git_dir and _common_dir(caller, old.repo) == git_dir
    new = old.model_copy(update={"git_dir": git_dir, "repo": old.repo if keeps_checkout else repo})
    if old.in_place:
        new = new.model_copy(update={"worktree": new.repo})
    git = Git.of_repository(git_dir, caller.env)
    is_ours = creation.admin_folders(new) or deletion.tips_of(git, Refs(state.id))
    return new if is_ours and new != old else None


def _common_dir(caller: Caller, checkout: str) -> str | None:
    if not os.path.isdir(checkout):
        return None
    return Git(checkout, caller.env).query(
        "rev-parse", "--path-format=absolute", "--git-common-dir"
    )


def _failed(what: str, error: OSError) -> NucleicError:
    return NucleicError(
        "repair_failed",
        f"{what} did not finish: {error}.",
        "free some space or correct the permissions, and run this again",
    )
