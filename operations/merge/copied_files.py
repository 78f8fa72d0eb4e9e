"""Advises on the user's uncommitted files where a session began with a copy of them."""

import shlex
from pathlib import Path

from nucleic.core.session.state import State
from nucleic.store.home import Home
from nucleic.worktrees.git import Git
from nucleic.worktrees.refusals import Refusal

_NAMED_MAX = 20


def how_to_set_aside(home: Home, git: Git, state: State, refusal: Refusal) -> str | None:
    """Returns the fix for such files. Committing them, as for any others, would conflict."""
    source = state.inherited
    if refusal.code != "files_in_the_way" or source is None:
        return None
    if any(map(Path(source.folder).is_relative_to, home.worktree_folders)):
        return None  # It is a fork of another session's worktree.
    copied = git.query("diff-tree", "-r", "-z", "--name-only", source.head, source.files) or ""
    if not set(refusal.files) <= set(copied.split("\0")):
        return None
    stash = ["git", "-C", source.folder, "--literal-pathspecs", "stash", "push", "-u"]
    stash += ["--", *refusal.files] if len(refusal.files) <= _NAMED_MAX else []
    return (
        "the session began with a copy of those files, so do not commit them. Put yours in a "
        f"stash, and merge again: {shlex.join(stash)}"
    )
