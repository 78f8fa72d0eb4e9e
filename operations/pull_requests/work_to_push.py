"""Checks a session's work before it is pushed, and commits what is uncommitted."""

import contextlib
from collections.abc import Iterator

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.session.state import State
from nucleic.operations.caller import Caller
from nucleic.store.home import SessionFolder
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.merge import worktree_checks
from nucleic.worktrees.merge.commits import leftovers_committed
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal
from nucleic.worktrees.snapshots import size_limits
from nucleic.worktrees.snapshots.capture import Work, snapshot


def take(caller: Caller, git: Git, state: State, folder: SessionFolder) -> Work:
    place, refs = state.setup.place, Refs(state.id)
    worktree_checks.require_no_operation(git)
    work = snapshot(git)
    start = history.starting_point(git, refs, place, work.commit)
    worktree_checks.require_resolved(git, work, start)
    worktree_checks.require_submodules_shared(git, place.repo, start, work.tree)
    worktree_checks.require_ignored_left_out(git, folder.ignored, start, work, with_commits=True)
    is_first = git.query("rev-parse", "--verify", "--quiet", refs.pushed) is None
    if is_first and not worktree_checks.changed_files(git, place.base_commit, work.tree):
        raise Refusal(
            "nothing_to_push",
            f"Nothing was pushed, because {state.setup.name} has changed no file.",
            Advice(NextCommand("show", state.setup.name)),
        )
    if left_out := ", ".join(size_limits.described(work.left_out)):
        caller.notify(f"These are not pushed, and stay in its worktree: {left_out}.")
    return work


@contextlib.contextmanager
def committed(git: Git, work: Work, message: str) -> Iterator[str]:
    """Yields the commit to push. If the block fails, the work is uncommitted again."""
    try:
        with leftovers_committed(git, work, message) as head:
            yield head
    except Refusal as refusal:
        text = f"{refusal.message}\n{refusal.output}".strip()
        raise Refusal(refusal.code, text, refusal.fix) from None
