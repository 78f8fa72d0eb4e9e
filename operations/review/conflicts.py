"""Finds which live sessions would conflict with one another or with their target."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.core.session.state import State
from nucleic.core.session.status import describe
from nucleic.operations.caller import Caller
from nucleic.operations.review.results import Conflict
from nucleic.operations.sessions.steering import require_present
from nucleic.store.sessions import conflict_marks, listing
from nucleic.store.transcript.loading import load
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.objects import quarantined
from nucleic.worktrees.review import behind
from nucleic.worktrees.review import conflicts as review_conflicts
from nucleic.worktrees.snapshots.capture import snapshot


@dataclass(frozen=True)
class _Seen:
    name: str
    repo: str
    footprint: review_conflicts.UnlandedWork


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
        if state.admin_dir and wanted in (None, os.path.realpath(state.setup.place.git_dir))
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
    seen = _look_at(caller, git, states)
    found = [
        Conflict(sessions=[s.name, target], files=list(files), with_target=True, repo=s.repo)
        for s in seen
        if (files := s.footprint.with_target) is not None and (target := s.footprint.target)
    ]
    conflicting_ids: dict[str, list[str]] = {s.footprint.id: [] for s in seen}
    for one, other in itertools.combinations(seen, 2):
        ours, theirs, names = one.footprint, other.footprint, [one.name, other.name]
        with _or_left_out(caller, " against ".join(names)):
            shared = review_conflicts.between(git.in_worktree(ours.worktree), ours, theirs)
            if shared is not None:
                found.append(
                    Conflict(sessions=names, files=shared, with_target=False, repo=one.repo)
                )
                conflicting_ids[ours.id].append(theirs.id)
                conflicting_ids[theirs.id].append(ours.id)
    for own in (s.footprint for s in seen):
        folder = caller.home.session(own.id)
        if (
            known := conflict_marks.read(folder)
        ) is None or not time_ns < known.time_ns <= time.time_ns():
            with contextlib.suppress(OSError):
                with_target = own.with_target is not None
                conflict_marks.write(
                    folder, conflict_marks.Marks(time_ns, with_target, conflicting_ids[own.id])
                )
    return found


def _look_at(caller: Caller, repo: Git, states: list[State]) -> list[_Seen]:
    # Read each tip once, so that all sessions are compared with one commit even if the branch
    # moves.
    tip_of = cache(partial(history.branch_tip, repo))
    seen = []
    for state in states:
        git, place = repo.in_worktree(state.setup.place.worktree), state.setup.place
        with _or_left_out(caller, state.setup.name):
            require_present(state)
            own = review_conflicts.footprint(git, state, snapshot(git), tip_of(place.target))
            seen.append(_Seen(state.setup.name, place.repo, own))
            # The target has often just moved, and counting here saves the next `ls` from doing it.
            behind.refreshed(git, caller.home.session(state.id), describe(state), state.landings)
    return seen


@contextlib.contextmanager
def _or_left_out(caller: Caller, name: str) -> Iterator[None]:
    try:
        yield
    except (NucleicError, OSError) as error:
        caller.notify(f"Could not check {name}: {error}")
