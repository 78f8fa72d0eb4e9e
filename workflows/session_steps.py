"""The steps that start, steer and end an attempt's sessions."""

from nucleic.core import names
from nucleic.core.errors import NucleicError
from nucleic.core.session.spending import Budget
from nucleic.core.transcript.events import DependenciesLanded, LoopEnded, LoopResumed
from nucleic.core.transcript.values import Membership
from nucleic.core.workflows import entries as e
from nucleic.core.workflows import prompts
from nucleic.operations.removal import removing
from nucleic.operations.session_lock import note
from nucleic.operations.sessions import starting, steering
from nucleic.operations.sessions.origins import Origin, joined_name
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.store.transcript.loading import load
from nucleic.workflows.context import Context
from nucleic.worktrees import history
from nucleic.worktrees.git import Git


def start(c: Context) -> None:
    starting.run(c.caller, *how_to_start(c))
    c.record(e.SessionCreated(session=c.id, created=c.id))


def how_to_start(c: Context) -> tuple[RunOptions, Origin]:
    state, task, planned = c.state, c.task, c.attempt.planned
    landed = ((state.tasks[name], state.landed_attempt(name)) for name in task.after)
    options = RunOptions(
        prompts.for_task(task, [(each, a.work if a else None) for each, a in landed]),
        agent=planned.agent,
        group=state.plan.name,
        repo=state.started.repo,
        base=state.started.branch,
        model=task.model,
        approve=task.approve,
        sandbox=task.sandbox,
        resume_on_limit=task.resume_on_limit,
        command_id=planned.command_id,
    )
    suffix = [names.slug(planned.agent)] * (len(task.agents) > 1)
    origin = Origin(
        workflow=membership_of(c),
        shared_budgets=(state.id,),
        name=joined_name(state.plan.name, task.name, *suffix),
        name_was_typed=True,
        is_vetted=True,
    )
    return options, origin


def membership_of(c: Context) -> Membership:
    started = c.state.started
    return Membership(
        workflow=c.state.id,
        name=c.state.plan.name,
        task=c.task.name,
        judged="until_ended",
        check=c.task.check,
        own_branch=started.branch if started.is_own_branch else None,
    )


def release(c: Context) -> None:
    assert c.seen is not None
    name, place = c.seen.session.name, c.session_now().setup.place
    tip = history.branch_tip(Git.of_repository(place.git_dir, c.caller.env), place.target)
    lost = [
        (id, other)
        for id, other in c.seen.awaited.items()
        if id not in c.around.sessions or not c.around.sessions[id].has_landed_all
    ]
    if tip is not None and not lost:
        note(c.caller, c.folder, DependenciesLanded(base_commit=tip))
        return
    reason, fix = f"There is no branch {place.target!r} any more.", "make that branch again"
    if lost:
        reason, fix = f"{lost[0][1]} was removed before it landed.", f"nucleic restore {lost[0][0]}"
    fix = f"{fix}, then: nucleic resume {name}"
    note(c.caller, c.folder, LoopEnded(outcome="failed", work_seq=0, reason=reason, fix=fix))


def deliver(c: Context) -> None:
    returned = c.attempt.returned
    assert returned is not None and returned.prompt is not None
    command_id = f"{c.state.id}/round/{c.attempt.rounds}"
    if command_id not in c.session_now().commands:
        c.announce("fix")
        steering.send(c.caller, c.folder, returned.prompt, "queue", command_id)
    c.record(e.Delivered(session=c.id))


def settle(c: Context) -> None:
    assert c.seen is not None
    ending, work = c.attempt.ending, c.attempt.work
    event = LoopEnded(outcome="paused", work_seq=c.seen.work_seq)
    if ending is not None and ending.outcome != "replaced":
        event = LoopEnded(
            outcome=ending.outcome,
            work_seq=ending.work_seq,
            reason=ending.reason,
            fix=ending.fix,
            tests_changed=work.tests_changed if work else (),
        )
    note(c.caller, c.folder, event)


def reopen(c: Context) -> None:
    is_chosen = c.step.action == "choose"
    if c.seen is None or c.seen.is_gone:
        c.end("replaced", "It has no session any more.")
        return
    session = c.session_now()
    if c.state.is_of_file:
        if not session.loop.is_on or session.setup.workflow != membership_of(c):
            note(c.caller, c.folder, LoopResumed(membership=membership_of(c)))
        if session.stopped or session.halt or c.seen.session.status == "interrupted":
            steering.resume(c.caller, c.folder, Budget(), Budget())
    # A file's session that is in the loop again has had only turns that the engine gave it.
    has_new_turn = session.finished is not None and session.finished.seq > session.loop.judged_seq
    was_steered = has_new_turn and not (c.state.is_of_file and session.loop.is_on)
    c.record(
        e.Reopened(
            session=c.id,
            generation=c.state.generation,
            was_steered=was_steered,
            is_chosen=is_chosen,
        )
    )


def kill(c: Context) -> None:
    if c.seen is not None and c.seen.is_live:
        steering.kill(c.caller, c.folder)
    c.record(e.Halted(session=c.id, generation=c.state.generation))


def remove(c: Context) -> None:
    """Removes a reviewer, or a session whose work has landed. One with more work is kept."""
    assert c.step.other is not None
    folder, is_reviewer = c.caller.home.session(c.step.other), c.step.other != c.id
    try:
        if folder.path.exists() and (folder.removing.exists() or not load(folder).state.archived):
            removing.remove(
                c.caller, folder, force=is_reviewer, purge=False, only_landed=not is_reviewer
            )
    except NucleicError as error:
        if error.code in ("no_answer", "service_failed"):
            raise
    c.record(e.Removed(session=c.id, removed=c.step.other))
