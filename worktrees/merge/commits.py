"""Makes real commits: in the user's name, through their hooks, and signed if they sign."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint
from nucleic.worktrees.refusals import Refusal
from nucleic.worktrees.snapshots.capture import Work
from nucleic.worktrees.snapshots.index_copies import copy_state_file

_UNCOMMITTED_STATE = ("index", "MERGE_HEAD", "MERGE_MODE", "MERGE_MSG")


def require_identity(git: Git) -> None:
    if not all(git.query("var", f"GIT_{who}_IDENT") for who in ("AUTHOR", "COMMITTER")):
        raise Refusal(
            "no_identity",
            "Git does not know whose name to commit in.",
            'git config --global user.name "Your Name" && '
            "git config --global user.email you@example.com",
        )


def commit(git: Git, message: str) -> str:
    """Commits the index."""
    options = ("--quiet", "--cleanup=whitespace", "--file=-")
    done = git.attempt("commit", *options, stdin=os.fsencode(message), timeout_s=WORK_TIMEOUT_S)
    if done.code != 0:
        how = "failed" if done.code is not None else f"took over {WORK_TIMEOUT_S:.0f} s"
        raise Refusal(
            "commit_failed",
            f"git commit {how}, with your hooks and signing.",
            "fix the problem in its output; if a hook rejects the message, give another with -m",
            output=complaint(done),
        )
    return git.run("rev-parse", "HEAD")


@contextlib.contextmanager
def leftovers_committed(git: Git, work: Work, message: str) -> Iterator[str]:
    """Commits any uncommitted work, and yields the commit that holds all of it.

    An error inside the block undoes that commit.
    """
    if work.is_committed:
        yield work.head
        return
    require_identity(git)
    folder = git.state_folder()
    with tempfile.TemporaryDirectory(prefix="nucleic-", dir=git.own_folder()) as saved:
        for name in _UNCOMMITTED_STATE:
            copy_state_file(folder, name, Path(saved))
        git.run("read-tree", "--reset", work.tree, timeout_s=WORK_TIMEOUT_S)
        made = None
        try:
            made = commit(git, message)
            yield made
        except (NucleicError, OSError):
            back = ("update-ref", "-m", "nucleic: not landed", "HEAD", work.head)
            if made is None or git.query(*back, made) is not None:
                for file in Path(saved).iterdir():
                    file.replace(folder / file.name)
            raise
