"""Fetches one branch of a remote, without changing any of the user's refs."""

import os

from nucleic.core.errors import NucleicError
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint

_ONLY_OBJECTS = ("--no-tags", "--no-write-fetch-head", "--refmap=", "--no-recurse-submodules")


def fetch_branch(git: Git, remote: str, branch: str) -> str:
    """Returns the branch's commit. `remote` is a name or a URL.

    No ref holds the commit afterwards, but git keeps new objects for two weeks.
    """
    ref = f"refs/nucleic-fetch/{os.urandom(8).hex()}"
    words = ("--quiet", "--no-prune", *_ONLY_OBJECTS, "--", remote, f"refs/heads/{branch}:{ref}")
    try:
        done = git.attempt("fetch", *words, timeout_s=WORK_TIMEOUT_S)
        if done.code != 0:
            raise NucleicError(
                "fetch_failed",
                f"Cannot fetch {branch} from {remote}: {complaint(done)}",
                "fix the problem that git reports; it cannot ask for a password here",
            )
        return git.run("rev-parse", "--verify", f"{ref}^{{commit}}")
    finally:
        git.attempt("update-ref", "-d", ref)
