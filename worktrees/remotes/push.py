"""Pushes a session's work to a branch of its own on a remote."""

from nucleic.core.errors import NucleicError
from nucleic.processes.children import Finished
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint
from nucleic.worktrees.history import is_ancestor
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal


def push(git: Git, refs: Refs, remote: str, branch: str, head: str) -> None:
    """Pushes `head` to the branch.

    A forced push replaces only the commit that Nucleic last pushed, so nobody else's commits are
    lost.
    """
    ref, pushed = f"refs/heads/{branch}", git.query("rev-parse", "--verify", "-q", refs.pushed)
    is_rewritten = pushed is not None and not is_ancestor(git, pushed, head)

    def attempt(*lease: str) -> Finished:
        words = ("--porcelain", "--no-follow-tags", *lease, "--", remote, f"{head}:{ref}")
        return git.attempt("push", *words, timeout_s=WORK_TIMEOUT_S)

    done = attempt(f"--force-with-lease={ref}:{pushed}") if is_rewritten else attempt()
    if is_rewritten and done.code != 0 and b"\t[rejected]" in done.stdout:
        # An empty lease succeeds only if the branch has been deleted.
        done = attempt(f"--force-with-lease={ref}:")
    if done.code != 0 and b"\t[rejected]" in done.stdout:
        raise Refusal(
            "push_rejected",
            f"Nothing was pushed, because {branch} on {remote} has commits from elsewhere.",
            f"bring them into {git.cwd} with: git pull --no-rebase {remote} {branch}",
        )
    if done.code != 0:
        how = "failed" if done.code is not None else f"took over {WORK_TIMEOUT_S:.0f} s"
        raise NucleicError(
            "push_failed",
            f"git push to {remote} {how}: {complaint(done)}",
            "fix the problem that git reports; it cannot ask for a password here",
        )
    git.run("update-ref", refs.pushed, head)
