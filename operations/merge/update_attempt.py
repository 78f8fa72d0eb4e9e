"""Brings the target's new commits into one session. The caller holds the session."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from nucleic.core.errors import NucleicError
from nucleic.core.session.state import State
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.events import BaseUpdated
from nucleic.operations.caller import Caller
from nucleic.operations.merge import texts as merge_texts
from nucleic.operations.session_lock import note
from nucleic.operations.submission import new_command_id
from nucleic.store.merge_queue import MergeQueue
from nucleic.worktrees import history, objects
from nucleic.worktrees.git import Git
from nucleic.worktrees.merge import (
    catching_up,
    commits,
    history_checks,
    merge_target,
    scratch_worktree,
    worktree_checks,
)
from nucleic.worktrees.merge.catching_up import Move, Position
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal
from nucleic.worktrees.review import unresolved
from nucleic.worktrees.sandboxed.built_commits import Expected
from nucleic.worktrees.setup import hooks
from nucleic.worktrees.snapshots import checkpoints, size_limits
from nucleic.worktrees.snapshots.capture import Work, snapshot


@dataclass(frozen=True)
class UpdateAttempt:
    caller: Caller
    state: State
    git: Git  # This runs in the session's worktree.
    target: str
    tip: str
    strategy: str

    def finish_earlier(self) -> Move | None:
        """Takes back an update that was cut off, or records and returns one that was made."""
        move = catching_up.recover(self.git, self._refs, self._repo, self.state.turns)
        if move is not None:
            self._record_move(move)
        return move

    def require_settled(self) -> None:
        """Refuses a worktree that is in the middle of a git operation, or has conflicts left."""
        worktree_checks.require_no_operation(self.git)
        with objects.quarantined(self.git) as git:
            worktree_checks.require_resolved(git, snapshot(git), self.tip)

    def update(self, count: int) -> list[str]:
        """Returns the files that changed. A refusal leaves everything as it was."""
        git, work = self.git, snapshot(self.git, for_checkpoint=True)
        history_checks.require_landed_kept(git, self._refs, work.commit, self.target, self.tip)
        base = self._base_to_leave_out(work)
        self._clean(history.merge_onto(git, self._refs, work.commit, self.tip, base))
        # Git cannot merge on top of an open merge, or of a conflict that only uncommitted edits
        # resolve. In those cases the work is committed first.
        is_mergeable = history.merge_onto(git, self._refs, work.head, self.tip, base).is_clean
        if is_mergeable and catching_up.position_of(git, work) is not None:
            return self._move(work, base, count)
        with self._committed():
            files = self._move(snapshot(git, for_checkpoint=True), base, count)
        self.caller.notify(f"The work of {self.state.setup.name} had to be committed first.")
        return files

    def prepare_handover(self, refusal: Refusal, count: int) -> str:
        """Reproduces the conflict in the agent's worktree, and returns a prompt about it."""
        git, refs, place = self.git, self._refs, self.state.setup.place
        conflicts, rebase = list(refusal.files), None
        if refusal.code != "unresolved":
            before = snapshot(git, for_checkpoint=True)
            with self._committed() as head:
                checkpoints.keep_before_change(git, refs, before, self.state.turns)
                if self.strategy == "rebase":
                    rebase = merge_target.rebase_command(
                        git, refs, place, head, self.target, self.tip
                    )
                else:
                    base = self._base_to_leave_out(before)
                    conflicts = merge_target.start_merge(git, refs, place.repo, self.tip, base)
                    self._note_replaced(base)
            unresolved.remember_conflicts(git, conflicts)
            checkpoints.point(git, {refs.updated: self.tip})
            if rebase is None:
                checkpoints.keep(git, refs, snapshot(git, for_checkpoint=True), None)
                self._record(new_command_id(), self.tip, count, self.strategy, conflicts)
        return merge_texts.update_handover(refusal, self.target, conflicts, rebase=rebase)

    @property
    def _refs(self) -> Refs:
        return Refs(self.state.id)

    @property
    def _repo(self) -> str:
        return self.state.setup.place.repo

    def _base_to_leave_out(self, work: Work) -> str | None:
        """Returns the session's base if the target once had it, and was then amended or rebased.

        The target's new version then replaces it. A base from elsewhere, such as another branch,
        is something that the work builds on, so its commits stay.
        """
        git, place = self.git, self.state.setup.place
        if (base := history.base_apart(git, place.base_commit, work.commit, self.tip)) is None:
            return None
        earlier_tips = git.query("rev-list", "--walk-reflogs", f"refs/heads/{self.target}", "--")
        if place.base == self.target or base in (earlier_tips or "").split():
            return base
        if self.strategy == "rebase":
            raise Refusal(
                "foreign_commits",
                f"It started from {place.base}, which has commits that {self.target} lacks, and a "
                "rebase would drop those.",
                "use --strategy merge",
            )
        return None

    def _note_replaced(self, base: str | None) -> None:
        """Without this, what the rewritten target dropped would show as the session's deletion."""
        if base is not None:
            checkpoints.point(self.git, {self._refs.base_replaced: base})

    def _move(self, work: Work, base: str | None, count: int) -> list[str]:
        git, refs = self.git, self._refs
        if (old := catching_up.position_of(git, work)) is None:
            message = f"Something is still using git in {git.cwd}."
            raise Refusal("files_changing", message, "stop it, and try again")
        committed, staged, files = (
            self._clean(catching_up.merged(git, refs, old.head, tree, self.tip, base))
            for tree in (f"{old.head}^{{tree}}", old.staged, old.files)
        )
        new = Position(self._new_head(old.head, committed), staged, files)
        turns = self.state.turns
        move = Move(new_command_id(), turns, self.target, self.tip, count, self.strategy, old, new)
        self._note_replaced(base)
        changed = catching_up.carry_out(git, refs, self._repo, work, move)
        try:
            self._record_move(move)
        except (NucleicError, OSError) as error:
            self.caller.notify(f"It was updated, and the next update will record that: {error}")
        return changed

    def _clean(self, merged: history.Merged) -> str:
        if merged.is_clean:
            return merged.tree
        raise history_checks.conflict_refusal(self.target, merged)

    def _new_head(self, head: str, tree: str) -> str:
        git, place = self.git, self.state.setup.place
        has_no_commits = history.is_ancestor(git, head, self.tip)
        if has_no_commits and tree == git.run("rev-parse", f"{self.tip}^{{tree}}"):
            return self.tip
        if self.strategy == "merge":
            message = f"Merge branch '{self.target}' into {place.branch}"
            return catching_up.merge_commit(git, tree, head, self.tip, message)
        folder = MergeQueue(self.caller.home, place.git_dir).scratch
        landed = history.landed_tip(git, self._refs, self.tip)
        with scratch_worktree.scratch_worktree(
            git, place, folder, place.branch, head, head
        ) as scratch:
            hooked = scratch_worktree.with_hooks(scratch, place)
            try:
                commit = scratch_worktree.replay(hooked, self.tip, tree, landed, place.base_commit)
            except Refusal as refusal:
                if refusal.code == "commit_failed":
                    raise
                fix = "use --strategy merge"
                raise Refusal(refusal.code, refusal.message, fix, refusal.files) from None
            return scratch_worktree.take_commit(scratch, git, commit, Expected(self.tip, tree))

    def _committed(self) -> contextlib.AbstractContextManager[str]:
        git, place, work = self.git, self.state.setup.place, snapshot(self.git)
        folder = self.caller.home.session(self.state.id)
        start = history.starting_point(git, self._refs, place, work.commit)
        worktree_checks.require_ignored_left_out(
            git, folder.ignored, start, work, with_commits=False
        )
        message = merge_texts.from_prompts(folder, self.state.setup.name)
        return commits.leftovers_committed(hooks.with_users_hooks(git, place.repo), work, message)

    def _record_move(self, move: Move) -> None:
        self._record(move.id, move.tip, move.commits, move.strategy, ())
        catching_up.forget(self.git, self._refs)

    def _record(
        self, command_id: str, tip: str, count: int, strategy: str, conflicts: Sequence[str]
    ) -> None:
        work = snapshot(self.git, for_checkpoint=True)
        start = history.starting_point(self.git, self._refs, self.state.setup.place, work.commit)
        event = BaseUpdated(
            target=self.target,
            commit=tip,
            commits=count,
            strategy=strategy,
            conflicts=tuple(map(well_formed, conflicts[: merge_texts.LISTED_MAX])),
            left_out=size_limits.described(work.left_out),
            **vars(history.totals(self.git, start, work.tree)),
        )
        note(self.caller, self.caller.home.session(self.state.id), event, command_id)
