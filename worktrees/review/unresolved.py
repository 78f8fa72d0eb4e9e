"""Finds the conflicts in a worktree that nobody has resolved, whether they are committed or not."""

import os
from collections import Counter
from collections.abc import Sequence

from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, nul_list
from nucleic.worktrees.history import trial_merge
from nucleic.worktrees.review import patches
from nucleic.worktrees.snapshots.capture import Work

_MARKER = "^(<{7,}|>{7,}) "
HANDED_OVER = "nucleic-conflicts"
_PATHS_IN_ONE_COMMAND = 200


def unmerged_files(git: Git) -> list[str]:
    return _paths(git.run("ls-files", "-z", "--unmerged"))


def remember_conflicts(git: Git, files: Sequence[str]) -> None:
    """Records which files had a conflict, as git forgets that at the next checkout or reset."""
    git.path_of(HANDED_OVER).write_bytes(nul_list(files))


def unresolved_files(git: Git, work: Work, start: str) -> list[str]:
    """Lists the files whose conflicts are not resolved.

    Removing the markers counts as resolving, because a sandboxed agent may be unable to stage.

    `start` is the commit that the session's work is compared with.
    """
    unmerged = unmerged_files(git)
    suspects = {*unmerged, *_paths(git.run("ls-files", "-z", "--resolve-undo"))}
    if (remembered := git.path_of(HANDED_OVER)).exists():
        suspects.update(os.fsdecode(remembered.read_bytes()).split("\0")[:-1])
    files = _with_new_markers(git, work, start, suspects) if suspects else set()
    if unmerged and work.merging:
        # A binary or deleted file has no markers. If it is as git left it, no side was chosen.
        left_by_git = trial_merge(git, work.head, work.merging).tree
        files |= set(unmerged) - {e.path for e in patches.entries(git, left_by_git, work.tree)}
    return sorted(files)


def _with_new_markers(git: Git, work: Work, start: str, suspects: set[str]) -> set[str]:
    """Returns the files that have more conflict markers than either side of the merge had.

    Markers are counted because a file about conflicts may have had some all along.
    """
    if not (now := _markers(git, work.tree, suspects)):
        return set()
    if work.merging:
        sides = [work.head, work.merging]
    else:
        last_merge = ("rev-list", "--merges", "--parents", "-1", work.head, f"^{start}", "--")
        sides = git.run(*last_merge).split()[1:] or [start]
    before = [_markers(git, side, set(now)) for side in sides]
    return {path for path, count in now.items() if all(count > side[path] for side in before)}


def _markers(git: Git, tree: str, paths: set[str]) -> Counter[str]:
    """Counts the conflict marker lines in each file, with one git process for all of them."""
    only = sorted(paths) if len(paths) <= _PATHS_IN_ONE_COMMAND else []
    search = ("grep", "--no-color", "--no-recurse-submodules", "-z", "--count", "-E", _MARKER)
    found = git.having(GIT_LITERAL_PATHSPECS="1").attempt(
        *search, tree, "--", *only, timeout_s=WORK_TIMEOUT_S
    )
    counts: Counter[str] = Counter()
    # Each row is "TREE:PATH", a NUL, the count and a line feed. A path may hold a line feed too.
    name, *rest = os.fsdecode(found.stdout).split("\0")
    for field in rest:
        count, _, following = field.partition("\n")
        if (path := name.removeprefix(f"{tree}:")) in paths:
            counts[path] = int(count)
        name = following
    return counts


def _paths(staged: str) -> list[str]:
    return list(dict.fromkeys(entry.split("\t", 1)[1] for entry in staged.split("\0") if entry))
