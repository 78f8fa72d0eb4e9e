"""Starts a merge of the target in a session's worktree, or words a rebase, for its agent."""

import os
import shlex

from nucleic.core.transcript.events import Place
from nucleic.store.files import replace_file
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint
from nucleic.worktrees.history import base_apart, descending_from, is_ancestor, landed_apart
from nucleic.worktrees.merge.worktree_checks import changed_submodules
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal, named
from nucleic.worktrees.review.unresolved import unmerged_files
from nucleic.worktrees.setup.populate import users_submodule

_LEFT_OPEN = ("--no-commit", "--no-ff", "--no-squash", "--no-autostash", "--no-overwrite-ignore")


def start_merge(git: Git, refs: Refs, repo: str, tip: str, session_base: str | None) -> list[str]:
    """Starts the merge and returns the files that conflict. All work must be committed.

    The merge takes out what `session_base` has and `tip` lacks.
    """
    if is_ancestor(git, tip, "HEAD"):
        return []
    # Merge a stand-in commit that descends from what has landed, so that git finds only true
    # conflicts. MERGE_HEAD is then set to the real parent.
    landed = landed_apart(git, refs, "HEAD", tip)
    theirs = descending_from(git, tip, landed, base_apart(git, session_base, "HEAD", tip))
    base = git.run("merge-base", "HEAD", theirs)
    done = git.attempt(
        "merge", *_LEFT_OPEN, "--no-verify-signatures", theirs, timeout_s=WORK_TIMEOUT_S
    )
    merge_head = git.state_folder() / "MERGE_HEAD"
    if not merge_head.exists():
        raise Refusal(
            "handover_failed",
            "It could not be handed to the agent, because git refused to merge in its worktree.",
            "fix the problem in its output",
            output=complaint(done),
        )
    replace_file(merge_head, f"{tip}\n".encode(), durable=False)
    behind = [p for p in changed_submodules(git, base, tip) if not follow_submodule(git, repo, p)]
    if behind:
        git.run("merge", "--abort", timeout_s=WORK_TIMEOUT_S)
        raise Refusal(
            "handover_failed",
            f"It was not handed to the agent, because the target's commit of the submodule "
            f"{named(behind)} cannot be checked out.",
            f"run git submodule update in {repo}, and try again",
            behind,
        )
    return unmerged_files(git)


def rebase_command(git: Git, refs: Refs, place: Place, head: str, target: str, tip: str) -> str:
    """Returns the command that rebases only the session's own, unlanded commits onto `target`."""
    since = landed_apart(git, refs, head, tip) or base_apart(git, place.base_commit, head, tip)
    return shlex.join(["git", "rebase", *(["--onto", target, since] if since else [target])])


def follow_submodule(git: Git, repo: str, path: str) -> bool:
    """Checks out the submodule's merged commit, and returns whether that worked.

    A merge does not update a submodule's files, so the next commit would move the submodule back.
    """
    merged = git.query("rev-parse", "--verify", "--quiet", f":0:{path}")
    if merged is None or not os.path.exists(os.path.join(git.cwd, path, ".git")):
        return True
    inner = Git.at_root(os.path.join(git.cwd, path), git.env)
    if (users := users_submodule(git, repo, path)) is not None:
        inner = inner.reading(users)
    for source in filter(None, (users, "origin")):
        if inner.query("cat-file", "-e", merged) is None:
            inner.attempt("fetch", "--quiet", source, merged, timeout_s=WORK_TIMEOUT_S)
    return inner.query("checkout", "--quiet", "--detach", merged) is not None
