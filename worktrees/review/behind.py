"""Counts the commits of its target that a session lacks. `ls` uses it, so mind what it imports."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nucleic.core.session.info import Session
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import behind as cache
from nucleic.worktrees.git import Git

if TYPE_CHECKING:
    from nucleic.core.session.state import Landing


def count(git: Git, tip: str, landings: Sequence[Landing]) -> int:
    """Counts up to `tip`, a commit or a ref, without those that landed the session's own work.

    `git` runs in the session's worktree, where an open merge counts as done.
    """
    walk = ("rev-list", "--ignore-missing", tip, "--not", "HEAD", "MERGE_HEAD", "--")
    lacking = set(git.run(*walk).split())
    for landing in landings if lacking else ():
        from nucleic.worktrees.history import equivalent_in

        before = landing.previous or f"{landing.commit}^"
        own = (git.query("rev-list", landing.commit, f"^{before}", "--") or "").split()
        if landing.commit in lacking:
            lacking.difference_update(own)
        elif equivalent_in(git, landing.commit, tip) not in (None, landing.commit):
            # The target was reworded or rebased since.
            lacking.difference_update(equivalent_in(git, commit, tip) for commit in own)
    return len(lacking)


def refreshed(
    git: Git, folder: SessionFolder, session: Session, landings: Sequence[Landing]
) -> int | None:
    """Returns the count, from the cache if that is current. None means that there is no target."""
    # The basis is read first, so a branch that moves meanwhile only causes another count.
    if (basis := cache.basis_of(session)) is None:
        return None
    try:
        return cache.cached(folder, basis)
    except LookupError:
        tip = f"refs/heads/{session.target}"
        found: int | None = count(git, tip, landings)
        if not found and git.query("rev-parse", "--verify", "--quiet", tip) is None:
            found = None
        if basis == cache.basis_of(session):
            cache.remember(folder, basis, found)
        return found
