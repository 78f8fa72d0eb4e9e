"""Pushes a session's work to a branch of its own on a remote, or to that of a pull request."""

import shlex
from functools import partial

from nucleic.core.errors import NucleicError
from nucleic.processes.children import Finished
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint
from nucleic.worktrees.history import is_ancestor
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal
from nucleic.worktrees.remotes.remote_tips import in_pull_request
from nucleic.worktrees.snapshots import checkpoints


def push(git: Git, refs: Refs, remote: str, branch: str, head: str) -> None:
    """Pushes `head` to the branch.

    A forced push replaces only the commit that Nucleic last pushed, so nobody else's commits are
    lost.
    """
    ref, pushed = f"refs/heads/{branch}", git.query("rev-parse", "--verify", "-q", refs.pushed)
    is_rewritten = pushed is not None and not is_ancestor(git, pushed, head)

    attempt = partial(_attempt, git, remote, f"{head}:{ref}")

    done = attempt(f"--force-with-lease={ref}:{pushed}") if is_rewritten else attempt()
    if is_rewritten and done.code != 0 and b"\t[rejected]" in done.stdout:
        # An empty lease succeeds only if the branch has been deleted.
        done = attempt(f"--force-with-lease={ref}:")
    _require_pushed(git, remote, branch, done)
    git.run("update-ref", refs.pushed, head)


def push_to_pull_request(git: Git, refs: Refs, remote: str, branch: str, head: str) -> None:
    """Pushes `head` to a branch that belongs to someone else too, and so never by force."""
    _require_pushed(git, remote, branch, _attempt(git, remote, f"{head}:refs/heads/{branch}"))
    checkpoints.point(git, dict.fromkeys((refs.pushed, in_pull_request(refs)), head))


def _attempt(git: Git, remote: str, refspec: str, *lease: str) -> Finished:
    words = ("--porcelain", "--no-follow-tags", *lease, "--", remote, refspec)
    return git.attempt("push", *words, timeout_s=WORK_TIMEOUT_S)


def _require_pushed(git: Git, remote: str, branch: str, done: Finished) -> None:
    if done.code != 0 and b"\t[rejected]" in done.stdout:
        pull = ["git", "pull", "--no-rebase", "--no-edit", "--autostash", "--", remote, branch]
        raise Refusal(
            "push_rejected",
            f"Nothing was pushed, because {branch} on {remote} has commits from elsewhere.",
            f"bring them into {git.cwd} with: {shlex.join(pull)}",
        )
    if done.code != 0:
        how = "failed" if done.code is not None else f"took over {WORK_TIMEOUT_S:.0f} s"
        raise NucleicError(
            "push_failed",
            f"git push to {remote} {how}: {complaint(done)}",
            "fix the problem that git reports; it cannot ask for a password here",
        )
