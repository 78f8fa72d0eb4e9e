"""Makes a removed session's worktree, branch and refs again, from what `rescue.py` saved."""

import os
from collections.abc import Mapping
from pathlib import Path

from nucleic.core.transcript.events import Place
from nucleic.store.files import delete_tree, replace_file
from nucleic.worktrees import history
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git
from nucleic.worktrees.removal import copying, ignored_files
from nucleic.worktrees.removal.rescue import Rescued
from nucleic.worktrees.sandboxed.inner_repository import Owner
from nucleic.worktrees.setup import creation
from nucleic.worktrees.setup.populate import populate_worktree


def can_use_branch(git: Git, branch: str, rescued: Rescued) -> bool:
    """Whether an existing branch is the session's own, which its removal left as it was."""
    is_checked_out = f"branch refs/heads/{branch}" in git.run(
        "worktree", "list", "--porcelain", "-z"
    ).split("\0")
    return history.branch_tip(git, branch) == rescued.branch_tip and not is_checked_out


def recreate(
    place: Place, rescued: Rescued, env: Mapping[str, str], sandbox: Owner | None
) -> tuple[str, list[str]]:
    """Fills the empty folder at `place.worktree`. What was uncommitted stays uncommitted.

    Returns git's folder for the worktree, and warnings.
    """
    repo, worktree = Git.of_repository(place.git_dir, env), Git.at_root(place.worktree, env)
    if history.branch_tip(repo, place.branch) is None:
        repo.run("branch", "--no-track", place.branch, rescued.branch_tip)
    is_on_branch = rescued.head == rescued.branch_tip
    start = [place.branch] if is_on_branch else ["--detach", rescued.head]
    admin_dir = creation.add_worktree(repo, place, *start, sandbox=sandbox)
    for step in (
        ("read-tree", "--reset", "-u", "--no-recurse-submodules", rescued.commit),
        ("read-tree", "--reset", rescued.index),
    ):
        worktree.run(*step, timeout_s=WORK_TIMEOUT_S)
    if rescued.merging is not None:
        replace_file(
            worktree.state_folder() / "MERGE_HEAD", f"{rescued.merging}\n".encode(), durable=False
        )
    warnings = populate_worktree(place.repo, place.worktree, env)
    if not is_on_branch:
        warnings.append(
            f"Its agent had left its branch, so HEAD is detached at {rescued.head[:10]}."
        )
    return admin_dir, warnings


def put_back_files(git: Git, saved: Path, manifest: Path) -> None:
    """Copies in the files that git could not keep. `git` runs at the root of the new worktree.

    They go on counting as unsaved work, so that a later removal rescues them again.
    """
    ignored_files.remember(git, manifest)
    if not saved.is_dir():
        return
    for parent, folders, _ in os.walk(saved):
        if ".git" in folders:  # A rescued submodule replaces the one that was just checked out.
            folders.clear()
            path = os.path.relpath(parent, saved)
            if copying.is_inside(Path(git.cwd), path) and Path(git.cwd, path).is_dir():
                delete_tree(Path(git.cwd, path))
    copying.copy_contents(saved, Path(git.cwd), may_link=False)
    ignored_files.mark_as_work(manifest, ignored_files.changed_since_set_up(git, manifest))
