"""Turns a workflow's state into the `Workflow` that clients see."""

from collections.abc import Mapping
from dataclasses import replace

from nucleic.core.session.info import LACKS_FILES, Session
from nucleic.core.session.spending import Spent, total_of
from nucleic.core.transcript.records import epoch_s
from nucleic.core.workflows import planning
from nucleic.core.workflows.attempt_steps import resume_command
from nucleic.core.workflows.info import TaskAttempt, Workflow, WorkflowStatus, WorkflowTask
from nucleic.core.workflows.plan import Task
from nucleic.core.workflows.state import Attempt, Surroundings, WorkflowState

_CUT_OFF = "The service was stopped, or the machine was restarted."


def status_of(state: WorkflowState, around: Surroundings) -> WorkflowStatus:
    is_paused = state.is_paused(around.boot_id)
    has_steps = bool(planning.next_steps(state, around))
    if state.is_of_file and all(map(state.landed_attempt, state.tasks)):
        return "running" if has_steps and not is_paused else "landed"
    had_ended = state.rested is not None and state.rested.status in ("failed", "limited")
    if is_paused and not had_ended:
        return "stopped" if state.paused and state.paused.by == "user" else "interrupted"
    open_attempts = [each for each in state.attempts.values() if each.ending is None]
    seen = [each for a in open_attempts if (each := around.sessions.get(a.session))]
    if not state.is_of_file:  # A further turn opens an attempt again.
        seen = [each for id in state.attempts if (each := around.sessions.get(id))]
        seen = [each for each in seen if each.is_in_loop or each.awaited]
    if any(each.session.status == "waiting" for each in seen):
        return "waiting"
    if has_steps or any(each.is_ready or _is_moving(each.session) for each in seen):
        return "running"
    if not state.is_of_file:
        outcomes = {each.outcome for each in state.attempts.values()}
        return "landed" if "landed" in outcomes else "passed" if "passed" in outcomes else "failed"
    if any(planning.needs_person(each, around) for each in open_attempts):
        return "waiting"
    return "limited" if around.excess else "failed"


def _is_moving(session: Session) -> bool:
    return session.busy and session.health not in ("unreachable", *LACKS_FILES)


def describe(
    state: WorkflowState, around: Surroundings, spent: Mapping[str, Spent], now_s: float
) -> Workflow:
    """`spent` has what each of its sessions has spent."""
    status, started = status_of(state, around), state.started
    assert started.of_kind != "watch"  # Its session shows it.
    is_active = status in ("running", "waiting")
    last = None if is_active else (state.rested or state.paused)
    until_s = epoch_s(last.time) if last else now_s if is_active else _last_ending_s(state)
    described: dict[str, WorkflowTask] = {}
    for task in sorted(state.plan.tasks, key=lambda task: task.depth):
        blank = _task(state, task, around, spent, until_s)
        described[task.name] = _with_status(state, blank, described, around, is_active=is_active)
    tasks = [described[name] for name in state.tasks]
    reason, fix = _explained(state, status, tasks, around)
    return Workflow(
        id=state.id,
        name=state.plan.name,
        status=status,
        branch=started.branch,
        cost_usd=total_of(spent.values()).cost_usd,
        tasks=tasks,
        kind=started.of_kind,
        reason=reason,
        fix=fix,
        repo=started.repo or None,
        file=state.file,
        base_commit=started.base_commit,
        budget_usd=state.budget_usd,
        created_at=started.time,
        ended_at=last.time if last else None,
        seconds=_seconds(started.time, until_s),
    )


def _explained(
    state: WorkflowState, status: WorkflowStatus, tasks: list[WorkflowTask], around: Surroundings
) -> tuple[str | None, str | None]:
    resume = resume_command(state) if state.is_of_file else None
    if status in ("stopped", "interrupted"):
        return "You stopped it." if status == "stopped" else _CUT_OFF, resume
    if status == "limited" and (excess := around.excess):
        own = excess.model_copy(update={"scope": "session"})
        return f"It stopped, because {own.reason}.", excess.raising_command(state.id)
    if status == "waiting" and (task := next((t for t in tasks if t.needs_person), None)):
        return f"{task.name}: {task.reason}", task.fix
    if status == "failed" and (failed := [each for each in tasks if each.status == "failed"]):
        more = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
        return f"{failed[0].name}{more} failed.", failed[0].fix
    return None, None


def _task(
    state: WorkflowState,
    task: Task,
    around: Surroundings,
    spent: Mapping[str, Spent],
    until_s: float,
) -> WorkflowTask:
    attempts = state.attempts_by_task[task.name]
    shown = state.landed_attempt(task.name) or _most_urgent(state, task, around)
    work, ending = (shown.work, shown.ending) if shown else (None, None)
    if attempts and all(each.ending for each in attempts):
        until_s = max(epoch_s(each.ending.time) for each in attempts if each.ending)
    spenders = [id for each in attempts for id in (each.session, *each.reviewers)]
    return WorkflowTask(
        name=task.name,
        status="pending",
        sessions=[a.session for a in attempts if a.is_created or a.session in around.sessions],
        rounds=shown.rounds if shown else 0,
        reason=None,
        after=list(task.after),
        depth=task.depth,
        session=shown.session
        if shown and (shown.is_created or shown.session in around.sessions)
        else None,
        attempts=[_attempt(each, around) for each in attempts],
        checked=task.is_checked,
        review=task.review,
        commit=ending.commit if ending else None,
        summary=(work.reply or None) if work else None,
        lines_added=work.lines_added if work else None,
        lines_removed=work.lines_removed if work else None,
        tests_changed=list(work.tests_changed) if work else [],
        cost_usd=total_of(spent[id] for id in spenders if id in spent).cost_usd,
        seconds=_seconds(attempts[0].planned.time, until_s) if attempts else None,
    )


def _with_status(
    state: WorkflowState,
    task: WorkflowTask,
    earlier: Mapping[str, WorkflowTask],
    around: Surroundings,
    *,
    is_active: bool,
) -> WorkflowTask:
    if state.landed_attempt(task.name):
        return replace(task, status="landed")
    if (shown := _most_urgent(state, state.tasks[task.name], around)) is None:
        unlanded = [
            each for name in task.after if (each := earlier.get(name)) and each.status != "landed"
        ]
        if lost := next((each for each in unlanded if each.status in ("failed", "skipped")), None):
            fate = "failed" if lost.status == "failed" else "was skipped"
            return replace(task, status="skipped", reason=f"It needs {lost.name}, which {fate}.")
        names = ", ".join(each.name for each in unlanded)
        return replace(task, reason=f"It waits for {names}." if unlanded else None)
    ending, seen = shown.ending, around.sessions.get(shown.session)
    is_complete = len(state.current_attempts(task.name)) >= len(state.tasks[task.name].agents)
    if ending and _has_failed(state, shown) and is_complete:
        return replace(task, status="failed", reason=ending.reason, fix=ending.fix)
    if not is_active:
        has_passed = shown.outcome == "passed"
        return replace(task, reason="It has passed." if has_passed else "It was cut off.")
    task = replace(task, status="running", stage=seen.session.stage if seen else None)
    if seen is None or not planning.needs_person(shown, around):
        return task
    session = seen.session
    is_asking = session.status == "waiting"
    return replace(
        task,
        needs_person=True,
        reason=f"It asks for an approval: {session.needs_text}"
        if is_asking
        else f"Its session is {session.status}: {session.reason or 'it has no prompt'}",
        fix=f"nucleic approvals {session.name}"
        if is_asking
        else session.fix or f"nucleic send {session.name} TEXT",
    )


def _has_failed(state: WorkflowState, attempt: Attempt) -> bool:
    """An attempt that failed before the last `resume` is about to go on."""
    ending = attempt.ending
    return (
        ending is not None and ending.outcome == "failed" and ending.generation == state.generation
    )


def _most_urgent(state: WorkflowState, task: Task, around: Surroundings) -> Attempt | None:
    def order(each: Attempt) -> tuple[bool, ...]:
        has_ended = each.ending is not None
        return not planning.needs_person(each, around), has_ended, _has_failed(state, each)

    return min(state.current_attempts(task.name), key=order, default=None)


def _attempt(attempt: Attempt, around: Surroundings) -> TaskAttempt:
    seen, ending = around.sessions.get(attempt.session), attempt.ending
    return TaskAttempt(
        session=attempt.session,
        name=seen.session.name if seen else None,
        agent=attempt.planned.agent,
        outcome=ending.outcome if ending else None,
        rounds=attempt.rounds,
        reason=ending.reason if ending else None,
        reviewers=list(attempt.reviewers),
    )


def _last_ending_s(state: WorkflowState) -> float:
    endings = (each.ending.time for each in state.attempts.values() if each.ending)
    return epoch_s(max(endings, default=state.started.time))


def _seconds(since: str, until_s: float) -> float:
    return round(max(0.0, until_s - epoch_s(since)), 1)
