"""Builds and lands one session's work. The caller holds the merge queue and the session."""

import contextlib
import os
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.session.state import State
from nucleic.operations.caller import Caller
from nucleic.operations.merge import texts as merge_texts
from nucleic.operations.merge.check_runner import CheckRunner
from nucleic.operations.merge.results import Strategy
from nucleic.operations.progress import announced
from nucleic.operations.submission import new_command_id
from nucleic.store.config import repo_config
from nucleic.store.config.user_config import RepoConfig
from nucleic.store.merge_queue import Intent, MergeQueue
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.merge import (
    commits,
    fast_forward,
    history_checks,
    merge_target,
    scratch_worktree,
    worktree_checks,
)
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal
from nucleic.worktrees.review import unresolved
from nucleic.worktrees.sandboxed.built_commits import Expected
from nucleic.worktrees.setup import hooks
from nucleic.worktrees.snapshots import checkpoints, size_limits
from nucleic.worktrees.snapshots.capture import Work, snapshot

_BUILDS_MAX = 3


@dataclass(frozen=True)
class Built:
    commit: str
    files: list[str]
    check_output: str  # The end of what the check printed.


@dataclass(frozen=True)
class Attempt:
    caller: Caller
    state: State
    settings: RepoConfig
    queue: MergeQueue
    lock: int
    git: Git  # This runs in the session's worktree.
    target: str
    strategy: Strategy
    message: str | None
    had_check: bool  # Whether an earlier session of the same command had a check.
    guard: Callable[[str], None] = lambda _tree: None  # `MergeOptions` explains it.
    # Filled in once the worktree's files have been read.
    left_out: list[str] = field(default_factory=list)

    def dry_run(self, tip: str | None) -> Built | None:
        """Builds the merge on `tip` or the target, without landing it.

        None means nothing is new.
        """
        real_tip = self.tip()
        work, tree = self._take_work(tip or real_tip)
        if tree is None:
            return None
        fast_forward.check_can_land(
            self._repo, self.state.setup.place.repo, self.target, real_tip, tree
        )
        return self._build(work, work.commit, tip or real_tip, tree)

    def check(self, tip: str) -> str:
        """Runs the check on the work merged with `tip`, and returns the end of its output."""
        work, tree = self._take_work(tip)
        if tree is not None:
            return self._build(work, work.commit, tip, tree).check_output
        with self._scratch(tip, tip) as (_, runner):  # The merged result is the target itself.
            return runner.check()

    def land(self) -> Built | None:
        """Builds and lands the work, or returns None if nothing is new.

        It leaves an intent record, which the caller must pass on to the transcript with `settle`.
        """
        tip = self.tip()
        work, tree = self._take_work(tip)
        if tree is None:
            return None
        # This is checked before the slow build, and again when the work lands.
        fast_forward.check_can_land(self._repo, self.state.setup.place.repo, self.target, tip, tree)
        with self._committed(work) as head:
            for _ in range(_BUILDS_MAX):
                tip = self.tip()
                if (tree := self._trial(head, tip)) is None:
                    return None
                built = self._build(work, head, tip, tree)
                self.guard(work.tree)
                with contextlib.suppress(fast_forward.TargetMoved):
                    self._move_target(head, tip, built.commit)
                    return built
                self.caller.notify(f"{self.target} has moved meanwhile.")
            raise Refusal(
                "target_moved",
                f"{self.target} moved during each of {_BUILDS_MAX} builds.",
                "merge again when nothing else is committing to it",
            )

    def prepare_handover(self, refusal: Refusal) -> str:
        """Reproduces the problem in the agent's worktree, and returns a prompt about it."""
        conflicts, rebase, tip = list(refusal.files), None, self.tip()
        place = self.state.setup.place
        if refusal.code != "unresolved":
            with self._committed(snapshot(self.git)) as head:
                if self.strategy != "rebase":
                    conflicts = merge_target.start_merge(
                        self.git, self._refs, place.repo, tip, place.base_commit
                    )
                else:
                    rebase = merge_target.rebase_command(
                        self.git, self._refs, place, head, self.target, tip
                    )
            if refusal.code == "conflict" or self.strategy != "rebase":
                unresolved.remember_conflicts(self.git, conflicts)
        check = self.settings.check
        return merge_texts.handover(refusal, self.target, conflicts, check, rebase=rebase)

    def tip(self) -> str:
        tip = self.git.query("show-ref", "--verify", "--hash", f"refs/heads/{self.target}")
        if tip is None:
            raise Refusal(
                "no_target",
                f"There is no branch {self.target!r} in {self.state.setup.place.repo}.",
                Advice(NextCommand("merge", self.state.setup.name, "--into", "BRANCH")),
            )
        return tip

    @property
    def _repo(self) -> Git:
        """A Git for the repository without the process marker, so no clean-up kills a landing."""
        git = Git.of_repository(self.state.setup.place.git_dir, self.caller.env)
        # A dry run has its own object store.
        store = self.git.variables.get("GIT_OBJECT_DIRECTORY")
        return git.having(GIT_OBJECT_DIRECTORY=store) if store else git

    @property
    def _refs(self) -> Refs:
        return Refs(self.state.id)

    def _take_work(self, tip: str) -> tuple[Work, str | None]:
        """Snapshots and checks the work, and returns it with the merged tree, if anything is new.

        This changes nothing, so a refusal here leaves nothing to undo.
        """
        place = self.state.setup.place
        worktree_checks.require_no_operation(self.git)
        if self.git.query("symbolic-ref", "--quiet", "HEAD") == f"refs/heads/{self.target}":
            raise Refusal(
                "target_busy",
                f"Its own worktree has {self.target} checked out.",
                f"git -C {shlex.quote(place.worktree)} switch --detach",
            )
        name = self.state.setup.name
        with announced(self.caller, f"{name}: reading its files and trying the merge."):
            work = snapshot(self.git)
            self.guard(work.tree)
            worktree_checks.require_resolved(self.git, work, tip)
            self._require_only_its_own(work, tip)
            tree = self._trial(work.commit, tip)
        self.left_out[:] = size_limits.described(work.left_out)
        if self.left_out:
            self.caller.notify(
                f"{name}: these do not land, and stay in its worktree: {', '.join(self.left_out)}. "
                f"To land one, stage it with: git -C {shlex.quote(place.worktree)} add PATH"
            )
        worktree_checks.require_submodules_shared(self.git, place.repo, tip, tree or tip)
        if tree is not None:
            self._require_check_known(tip)
            commits.require_identity(self.git)
            if history.base_apart(self.git, place.base_commit, work.commit, tip):
                self.caller.notify(
                    f"{self.target} lacks commits of {place.base}, which {self.state.setup.name} "
                    "started from. Their changes are left out."
                )
        return work, tree

    def _require_only_its_own(self, work: Work, tip: str) -> None:
        git, refs, place = self.git, self._refs, self.state.setup.place
        history_checks.require_landed_kept(git, refs, work.commit, self.target, tip)
        history_checks.require_nothing_borrowed(git, refs, place, work.commit, self.target, tip)
        if self.strategy == "merge":
            history_checks.require_base_held(git, place, work.commit, self.target, tip)
        worktree_checks.require_ignored_left_out(
            git,
            self.caller.home.session(self.state.id).ignored,
            history.starting_point(git, refs, place, work.commit),
            work,
            with_commits=self.strategy != "squash",
        )

    def _require_check_known(self, tip: str) -> None:
        """Refuses to land unchecked when a check was expected but the checkout's settings lack it.

        The check in the target's own copy of the file is never run instead, because an agent may
        have written it.
        """
        if self.settings.check is not None:
            return
        name, repo = repo_config.FILE_NAME, self.state.setup.place.repo
        if repo_config.sets_check(self.git.attempt("cat-file", "blob", f"{tip}:{name}").stdout):
            why = f"{name} on {self.target} sets a check, and {repo} has no copy that does"
        elif self.had_check:
            why = f"the check in {name} has gone from {repo} since this merge began"
        else:
            return
        raise Refusal(
            "check_missing",
            f"It would land unchecked: {why}.",
            Advice(
                f"restore {name} there and run: ",
                NextCommand("trust"),
                f'; or set check under [repos."{repo}"] in {self.caller.home.config_file}',
            ),
            [name],
        )

    def _trial(self, work: str, tip: str) -> str | None:
        base = self.state.setup.place.base_commit
        merged = history.merge_onto(self.git, self._refs, work, tip, base)
        if not merged.is_clean:
            raise history_checks.conflict_refusal(self.target, merged)
        return None if merged.tree == self.git.run("rev-parse", f"{tip}^{{tree}}") else merged.tree

    def _build(self, work: Work, head: str, tip: str, tree: str) -> Built:
        landed = history.landed_tip(self.git, self._refs, tip)
        start = (head, head) if self.strategy == "rebase" else (tip, tree)
        place = self.state.setup.place
        with self._scratch(*start) as (scratch, runner):
            if hooks.may_run_on_commit(scratch) and self.strategy != "rebase":
                runner.set_up()  # The hooks may need what set-up installs, or be installed by it.
            hooked = scratch_worktree.with_hooks(scratch, place)
            if self.strategy == "rebase":
                commit = scratch_worktree.replay(hooked, tip, tree, landed, place.base_commit)
            else:
                known = (tip, landed, place.base_commit)
                message = merge_texts.from_commits(self.git, work.head, *known)
                message = message or self._from_prompts()
                if self.strategy == "merge":
                    scratch_worktree.add_parent(scratch, head)
                    message = f"Merge: {message}"
                commit = commits.commit(hooked, self.message or message)
            output = runner.check()
            parents = {"squash": (tip,), "merge": (tip, head)}.get(self.strategy, ())
            expected = Expected(tip, tree, parents)
            commit = scratch_worktree.take_commit(scratch, self.git, commit, expected)
        return Built(commit, list(worktree_checks.changed_files(self.git, tip, commit)), output)

    @contextlib.contextmanager
    def _scratch(self, head: str, tree: str) -> Iterator[tuple[Git, CheckRunner]]:
        with (
            announced(self.caller, f"{self.state.setup.name}: building the merged result."),
            scratch_worktree.scratch_worktree(
                self.git, self.state.setup.place, self.queue.scratch, self.target, head, tree
            ) as scratch,
            contextlib.closing(
                CheckRunner(self.caller, self.state, self.settings, scratch)
            ) as runner,
        ):
            yield scratch, runner

    def _move_target(self, head: str, tip: str, commit: str) -> None:
        place, ref = self.state.setup.place, self._refs.landing(commit)
        files = self.git.run("rev-parse", f"{head}^{{tree}}")
        where = self._refs.landed_on(commit, self.target)
        checkpoints.point(self.git, {ref: head, where: head})
        # With a fixed id, the landing is recorded only once, whichever command records it.
        note_id = new_command_id()
        self.queue.record(
            Intent(
                id=note_id,
                session=self.state.id,
                git_dir=place.git_dir,
                target=self.target,
                commit=commit,
                strategy=self.strategy,
                work_tree=files,
                previous=tip,
                checked=bool(self.settings.check),
            )
        )
        try:
            fast_forward.land(
                self._repo, self.state.setup.place.repo, self.target, tip, commit, self.lock
            )
        except (Refusal, fast_forward.TargetMoved):
            os.unlink(self.queue.intent_file)
            for name in (ref, where):
                self.git.run("update-ref", "-d", name)
            raise

    def _committed(self, work: Work) -> contextlib.AbstractContextManager[str]:
        hooked = hooks.with_users_hooks(self.git, self.state.setup.place.repo)
        return commits.leftovers_committed(hooked, work, self.message or self._from_prompts())

    def _from_prompts(self) -> str:
        folder = self.caller.home.session(self.state.id)
        return merge_texts.from_prompts(folder, self.state.setup.name)
