"""Takes a session's files back to a checkpoint, in a way that can itself be undone."""

import shlex

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.state import State
from nucleic.core.transcript.events import Rewound
from nucleic.operations.caller import Caller
from nucleic.operations.review.diffs import checkpoint_of
from nucleic.operations.review.results import Rewind
from nucleic.operations.session_lock import (
    held,
    note,
    require_not_busy,
    require_own_worktree,
    worktree_git,
)
from nucleic.store.home import SessionFolder
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.review import conflicts, patches, transplant
from nucleic.worktrees.snapshots import checkpoints, restore, size_limits
from nucleic.worktrees.snapshots.capture import Work, private_commit, snapshot

_NAMED_MAX = 10


def rewind(caller: Caller, folder: SessionFolder, turn: int | None) -> Rewind:
    """Restores the files as they were after `turn`. With no turn, it undoes the last rewind."""
    with held(caller, folder, "rewind") as state:
        require_own_worktree(state, "rewound")
        require_not_busy(state, "rewound")
        git, refs = worktree_git(caller, state), Refs(state.id)
        wanted = _before_rewind(git, state) if turn is None else checkpoint_of(git, state, turn)
        work = snapshot(git, for_checkpoint=True)
        wanted = _with_later_updates(caller, git, state, work, wanted)
        plan = restore.plan(git, work, wanted)
        if plan.files:
            _require_same_merge_base(git, state, work, wanted)
        _require_no_overwrite(state, plan)
        # A rewind that changes nothing is not recorded, so an undo still undoes the one before.
        if plan.files or checkpoints.find(git, refs.rewinding(state.turns)):
            restore.carry_out(git, plan, lambda: _prepare_undo(git, state, work, wanted, turn))
            _record(caller, state, wanted, turn)
        return Rewind(session=state.id, name=state.setup.name, turn=turn, files=plan.files)


def _before_rewind(git: Git, state: State) -> str:
    commit = checkpoints.find(git, Refs(state.id).before_rewind)
    if commit is None:
        raise NucleicError(
            "nothing_to_undo",
            f"{state.setup.name} has not been rewound, so there is nothing to undo.",
            Advice(NextCommand("rewind", state.setup.name, "--turn", "N")),
            Exit.REFUSED,
        )
    return commit


def _with_later_updates(caller: Caller, git: Git, state: State, work: Work, wanted: str) -> str:
    """Returns the checkpoint `wanted`, with the commits that `update` has brought in since.

    If the two conflict, it returns the checkpoint as it is, and the rewind is then refused.
    """
    refs, place = Refs(state.id), state.setup.place
    tip = history.branch_tip(git, place.target)
    if tip is None or checkpoints.find(git, refs.updated) is None:
        return wanted
    then = checkpoints.history_of(git, wanted)
    old, new = (history.merge_bases(git, commit, tip) for commit in (then, work.commit))
    if old == new or len(old) != 1 or len(new) != 1:
        return wanted
    # Work that had landed by then is among the target's commits, and must not be applied twice.
    landed = history.landed_apart(git, refs, then, new[0])
    start = old[0]
    for known in (place.base_commit, landed):
        if (
            known
            and history.is_ancestor(git, start, known)
            and history.is_ancestor(git, known, then)
        ):
            start = known
    onto = history.starting_point(git, refs, place, work.commit)
    tree, conflicting = transplant.transplant(git, start, wanted, onto)
    if conflicting:
        return wanted
    caller.notify(f"The commits of {place.target} that were brought in since then are kept.")
    based_on = work.commit if work.merging else work.head
    return private_commit(git, tree, [wanted, based_on], "With later updates")


def _require_same_merge_base(git: Git, state: State, work: Work, wanted: str) -> None:
    """Refuses to rewind across a merge or rebase with the target.

    Old files on top of newer history would look as if the session had reverted the target's
    commits.
    """
    name, place, then = state.setup.name, state.setup.place, checkpoints.history_of(git, wanted)
    if work.merging and not history.is_ancestor(git, work.merging, then):
        raise NucleicError(
            "rewind_across_merge",
            f"{name} was not rewound, because a merge is under way in its worktree, and "
            "concluding it with the older files would undo the commits that it brings in.",
            f"git -C {shlex.quote(place.worktree)} merge --abort",
            Exit.REFUSED,
        )
    if (tip := history.branch_tip(git, place.target)) is None:
        return
    old, new = (history.merge_bases(git, commit, tip) for commit in (then, work.commit))
    if old != new:
        files = patches.touched(git, old[0], new[0]) if old and new else []
        raise NucleicError(
            "rewind_across_merge",
            f"{name} was not rewound, because a merge or rebase has since changed what it shares "
            f"with {place.target}, and the difference would count as its work"
            + (f": {_some(list(files))}" if files else "."),
            "choose a later turn, or take single files with: "
            f"git -C {shlex.quote(place.worktree)} restore --source {wanted[:12]} -- FILE",
            Exit.REFUSED,
        )


def _require_no_overwrite(state: State, plan: restore.Plan) -> None:
    if plan.in_the_way:
        raise NucleicError(
            "ignored_in_the_way",
            f"{state.setup.name} was not rewound, because that would overwrite ignored or very "
            f"large files that git has no copy of: {_some(plan.in_the_way)}",
            f"move them out of the way in {state.setup.place.worktree}",
            Exit.REFUSED,
        )


def _prepare_undo(git: Git, state: State, work: Work, wanted: str, turn: int | None) -> None:
    """Checkpoints the current files, and sets the refs that let the rewind be undone."""
    refs = Refs(state.id)
    before = checkpoints.keep_before_change(git, refs, work, state.turns)
    if unfinished := checkpoints.find(git, refs.rewinding(state.turns)):
        # The last rewind was interrupted, and an undo must not return to its half-restored files.
        before = unfinished if turn is None else _before_rewind(git, state)
    checkpoints.point(git, {refs.before_rewind: before, refs.rewinding(state.turns): wanted})


def _record(caller: Caller, state: State, wanted: str, turn: int | None) -> None:
    git, refs = worktree_git(caller, state), Refs(state.id)
    work = snapshot(git, for_checkpoint=True)
    checkpoints.keep(git, refs, work, None)
    start = history.starting_point(git, refs, state.setup.place, work.commit)
    totals = history.totals(git, start, work.tree)
    rewound = Rewound(turn=turn, left_out=size_limits.described(work.left_out), **vars(totals))
    note(caller, caller.home.session(state.id), rewound)
    git.run("update-ref", "-d", refs.rewinding(state.turns))
    conflicts.refresh_own(git, caller.home, state, work)
    if left := [entry.path for entry in patches.entries(git, wanted, work.tree)]:
        caller.notify(
            "These submodules and formerly ignored files were not rewound, and count as "
            f"the session's work: {_some(left)}"
        )


def _some(paths: list[str]) -> str:
    more = len(paths) - _NAMED_MAX
    return ", ".join(paths[:_NAMED_MAX]) + (f" and {more} more" if more > 0 else "")
