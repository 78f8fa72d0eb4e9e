"""Finds real conflicts between sessions, by trial merges, and keeps their marks up to date.

Each session's work is first merged onto its target. Two such results differ from the target only by
work that has yet to land, whatever base each session had and whatever it has landed before.
"""

import contextlib
import time
from dataclasses import replace
from functools import cache, partial

from nucleic.core.errors import NucleicError
from nucleic.core.session.state import State
from nucleic.core.session.status import describe
from nucleic.store.home import Home
from nucleic.store.sessions import conflict_marks, listing
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.review import behind, footprints, patches
from nucleic.worktrees.review.footprints import UnlandedWork
from nucleic.worktrees.review.overlaps import may_touch
from nucleic.worktrees.review.unresolved import unresolved_files
from nucleic.worktrees.snapshots.capture import Work, private_commit


def footprint(git: Git, state: State, files: Work, tip: str | None) -> UnlandedWork:
    place, work = state.setup.place, files.commit
    bare = UnlandedWork.of(state, work)
    if tip is None:
        return replace(bare, onto=work, paths=patches.touched(git, place.base_commit, work))
    return _placed(git, replace(bare, unresolved=unresolved_files(git, files, tip)), tip)


def between(git: Git, one: UnlandedWork, other: UnlandedWork) -> list[str] | None:
    """Returns the files in which two sessions conflict, or None if they do not.

    The list can be empty, because git names no file for some conflicts over folders.
    """
    if not one.shares_target_with(other):
        return None
    # Without a target branch, the two lists of paths are relative to different commits, so they
    # cannot rule out a conflict.
    if one.tip is not None and not may_touch(one.paths, other.paths):
        return None
    merged = history.trial_merge(git, one.onto, other.onto)
    # These files have markers from a conflict with the target, not with the other session.
    target_conflicts = {*(one.with_target or ()), *(other.with_target or ())}
    files = [path for path in merged.conflicts if path not in target_conflicts]
    return None if merged.is_clean or (merged.conflicts and not files) else files


def refresh_own(git: Git, home: Home, state: State, work: Work) -> None:
    """Mark one session's conflicts with the work that the others last published. Never raises."""
    folder = home.session(state.id)
    with contextlib.suppress(NucleicError, OSError):
        behind.refreshed(git, folder, describe(state), state.landings)  # So that `ls` need not.
        own = footprint(git, state, work, history.branch_tip(git, state.setup.place.target))
        # Publish first, so that if two sessions finish together, at least one sees the other's
        # work.
        footprints.publish(home, own)
        basis = f"{work.head} {work.merging} {work.tree} {own.tip} {own.with_target is None}"
        if (known := conflict_marks.read(folder)) is not None and known.basis == basis:
            return  # Any session that has changed since then has compared itself with this work.
        time_ns = time.time_ns()
        conflicting_ids, is_complete = _conflicting_sessions(git, home, own)
        marks = conflict_marks.Marks(
            time_ns, own.with_target is not None, conflicting_ids, basis if is_complete else None
        )
        conflict_marks.write(folder, marks)


def _conflicting_sessions(git: Git, home: Home, own: UnlandedWork) -> tuple[list[str], bool]:
    """Returns the ids of the sessions that conflict with `own`, and whether all were compared."""
    moved = cache(partial(patches.touched, git))
    found, is_complete = [], True
    for folder in footprints.near(home, own, moved) if own.paths else ():
        other = footprints.published(folder)
        if other is None or not own.shares_target_with(other):
            continue
        try:
            if own.tip is not None:
                # The target's newer commits may have renamed the other session's files.
                since = () if other.tip == own.tip else moved(other.tip or other.work, own.tip)
                if not may_touch(other.paths, [*own.paths, *since]):
                    continue
            if listing.session(home, folder).status == "archived":
                footprints.withdraw(home, folder)
                continue
            if own.tip is not None and other.tip != own.tip:
                other = _placed(git, other, own.tip)
            if between(git, own, other) is not None:
                found.append(other.id)
        except (NucleicError, TypeError):
            is_complete = False
    return found, is_complete


def _placed(git: Git, known: UnlandedWork, tip: str) -> UnlandedWork:
    if known.work == tip:
        return replace(known, tip=tip, onto=tip, paths=(), with_target=None)
    merged = history.merge_onto(git, Refs(known.id), known.work, tip, known.base)
    files = sorted({*merged.conflicts, *known.unresolved})
    return replace(
        known,
        tip=tip,
        onto=private_commit(git, merged.tree, [tip], "Trial merge"),
        paths=patches.touched(git, tip, merged.tree),
        with_target=None if merged.is_clean and not files else files,
    )
