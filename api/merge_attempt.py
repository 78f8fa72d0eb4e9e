"""One session's way through the merge queue, whose lock and the session's hold are taken."""

import contextlib
import os
import shlex
from dataclasses import dataclass

from nucleic.api import merge_texts
from nucleic.api.commanding import new_command_id
from nucleic.api.context import Caller
from nucleic.api.merge_checks import Bench
from nucleic.api.merge_results import Strategy
from nucleic.core.state import State
from nucleic.store.config import RepoConfig
from nucleic.store.merge_queue import Intent, MergeQueue
from nucleic.worktrees import building, catching_up, committing, history, landing, readiness
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal, named
from nucleic.worktrees.snapshots import Work, snapshot

_BUILDS_MAX = 3


@dataclass(frozen=True)
class Built:
    commit: str
    files: list[str]


@dataclass(frozen=True)
class Attempt:
    caller: Caller
    state: State
    settings: RepoConfig
    queue: MergeQueue
    lock: int
    git: Git  # In the session's worktree.
    target: str
    strategy: Strategy
    message: str | None

    def rehearse(self, tip: str | None) -> Built | None:
        """Builds on `tip`, or else on the target. None: there is nothing new."""
        real_tip = self._tip()
        work, tree = self._take_work(tip or real_tip)
        if tree is None:
            return None
        landing.clear_way(self._repo, self.target, real_tip, tree)
        return self._build(work, work.commit, tip or real_tip, tree)

    def land(self) -> Built | None:
        """Leaves an intent record, for the caller to settle. None: there is nothing new."""
        tip = self._tip()
        work, tree = self._take_work(tip)
        if tree is None:
            return None
        landing.clear_way(self._repo, self.target, tip, tree)  # Before a long check, and after.
        with self._committed(work) as head:
            for _ in range(_BUILDS_MAX):
                tip = self._tip()
                if (tree := self._trial(head, tip)) is None:
                    return None
                built = self._build(work, head, tip, tree)
                with contextlib.suppress(landing.TargetMoved):
                    self._move_target(head, tip, built.commit)
                    return built
                self.caller.notify(f"{self.target} has moved meanwhile.")
            raise Refusal(
                "target_moved",
                f"{self.target} moved during each of {_BUILDS_MAX} builds.",
                "merge again when it is quiet",
            )

    def prepare_handover(self, refusal: Refusal) -> str:
        """Puts the problem in the agent's own worktree, and returns the prompt about it."""
        conflicts, rebase, tip = list(refusal.files), None, self._tip()
        if refusal.code != "unresolved":
            with self._committed(snapshot(self.git)) as head:
                if self.strategy != "rebase":
                    repo = self.state.setup.place.repo
                    conflicts = catching_up.start_merge(self.git, self._refs, repo, tip)
                else:
                    landed = history.landed_apart(self.git, self._refs, head, tip)
                    onto = ["--onto", self.target, landed] if landed else [self.target]
                    rebase = shlex.join(["git", "rebase", *onto])
        check = self.settings.check
        return merge_texts.handover(refusal, self.target, conflicts, check, rebase=rebase)

    @property
    def _repo(self) -> Git:
        """Unmarked, so that no later clean-up ends a landing."""
        return Git(self.state.setup.place.git_dir, self.caller.env)

    @property
    def _refs(self) -> Refs:
        return Refs(self.state.id)

    def _tip(self) -> str:
        tip = self.git.query("show-ref", "--verify", "--hash", f"refs/heads/{self.target}")
        if tip is None:
            raise Refusal(
                "no_target",
                f"There is no branch {self.target!r} in {self.state.setup.place.repo}.",
                f"nucleic merge {self.state.setup.name} --into BRANCH",
            )
        return tip

    def _take_work(self, tip: str) -> tuple[Work, str | None]:
        """Changes nothing, so neither does a refusal here."""
        place = self.state.setup.place
        readiness.require_no_operation(self.git)
        if self.git.query("symbolic-ref", "--quiet", "HEAD") == f"refs/heads/{self.target}":
            raise Refusal(
                "target_busy",
                f"Its own worktree has {self.target} checked out.",
                f"git -C {shlex.quote(place.worktree)} switch --detach",
            )
        work = snapshot(self.git)
        readiness.require_resolved(self.git, work)
        tree = self._trial(work.commit, tip)
        readiness.require_submodules_shared(self.git, place.repo, tip, tree or tip)
        if tree is not None:
            committing.require_identity(self.git)
            if not history.is_ancestor(self.git, place.base_commit, tip):
                self.caller.notify(
                    f"{self.target} lacks commits of {place.base}, which {self.state.setup.name} "
                    "started from. Their changes count as its work."
                )
        return work, tree

    def _trial(self, work: str, tip: str) -> str | None:
        merged = history.merge_onto(self.git, self._refs, work, tip)
        if not merged.is_clean:
            where = f" in {named(merged.conflicts)}" if merged.conflicts else ""
            raise Refusal(
                "conflict",
                f"It conflicts with {self.target}{where}.",
                "hand it to the agent with --fix",
                merged.conflicts,
            )
        return None if merged.tree == self.git.run("rev-parse", f"{tip}^{{tree}}") else merged.tree

    def _build(self, work: Work, head: str, tip: str, tree: str) -> Built:
        landed = history.landed_tip(self.git, self._refs, tip)
        start = (head, head) if self.strategy == "rebase" else (tip, tree)
        place = self.state.setup.place
        with (
            building.scratch_worktree(place, self.git.env, self.queue.scratch, *start) as scratch,
            contextlib.closing(Bench(self.caller, self.state, self.settings, scratch)) as bench,
        ):
            if self.strategy == "rebase":
                commit = building.replay(scratch, tip, landed, tree)
            else:
                if committing.has_commit_hooks(scratch):
                    bench.set_up()  # They may need what it installs, or be installed by it.
                message = merge_texts.from_commits(self.git, work.head, tip, landed)
                message = message or self._from_prompts()
                if self.strategy == "merge":
                    building.add_parent(scratch, head)
                    message = f"Merge: {message}"
                commit = committing.commit(scratch, self.message or message)
            bench.check()
        return Built(commit, list(readiness.changed_files(self.git, tip, commit)))

    def _move_target(self, head: str, tip: str, commit: str) -> None:
        place, ref = self.state.setup.place, self._refs.landing(commit)
        files = self.git.run("rev-parse", f"{head}^{{tree}}")
        self.git.run("update-ref", ref, head)
        note_id = new_command_id()  # So that it is recorded once, whoever settles it.
        self.queue.record(
            Intent(note_id, self.state.id, place.git_dir, self.target, commit, self.strategy, files)
        )
        try:
            landing.land(self._repo, self.target, tip, commit, self.lock)
        except (Refusal, landing.TargetMoved):
            os.unlink(self.queue.intent_file)
            self.git.run("update-ref", "-d", ref)
            raise

    def _committed(self, work: Work) -> contextlib.AbstractContextManager[str]:
        return committing.leftovers_committed(self.git, work, self.message or self._from_prompts())

    def _from_prompts(self) -> str:
        folder = self.caller.home.session(self.state.id)
        return merge_texts.from_prompts(folder, self.state.setup.name)
