"""Checks, before anything is pushed, that a pull request's base branch exists."""

import shlex

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.names import BRANCH_PREFIX
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.refusals import Refusal
from nucleic.worktrees.remotes.routing import Branches, Route, branches_of


def missing_base(git: Git, route: Route, name: str, base: str) -> Refusal | None:
    """Returns a refusal if the base branch is missing.

    The remote's branches decide. Local ones count only if the remote is unreachable or new.
    """
    if (remote := route.base_remote) is None:
        return None  # Only gh can look into that repository.
    branches, is_local = branches_of(git, remote), history.branch_tip(git, base) is not None
    if branches is not None and base in branches.tips:
        return None
    if branches is None or _is_new(branches):
        if is_local or fetched_tip(git, remote, base):
            return None
        message = f"Nothing was pushed, because there is no branch {base!r} to open it against."
        return Refusal("no_target", message, Advice(NextCommand("pr", name, "--into", "BRANCH")))
    fix = Advice(NextCommand("pr", name, "--into", branches.default or "BRANCH"))
    on_fork = branches_of(git, route.push_remote) if route.fork_owner else None
    if on_fork is not None and base in on_fork.tips and route.head and route.head.host:
        command = NextCommand("pr", name, "--", "--repo", route.head)
        fix = Advice(fix, "; or open it on your fork with: ", command)
    elif is_local and remote == route.push_remote:
        fix += f"; or push that branch first with: {shlex.join(['git', 'push', remote, base])}"
    return Refusal(
        "no_target",
        f"Nothing was pushed, because there is no branch {base!r} on {remote} to open it against. "
        f"It may have been merged and deleted{', or never pushed' * is_local}.",
        fix,
    )


def fetched_tip(git: Git, remote: str | None, branch: str | None) -> str | None:
    ref = f"refs/remotes/{remote}/{branch}^{{commit}}"
    return git.query("rev-parse", "--verify", "--quiet", ref) if remote and branch else None


def _is_new(branches: Branches) -> bool:
    """Whether the remote has only sessions' branches, so that the base was never pushed to it."""
    return all(name.startswith(f"{BRANCH_PREFIX}/") for name in branches.tips)
