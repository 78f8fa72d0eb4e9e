"""Publishes each session's unlanded work, and finds the sessions whose work may touch another's.

A session is labelled with the paths that it changes, so a worker reads only the footprints that
share a path with its own, however many sessions there are. A label that is out of date costs one
needless reading, and a session gets its new labels before its footprint changes.
"""

import contextlib
import json
import os
from _blake2 import blake2b  # `hashlib` would load OpenSSL into every worker.
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.core.session.state import State
from nucleic.core.version import VERSION
from nucleic.store.files import replace_file
from nucleic.store.home import Home, SessionFolder
from nucleic.store.locks import holder_of
from nucleic.store.sessions import labels, listing
from nucleic.worktrees.review import overlaps

_KEYS_MAX = 256  # Work with more keys than this is taken to touch all other work.
_TIPS, _NO_TIP, _MANY_PATHS, _COMPLETE = "tips", "none", "many-paths", "complete"


@dataclass(frozen=True)
class UnlandedWork:
    """A session's work as it would land. Other sessions read this instead of its worktree."""

    id: str
    git_dir: str
    worktree: str
    target: str | None
    group: str | None
    work: str  # A commit that holds the session's files.
    tip: str | None = None  # The tip of the target branch, or None if there is no such branch.
    onto: str = ""  # The work, merged onto `tip`.
    paths: Sequence[str] = ()  # The paths that this merge changes.
    # The files that conflict with the target, or None if the merge is clean.
    with_target: Sequence[str] | None = None
    base: str | None = None  # The commit that the session started from.
    unresolved: Sequence[str] = ()  # The files in which its worktree has conflict markers.

    @classmethod
    def of(cls, state: State, work: str) -> "UnlandedWork":
        place, group = state.setup.place, state.setup.group
        where = (place.git_dir, place.worktree, place.target)
        return cls(state.id, *where, group, work, base=place.base_commit)

    def shares_target_with(self, other: "UnlandedWork") -> bool:
        are_rivals = self.group is not None and self.group == other.group
        same_goal = (self.git_dir, self.target) == (other.git_dir, other.target)
        return same_goal and not are_rivals and self.worktree != other.worktree


def publish(home: Home, own: UnlandedWork) -> None:
    folder, new = home.session(own.id), _labels(own)
    old = _labels(published(folder))
    labels.add(home.changed_paths, new, own.id)
    replace_file(folder.footprint, json.dumps(vars(own)).encode(), durable=False)
    labels.remove(home.changed_paths, old - new, own.id)


def withdraw(home: Home, folder: SessionFolder) -> None:
    labels.remove(home.changed_paths, _labels(published(folder)), folder.id)
    with contextlib.suppress(OSError):
        folder.footprint.unlink()


def published(folder: SessionFolder) -> UnlandedWork | None:
    try:
        return UnlandedWork(**json.loads(folder.footprint.read_bytes()))
    except (OSError, TypeError, ValueError, RecursionError):
        return None


def near(
    home: Home, own: UnlandedWork, moved: Callable[[str, str], Sequence[str]]
) -> list[SessionFolder]:
    """Lists at least the sessions whose paths touch those of `own`, or what `moved` gives.

    `moved` gives the paths that differ between two commits of the target.
    """
    root, goal = _complete_labels(home), _goal(own)
    wanted = _labels_to_read(goal, own.paths) if own.tip is not None else None
    found = labels.sessions_with(root, [f"{goal}/{_MANY_PATHS}", *(wanted or ())])
    for tip in labels.names_in(root, f"{goal}/{_TIPS}"):
        since: set[str] | None = None
        if wanted is not None and own.tip is not None and tip != _NO_TIP:
            with contextlib.suppress(NucleicError):
                since = set() if tip == own.tip else _labels_to_read(goal, moved(tip, own.tip))
        found |= labels.sessions_with(root, [f"{goal}/{_TIPS}/{tip}"] if since is None else since)
    return [home.session(id) for id in sorted(found - {own.id})]


def _complete_labels(home: Home) -> Path:
    """Labels the footprints of a home that an earlier release made, or whose labels are lost."""
    root = home.changed_paths
    if not (root / _COMPLETE).exists():
        folders = listing.current_folders(home)
        # A worker that has outlived an upgrade may still publish footprints without labels.
        holders = filter(None, (holder_of(folder.lock) for folder in folders))
        is_final = all(holder.version == VERSION for holder in holders)
        for folder in folders:
            labels.add(root, _labels(published(folder)), folder.id)
        if is_final:
            (root / _COMPLETE).touch(0o600)
    return root


def _labels(work: UnlandedWork | None) -> set[str]:
    if work is None:
        return set()
    try:
        goal, keys = _goal(work), overlaps.filed_under(work.paths)
    except (TypeError, AttributeError):  # The file was edited by hand.
        return set()
    names = [_MANY_PATHS] if len(keys) > _KEYS_MAX else map(_digest, keys)
    tip = work.tip if str(work.tip).isalnum() and work.tip else _NO_TIP
    return {f"{goal}/{name}" for name in (f"{_TIPS}/{tip}", *names)}


def _labels_to_read(goal: str, paths: Collection[str]) -> set[str] | None:
    """Returns None if there are so many that reading every footprint is quicker."""
    keys = overlaps.looked_for(paths)
    return None if len(keys) > 4 * _KEYS_MAX else {f"{goal}/{_digest(key)}" for key in keys}


def _goal(work: UnlandedWork) -> str:
    return _digest(f"{work.git_dir}\0{work.target}")


def _digest(text: str) -> str:
    return blake2b(os.fsencode(text), digest_size=8).hexdigest()
