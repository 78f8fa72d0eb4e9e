"""Turns the state that the fold computes into the `Session` that clients see."""

from typing import TypeVar

from nucleic.core.session import needs
from nucleic.core.session.info import BUSY, Session, Status
from nucleic.core.session.state import Check, Halt, Review, State

Judged = TypeVar("Judged", Check, Review)


def status_of(s: State) -> Status:
    if s.stopped:
        return "archived" if s.archived else "stopped"
    if s.external is not None:
        return "external"
    if s.waiting:
        return "waiting"
    if s.turn is not None:
        return "running"
    if s.halt is not None:
        return s.halt.status
    if s.awaiting_slot or (s.awaits_dependencies and s.has_work):
        return "queued"
    if s.has_work or s.reviving:
        return "running" if s.agent_ready else "starting"
    return "running" if s.agent_active or _is_checkpointing(s) or s.awaits_verdict else "idle"


def _is_checkpointing(s: State) -> bool:
    return s.checkpoint_due and s.turn is None and not s.setup_due and s.worker_pid is not None


def stage_of(s: State) -> str | None:
    match status_of(s):
        case "queued":
            return "dependencies" if s.awaits_dependencies else "slot"
        case "starting" if s.admin_dir is None:
            return "worktree"
        case "starting" if s.setup_due:
            return "setup"
        case "running" | "interrupted" | "limited" | "failed" if _is_checkpointing(s):
            return "checkpoint"
        case "starting":
            return "recovery" if s.reviving and s.introduction is None else "agent"
        case "running" if s.interrupting:
            return "interrupt"
        case "running" if s.awaits_verdict and not (s.agent_active or s.has_work):
            return "turn" if s.loop.step == "fix" else s.loop.step or "check"
        case "running":
            return "turn" if s.turn is not None or s.has_work else "background"
        case "external":
            return "external" if s.is_lent else "handover"
        case "waiting":
            return "approval"
        case _:
            return None


def describe(s: State) -> Session:
    status, place = status_of(s), s.setup.place
    halt = s.halt if s.halt is not None and s.halt.status == status else None
    resume = f"nucleic resume {s.setup.name}"
    is_at_rest = status not in (*BUSY, "waiting", "archived")
    check = _standing(s.check, s) if is_at_rest else None
    review = _standing(s.review, s) if is_at_rest else None
    membership, is_child = s.setup.workflow, s.setup.parent in s.setup.shared_budgets
    session = Session(
        id=s.id,
        name=s.setup.name,
        group=s.setup.group,
        agent=s.setup.agent.name,
        model=s.model,
        approve=s.approve,
        on_ask=s.on_ask,
        planning=s.planning,
        verbose=s.verbose,
        status=status,
        stage=stage_of(s),
        reason=halt.reason if halt else None,
        fix=_fix(halt, resume) if halt else resume if status == "stopped" else None,
        prompt=s.first_prompt.text if s.first_prompt else None,
        last_message=s.last_message.text if s.last_message else None,
        repo=place.repo,
        worktree=place.worktree,
        branch=place.branch or None,
        base=place.base,
        created_at=s.created_at,
        updated_at=s.updated_at,
        seq=s.seq,
        turns=s.turns,
        restarts=s.restarts,
        queued_prompts=len(s.queue),
        pending_approvals=len(s.waiting),
        worker_pid=s.worker_pid,
        agent_pid=s.agent_pid,
        native_id=s.native_id,
        tokens_in=s.spent.tokens_in,
        tokens_out=s.spent.tokens_out,
        cost_usd=s.spent.cost_usd,
        budget_usd=s.budget.usd,
        budget_tokens=s.budget.tokens,
        over_budget=halt.budget if halt else None,
        lines_added=s.changes.lines_added,
        lines_removed=s.changes.lines_removed,
        landed=s.landed,
        target=place.target,
        in_place=place.in_place,
        port=s.setup.port,
        rescue_ref=s.archived.rescue_ref if s.archived else None,
        resets_at=halt.resets_at if halt else None,
        resumes_on_reset=halt is not None and s.resumes_on_reset,
        refused_calls=s.refused_calls,
        left_out=list(s.changes.left_out),
        landed_commit=s.landings[-1].commit if s.landings else None,
        landed_checked=s.landings[-1].checked if s.landings else None,
        merge_refusal=s.refused_merge.code if s.refused_merge else None,
        merge_message=s.refused_merge.message if s.refused_merge else None,
        parent=s.setup.parent,
        sandbox=s.setup.sandbox,
        issue=s.setup.issue,
        pull_request=s.setup.pull_request.url if s.setup.pull_request else None,
        cost_is_estimate=bool(s.estimated_agents),
        fallbacks=[spec.name for spec in s.setup.fallbacks],
        unseen=is_at_rest and s.finished is not None and not (is_child or s.setup.read_only),
        finished_at=s.finished.time if s.finished else None,
        finished_seq=s.finished.seq if s.finished else None,
        verdict=check.verdict if check else None,
        checked_at=check.time if check else None,
        review=review.verdict if review else None,
        review_summary=review.summary if review else None,
        reviewed_at=review.time if review else None,
        rounds=s.loop.round,
        tests_changed=list(s.loop.tests_changed),
        workflow=membership.workflow if membership else None,
        workflow_name=membership.name if membership else None,
        task=membership.task if membership else None,
        after=list(membership.after.values()) if membership and s.awaits_dependencies else [],
        is_child=is_child,
        read_only=s.setup.read_only,
        delegate=s.setup.delegate,
        watch=s.watch.status if s.watch else None,
        watch_url=s.watch.url if s.watch else None,
        watch_fixes=s.watch.fixes if s.watch else None,
        watch_fixes_max=s.watch.fixes_max if s.watch else None,
        watch_reason=s.watch.reason if s.watch else None,
        watch_fix=s.watch.fix if s.watch else None,
    )
    return needs.from_transcript(session, s)


def _standing(verdict: Judged | None, s: State) -> Judged | None:
    """After a turn, only its checkpoint can tell whether the files are still the judged ones."""
    if verdict and s.finished and s.checkpoint_due and s.finished.seq > verdict.seq:
        return None
    return verdict


def _fix(halt: Halt, resume: str) -> str:
    if not halt.fix:
        return resume
    return halt.fix if halt.budget or halt.by_loop else f"{halt.fix}, then: {resume}"
