"""Moves a session's worktree onto newer commits of its target, with its uncommitted work.

Everything is merged in the object store first, so a conflict changes nothing. The files then move
before HEAD does. In the other order, a kill would leave old files on new history, and they would
look as if the session had reverted the target's commits. A record of the move is written first, so
that the next update can take back one that was cut off.
"""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.store.files import replace_file
from nucleic.worktrees import history
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint
from nucleic.worktrees.merge import commits, merge_target
from nucleic.worktrees.merge.worktree_checks import changed_submodules
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal, named
from nucleic.worktrees.review import patches, transplant
from nucleic.worktrees.snapshots import checkpoints, restore
from nucleic.worktrees.snapshots.capture import Work, private_commit, snapshot
from nucleic.worktrees.snapshots.index_copies import private_index

_RECORD = "nucleic-update"


@dataclass(frozen=True)
class Position:
    """What a worktree holds: a commit for HEAD, and a tree each for the index and the files."""

    head: str
    staged: str
    files: str


@dataclass(frozen=True)
class Move:
    id: str  # The id of the command that records the update, so that it is recorded only once.
    turns: int  # How many turns the session had had.
    target: str
    tip: str
    commits: int
    strategy: str
    old: Position
    new: Position


def position_of(git: Git, work: Work) -> Position | None:
    """Returns None if the index has conflicts, or a merge is open."""
    with private_index(git) as private:
        staged = private.query("write-tree")
    return None if staged is None or work.merging else Position(work.head, staged, work.tree)


def merged(
    git: Git, refs: Refs, head: str, tree: str, tip: str, base: str | None
) -> history.Merged:
    """Merges `tip` with the files `tree`, which are based on the commit `head`."""
    return history.merge_onto(git, refs, private_commit(git, tree, [head], "Files"), tip, base)


def merge_commit(git: Git, tree: str, head: str, tip: str, message: str) -> str:
    """Makes a real commit, in the user's name and signed if they sign, but on no branch."""
    commits.require_identity(git)
    signs = git.query("config", "--type=bool", "commit.gpgSign") == "true"
    options = ("-p", head, "-p", tip, "-m", message, "--gpg-sign" if signs else "--no-gpg-sign")
    done = git.attempt("commit-tree", *options, tree, timeout_s=WORK_TIMEOUT_S)
    if done.code != 0:
        message = "Git could not make or sign the merge commit."
        raise Refusal(
            "commit_failed", message, "fix the problem in its output", (), complaint(done)
        )
    return done.stdout.decode().strip()


def carry_out(git: Git, refs: Refs, repo: str, work: Work, move: Move) -> list[str]:
    """Makes the move, and returns the files that it changed. `work` is a checkpoint's snapshot."""
    plan = restore.plan(git, work, move.new.files)
    if plan.in_the_way:
        raise Refusal(
            "ignored_in_the_way",
            f"{move.target} would overwrite ignored or very large files that git has no copy of: "
            f"{named(plan.in_the_way)}.",
            f"move them out of the way in {git.cwd}",
            plan.in_the_way,
        )

    def prepare() -> None:
        checkpoints.keep_before_change(git, refs, work, move.turns)
        trees = (move.old.staged, move.new.staged, move.new.files)
        kept = [private_commit(git, tree, [move.new.head], "Update") for tree in trees]
        checkpoints.point(git, {refs.updating: private_commit(git, work.tree, kept, "Update")})
        replace_file(_record(git), json.dumps(move, default=vars).encode(), durable=True)

    try:
        restore.carry_out(git, plan, prepare)
        _stage(git, move.old.staged, move.new.staged)
        _follow_submodules(git, repo, move)
        # This checkpoint keeps the target's commits out of the next turn's diff.
        checkpoints.keep(git, refs, replace(work, head=move.new.head, tree=move.new.files), None)
        checkpoints.point(git, {refs.updated: move.tip})
        reason = f"nucleic: update from {move.target}"
        git.run("update-ref", "-m", reason, "HEAD", move.new.head, move.old.head)
    except (NucleicError, OSError, KeyboardInterrupt):
        recover(git, refs, repo, move.turns)
        raise
    return plan.files


def recover(git: Git, refs: Refs, repo: str, turns: int) -> Move | None:
    """Returns a move that was made but not yet forgotten, and takes back one that was cut off."""
    try:
        fields = json.loads(_record(git).read_bytes())
        move = Move(**fields | {side: Position(**fields[side]) for side in ("old", "new")})
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        return None
    if history.is_ancestor(git, move.new.head, "HEAD"):
        return move
    # After a turn or a commit, the files are the agent's work, and nothing may take that back.
    if move.turns == turns and git.run("rev-parse", "HEAD") == move.old.head:
        _take_back(git, refs, repo, move)
    forget(git, refs)
    return None


def forget(git: Git, refs: Refs) -> None:
    _record(git).unlink(missing_ok=True)
    git.run("update-ref", "-d", refs.updating)


def _take_back(git: Git, refs: Refs, repo: str, move: Move) -> None:
    """Restores each file that the move wrote or was writing, unless it has been edited since."""
    work = snapshot(git, for_checkpoint=True)
    if (now := position_of(git, work)) is not None and now.staged == move.new.staged:
        _stage(git, move.new.staged, move.old.staged)
    for path in changed_submodules(git, move.old.files, move.new.files):
        merge_target.follow_submodule(git, repo, path)
    work = snapshot(git, for_checkpoint=True)
    moved = {entry.path for entry in patches.entries(git, move.old.files, move.new.files)}
    differing = patches.entries(git, move.new.files, work.tree)
    edited = {each.path for each in differing if not _is_cut_short(git, each, move.new.files)}
    wanted = transplant.with_files_of(git, work.tree, move.old.files, moved - edited)
    plan = restore.plan(git, work, wanted)
    if not plan.in_the_way:
        restore.carry_out(git, plan, lambda: None)
    checkpoints.keep(git, refs, snapshot(git, for_checkpoint=True), None)


def _is_cut_short(git: Git, found: patches.Entry, wanted: str) -> bool:
    """Git deletes a file and writes it anew, so a kill may leave it missing or partly written."""
    if found.new_mode == patches.ABSENT:
        return True
    if found.old_mode == patches.ABSENT or patches.SUBMODULE in (found.old_mode, found.new_mode):
        return False
    whole = git.output("cat-file", "blob", f"{wanted}:{found.path}")
    return whole.startswith(git.output("cat-file", "blob", found.new_object))


def _stage(git: Git, old: str, new: str) -> None:
    """Changes only the index entries that differ, so git need not read the other files again."""
    options = ("-m", "-i", "--no-recurse-submodules", "--no-sparse-checkout")
    git.run("read-tree", *options, old, new, timeout_s=WORK_TIMEOUT_S)
    git.attempt("update-index", "-q", "--refresh", timeout_s=WORK_TIMEOUT_S)


def _follow_submodules(git: Git, repo: str, move: Move) -> None:
    paths = changed_submodules(git, move.old.files, move.new.files)
    if stuck := [path for path in paths if not merge_target.follow_submodule(git, repo, path)]:
        raise Refusal(
            "submodule_work",
            f"The target's commit of the submodule {named(stuck)} cannot be checked out.",
            f"run git submodule update in {repo}, commit any work in "
            f"{os.path.join(git.cwd, stuck[0])}, and try again",
            stuck,
        )


def _record(git: Git) -> Path:
    return git.path_of(_RECORD)
