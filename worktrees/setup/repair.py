"""Rebuilds a worktree that was deleted, and reconnects one whose repository was moved."""

import os
from collections.abc import Mapping
from pathlib import Path

from nucleic.core.transcript.events import Place
from nucleic.worktrees import history
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.sandboxed import inner_repository
from nucleic.worktrees.sandboxed.inner_repository import Owner
from nucleic.worktrees.setup import creation
from nucleic.worktrees.setup.populate import submodules_of
from nucleic.worktrees.snapshots import checkpoints, restore
from nucleic.worktrees.snapshots.capture import snapshot


def rebuild(
    place: Place, refs: Refs, env: Mapping[str, str], sandbox: Owner | None = None
) -> tuple[str, list[str]]:
    """Rebuilds the worktree from its last checkpoint. Its path must be free.

    Returns git's folder for the worktree, and warnings.
    """
    repo = Git.of_repository(place.git_dir, env)
    checkpoint = checkpoints.find(repo, refs.latest)
    worktree = Git.at_root(place.worktree, env)
    if admin_dirs := creation.admin_folders(place):  # Git still has its HEAD and its index.
        admin_dir = str(admin_dirs[0])
        os.makedirs(place.worktree, exist_ok=True)
        _link_worktree(place, admin_dirs[0], env, sandbox)
        if not (worktree.state_folder() / "index").exists():
            worktree.run("read-tree", "HEAD", timeout_s=WORK_TIMEOUT_S)
    else:
        start = checkpoints.head_of(repo, checkpoint) if checkpoint else place.base_commit
        is_there = history.branch_tip(repo, place.branch) is not None
        branch = [place.branch] if is_there else ["--no-track", "-b", place.branch, start]
        admin_dir = creation.add_worktree(repo, place, *branch, sandbox=sandbox)
        reset = ("reset", "--hard", "--quiet", "--no-recurse-submodules")
        worktree.run(*reset, timeout_s=WORK_TIMEOUT_S)
    files, warnings = _last_files(worktree, checkpoint)
    plan = restore.plan(worktree, snapshot(worktree, for_checkpoint=True), files)
    restore.carry_out(worktree, plan, lambda: None)
    return admin_dir, warnings


def reconnect(place: Place, env: Mapping[str, str], sandbox: Owner | None = None) -> str | None:
    """Links the worktree to its moved repository, and returns git's folder for the worktree.

    `place` names the repository's new location.
    """
    if place.in_place:
        return Git(place.worktree, env).run("rev-parse", "--absolute-git-dir")
    if not (admin_dirs := creation.admin_folders(place)):
        return None
    if os.path.isdir(place.worktree):
        _link_worktree(place, admin_dirs[0], env, sandbox)
        if sandbox is None:  # A sandbox keeps its submodules' git folders beside the worktree.
            _reconnect_submodules(Git.at_root(place.worktree, env), admin_dirs[0])
    return str(admin_dirs[0])


def _last_files(git: Git, checkpoint: str | None) -> tuple[str, list[str]]:
    """Returns the checkpoint's files merged with any later commits, and warnings."""
    if checkpoint is None:
        return "HEAD", []
    if history.is_ancestor(git, "HEAD", checkpoint):
        return checkpoint, []
    merged = history.trial_merge(git, checkpoint, git.run("rev-parse", "HEAD"))
    if merged.is_clean:
        return merged.tree, []
    warning = (
        "Its last checkpoint conflicts with later commits, so it has the files of those commits. "
        f"The checkpoint is the commit {checkpoint[:12]}."
    )
    return "HEAD", [warning]


def _reconnect_submodules(git: Git, admin_dir: Path) -> None:
    """Relinks each submodule and its git folder, as a move breaks their relative paths."""
    for name, path in submodules_of(git).items():
        folder, own_dir = Path(git.cwd, path), admin_dir / "modules" / name
        if (folder / ".git").is_file() and own_dir.is_dir():
            _link(folder, own_dir)
            git.run("config", "--file", str(own_dir / "config"), "core.worktree", str(folder))
            _reconnect_submodules(Git.at_root(str(folder), git.env), own_dir)


def _link_worktree(
    place: Place, admin_dir: Path, env: Mapping[str, str], sandbox: Owner | None
) -> None:
    if sandbox is None:
        _link(Path(place.worktree), admin_dir)
    else:
        inner_repository.attach(place, sandbox, str(admin_dir), env)


def _link(worktree: Path, admin_dir: Path) -> None:
    (worktree / ".git").write_bytes(b"gitdir: " + os.fsencode(admin_dir) + b"\n")
