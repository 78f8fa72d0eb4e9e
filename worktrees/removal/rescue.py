"""Saves what a removal would lose. It deletes nothing, so it can be interrupted and repeated."""

import os
import shlex
import shutil
from pathlib import Path

from nucleic.core.transcript.events import Place
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.removal.unsaved_work import UnsavedWork
from nucleic.worktrees.snapshots.capture import Work, private_commit


def keep_commits(git: Git, refs: Refs, place: Place, unsaved: UnsavedWork) -> bool:
    """Writes the rescue ref: a commit of the worktree's files on top of HEAD.

    Returns whether the ref exists afterwards.
    """
    latest, earlier = (
        git.query("rev-parse", "-q", "--verify", r) for r in (refs.latest, refs.rescue)
    )
    files = unsaved.work.commit if unsaved.work else latest or unsaved.head or unsaved.branch_tip
    if files is None:
        return earlier is not None
    staged = unsaved.staged and private_commit(git, unsaved.staged, [unsaved.head], "Staged files")
    parents = [unsaved.head, unsaved.branch_tip, files, staged, latest, earlier]
    message = f"Rescue {place.branch}\n\nThe branch was at {unsaved.branch_tip or 'no commit'}."
    tree = f"{files}^{{tree}}"
    if earlier is not None and unsaved.work and _only_lacks_files(git, earlier, unsaved.work):
        tree = f"{earlier}^{{tree}}"
    commit = private_commit(git, tree, parents, message)
    git.run("update-ref", refs.rescue, commit)
    return True


def keep_files(git: Git, place: Place, unsaved: UnsavedWork, folder: Path) -> None:
    """Copies into `folder` what the rescue ref cannot hold.

    Files go under files/, at their path in the worktree. Submodules that are not checked out go
    under modules/.
    """
    paths = [*unsaved.ignored, *(path for each in unsaved.left_out for path in each.paths)]
    if paths or unsaved.nested:
        folder.parent.mkdir(0o700, exist_ok=True)
    for path in paths:
        _duplicate(Path(place.worktree, path), folder / "files" / path)
    for inner in unsaved.nested:
        if inner.path is not None:
            _duplicate(Path(place.worktree, inner.path), folder / "files" / inner.path)
    for inner in unsaved.nested:
        if "modules" in inner.git_dir.parts and inner.git_dir.is_relative_to(place.git_dir):
            name = "/".join(inner.git_dir.relative_to(place.git_dir).parts[3:])
            home = folder / "files" / inner.path if inner.path else folder / "modules" / name
            _make_standalone(git, inner.git_dir, home / ".git")


def restore_command(place: Place, refs: Refs, folder: Path) -> str:
    """Returns a shell command that restores the work in a worktree beside the user's checkout.

    What was uncommitted stays uncommitted.
    """
    label = f"rescued-{refs.session_id}"
    there = f"{place.repo}-{label}"
    steps = [
        ["git", "-C", place.repo, "worktree", "add", "-b", label, there, f"{refs.rescue}^"],
        ["git", "-C", there, "restore", "--source", refs.rescue, "."],
    ]
    if (folder / "files").is_dir():
        steps.append(["cp", "-RPpf", f"{folder}/files/.", there])
    return " && ".join(map(shlex.join, steps))


def _only_lacks_files(git: Git, earlier: str, work: Work) -> bool:
    """Whether the work differs from an earlier rescue only by deleted files.

    That happens after a teardown that cleans up, and a restore should still bring the files back.
    """
    is_same_head = git.query("rev-parse", "--verify", "--quiet", f"{earlier}^") == work.head
    return is_same_head and not git.run("diff-tree", "-r", "--diff-filter=d", earlier, work.tree)


def _make_standalone(git: Git, git_dir: Path, target: Path) -> None:
    """Copies a submodule's repository out of the worktree's git folder, which will be deleted."""
    if target.is_file():
        target.unlink()
    _duplicate(git_dir, target)
    git.attempt("config", "--file", str(target / "config"), "--unset", "core.worktree")


def _duplicate(source: Path, target: Path) -> None:
    """Copies a file or folder, by hard links where possible, which are quick and need no space."""
    if source.is_dir() and not source.is_symlink():
        target.mkdir(parents=True, exist_ok=True)
        for child in source.iterdir():
            _duplicate(child, target / child.name)
        return
    if target.name == ".git" and target.is_dir():
        return  # An earlier attempt has put the repository in place of this link to it.
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    if source.is_symlink():
        target.symlink_to(source.readlink())
    elif source.is_file():  # Sockets and pipes have no content to keep.
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)
