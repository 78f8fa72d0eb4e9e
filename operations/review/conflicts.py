"""Finds which live sessions would conflict with one another or with their target."""

import contextlib
import itertools
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

from nucleic.core.errors import NucleicError
from nucleic.core.session.state import State
from nucleic.core.session.status import describe
from nucleic.operations.caller import Caller
from nucleic.operations.review.results import Conflict
from nucleic.processes.children import Cancellation
from nucleic.store.sessions import conflict_marks, listing
from nucleic.store.sessions.missing_folders import missing_files
from nucleic.store.transcript.loading import load
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.objects import quarantined
from nucleic.worktrees.review import behind, overlaps
from nucleic.worktrees.review import conflicts as review_conflicts
from nucleic.worktrees.review.footprints import UnlandedWork
from nucleic.worktrees.review.screening import ClearWork, Screening
from nucleic.worktrees.snapshots.capture import snapshot

Subject = TypeVar("Subject")
Result = TypeVar("Result")

_AT_ONCE = min(8, 2 * (os.cpu_count() or 1))  # Each thread mostly waits for a git process.


@dataclass(frozen=True)
class _Seen:
    state: State
    clear: ClearWork | None = None  # None if it might conflict with its target.
    footprint: UnlandedWork | None = None  # None if it has needed no trial merge.

    @property
    def paths(self) -> Collection[str]:
        known = self.footprint or self.clear
        return known.paths if known else ()

    @property
    def name(self) -> str:
        return self.state.setup.name

    @property
    def repo(self) -> str:
        return self.state.setup.place.repo

    @property
    def target(self) -> str | None:
        return self.state.setup.place.target

    def is_rival_of(self, other: "_Seen") -> bool:
        group = self.state.setup.group
        return group is not None and group == other.state.setup.group


_Pair = tuple[_Seen, _Seen]


def conflicts(caller: Caller, repo: str | os.PathLike[str] | None) -> list[Conflict]:
    states = _live(caller, None if repo is None else _git_dir(caller, repo))
    git_dirs = dict.fromkeys(state.setup.place.git_dir for state in states)
    repositories = ([s for s in states if s.setup.place.git_dir == each] for each in git_dirs)
    return [conflict for members in repositories for conflict in _survey(caller, members)]


def refresh_conflict_marks(caller: Caller, git_dir: str) -> None:
    """Refreshes the conflict marks after a branch has moved.

    It is silent and never raises, because the marks are only a cache.
    """
    quiet = replace(caller, notify=lambda _text: None)
    with contextlib.suppress(NucleicError, OSError):
        if states := _live(quiet, git_dir):
            _survey(quiet, states)


def _git_dir(caller: Caller, repo: str | os.PathLike[str]) -> str:
    folder = Path(repo).expanduser()
    asked = ("rev-parse", "--path-format=absolute", "--git-common-dir")
    found = Git(str(folder), caller.env).query(*asked) if folder.is_dir() else None
    if found is None:
        raise NucleicError(
            "not_a_repository",
            f"{folder} is not in a git repository.",
            "give --repo a folder in a repository, or leave it out",
        )
    return found


def _live(caller: Caller, git_dir: str | None) -> list[State]:
    states = []
    for session in listing.current_sessions(caller.home):
        if session.status != "archived":
            with _or_left_out(caller, session.name):
                states.append(load(caller.home.session(session.id)).state)
    wanted = git_dir and os.path.realpath(git_dir)
    return [
        state
        for state in sorted(states, key=lambda state: (state.created_at, state.id))
        if state.admin_dir and (not wanted or wanted == os.path.realpath(state.setup.place.git_dir))
    ]


def _survey(caller: Caller, states: list[State]) -> list[Conflict]:
    """Finds the conflicts among one repository's sessions, leaving no git objects behind."""
    git_dir = states[0].setup.place.git_dir
    with (
        _or_left_out(caller, ", ".join(state.setup.name for state in states)),
        quarantined(Git.of_repository(git_dir, caller.env)) as git,
    ):
        return _compare_all(caller, git, states)
    return []


def _compare_all(caller: Caller, git: Git, states: list[State]) -> list[Conflict]:
    time_ns = time.time_ns()  # Marks from a checkpoint after this time are newer, so they are kept.
    seen, pairs = _look_at(caller, git, states)
    found = [
        Conflict(sessions=[s.name, target], files=list(files), with_target=True, repo=s.repo)
        for s in seen
        if s.footprint
        and (files := s.footprint.with_target) is not None
        and (target := s.footprint.target)
    ]

    def shared_files(pair: _Pair) -> list[str] | None:
        ours, theirs = pair[0].footprint, pair[1].footprint
        assert ours is not None
        assert theirs is not None
        return review_conflicts.between(git.in_worktree(ours.worktree), ours, theirs)

    conflicting_ids: dict[str, list[str]] = {s.state.id: [] for s in seen}
    for (one, other), shared in _each(caller, shared_files, pairs, _name_of_pair):
        if shared is not None:
            names = [one.name, other.name]
            found.append(Conflict(sessions=names, files=shared, with_target=False, repo=one.repo))
            conflicting_ids[one.state.id].append(other.state.id)
            conflicting_ids[other.state.id].append(one.state.id)
    for own in seen:
        folder = caller.home.session(own.state.id)
        known = conflict_marks.read(folder)
        if known is None or not time_ns < known.time_ns <= time.time_ns():
            with_target = own.footprint is not None and own.footprint.with_target is not None
            marks = conflict_marks.Marks(time_ns, with_target, conflicting_ids[folder.id])
            with contextlib.suppress(OSError):
                conflict_marks.write(folder, marks)
    return found


def _look_at(caller: Caller, repo: Git, states: list[State]) -> tuple[list[_Seen], list[_Pair]]:
    """Returns the sessions that could be read, and the pairs of them that need a trial merge."""
    # Read each tip once, so that all sessions are compared with one commit even if the branch
    # moves.
    targets = {state.setup.place.target for state in states}
    tips = {target: history.branch_tip(repo, target) for target in targets}
    screening = Screening(repo)

    def in_full(seen: _Seen) -> _Seen:
        git = repo.in_worktree(seen.state.setup.place.worktree)
        if seen.clear is not None:
            return replace(seen, footprint=seen.clear.footprint(git, seen.state))
        own = review_conflicts.footprint(git, seen.state, snapshot(git), tips[seen.target])
        return replace(seen, footprint=own)

    def screen(seen: _Seen) -> _Seen:
        state, git = seen.state, repo.in_worktree(seen.state.setup.place.worktree)
        session = describe(state)
        if (missing := missing_files(session, state.admin_dir)) is not None:
            raise missing
        clear = screening.clear_of_target(state, tips[seen.target])
        seen = in_full(seen) if clear is None else _Seen(state, clear)
        # The target has often just moved, and counting here saves the next `ls` from doing it.
        behind.refreshed(git, caller.home.session(state.id), session, state.landings)
        return seen

    name_of = attrgetter("name")
    screened = {s.state.id: s for _, s in _each(caller, screen, map(_Seen, states), name_of)}
    pairs = _overlapping(list(screened.values()), tips)
    undecided = {s.state.id: s for pair in pairs for s in pair if s.footprint is None}
    merged = {s.state.id: s for _, s in _each(caller, in_full, undecided.values(), name_of)}
    seen = {
        id: merged.get(id, s) for id, s in screened.items() if id in merged or id not in undecided
    }
    ids = ((one.state.id, other.state.id) for one, other in pairs)
    return list(seen.values()), [(seen[a], seen[b]) for a, b in ids if a in seen and b in seen]


def _overlapping(seen: list[_Seen], tips: Mapping[str | None, str | None]) -> list[_Pair]:
    found: list[tuple[int, int]] = []
    for target, tip in tips.items():
        places = [place for place, each in enumerate(seen) if each.target == target]
        if tip is None:  # Their paths are relative to different commits, and rule nothing out.
            found += itertools.combinations(places, 2)
        else:
            overlapping = overlaps.pairs([seen[place].paths for place in places])
            found += ((places[one], places[other]) for one, other in overlapping)
    pairs = ((seen[one], seen[other]) for one, other in sorted(found))
    return [(one, other) for one, other in pairs if not one.is_rival_of(other)]


def _name_of_pair(pair: _Pair) -> str:
    return " against ".join(each.name for each in pair)


def _each(
    caller: Caller,
    look: Callable[[Subject], Result],
    subjects: Iterable[Subject],
    name_of: Callable[[Subject], str],
) -> list[tuple[Subject, Result]]:
    """Looks at several subjects at once. It keeps their order, and leaves out those that fail."""
    cancellation, results = Cancellation(), []
    pool = ThreadPoolExecutor(_AT_ONCE, initializer=cancellation.include_this_thread)
    try:
        for subject, outcome in [(each, pool.submit(look, each)) for each in subjects]:
            with _or_left_out(caller, name_of(subject)):
                results.append((subject, outcome.result()))
    finally:
        cancellation.cancel()
        pool.shutdown(cancel_futures=True)
    return results


@contextlib.contextmanager
def _or_left_out(caller: Caller, name: str) -> Iterator[None]:
    try:
        yield
    except (NucleicError, OSError) as error:
        caller.notify(f"Could not check {name}: {error}")
