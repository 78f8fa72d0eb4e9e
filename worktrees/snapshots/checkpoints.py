"""Keeps a worktree's files as they stand after each turn."""

import contextlib
from collections.abc import Mapping

from nucleic.core.errors import NucleicError
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.sandboxed import receiving
from nucleic.worktrees.snapshots.capture import PRIVATE_EMAIL, Work, private_commit


def keep(git: Git, refs: Refs, work: Work, turn: int | None) -> str:
    """Stores `work` as a checkpoint, and returns the commit.

    `turn` is None for a checkpoint between turns, such as around a rewind.
    """
    previous = find(git, refs.latest)
    # Background work can cause a second checkpoint of a turn. It keeps the first one's parent, so
    # that the turn's diff still starts at the same place.
    earlier = None if turn is None else find(git, f"{refs.turn(turn)}^")
    title = "Between turns" if turn is None else f"Turn {turn}"
    history = work.commit if work.merging else work.head
    commit = private_commit(git, work.tree, [earlier, previous, history], title)
    names = [refs.latest] if turn is None else [refs.latest, refs.turn(turn)]
    point(git, dict.fromkeys(names, commit))
    with contextlib.suppress(NucleicError):  # A broken side branch must not cost the checkpoint.
        if tips := receiving.take_side_work(git):
            point(git, {refs.side_work: private_commit(git, work.tree, tips, "Side work")})
    return commit


def keep_before_change(git: Git, refs: Refs, work: Work, turns: int) -> str:
    """Stores `work` before a command changes the files, and returns the commit.

    A turn that was killed has no checkpoint, and this is the last chance to take one.
    """
    return keep(git, refs, work, None if find(git, refs.turn(turns)) else turns)


def history_of(git: Git, checkpoint: str) -> str:
    """Returns the commit that a checkpoint's files are based on.

    That is HEAD at the time, together with any merge that was under way.
    """
    return git.run("rev-parse", f"{checkpoint}^@").split()[-1]


def head_of(git: Git, checkpoint: str) -> str:
    """Returns the commit that HEAD was at when the checkpoint was taken."""
    history = history_of(git, checkpoint)
    author, *parents = git.run(
        "log", "-1", "--no-show-signature", "--format=%ae %P", history
    ).split()
    return parents[0] if author == PRIVATE_EMAIL and parents else history


def find(git: Git, ref: str) -> str | None:
    return git.query("rev-parse", "--verify", "--quiet", ref)


def point(git: Git, commits: Mapping[str, str]) -> None:
    """Points each ref at its commit, in one transaction."""
    updates = "".join(f"update {name} {commit}\n" for name, commit in commits.items())
    git.run("update-ref", "--stdin", stdin=updates.encode())
