"""Records which folder a restore is filling, so that a later command can clear up after a kill.

A restore takes effect in one step, when its event is stored. Until then the session is still
removed and its rescue is untouched. Afterwards only the rescue remains to be put away.
"""

import contextlib
import os
from pathlib import Path

from nucleic.core.session.state import State
from nucleic.core.transcript.events import Place
from nucleic.operations.caller import Caller
from nucleic.operations.repositories.repair import move_to_rescued
from nucleic.store.files import delete_tree, replace_file
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import listing
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.removal import rescue
from nucleic.worktrees.setup import creation


def exists(folder: SessionFolder) -> bool:
    return _path(folder).exists()


def record(folder: SessionFolder, place: Place) -> None:
    """Call this once the empty folder is made, as that keeps new sessions out of it."""
    replace_file(_path(folder), place.model_dump_json().encode(), durable=True)


def settle(caller: Caller, folder: SessionFolder, state: State) -> None:
    """Finishes a restore that took effect, and undoes one that did not. The session is held."""
    if not exists(folder):
        return
    if state.archived is None:
        _put_rescue_away(caller, state)
    else:
        _undo(caller, state, Place.model_validate_json(_path(folder).read_bytes()))
    _path(folder).unlink()


def _undo(caller: Caller, state: State, place: Place) -> None:
    others = [s for s in listing.current_sessions(caller.home) if s.id != state.id]
    if any(other.worktree == place.worktree for other in others):
        return
    # The folder has stood in plain view, so someone may have saved a file in it.
    move_to_rescued(caller, state.id, Path(place.worktree))
    with contextlib.suppress(FileNotFoundError):
        os.rmdir(place.worktree)
    if not os.path.isdir(place.git_dir):
        return
    git = Git.of_repository(place.git_dir, caller.env)
    with creation.one_at_a_time(place):
        creation.forget(git, place)
    tip, refs = history.branch_tip(git, place.branch), Refs(state.id)
    is_needed = any(place.branch in (other.branch, other.target) for other in others)
    if tip and not is_needed and history.is_ancestor(git, tip, refs.rescue):
        git.attempt("branch", "--delete", "--force", place.branch)


def _put_rescue_away(caller: Caller, state: State) -> None:
    """A second removal would otherwise mix the old rescue into its own."""
    place, saved = state.setup.place, caller.home.rescued / state.id / "files"
    if os.path.isdir(place.git_dir):
        rescue.retire(Git.of_repository(place.git_dir, caller.env), Refs(state.id))
    if state.setup.scripts.setup:  # It runs again, and may overwrite a file such as .env.
        move_to_rescued(caller, state.id, saved, "Copies of the files that git could not keep")
    if saved.exists():
        delete_tree(saved)
    with contextlib.suppress(OSError):  # It may hold submodules that were not checked out.
        saved.parent.rmdir()


def _path(folder: SessionFolder) -> Path:
    return folder.path / "restoring"
