"""Compares a session's files with those that its check or its reviewer saw."""

import os
from collections.abc import Iterable, Mapping

from nucleic.store.home import SessionFolder
from nucleic.store.sessions import checked_files
from nucleic.store.transcript.loading import load
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git
from nucleic.worktrees.objects import quarantined
from nucleic.worktrees.snapshots.capture import snapshot

# A listing reads the times of this many paths for each session that has a verdict.
WATCHED_PATHS_MAX = 2_000


def compare_files(folder: SessionFolder, env: Mapping[str, str]) -> bool:
    """Returns whether they are the same, and caches that for listings."""
    state = load(folder).state
    if (judged := state.check or state.review) is None:
        return False
    place = state.setup.place
    git = Git.at_root(place.worktree, env)
    new = _listed(git, "ls-files", "-z", "--others", "--exclude-standard")
    empty_folders = _listed(git, "ls-files", "-z", "--others", "--exclude-standard", "--directory")
    paths = _with_folders([*new, *empty_folders, *_listed(git, "ls-files", "-z")])
    is_complete = len(paths) <= WATCHED_PATHS_MAX
    if not is_complete:  # The session's own files are the likeliest to be edited.
        own = _listed(git, "diff-index", "-z", "--name-only", place.base_commit)
        paths = _with_folders([*new, *own, *paths])[:WATCHED_PATHS_MAX]
    # The stamp is taken first, so the next listing notices an edit that is made meanwhile.
    stamp = checked_files.stamp_of(place.worktree, paths)
    with quarantined(git) as temporary:
        is_same = snapshot(temporary, for_checkpoint=True).tree == judged.tree
    comparison = checked_files.Comparison(judged.time, is_same, paths, is_complete, stamp)
    checked_files.remember(folder, comparison)
    return is_same


def _listed(git: Git, *command: str) -> list[str]:
    listed = git.run(*command, timeout_s=WORK_TIMEOUT_S)
    return [path.removesuffix("/") for path in listed.split("\0")[:-1]]


def _with_folders(paths: Iterable[str]) -> list[str]:
    found = {"": None}
    for path in paths:
        while path not in found:
            found[path] = None
            path = os.path.dirname(path)
    return list(found)
