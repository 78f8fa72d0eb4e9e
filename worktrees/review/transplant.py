"""Moves changes from one commit onto another, so that a diff shows only what sessions did."""

from collections.abc import Sequence

from nucleic.worktrees.git import Git, nul_list
from nucleic.worktrees.history import trial_merge
from nucleic.worktrees.review import patches
from nucleic.worktrees.scratch import scratch_folder
from nucleic.worktrees.snapshots.capture import private_commit


def transplant(
    git: Git, old: str, new: str, onto: str, *, prefer: str | None = None
) -> tuple[str, Sequence[str]]:
    """Applies the change from `old` to `new` onto `onto`, and returns the tree and the conflicts.

    Each conflicting file is taken whole from `prefer`, or else from `new`, so the tree holds no
    conflict markers.
    """
    base = private_commit(git, f"{old}^{{tree}}", [], "Base")
    ours, theirs = (private_commit(git, f"{c}^{{tree}}", [base], "Side") for c in (onto, new))
    merged = trial_merge(git, ours, theirs)
    if not merged.conflicts:
        return merged.tree, ()
    return with_files_of(git, merged.tree, prefer or new, set(merged.conflicts)), merged.conflicts


def with_files_of(git: Git, tree: str, source: str, paths: set[str]) -> str:
    """Returns `tree` with each of the paths as `source` has it, or deleted if `source` lacks it."""
    entries = (e for e in patches.entries(git, tree, source) if e.path in paths)
    rows = nul_list(f"{e.new_mode} {e.new_object}\t{e.path}" for e in entries)
    with scratch_folder() as folder:
        index = git.having(GIT_INDEX_FILE=str(folder / "index"))
        index.run("read-tree", tree)
        index.run("update-index", "-z", "--index-info", stdin=rows)
        return index.run("write-tree")


def combined(git: Git, changes: Sequence[tuple[str, str]]) -> tuple[str, str]:
    """Combines several (old, new) changes into one, without what others did between them."""
    (old, new), *later = changes
    for before, after in later:
        new, _ = transplant(git, before, after, new)
    return old, new
