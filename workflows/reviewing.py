"""The steps that start a reviewer and read its verdict.

A reviewer is a new session with a worktree of its own, at a commit of the very files that are
judged. It may only read, and nothing in its worktree can ever land.
"""

from nucleic.core.session.state import State
from nucleic.core.text.display import one_line
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.events import PromptQueued, Reviewed
from nucleic.core.transcript.values import Membership
from nucleic.core.workflows import entries as e
from nucleic.core.workflows import prompts, reviews
from nucleic.operations.merge import session_settings
from nucleic.operations.session_lock import held, worktree_git
from nucleic.operations.sessions import reading, starting, steering
from nucleic.operations.sessions.origins import Origin, joined_name
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.store.transcript.loading import load
from nucleic.workflows.context import Context
from nucleic.worktrees import history, objects
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.review import patches
from nucleic.worktrees.snapshots import checkpoints
from nucleic.worktrees.snapshots.capture import snapshot


def start(c: Context) -> None:
    review = c.attempt.review
    assert review is not None
    c.announce("review")
    with held(c.caller, c.folder, "review") as session:
        git, place = worktree_git(c.caller, session), session.setup.place
        with objects.writing(place.git_dir):
            work = snapshot(git)
            if work.tree != c.work.tree:
                c.record(e.WorkLapsed(session=c.id))
                return
            checkpoints.point(git, {Refs(c.id).reviewed: work.commit})
        since = history.starting_point(git, Refs(c.id), place, work.commit)
        patch = well_formed(patches.patch(git, since, work.tree, binary=False))
    command = session_settings.for_checking(c.caller.home, session).check
    passed_check = command if "check" in c.attempt.passed else None
    options = RunOptions(
        reviews.prompt(_asked(c), patch, c.work.tests_changed, passed_check),
        agent=c.task.review,
        group=session.setup.group,
        repo=place.repo,
        base=work.commit,
        approve="ask",
        on_ask="deny",
        setup=False,
        sandbox=session.setup.sandbox,
        resume_on_limit=session.setup.resume_on_limit,
        command_id=review.command_id,
    )
    starting.run(c.caller, options, _origin(session))
    c.record(e.SessionCreated(session=c.id, created=review.reviewer))


def _origin(session: State) -> Origin:
    own = session.setup.workflow
    assert own is not None
    return Origin(
        workflow=Membership(workflow=own.workflow, name=own.name, task=own.task, is_reviewer=True),
        parent=session.id,
        shared_budgets=session.budget_owners,
        read_only=True,
        is_vetted=True,
        name=joined_name(session.setup.name, "review"),
        name_was_typed=session.setup.name_was_typed,
    )


def _asked(c: Context) -> list[str]:
    """What the user asked for, with their later steering, but without what the engine sent."""
    events = (record.event for record in reading.events(c.folder, 0))
    texts = (ev.text for ev in events if isinstance(ev, PromptQueued) and ev.origin == "user")
    own = (text for text in texts if not text.startswith(prompts.FEEDBACK_OPENING))
    return [text.partition(prompts.CONTEXT_OPENING)[0] for text in own]


def read(c: Context) -> None:
    review = c.attempt.review
    assert review is not None
    folder, again = c.caller.home.session(review.reviewer), f"{review.command_id}/again"
    reviewer, shown = load(folder).state, c.around.sessions[review.reviewer].session
    if reviewer.agent_active or (reviewer.has_work and shown.status == "idle"):
        return
    if (verdict := reviews.verdict_in(reading.reply(folder))) is not None:
        _record(c, verdict, reviewer)
    elif shown.status != "idle":
        cause = shown.reason or f"it is {shown.status}"
        fix = shown.fix if shown.over_budget == "shared" else c.resume_advice
        c.end("failed", f"Its reviewer gave no verdict: {cause}", fix)
    elif again not in reviewer.commands:
        steering.send(c.caller, folder, reviews.ASK_AGAIN, "queue", again)
    else:
        reason = (
            f"Its reviewer, {reviewer.setup.agent.name}, twice gave no verdict that can be read."
        )
        c.end("failed", reason, f"see nucleic logs {reviewer.id}; then: {c.resume_advice}")


def _record(c: Context, verdict: reviews.Verdict, reviewer: State) -> None:
    is_approved = verdict.verdict == "approve"
    event = Reviewed(
        verdict="approved" if is_approved else "rejected",
        agent=reviewer.setup.agent.name,
        reviewer=reviewer.id,
        tree=c.work.checkpoint_tree,
        summary=verdict.summary,
        findings=verdict.listed,
    )
    c.note(event, f"reviewed/{reviewer.id}")
    objection = e.Objection(
        gate="review",
        reason=f"Its reviewer rejected it: {one_line(verdict.summary or ' '.join(verdict.listed))}",
        feedback=prompts.of_rejection(verdict.summary, verdict.listed),
    )
    c.record(e.Judged(session=c.id, gate="review", objection=None if is_approved else objection))
