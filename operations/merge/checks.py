"""Runs a repository's check on a session's merged result, and remembers the verdict."""

import time
from dataclasses import replace

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.session.state import State
from nucleic.core.text.display import printable
from nucleic.core.transcript.events import Checked
from nucleic.operations.caller import Caller
from nucleic.operations.merge import session_settings
from nucleic.operations.merge.attempt import Attempt
from nucleic.operations.merge.check_runner import marked
from nucleic.operations.merge.outcomes import settle
from nucleic.operations.review import verdicts
from nucleic.operations.review.conflicts import refresh_conflict_marks
from nucleic.operations.review.results import CheckResult
from nucleic.operations.session_lock import held, note, require_not_busy, require_own_worktree
from nucleic.operations.submission import new_command_id
from nucleic.store.config.user_config import RepoConfig
from nucleic.store.home import SessionFolder
from nucleic.store.merge_queue import MergeQueue
from nucleic.store.transcript.loading import load
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.objects import quarantined
from nucleic.worktrees.refusals import Refusal
from nucleic.worktrees.snapshots.capture import snapshot

# A session without a target is checked as it is, on a scratch branch that starts at its base.
_STAND_IN_TARGET = "nucleic-check"


def check(caller: Caller, folder: SessionFolder) -> CheckResult:
    state = load(folder).state
    _settings(caller, state)  # Whatever is wrong already is reported before any waiting.
    place, name = state.setup.place, state.setup.name
    queue = MergeQueue(caller.home, place.git_dir)
    try:
        with (
            queue.turn(lambda: caller.notify(f"{name}: waiting for a merge or check.")) as lock,
            marked(caller, queue, place) as env,
            held(caller, folder, "check") as state,
            quarantined(Git.at_root(place.worktree, env), with_lfs=False) as git,
        ):
            has_moved = settle(caller, queue)
            attempt = Attempt(
                caller=caller,
                state=state,
                settings=_settings(caller, state),
                queue=queue,
                lock=lock,
                git=git,
                target=place.target or _STAND_IN_TARGET,
                strategy="squash",
                message=None,
                had_check=True,
            )
            result = _run(attempt)
    except OSError as error:
        fix = "free some space, or correct the permissions"
        raise NucleicError("check_not_run", f"{name} was not checked: {error}.", fix) from None
    if has_moved or result.code in ("conflict", "unresolved"):
        refresh_conflict_marks(caller, place.git_dir)
    return result


def _settings(caller: Caller, state: State) -> RepoConfig:
    """Returns the repository's settings, or refuses a session that cannot be checked."""
    require_own_worktree(state, "checked")
    place, name = state.setup.place, state.setup.name
    settings = session_settings.for_checking(caller.home, state)
    if not settings.check:
        raise NucleicError(
            "no_check",
            f"{name} was not checked, because {place.repo} has no check configured.",
            Advice("in that repository, have one proposed with: ", NextCommand("init")),
        )
    require_not_busy(state, "checked")
    repo = Git.of_repository(place.git_dir, caller.env)
    if place.target is not None and history.branch_tip(repo, place.target) is None:
        raise Refusal(
            "no_target",
            f"{name} was not checked, because its target, {place.target}, no longer exists.",
            Advice(NextCommand("merge", name, "--into", "BRANCH", "--dry-run")),
        )
    return settings


def _run(attempt: Attempt) -> CheckResult:
    caller, state, name = attempt.caller, attempt.state, attempt.state.setup.name
    place = state.setup.place
    result = CheckResult(
        session=state.id,
        name=name,
        verdict="passed",
        command=attempt.settings.check or "",
        target=place.target,
    )
    # The files are read first, so an edit that is made while the check runs voids its verdict.
    tree = snapshot(attempt.git, for_checkpoint=True).tree
    tip = attempt.tip() if place.target else place.base_commit
    began = time.monotonic()
    try:
        output = attempt.check(tip)
    except Refusal as refusal:
        output, result = refusal.output, _refused(result, refusal)
    duration_ms = round((time.monotonic() - began) * 1000)
    result = replace(result, output=printable(output) or None, duration_ms=duration_ms)
    if result.verdict is None:
        return result
    event = Checked(
        verdict=result.verdict,
        command=result.command,
        target=place.target,
        target_commit=tip if place.target else None,
        tree=tree,
        output=result.output or "",
        duration_ms=duration_ms,
    )
    folder = caller.home.session(state.id)
    try:
        note(caller, folder, event, new_command_id())
        if not verdicts.compare_files(folder, caller.env):
            caller.notify(f"The files of {name} changed meanwhile, so this verdict is not kept.")
    except NucleicError as error:
        caller.notify(f"The verdict could not be recorded: {error}")
    return result


def _refused(result: CheckResult, refusal: Refusal) -> CheckResult:
    fix = refusal.fix
    if refusal.code == "conflict":
        fix = Advice("hand it to the agent with: ", NextCommand("update", result.name, "--fix"))
    elif refusal.code == "check_failed":
        words = ("merge", result.name, "--fix") if result.target else ("send", result.name, "TEXT")
        fix = Advice("hand it to the agent with: ", NextCommand(*words))
    return replace(
        result,
        verdict="failed" if refusal.code == "check_failed" else None,
        files=list(refusal.files),
        code=refusal.code,
        message=refusal.message,
        fix=fix,
        exit_code=refusal.exit_code,
    )
