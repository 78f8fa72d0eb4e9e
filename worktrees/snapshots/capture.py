"""Stores a worktree's files as git objects, without touching its index, HEAD or branch."""

from collections.abc import Sequence
from dataclasses import dataclass

from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, nul_list
from nucleic.worktrees.sandboxed import inner_repository
from nucleic.worktrees.snapshots.index_copies import private_index
from nucleic.worktrees.snapshots.size_limits import LeftOut
from nucleic.worktrees.snapshots.staging import stage_all

PRIVATE_EMAIL = "nucleic@localhost"
_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Nucleic"), ("EMAIL", PRIVATE_EMAIL))
}


@dataclass(frozen=True)
class Work:
    head: str  # The real HEAD, whichever branch the agent has moved to.
    tree: str  # Every file that is not ignored, committed or not.
    # This is `tree` as a commit whose parents are HEAD and any merge under way. It is HEAD itself
    # if nothing is uncommitted.
    commit: str
    merging: str | None = None  # The other side of a merge under way.
    left_out: tuple[LeftOut, ...] = ()  # These are in the worktree, but not in `tree`.

    @property
    def is_committed(self) -> bool:
        return self.commit == self.head


def snapshot(git: Git, *, for_checkpoint: bool = False) -> Work:
    """Stores the worktree's files as git objects. `git` must run at the worktree's root.

    `staging.stage_all` decides which files are left out.
    """
    if (sandbox := git.sandbox) is not None:
        # Someone may next run `git rebase main` there, and it must not be the `main` of long ago.
        inner_repository.refresh_refs(sandbox, git.env)
    head, head_tree = git.run("rev-parse", "HEAD", "HEAD^{tree}").split()
    with private_index(git) as private:
        left_out = tuple(stage_all(private, for_checkpoint=for_checkpoint))
        tree = private.run("write-tree")
    merging = git.query("rev-parse", "--verify", "--quiet", "MERGE_HEAD")
    if tree == head_tree and merging is None:
        return Work(head, tree, head, None, left_out)
    commit = private_commit(git, tree, [head, merging], "Uncommitted work")
    return Work(head, tree, commit, merging, left_out)


def committed(git: Git) -> Work:
    """Returns the work of a worktree that is known to have nothing uncommitted."""
    head, tree = git.run("rev-parse", "HEAD", "HEAD^{tree}").split()
    return Work(head, tree, head)


def with_large_files(git: Git, work: Work) -> str:
    """Returns a commit of the work that also holds its large files, for a temporary store."""
    large = nul_list(each.label for each in work.left_out if each.is_large_file)
    if not large:
        return work.commit
    with private_index(git) as private:
        private.run("read-tree", work.tree, timeout_s=WORK_TIMEOUT_S)
        update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        private.attempt(*update, stdin=large, timeout_s=WORK_TIMEOUT_S)
        return private_commit(git, private.run("write-tree"), [work.commit], "Large files")


def private_commit(git: Git, tree: str, parents: Sequence[str | None], message: str) -> str:
    """Makes a commit for Nucleic's own refs or a trial merge.

    It never lands, so it needs no hook and no signature.
    """
    flags = [word for parent in dict.fromkeys(parents) if parent for word in ("-p", parent)]
    return git.having(**_IDENTITY).run("commit-tree", "--no-gpg-sign", *flags, "-m", message, tree)
