"""Shows what a session changed. It takes no lock, so it can run while the agent works."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.state import Landing, State
from nucleic.operations.caller import Caller
from nucleic.operations.review import unseen_work
from nucleic.operations.review.paths import pathspecs
from nucleic.operations.review.results import Diff, FileChange
from nucleic.operations.session_lock import require_files, worktree_git
from nucleic.store.home import SessionFolder
from nucleic.store.transcript.loading import load
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.objects import quarantined
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import named
from nucleic.worktrees.removal import deletion
from nucleic.worktrees.review import patches, transplant
from nucleic.worktrees.snapshots import checkpoints, size_limits
from nucleic.worktrees.snapshots.capture import Work, snapshot, with_large_files

_OFF, _ON = ("false", "no", "off", "0", ""), ("true", "yes", "on", "1")


@dataclass(frozen=True)
class DiffOptions:
    turn: int | None
    patch: bool
    binary: bool
    unseen: bool
    paths: Sequence[str]


def diff(
    caller: Caller, folder: SessionFolder, other: SessionFolder | None, options: DiffOptions
) -> Diff:
    state, turn = load(folder).state, options.turn
    _check_options(state, other, options)
    with quarantined(_git(caller, state)) as git:
        shown = None
        if other is not None:
            old, new = _both(caller, git, state, load(other).state, turn)
        elif turn is not None:
            old, new = _turn(caller, git, state, turn)
        elif state.archived:
            old, new = _removed_work(caller, git, state)
        else:
            old, new, shown = _work(caller, git, state, options)
        found = between(caller, git, state.setup.place.worktree, old, new, options)
        return replace(found, seq=state.seq, snapshot=shown)


def between(caller: Caller, git: Git, root: str, old: str, new: str, options: DiffOptions) -> Diff:
    paths = pathspecs(caller, git, root, old, new, options.paths)
    files = [FileChange(**vars(change)) for change in patches.changes(git, old, new, paths)]
    return Diff(
        files=files,
        lines_added=sum(file.lines_added or 0 for file in files),
        lines_removed=sum(file.lines_removed or 0 for file in files),
        patch=patches.patch(git, old, new, paths, binary=options.binary) if options.patch else None,
    )


def _check_options(state: State, other: SessionFolder | None, options: DiffOptions) -> None:
    if options.unseen and (other is not None or options.turn is not None):
        raise NucleicError(
            "usage",
            "--unseen starts at your last look, so it cannot go with --turn or a second session.",
            "leave one of them out",
            Exit.USAGE,
        )
    if options.unseen:
        require_files(state, "compared with your last look")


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
            Advice("choose another turn, or see why with: ", NextCommand("logs", name)),
        )
    return commit


def _git(caller: Caller, state: State) -> Git:
    if state.archived:
        return deletion.repository_git(state.setup.place, caller.env)
    require_files(state, "compared")
    return worktree_git(caller, state)


def _work(
    caller: Caller, git: Git, state: State, options: DiffOptions
) -> tuple[str, str, str | None]:
    """Returns the old and new side of the session's unlanded work, and the snapshot of those."""
    folder, work = caller.home.session(state.id), _read_worktree(caller, git, state)
    start = history.starting_point(git, Refs(state.id), state.setup.place, work.commit)
    # The files that are too large for a checkpoint are not remembered, or compared, either.
    if options.unseen:
        old, new = unseen_work.last_seen(caller, git, folder, start, work.commit), work.commit
    else:
        old, new = start, with_large_files(git, work)
    return (
        old,
        new,
        None if options.paths else unseen_work.remember(git, folder, start, work.commit),
    )


def _removed_work(caller: Caller, git: Git, state: State) -> tuple[str, str]:
    """Returns the old and new side of the unlanded work or, with none, of the work that landed."""
    place, archived = state.setup.place, state.archived
    if archived and state.landings and not (archived.unlanded and _rescued(git, state)):
        return transplant.combined(git, [(_before(each), each.commit) for each in state.landings])
    new = _files(caller, git, state)
    old = history.starting_point(git, Refs(state.id), place, new)
    if archived and state.changes.files_changed and not patches.entries(git, old, new):
        return place.base_commit, new  # The session was merged with plain git.
    return old, new


def _before(landing: Landing) -> str:
    return landing.previous or f"{landing.commit}^"


def _rescued(git: Git, state: State) -> str | None:
    rescue = state.archived and state.archived.rescue_ref
    return checkpoints.find(git, rescue) if rescue else None


def _files(caller: Caller, git: Git, state: State, *, for_checkpoint: bool = False) -> str:
    if (commit := _rescued(git, state)) is not None:
        return commit
    require_files(state, "compared")
    inside = git.in_worktree(state.setup.place.worktree)
    work = _read_worktree(caller, inside, state, for_checkpoint=for_checkpoint)
    return work.commit if for_checkpoint else with_large_files(inside, work)


def _read_worktree(caller: Caller, git: Git, state: State, *, for_checkpoint: bool = False) -> Work:
    work = snapshot(git, for_checkpoint=for_checkpoint)
    if work.left_out:
        left_out = ", ".join(size_limits.described(work.left_out))
        caller.notify(f"No checkpoint of {state.setup.name} holds these files: {left_out}.")
    return work


def _both(caller: Caller, git: Git, one: State, other: State, turn: int | None) -> tuple[str, str]:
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
    ours, theirs = _files(caller, git, one), _files(caller, git, other)
    our_start, their_start = _origin(git, one, ours), _origin(git, other, theirs)
    if our_start == their_start:
        return ours, theirs
    # The older work is moved onto the newer start, so the target's own commits cancel out.
    if history.is_ancestor(git, their_start, our_start):
        theirs, mixed = transplant.transplant(git, their_start, theirs, our_start)
    else:
        ours, mixed = transplant.transplant(git, our_start, ours, their_start)
    if mixed:
        caller.notify(
            "The two began at different commits, and the target has changed the same lines "
            f"in between. Its changes show in: {named(mixed)}."
        )
    return ours, theirs


def _origin(git: Git, state: State, files: str) -> str:
    """Returns the commit to diff all of a session's work against, including landed work."""
    tip = git.query("rev-parse", "--verify", _before(state.landings[0])) if state.landings else None
    return history.starting_point(git, Refs(state.id), state.setup.place, files, tip)


def _turn(caller: Caller, git: Git, state: State, turn: int) -> tuple[str, str]:
    refs = Refs(state.id)
    # Read `latest` first, so that a checkpoint taken between the two reads is still found.
    latest = checkpoints.find(git, refs.latest)
    commit = checkpoints.find(git, refs.turn(turn))
    if turn == state.turns and commit is None:  # The turn is still running, or was killed.
        new = _files(caller, git, state, for_checkpoint=True)
        return latest or state.setup.place.base_commit, new
    commit = commit or checkpoint_of(git, state, turn)
    return f"{commit}^", commit
