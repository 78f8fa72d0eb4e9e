"""Deletes a worktree, its branch and its refs after the rescue. Each step can be repeated."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from nucleic.core.transcript.events import Place
from nucleic.store.files import delete_tree
from nucleic.worktrees import history, objects
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.sandboxed import inner_repository
from nucleic.worktrees.setup import creation


def repository_git(place: Place, env: Mapping[str, str]) -> Git:
    """Returns a Git for the repository, even if the session's original checkout is gone."""
    if os.path.exists(os.path.join(place.repo, ".git")):
        return Git.at_root(place.repo, env)
    return Git.of_repository(place.git_dir, env)


def aside(place: Place, refs: Refs) -> Path:
    return Path(place.worktree).with_name(f".removed-{refs.session_id}")


def set_aside(place: Place, refs: Refs) -> None:
    """Moves the worktree out of its place in one rename, ready for deletion.

    A half-deleted worktree is therefore never mistaken for the agent's work.
    """
    if os.path.lexists(place.worktree):
        os.rename(place.worktree, aside(place, refs))
    else:
        aside(place, refs).mkdir(0o700, parents=True, exist_ok=True)


def dispose(git: Git, refs: Refs, place: Place, *, keep_branch: bool) -> None:
    """Deletes a worktree that was set aside, with its branch and all refs but the rescue ref."""
    with creation.one_at_a_time(place):
        if not os.path.lexists(place.worktree):
            creation.forget(git, place)
            inner_repository.discard(place.worktree)
        tip = history.branch_tip(git, place.branch)
        if tip and not keep_branch and history.is_ancestor(git, tip, refs.rescue):
            # Git refuses if the branch is checked out.
            git.attempt("branch", "--delete", "--force", place.branch)
    delete_refs(git, refs, but=refs.rescue)
    with contextlib.suppress(FileNotFoundError):
        delete_tree(aside(place, refs))


def delete_refs(git: Git, refs: Refs, but: str | None = None) -> None:
    names = git.run("for-each-ref", "--format=%(refname)", refs.root).split()
    if commands := "".join(f"delete {name}\n" for name in names if name != but):
        git.run("update-ref", "--stdin", stdin=commands.encode())


def release(git: Git, refs: Refs, git_dir: str) -> int:
    """Deletes all of a session's refs and the objects that only they held. Returns their size."""
    held = objects.held_only_by(git, tips_of(git, refs))
    delete_refs(git, refs)
    return objects.free(git, git_dir, held)


def tips_of(git: Git, refs: Refs) -> list[str]:
    return git.run("for-each-ref", "--format=%(objectname)", refs.root).split()
