"""Keeps the files that a forked or imported session starts from, until its worktree exists."""

import contextlib
from collections.abc import Iterator

from nucleic.core.errors import Exit, NucleicError
from nucleic.operations.caller import Caller
from nucleic.worktrees import objects
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.snapshots import checkpoints, size_limits
from nucleic.worktrees.snapshots.capture import Work, snapshot


def keep_present(caller: Caller, git: Git, git_dir: str, refs: Refs) -> Work:
    """Stores a checkout's files as the new session's first checkpoint. It only reads them."""
    with objects.writing(git_dir):
        work = snapshot(git)
        if work.merging is not None:
            raise merge_under_way(git)
        checkpoints.keep(git, refs, work, None)
    if left_out := size_limits.described(work.left_out):
        caller.notify(f"These were not copied from {git.cwd}: {', '.join(left_out)}.")
    return work


def merge_under_way(git: Git) -> NucleicError:
    """A copy of the files alone would take the other branch's changes for the session's own."""
    return NucleicError(
        "merge_under_way",
        f"No session was started, because the files of {git.cwd} are from the middle of a merge.",
        "start from files in which that merge has been committed or aborted",
        Exit.REFUSED,
    )


@contextlib.contextmanager
def dropped_if_refused(git: Git, refs: Refs) -> Iterator[None]:
    try:
        yield
    except NucleicError as error:
        if error.code != "no_answer":  # With no answer, the session may exist.
            deletions = git.run("for-each-ref", "--format=delete %(refname)", refs.root)
            git.attempt("update-ref", "--stdin", stdin=f"{deletions}\n".lstrip().encode())
        raise
