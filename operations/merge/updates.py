"""Brings the new commits of their targets into sessions, one session at a time."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.state import State
from nucleic.core.text.display import printable
from nucleic.operations.caller import Caller
from nucleic.operations.merge.check_runner import marked
from nucleic.operations.merge.update_attempt import UpdateAttempt
from nucleic.operations.review.conflicts import refresh_conflict_marks
from nucleic.operations.review.results import UpdateResult
from nucleic.operations.session_lock import held, require_not_busy, require_own_worktree
from nucleic.operations.sessions import steering
from nucleic.store.home import SessionFolder
from nucleic.store.merge_queue import MergeQueue
from nucleic.store.transcript.loading import load
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.objects import writing
from nucleic.worktrees.refusals import Refusal
from nucleic.worktrees.review import behind

_CONFLICTS = ("conflict", "unresolved")


def update(
    caller: Caller,
    folders: Sequence[SessionFolder],
    strategy: Literal["merge", "rebase"],
    *,
    fix: bool,
    hand_over: Callable[[str], None] | None = None,
) -> list[UpdateResult]:
    """With `hand_over`, that gets the prompt about a conflict, which is then not sent.

    The conflict marks are then left to the checkpoint of the turn that follows.
    """
    if strategy not in ("merge", "rebase"):
        message = f"An update has no strategy {strategy!r}."
        raise NucleicError("usage", message, "use merge or rebase", Exit.USAGE)
    results, git_dirs = [], set()
    for folder in dict.fromkeys(folders):
        result = UpdateResult(
            session=folder.id, name=folder.id, outcome="up_to_date", strategy=strategy
        )
        try:
            state = load(folder).state
            result = replace(result, name=state.setup.name, target=state.setup.place.target)
            result = _update_locked(caller, folder, state, result, fix, hand_over)
            if result.outcome in ("updated", "conflict"):
                git_dirs.add(state.setup.place.git_dir)
        except NucleicError as error:
            result = _failed(result, error)
        except OSError as error:
            advice = "free some space, or correct the permissions"
            result = _failed(result, NucleicError("update_failed", f"It failed: {error}.", advice))
        results.append(result)
    for git_dir in git_dirs if hand_over is None else ():
        refresh_conflict_marks(caller, git_dir)
    return results


def _update_locked(
    caller: Caller,
    folder: SessionFolder,
    state: State,
    blank: UpdateResult,
    fix: bool,
    hand_over: Callable[[str], None] | None,
) -> UpdateResult:
    require_own_worktree(state, "updated")
    place, env = state.setup.place, dict(caller.env)
    with contextlib.ExitStack() as locks:
        if blank.strategy == "rebase":  # It needs the merge queue's scratch worktree.
            queue = MergeQueue(caller.home, place.git_dir)
            waiting = f"{blank.name}: waiting for a merge or check."
            locks.enter_context(queue.turn(lambda: caller.notify(waiting)))
            env = locks.enter_context(marked(caller, queue, place))
        state = locks.enter_context(held(caller, folder, "update"))
        require_own_worktree(state, "updated")
        require_not_busy(state, "updated")
        git = Git.at_root(place.worktree, env)
        if place.target is None or (tip := history.branch_tip(git, place.target)) is None:
            raise Refusal(
                "no_target",
                f"There is no branch {place.target!r} in {place.repo}."
                if place.target
                else "It started from a pull request or a detached HEAD, so it has no target.",
                f"merge the branch that you want with git, in {place.worktree}",
            )
        with writing(place.git_dir):
            attempt = UpdateAttempt(caller, state, git, place.target, tip, blank.strategy)
            result, prompt = _try(attempt, replace(blank, commit=tip), fix)
        if prompt is not None and hand_over is not None:
            hand_over(prompt)
        elif prompt is not None:
            steering.send(caller, folder, prompt, "queue", None)
        return result


def _try(attempt: UpdateAttempt, blank: UpdateResult, fix: bool) -> tuple[UpdateResult, str | None]:
    """Updates, and returns the result and, with `fix`, the prompt that hands a conflict over."""
    earlier = attempt.finish_earlier()
    count = behind.count(attempt.git, attempt.tip, attempt.state.landings)
    blank = replace(blank, commits=count)
    try:
        attempt.require_settled()
        if count:
            return replace(blank, outcome="updated", files=attempt.update(count)), None
        if earlier is not None:
            return replace(blank, outcome="updated", commits=earlier.commits), None
        return blank, None
    except Refusal as refusal:
        failed, name = _failed(blank, refusal), blank.name
        if refusal.code not in _CONFLICTS:
            return failed, None
        strategy = ["--strategy", "rebase"] if blank.strategy == "rebase" else []
        with_fix = NextCommand("update", name, *strategy, "--fix")
        if not fix:
            # A refusal whose own advice is not --fix offers a second way out.
            lead = "" if "--fix" in refusal.fix else f"{refusal.fix}; or "
            return replace(failed, fix=Advice(f"{lead}hand it to the agent with: ", with_fix)), None
        if attempt.state.stopped:
            message = f"{refusal.message} It is stopped, so its agent cannot be asked to fix that."
            advice = Advice(NextCommand("resume", name), " && ", with_fix)
            return replace(failed, message=message, fix=advice), None
        prompt = attempt.prepare_handover(refusal, count)
        return replace(failed, handed_over=True, fix=Advice(NextCommand("wait", name))), prompt


def _failed(blank: UpdateResult, error: NucleicError) -> UpdateResult:
    files, output = (error.files, error.output) if isinstance(error, Refusal) else ((), "")
    failed = replace(
        blank,
        outcome="refused" if error.exit_code == Exit.REFUSED else "error",
        files=list(files),
        output=printable(output) or None,
        code=error.code,
        message=error.message,
        fix=error.fix,
        exit_code=error.exit_code,
    )
    return replace(failed, outcome="conflict") if error.code in _CONFLICTS else failed
