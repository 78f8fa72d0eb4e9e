"""Rules out a conflict with the target by paths alone, which takes one git command in a worktree.

A trial merge takes about fifteen, and most sessions change nothing that anyone else has changed.
Whatever is unusual about a session is left to the trial merge.
"""

import os
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

from nucleic.core.errors import NucleicError
from nucleic.core.session.state import State
from nucleic.worktrees import history
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.review import overlaps, patches
from nucleic.worktrees.review.footprints import UnlandedWork
from nucleic.worktrees.review.unresolved import HANDED_OVER
from nucleic.worktrees.snapshots.capture import private_commit
from nucleic.worktrees.snapshots.index_copies import RACY_FILES_MAX, private_index
from nucleic.worktrees.snapshots.staging import stage_all

_LISTING = (
    *("ls-files", "-z", "-v", "--stage", "--resolve-undo"),
    *("--modified", "--others", "--exclude-standard"),
)
_UNTRACKED, _HAD_CONFLICT = b"? ", (b"M ", b"m ", b"U ", b"u ")
_TREES_KEPT = 4  # The listing of a large repository takes megabytes.


@dataclass(frozen=True)
class _Tree:
    rows: frozenset[bytes]  # What `_LISTING` prints in a worktree that has changed nothing.
    paths: frozenset[str]
    files_under: Counter[str]


@dataclass(frozen=True)
class ClearWork:
    """Work that merges cleanly onto `tip`, because the target has changed none of its paths."""

    paths: set[str]  # At least the paths that landing it would change.
    merge_base: str
    tip: str

    def footprint(self, git: Git, state: State) -> UnlandedWork:
        """Returns enough to try it against another session, in far fewer steps than usual."""
        with private_index(git) as private:
            stage_all(private, for_checkpoint=False)
            tree = private.run("write-tree")
        onto = work = private_commit(git, tree, [self.merge_base], "Uncommitted work")
        if self.merge_base != self.tip:
            merged = history.trial_merge(git, self.tip, work)
            onto = private_commit(git, merged.tree, [self.tip], "Trial merge")
        own = UnlandedWork.of(state, work)
        return replace(own, tip=self.tip, onto=onto, paths=sorted(self.paths))


class Screening:
    """Asks git only once for what the sessions of one repository have in common."""

    def __init__(self, repo: Git) -> None:
        self._repo = repo
        self._heads = _heads(repo)
        landings = repo.run("for-each-ref", "--format=%(refname)", Refs("*").landing("*"))
        self._with_landings = {ref.rpartition("/")[0] for ref in landings.split()}
        self._is_ancestor = cache(partial(history.is_ancestor, repo))
        self._merge_bases = cache(partial(history.merge_bases, repo))
        self._touched = cache(partial(patches.touched, repo))
        self._tree = lru_cache(_TREES_KEPT)(partial(_tree, repo))

    def clear_of_target(self, state: State, tip: str | None) -> ClearWork | None:
        """Returns None if the session might conflict with its target."""
        place = state.setup.place
        head = self._heads.get(place.worktree) or self._heads.get(os.path.realpath(place.worktree))
        if tip is None or head is None or not self._is_ordinary(state, tip):
            return None
        if len(bases := self._merge_bases(tip, head)) != 1:
            return None
        try:
            paths = _changed(self._repo.in_worktree(place.worktree), self._tree(bases[0]))
            if paths is None or overlaps.may_touch(paths, self._touched(bases[0], tip)):
                return None
        except NucleicError:
            return None
        return ClearWork(paths, bases[0], tip)

    def _is_ordinary(self, state: State, tip: str) -> bool:
        """Whether its work would be merged from git's own merge base, with no merge under way."""
        merge_files = (f"{state.admin_dir}/{name}" for name in ("MERGE_HEAD", HANDED_OVER))
        return (
            not state.setup.sandbox
            and Refs(state.id).landings not in self._with_landings
            and not any(map(os.path.exists, merge_files))
            and self._is_ancestor(state.setup.place.base_commit, tip)
        )


def _heads(repo: Git) -> dict[str, str]:
    """Gives none while any worktree is half made, because git then refuses to list them."""
    listed = (repo.query("worktree", "list", "--porcelain", "-z") or "").split("\0\0")[:-1]
    entries = (entry.removeprefix("worktree ").split("\0") for entry in listed)
    return {
        path: field.removeprefix("HEAD ")
        for path, *fields in entries
        for field in fields
        if field.startswith("HEAD ")
    }


def _tree(git: Git, commit: str) -> _Tree:
    listed = git.output("ls-tree", "-r", "-z", "--full-tree", commit, timeout_s=WORK_TIMEOUT_S)
    rows = []
    for row in listed.split(b"\0")[:-1]:
        mode, _kind, name_and_path = row.split(b" ", 2)
        rows.append(b"H " + mode + b" " + name_and_path.replace(b"\t", b" 0\t", 1))
    paths = frozenset(map(_path, rows))
    return _Tree(frozenset(rows), paths, _count_by_folder(paths))


def _changed(git: Git, base: _Tree) -> set[str] | None:
    """Returns what may differ from `base`, or None if the index knows of a conflict."""
    # With a copy of the index, git need not read the last files of a large checkout again.
    with private_index(git) if len(base.rows) > RACY_FILES_MAX else nullcontext(git) as reader:
        listed = reader.output(*_LISTING, timeout_s=WORK_TIMEOUT_S)
    rows = base.rows ^ set(listed.split(b"\0")[:-1])
    if any(row.startswith(_HAD_CONFLICT) for row in rows):
        return None
    paths = set(map(_path, rows))
    # A folder may be gone if all its files have changed, and git may then treat it as renamed.
    changed = _count_by_folder(base.paths & paths)
    return paths | {folder for folder in changed if changed[folder] == base.files_under[folder]}


def _path(row: bytes) -> str:
    is_new = row.startswith(_UNTRACKED)
    path = row.removeprefix(_UNTRACKED) if is_new else row.partition(b"\t")[2]
    return os.fsdecode(path).removesuffix("/")


def _count_by_folder(paths: frozenset[str]) -> Counter[str]:
    return Counter(folder for path in paths for folder in overlaps.folders_of(path))
