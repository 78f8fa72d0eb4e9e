"""Refuses work whose history would make a landing change more than the session did."""

import shlex
from itertools import pairwise

from nucleic.core.transcript.events import Place
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.merge.worktree_checks import changed_files
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal, named


def conflict_refusal(target: str, merged: history.Merged) -> Refusal:
    where = f" in {named(merged.conflicts)}" if merged.conflicts else ""
    message = f"It conflicts with {target}{where}."
    return Refusal("conflict", message, "hand it to the agent with --fix", merged.conflicts)


def require_landed_kept(git: Git, refs: Refs, work: str, target: str, tip: str) -> None:
    """Refuses work that would undo part of the session's last landing.

    Work is merged as if it followed that landing, so any landed change that it lacks would be
    reverted.
    """
    landed = history.landed_apart(git, refs, work, tip)
    if landed is None or history.is_ancestor(git, landed, work) or _was_rewritten(git, landed):
        return
    both = history.trial_merge(git, work, landed)
    if files := sorted({*changed_files(git, work, both.tree), *both.conflicts}):
        raise Refusal(
            "undoes_landed_work",
            f"Its HEAD has left the commit that it last landed, so it would undo what landed in "
            f"{named(files)}.",
            f"git -C {shlex.quote(git.cwd)} merge {shlex.quote(target)}",
            files,
        )


def require_base_held(git: Git, place: Place, work: str, target: str, tip: str) -> None:
    """Refuses a merge commit if the target lacks the session's base.

    Unlike a squash or a rebase, a merge commit cannot leave an ancestor out.
    """
    if base := history.base_apart(git, place.base_commit, work, tip):
        raise _foreign_commits_refusal(
            git,
            base,
            tip,
            f"A merge commit would bring in commits of {place.base} that {target} lacks",
            f"use --strategy squash or --strategy rebase, or bring {target} up to date first",
        )


def require_nothing_borrowed(
    git: Git, refs: Refs, place: Place, work: str, target: str, tip: str
) -> None:
    """Refuses to carry commits of the session's own target into a different branch.

    The session's diff does not show the commits that it merged in, so nobody reviewed them.
    """
    own = history.branch_tip(git, place.target)
    if own is None or target == place.target:
        return
    known = (tip, place.base_commit, history.landed_tip(git, refs, own))
    for shared in history.merge_bases(git, work, own):
        if not any(commit and history.is_ancestor(git, shared, commit) for commit in known):
            raise _foreign_commits_refusal(
                git,
                shared,
                tip,
                f"It has merged commits of {place.target} that {target} lacks",
                f"land it on {place.target}, or merge {place.target} into {target} first",
            )


def _foreign_commits_refusal(git: Git, commit: str, tip: str, what: str, fix: str) -> Refusal:
    fork = next(iter(history.merge_bases(git, commit, tip)), tip)
    files = list(changed_files(git, fork, commit))
    where = f", which change {named(files)}" if files else ""
    return Refusal("foreign_commits", f"{what}{where}.", fix, files)


def _was_rewritten(git: Git, commit: str) -> bool:
    """Whether HEAD came from `commit` by amends and rebases, with no checkout or reset."""
    moves = git.query("log", "-g", "--no-show-signature", "--format=%H %gs", "HEAD", "--") or ""
    for (new, _, how), (old, _, _) in pairwise(line.partition(" ") for line in moves.split("\n")):
        if new != old and how.startswith(("checkout:", "reset:")):
            return False
        if old == commit:
            return True
    return False
