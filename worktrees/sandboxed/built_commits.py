"""Checks and signs the commits that a merge or a rebase built in a sandbox.

Set-up and hooks run there, and so does the agent's code, which could have built any commit at all.
"""

import os
import re
from dataclasses import dataclass

from nucleic.processes.sandbox.records import Record
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint
from nucleic.worktrees.history import is_ancestor
from nucleic.worktrees.merge.worktree_checks import changed_files
from nucleic.worktrees.refusals import Refusal, named
from nucleic.worktrees.sandboxed.receiving import take_large_files

_AUTHOR = re.compile(r"^author (.*) <(.*)> (.*)$", re.M)


@dataclass(frozen=True)
class Expected:
    onto: str  # The commit that the result must descend from.
    tree: str  # The files that it must have.
    parents: tuple[str, ...] = ()  # Its exact parents, unless it is the last commit of a rebase.


def accepted(git: Git, scratch: Record, commit: str, expected: Expected) -> str:
    """Returns the commit to land. `git` is for the real repository, which has the objects."""
    if files := list(changed_files(git, expected.tree, commit)):
        raise Refusal(
            "commit_failed",
            f"A hook or the set-up changed {named(files)} while the result was committed. In a "
            "sandbox, only the files that you could review may land.",
            "ask its agent to run the hooks and keep their changes, and try again",
            files,
        )
    found = tuple(git.run("rev-parse", f"{commit}^@").split())
    if found != (expected.parents or found) or not is_ancestor(git, expected.onto, commit):
        message = "A hook or the set-up changed the history that the result is based on."
        raise Refusal("commit_failed", message, "look at what the session changed in them")
    take_large_files(scratch)
    if git.query("config", "--type=bool", "commit.gpgSign") != "true":
        return commit
    known = (f"^{each}" for each in (expected.onto, *expected.parents))
    signed: dict[str, str] = {}
    for row in git.run(
        "rev-list", "--reverse", "--topo-order", "--parents", commit, *known
    ).splitlines():
        unsigned, *parents = row.split()
        signed[unsigned] = _signed(git, unsigned, [signed.get(each, each) for each in parents])
    return signed.get(commit, commit)


def _signed(git: Git, commit: str, parents: list[str]) -> str:
    """Makes the commit again out here, because the user's key is not in the sandbox."""
    head, _, message = git.output("cat-file", "commit", commit).partition(b"\n\n")
    author = {
        f"GIT_AUTHOR_{what}": value
        for values in _AUTHOR.findall(os.fsdecode(head))
        for what, value in zip(("NAME", "EMAIL", "DATE"), values, strict=True)
    }
    options = ("--gpg-sign", *(word for parent in parents for word in ("-p", parent)))
    done = git.having(**author).attempt(
        "commit-tree", *options, f"{commit}^{{tree}}", stdin=message, timeout_s=WORK_TIMEOUT_S
    )
    if done.code != 0:
        fix = "fix the problem in its output"
        raise Refusal("commit_failed", "Git could not sign the commit.", fix, (), complaint(done))
    return done.stdout.decode().strip()
