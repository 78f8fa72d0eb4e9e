"""A worktree's files as git objects, taken without touching its index, HEAD or branch."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nucleic.worktrees.git import WORK_TIMEOUT_S, Git

_ADD_TRIES = 4
_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Nucleic"), ("EMAIL", "nucleic@localhost"))
}


@dataclass(frozen=True)
class Work:
    head: str  # The real HEAD, whichever branch the agent has moved to.
    tree: str  # All that is not ignored, committed or not.
    commit: str  # That tree on top of HEAD, and of a merge under way. HEAD itself if that is all.
    merging: str | None = None  # The other side of a merge under way.

    @property
    def is_committed(self) -> bool:
        return self.commit == self.head


def snapshot(git: Git) -> Work:
    """`git` stands at the worktree's root. Raises if any file cannot be taken."""
    head, head_tree = git.run("rev-parse", "HEAD", "HEAD^{tree}").split()
    with everything_staged(git) as private:
        tree = private.run("write-tree")
    merging = git.query("rev-parse", "--verify", "--quiet", "MERGE_HEAD")
    if tree == head_tree and merging is None:
        return Work(head, tree, head)
    return Work(head, tree, private_commit(git, tree, [head, merging], "Uncommitted work"), merging)


@contextlib.contextmanager
def everything_staged(git: Git) -> Iterator[Git]:
    """Git on a private index that holds all that is not ignored."""
    with private_index(git) as private:
        listed = private.run("ls-files", "-v", "-z").split("\0")
        if assumed := [entry[2:] for entry in listed if entry[:1].islower()]:
            # Git was told not to look at these, so an edit to one would be missed.
            paths = os.fsencode("\0".join(assumed))
            private.run("update-index", "--no-assume-unchanged", "-z", "--stdin", stdin=paths)
        _add_all(private)
        yield private


def _add_all(git: Git) -> None:
    """Git gives up if a file goes between its listing and its reading, as under a working agent."""
    command = ("-c", "core.safecrlf=false", "add", "--all", "--sparse")
    for _ in range(_ADD_TRIES - 1):
        code = git.attempt(*command, timeout_s=WORK_TIMEOUT_S).code
        if code == 0:
            return
        if code is None:
            break
    git.run(*command, timeout_s=WORK_TIMEOUT_S)


@contextlib.contextmanager
def private_index(git: Git) -> Iterator[Git]:
    """Git on a copy of the index, which keeps its record of unchanged files and so is quick."""
    index = git.run("rev-parse", "--path-format=absolute", "--git-path", "index")
    with tempfile.TemporaryDirectory(prefix="nucleic-", dir=os.path.dirname(index)) as folder:
        copy = os.path.join(folder, "index")
        with contextlib.suppress(FileNotFoundError), open(index, "rb") as source:
            with open(copy, "wb") as target:
                shutil.copyfileobj(source, target)
            # Git trusts an entry only if its file is older than the index, so keep that time.
            written_ns = os.fstat(source.fileno()).st_mtime_ns
            os.utime(copy, ns=(written_ns, written_ns))
        yield git.having(GIT_INDEX_FILE=copy)


def private_commit(git: Git, tree: str, parents: Sequence[str | None], message: str) -> str:
    """For our own refs and trial merges. It never lands, so it needs no hook and no signature."""
    flags = [word for parent in dict.fromkeys(parents) if parent for word in ("-p", parent)]
    return git.having(**_IDENTITY).run("commit-tree", "--no-gpg-sign", *flags, "-m", message, tree)
