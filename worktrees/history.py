"""Compares a session's work with a branch: what is new, and what merging it would give.

A squash or a rebase leaves no trace of the session's commits in the branch, so git would treat
landed work as new and find false conflicts. A ref therefore records the commit that each landing
was made from. The ref is written before the landing, and counts only while the branch contains the
result or its patch. That keeps it correct after a crash, and after the user undoes a landing.
"""

import os
from dataclasses import dataclass

from nucleic.core.errors import NucleicError
from nucleic.core.transcript.events import Place
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.snapshots.capture import private_commit

# These options show the changes to the files themselves, whatever the user's diff settings.
PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--find-renames")


@dataclass(frozen=True)
class Merged:
    tree: str  # Holds conflict markers unless the merge is clean.
    is_clean: bool
    conflicts: tuple[str, ...]


@dataclass(frozen=True)
class Totals:
    files_changed: int
    lines_added: int
    lines_removed: int


@dataclass(frozen=True)
class _Landing:
    result: str  # The landed commit, as it now appears in the target.
    source: str  # The session's commit that the result was made from.


def branch_tip(git: Git, branch: str | None) -> str | None:
    ref = f"refs/heads/{branch}^{{commit}}"
    return None if branch is None else git.query("rev-parse", "--verify", "--quiet", ref)


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    return git.query("merge-base", "--is-ancestor", older, newer) is not None


def merge_bases(git: Git, one: str, other: str) -> list[str]:
    return sorted((git.query("merge-base", "--all", one, other) or "").split())


def landed_tip(git: Git, refs: Refs, target: str) -> str | None:
    """Returns the session's latest commit whose work has landed in the commit `target`."""
    latest = _latest_landing(git, refs, target)
    return latest.source if latest else None


def landed_commit(git: Git, refs: Refs, target: str) -> str | None:
    """Returns the commit of `target` that the session's latest landing made."""
    latest = _latest_landing(git, refs, target)
    return latest.result if latest else None


def landed_apart(git: Git, refs: Refs, work: str, target: str) -> str | None:
    """Like `landed_tip`, but returns None if `work` has since merged that landing.

    Git then finds the right merge base by itself.
    """
    latest = _latest_landing(git, refs, target)
    return None if latest is None or is_ancestor(git, latest.result, work) else latest.source


def _latest_landing(git: Git, refs: Refs, target: str) -> _Landing | None:
    listed = git.run("for-each-ref", "--format=%(refname:lstrip=-1) %(objectname)", refs.landings)
    latest: _Landing | None = None
    for result, source in map(str.split, listed.splitlines()):
        held = equivalent_in(git, result, target)
        if held and (latest is None or is_ancestor(git, latest.result, held)):
            latest = _Landing(held, source)
    return latest


def equivalent_in(git: Git, commit: str, target: str) -> str | None:
    """Returns `commit` as `target` contains it, or None if `target` does not.

    After a reword or a rebase, that is another commit with the same patch.
    """
    if is_ancestor(git, commit, target):
        return commit
    sides = (f"{commit}...{target}", f"^{commit}^", "--")
    marked = git.query("rev-list", "--cherry-mark", "--right-only", "--no-merges", *sides) or ""
    return next((line[1:] for line in marked.split() if line.startswith("=")), None)


def base_apart(git: Git, base: str | None, work: str, target: str) -> str | None:
    """Returns the session's base commit if `work` contains it and `target` does not."""
    if base is None or base == target or is_ancestor(git, base, target):
        return None
    return base if is_ancestor(git, base, work) else None


def descending_from(git: Git, commit: str, *ancestors: str | None) -> str:
    """Returns a commit with the files of `commit`, which also descends from `ancestors`."""
    if not any(ancestors):
        return commit
    return private_commit(git, f"{commit}^{{tree}}", [commit, *ancestors], "Note what has landed")


def trial_merge(git: Git, ours: str, theirs: str) -> Merged:
    """Merges two commits in the object store, without touching any index or file."""
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    finished = git.attempt("merge-tree", *options, ours, theirs, timeout_s=WORK_TIMEOUT_S)
    tree, *files = os.fsdecode(finished.stdout).split("\0")
    if finished.code not in (0, 1) or not tree:
        raise NucleicError(
            "git_failed",
            f"git cannot merge them: {complaint(finished)}",
            "fix the problem that git reports",
        )
    # When a file conflicts with a folder, git renames the file to `PATH~SIDE`.
    names = (file.removesuffix(f"~{ours}").removesuffix(f"~{theirs}") for file in files if file)
    return Merged(tree, finished.code == 0, tuple(dict.fromkeys(names)))


def merge_onto(git: Git, refs: Refs, work: str, target: str, base: str | None = None) -> Merged:
    """Trial-merges onto `target` only the work since `base` that has not landed yet."""
    landed = landed_apart(git, refs, work, target)
    known = descending_from(git, target, landed, base_apart(git, base, work, target))
    return trial_merge(git, known, descending_from(git, work, landed))


def starting_point(git: Git, refs: Refs, place: Place, work: str, tip: str | None = None) -> str:
    """Returns the commit to diff the session's work against.

    That is its base, plus whatever has since been merged between the session and its target.

    Pass `tip` to get the answer for a time when the target was at that commit.
    """
    target = None if place.in_place else tip or branch_tip(git, place.target)
    if target is None or target == place.base_commit:
        return place.base_commit
    landed = landed_apart(git, refs, work, target)
    known = descending_from(git, target, place.base_commit, landed)
    shared = git.query("merge-base", "--all", known, descending_from(git, work, landed))
    first, *others = (shared or place.base_commit).split()
    if others and git.query("rev-parse", "--verify", "--quiet", refs.base_replaced):
        first, *others = (commit for commit in (first, *others) if commit != place.base_commit)
    for other in others:
        merged = trial_merge(git, first, other)
        if merged.is_clean:
            first = private_commit(git, merged.tree, [first, other], "Starting point")
    return first


def totals(git: Git, old: str, new: str) -> Totals:
    listed = git.run("diff-tree", "-r", "--numstat", "-z", *PLAIN_DIFF, old, new)
    fields, files, added, removed = iter(listed.split("\0")[:-1]), 0, 0, 0
    for field in fields:
        more, fewer, path = field.split("\t", 2)
        if not path:  # A rename, whose two paths follow.
            next(fields), next(fields)
        files += 1
        if more != "-":  # Binary files have no lines.
            added, removed = added + int(more), removed + int(fewer)
    return Totals(files, added, removed)
