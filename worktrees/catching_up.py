"""Starts a merge of the target in a session's worktree, for its agent to finish."""

import os

from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint
from nucleic.worktrees.history import descending_from, is_ancestor, landed_apart
from nucleic.worktrees.readiness import admin_dir, changed_submodules, unmerged_files
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal

_LEFT_OPEN = ("--no-commit", "--no-ff", "--no-squash", "--no-autostash", "--no-overwrite-ignore")


def start_merge(git: Git, refs: Refs, repo: str, tip: str) -> list[str]:
    """All work must be committed. Returns the files that conflict."""
    if is_ancestor(git, tip, "HEAD"):
        return []
    # Told what has landed, git finds only the true conflicts. The commit gets the real parent.
    theirs = descending_from(git, tip, landed_apart(git, refs, "HEAD", tip))
    base = git.run("merge-base", "HEAD", theirs)
    done = git.attempt(
        "merge", *_LEFT_OPEN, "--no-verify-signatures", theirs, timeout_s=WORK_TIMEOUT_S
    )
    merge_head = admin_dir(git) / "MERGE_HEAD"
    if not merge_head.exists():
        raise Refusal(
            "handover_failed",
            "It could not be handed to the agent, because git would not merge in its worktree.",
            "deal with what it printed",
            output=complaint(done),
        )
    merge_head.write_text(f"{tip}\n")
    for path, commit in changed_submodules(git, base, tip).items():
        _follow_submodule(git, repo, path, commit)
    return unmerged_files(git)


def _follow_submodule(git: Git, repo: str, path: str, commit: str) -> None:
    """A merge leaves its files behind, which the next commit would take for a change back."""
    if os.path.exists(os.path.join(git.cwd, path, ".git")):
        inner = Git.at_root(os.path.join(git.cwd, path), git.env)
        inner.attempt("fetch", "--quiet", os.path.join(repo, path), commit)
        git.attempt("submodule", "update", "--checkout", "--", path, timeout_s=WORK_TIMEOUT_S)
