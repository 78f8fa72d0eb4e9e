"""What a session changed. It takes no lock, so it works while the agent does."""

import contextlib
import os
from collections.abc import Mapping

from nucleic.api.context import Caller
from nucleic.api.holding import require_files, worktree_git
from nucleic.api.review_results import Diff, FileChange
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.state import State
from nucleic.store.home import SessionFolder
from nucleic.store.loading import load
from nucleic.worktrees import checkpoints, history, patches
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.snapshots import snapshot

_OFF, _ON = ("false", "no", "off", "0", ""), ("true", "yes", "on", "1")


def diff(
    caller: Caller,
    folder: SessionFolder,
    other: SessionFolder | None,
    turn: int | None,
    *,
    patch: bool,
    binary: bool,
) -> Diff:
    state = load(folder).state
    git = _git(caller, state)
    if other is not None:
        old, new = _both(caller, state, load(other).state, turn)
    elif turn is not None:
        old, new = _turn(caller, state, turn)
    else:
        new = _files(caller, state)
        old = history.starting_point(git, Refs(state.id), state.setup.place, new)
    files = [FileChange(**vars(change)) for change in patches.changes(git, old, new)]
    return Diff(
        files=files,
        lines_added=sum(file.lines_added or 0 for file in files),
        lines_removed=sum(file.lines_removed or 0 for file in files),
        patch=patches.patch(git, old, new, binary=binary) if patch else None,
    )


def pager(caller: Caller, folder: SessionFolder) -> str | None:
    return _pager_of(_git(caller, load(folder).state))


def pager_at(folder: str, env: Mapping[str, str]) -> str | None:
    with contextlib.suppress(NucleicError):  # A machine that only controls others needs no git.
        return _pager_of(Git(folder, env))
    return None


def _pager_of(git: Git) -> str | None:
    own = git.query("config", "--get", "pager.diff")
    if own is not None and own.lower() in _OFF:
        return None
    if own is not None and own.lower() not in _ON:
        git = git.configured({"core.pager": own})
    chosen = git.query("var", "GIT_PAGER")
    return None if chosen in (None, "", "cat") else chosen


def checkpoint_of(git: Git, state: State, turn: int) -> str:
    name = state.setup.name
    if not 0 <= turn <= state.turns:
        raise NucleicError(
            "unknown_turn",
            f"{name} has no turn {turn}.",
            f"give --turn a number from 0 (the start) to {state.turns}",
            Exit.USAGE,
        )
    commit = checkpoints.find(git, Refs(state.id).turn(turn))
    if commit is None:
        raise NucleicError(
            "no_checkpoint",
            f"{name} has no checkpoint of turn {turn}.",
            f"choose another turn, or see why with: nucleic logs {name}",
        )
    return commit


def _git(caller: Caller, state: State) -> Git:
    place = state.setup.place
    if state.archived:
        return Git(place.repo if os.path.isdir(place.repo) else place.git_dir, caller.env)
    require_files(state, "compared")
    return worktree_git(caller, state)


def _files(caller: Caller, state: State) -> str:
    git, rescue = _git(caller, state), state.archived and state.archived.rescue_ref
    if rescue and (commit := checkpoints.find(git, rescue)):
        return commit
    require_files(state, "compared")
    return snapshot(git).commit


def _both(caller: Caller, one: State, other: State, turn: int | None) -> tuple[str, str]:
    if turn is not None:
        raise NucleicError(
            "usage",
            "--turn shows a turn of one session, so it cannot go with a second.",
            "leave one of them out",
            Exit.USAGE,
        )
    if one.setup.place.git_dir != other.setup.place.git_dir:
        raise NucleicError(
            "different_repositories",
            f"{one.setup.name} and {other.setup.name} work in different repositories.",
            "compare two sessions of one repository",
        )
    return _files(caller, one), _files(caller, other)


def _turn(caller: Caller, state: State, turn: int) -> tuple[str, str]:
    git, refs = _git(caller, state), Refs(state.id)
    # Read first: if the turn's checkpoint comes between the two, it is then found.
    latest = checkpoints.find(git, refs.latest)
    commit = checkpoints.find(git, refs.turn(turn))
    if turn == state.turns and commit is None:  # It still runs, or was killed.
        new = _files(caller, state)
        return latest or state.setup.place.base_commit, new
    commit = commit or checkpoint_of(git, state, turn)
    return f"{commit}^", commit
