"""The merge queue: lands sessions one at a time."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.state import State
from nucleic.core.text.display import printable
from nucleic.core.transcript.events import Place
from nucleic.operations.caller import Caller
from nucleic.operations.merge import session_settings
from nucleic.operations.merge import texts as merge_texts
from nucleic.operations.merge.attempt import Attempt
from nucleic.operations.merge.check_runner import marked
from nucleic.operations.merge.copied_files import how_to_set_aside
from nucleic.operations.merge.outcome_log import log_merge
from nucleic.operations.merge.outcomes import record_outcome, settle
from nucleic.operations.merge.results import MergeResult, Outcome, Strategy
from nucleic.operations.review.conflicts import refresh_conflict_marks
from nucleic.operations.review.seen import mark_seen
from nucleic.operations.session_lock import held, require_not_busy, require_own_worktree
from nucleic.operations.sessions import steering
from nucleic.store.config.repo_config import settings_for
from nucleic.store.home import SessionFolder
from nucleic.store.merge_queue import MergeQueue
from nucleic.store.transcript.loading import load
from nucleic.worktrees.git import Git
from nucleic.worktrees.merge.fast_forward import StillLanding
from nucleic.worktrees.objects import quarantined, writing
from nucleic.worktrees.refusals import Refusal

# These are the refusals that an agent can fix.
_FIXABLE: dict[str, Outcome] = {
    "conflict": "conflict",
    "unresolved": "conflict",
    "check_failed": "check_failed",
}


@dataclass(frozen=True)
class MergeOptions:
    strategy: Strategy
    into: str | None
    message: str | None
    dry_run: bool
    fix: bool
    # It is given the tree of the work before the build, and again just before the target moves.
    # It may raise a `Refusal`.
    guard: Callable[[str], None] = lambda _tree: None
    marks_conflicts: bool = True


def merge(
    caller: Caller,
    folders: Sequence[SessionFolder],
    options: MergeOptions,
    on_result: Callable[[MergeResult], None],
) -> list[MergeResult]:
    check_options(options)
    results = []
    with contextlib.ExitStack() as at_end:
        run = _Run(caller, options, at_end)
        for folder in dict.fromkeys(folders):
            results.append(run.merge(folder))
            log_merge(folder, results[-1])
            on_result(results[-1])
    for git_dir in run.changed_repositories if options.marks_conflicts else ():
        refresh_conflict_marks(caller, git_dir)
    return results


def check_message(message: str | None) -> None:
    if message is not None and (not message.strip() or "\0" in message):
        raise _usage("A commit message needs some text, and no NUL.", "leave out -m, or give one")


class _Run:
    def __init__(self, caller: Caller, options: MergeOptions, at_end: contextlib.ExitStack) -> None:
        self._caller, self._options, self._at_end = caller, options, at_end
        self._dry_run_stores: dict[str, Git] = {}
        self.changed_repositories: set[str] = set()
        # The checkouts that had a check configured earlier in this run.
        self._checked: set[str] = set()
        # Where each target would be by now, so that a dry run builds each merge on the one before.
        self._dry_run_tips: dict[tuple[str, str], str] = {}

    def merge(self, folder: SessionFolder) -> MergeResult:
        options = self._options
        blank = MergeResult(
            session=folder.id, name=folder.id, outcome="up_to_date", strategy=options.strategy
        )
        try:
            state = load(folder).state
            target = state.setup.place.target if options.into is None else options.into
            blank = replace(blank, name=state.setup.name, target=target)
            require_own_worktree(state, "merged")
            _refuse_in_mirror(self._caller, state)
            return self._merge_locked(folder, state.setup.place, blank)
        except NucleicError as error:
            return failed(blank, error)
        except OSError as error:
            fix = "free some space, or correct the permissions"
            return failed(blank, NucleicError("merge_failed", f"It failed: {error}.", fix))
        except StillLanding:
            text = f"Git has not finished moving {blank.target}, and is still running."
            fix = Advice("see whether it has landed with: ", NextCommand("show", blank.name))
            return failed(blank, NucleicError("still_landing", text, fix))

    def _merge_locked(self, folder: SessionFolder, place: Place, blank: MergeResult) -> MergeResult:
        caller, options = self._caller, self._options
        queue = MergeQueue(caller.home, place.git_dir)
        if blank.target is None:
            raise Refusal(
                "no_target",
                "It started from a pull request or a detached HEAD, so it has no target.",
                Advice(NextCommand("merge", blank.name, "--into", "BRANCH")),
            )
        with (
            queue.turn(lambda: caller.notify(f"{blank.name}: waiting for another merge.")) as lock,
            marked(caller, queue, place) as env,
            held(caller, folder, "merge") as state,
        ):
            if settle(caller, queue):
                self.changed_repositories.add(queue.git_dir)
            require_own_worktree(state, "merged")
            require_not_busy(state, "merged")
            settings = session_settings.for_landing(caller.home, state, blank.target)
            if settings_for(caller.home, place.repo).check:
                self._checked.add(place.repo)
            attempt = Attempt(
                caller=caller,
                state=state,
                settings=settings,
                queue=queue,
                lock=lock,
                git=self._git(state.setup.place, env),
                target=blank.target,
                strategy=options.strategy,
                message=options.message,
                had_check=place.repo in self._checked,
                guard=options.guard,
            )
            result, prompt = self._try(attempt, blank)
            if not options.dry_run:
                record_outcome(caller, state, result)
                if result.outcome == "conflict":
                    self.changed_repositories.add(queue.git_dir)  # So that `ls` shows the conflict.
            if prompt is not None:
                steering.send(caller, folder, prompt, "queue", None)
            return replace(result, left_out=attempt.left_out)

    def _git(self, place: Place, env: dict[str, str]) -> Git:
        """Returns a Git for the worktree. A dry run's objects go to a temporary store."""
        git = Git.at_root(place.worktree, env)
        if not self._options.dry_run:
            return git
        if place.git_dir not in self._dry_run_stores:
            store = self._at_end.enter_context(quarantined(git, with_lfs=False))
            self._dry_run_stores[place.git_dir] = store
        return replace(self._dry_run_stores[place.git_dir], env=env).in_worktree(place.worktree)

    def _try(self, attempt: Attempt, blank: MergeResult) -> tuple[MergeResult, str | None]:
        """Merges, and returns the result and, with `--fix`, the prompt that asks for a fix."""
        try:
            if self._options.dry_run:
                return self._dry_run(attempt, blank), None
            with writing(attempt.queue.git_dir):
                return self._land(attempt, blank), None
        except Refusal as refusal:
            refused = failed(blank, refusal)
            if refusal.code not in _FIXABLE:
                fix = how_to_set_aside(self._caller.home, attempt.git, attempt.state, refusal)
                return replace(refused, fix=fix or refused.fix), None
            again = self._command(attempt.state, attempt.target)
            if not self._options.fix:
                lead, flag, _ = refusal.fix.partition("with --fix")
                with_fix = NextCommand(*again.words, "--fix")
                fix = Advice(f"{lead}with: ", with_fix) if flag else refusal.fix
                return replace(refused, fix=fix), None
            fix = Advice(NextCommand("wait", blank.name), " && ", again)
            return replace(refused, handed_over=True, fix=fix), attempt.prepare_handover(refusal)

    def _dry_run(self, attempt: Attempt, blank: MergeResult) -> MergeResult:
        key = (attempt.queue.key, attempt.target)
        if (built := attempt.dry_run(self._dry_run_tips.get(key))) is None:
            return blank
        self._dry_run_tips[key] = built.commit
        checked = bool(attempt.settings.check)
        message = merge_texts.of_result(attempt.git, built.commit, attempt.strategy)
        return replace(
            blank, outcome="would_land", files=built.files, checked=checked, commit_message=message
        )

    def _land(self, attempt: Attempt, blank: MergeResult) -> MergeResult:
        began = time.monotonic()
        if (built := attempt.land()) is None:
            return blank
        self.changed_repositories.add(attempt.queue.git_dir)
        try:
            settle(self._caller, attempt.queue, round((time.monotonic() - began) * 1000))
        except (NucleicError, OSError) as error:
            self._caller.notify(f"It has landed, and a later command will record that: {error}")
        with contextlib.suppress(NucleicError):  # Work that has landed no longer awaits a review.
            mark_seen(
                self._caller, self._caller.home.session(blank.session), attempt.state.seq, None
            )
        checked = bool(attempt.settings.check)
        return replace(
            blank, outcome="landed", commit=built.commit, files=built.files, checked=checked
        )

    def _command(self, state: State, target: str) -> NextCommand:
        words = ["merge", state.setup.name]
        words += (
            ["--strategy", self._options.strategy] if self._options.strategy != "squash" else []
        )
        words += ["--into", target] if target != state.setup.place.target else []
        return NextCommand(*words)


def _refuse_in_mirror(caller: Caller, state: State) -> None:
    if Path(state.setup.place.git_dir).is_relative_to(caller.home.mirrors):
        raise Refusal(
            "lands_elsewhere",
            "Its code came from another machine, and its work lands there.",
            "merge it from that machine, with its command line or its dashboard",
        )


def failed(blank: MergeResult, error: NucleicError) -> MergeResult:
    otherwise: Outcome = "refused" if error.exit_code == Exit.REFUSED else "error"
    files, output = (error.files, error.output) if isinstance(error, Refusal) else ((), "")
    return replace(
        blank,
        outcome=_FIXABLE.get(error.code, otherwise),
        files=list(files),
        output=printable(output) or None,
        code=error.code,
        message=error.message,
        fix=error.fix,
        exit_code=error.exit_code,
    )


def check_strategy(strategy: Strategy) -> None:
    if strategy not in get_args(Strategy):
        raise _usage(f"There is no strategy {strategy!r}.", "use squash, merge or rebase")


def check_options(options: MergeOptions) -> None:
    check_strategy(options.strategy)
    if options.dry_run and options.fix:
        raise _usage("--fix changes the session, and --dry-run must not.", "give only one of them")
    if options.into is not None and "\0" in options.into:
        raise _usage("A branch's name cannot hold a NUL.", "see them with: git branch")
    check_message(options.message)


def _usage(message: str, fix: str) -> NucleicError:
    return NucleicError("usage", message, fix, Exit.USAGE)
