"""Decides the next step of one attempt: the loop of turn, check, review and landing."""

from dataclasses import dataclass

from nucleic.core import names
from nucleic.core.text.display import counted, one_line
from nucleic.core.workflows import allowances
from nucleic.core.workflows import entries as e
from nucleic.core.workflows.plan import Task
from nucleic.core.workflows.state import Attempt, Seen, Surroundings, WorkflowState
from nucleic.core.workflows.steps import Action, Due, Step

LAPSES_MAX = 3  # How often the files may change under their judges in one round.


def next_for(state: WorkflowState, attempt: Attempt, around: Surroundings) -> Due | None:
    return _Decision(state, attempt, around, around.sessions.get(attempt.session)).next()


def resume_command(state: WorkflowState) -> str:
    return f"nucleic workflow resume {state.id}"


def steering_advice(state: WorkflowState, name: str) -> str:
    send = f"steer it with: nucleic send {name} TEXT"
    return f"{send}, or edit the file; then: {resume_command(state)}" if state.is_of_file else send


@dataclass(frozen=True)
class _Decision:
    state: WorkflowState
    attempt: Attempt
    around: Surroundings
    seen: Seen | None

    def next(self) -> Due | None:
        state, a, seen = self.state, self.attempt, self.seen
        task = state.tasks.get(a.planned.task)
        if a.session in a.removed:
            return None
        if state.is_of_file and seen and a.outcome != "landed":
            # This comes first, so that nothing redoes work that landed just before a crash.
            commit = seen.landings.get(state.started.branch)
            if commit and not state.landed_attempt(a.planned.task):
                return self._end("landed", commit=commit)
        if state.is_paused(self.around.boot_id):
            return self._while_paused()
        if a.outcome not in ("landed", "replaced") and state.is_of_file:
            if task is None or task.definition != a.planned.definition:
                return self._end("replaced", "Its task was edited.")
            if a.ending is None and state.landed_attempt(task.name):
                return self._end("replaced", "Another attempt has landed.")
        if a.ending is not None:
            return self._after_ending(a.ending)
        assert task is not None
        if not a.is_created:
            return None if self.around.excess and seen is None else self._step("start")
        if a.generation < state.generation:
            return self._reopen()
        if seen is None and not state.is_of_file:
            return None  # The client is still creating it.
        if seen is None or seen.is_gone:
            return self._fail("Its session was removed or damaged.", self._resume_advice)
        return self._while_open(task, seen)

    def _while_paused(self) -> Due | None:
        state, a, seen = self.state, self.attempt, self.seen
        if a.review is not None:
            return e.ReviewDropped(session=a.session)
        was_stopped = state.paused is not None and state.paused.by == "user"
        if was_stopped and a.ending is None and a.halted_in != state.generation:
            return self._step("kill")
        # The user may have resumed this one session, which would then wait for ever.
        return self._step("settle") if seen and seen.is_ready and seen.is_in_loop else None

    def _after_ending(self, ending: e.Ended) -> Due | None:
        state, a, seen = self.state, self.attempt, self.seen
        if not state.is_of_file:
            if seen is None or seen.is_gone:
                return None
            if seen.awaited:  # It was removed while it waited, and has been restored.
                return self._while_queued(seen)
            if seen.is_ready and seen.work_seq > ending.work_seq:
                return self._step("reopen")
            is_untold = seen.is_in_loop and seen.judged_seq < ending.work_seq
            return self._step("settle") if is_untold else None
        is_retried = ending.outcome == "failed" and ending.generation < state.generation
        if is_retried and not state.landed_attempt(a.planned.task):
            return self._reopen()
        if ending.outcome == "landed" and seen and seen.session.status == "archived":
            # A removal archives before it deletes, so one that was cut off has files left.
            return Step("remove", a.session, a.session)
        if seen is None or seen.is_gone:
            return None
        is_ours = seen.is_in_loop or (seen.session.cluster and a.halted_in is None)
        if ending.outcome == "replaced" and is_ours and seen.is_live:
            return self._step("kill")
        if seen.is_in_loop:
            return self._step("settle")
        if ending.outcome != "landed" or self._is_dependent_starting():
            return None
        return Step("remove", a.session, a.session)

    def _is_dependent_starting(self) -> bool:
        """A removal is slow, and must not compete with the start of what has waited for it."""
        for attempt in self.state.attempts.values():
            task = self.state.tasks.get(attempt.planned.task)
            if attempt.ending is None and task and self.attempt.planned.task in task.after:
                seen = self.around.sessions.get(attempt.session)
                if seen.session.stage in ("worktree", "agent") if seen else not self.around.excess:
                    return True
        return False

    def _reopen(self) -> Due:
        if self.seen is None or self.seen.is_gone:
            return self._end("replaced", "It has no session any more.")
        return self._step("reopen")

    def _while_open(self, task: Task, seen: Seen) -> Due | None:
        a, session = self.attempt, seen.session
        if seen.awaited:
            return self._while_queued(seen)
        if not (task.is_judged or seen.is_in_loop):
            return self._end("passed")
        is_same_work = seen.is_ready and a.work is not None and a.work.seq == seen.work_seq
        if a.review is not None and not is_same_work:
            return e.ReviewDropped(session=a.session)
        if task.cluster and self.state.budget_usd and allowances.is_used_up(a, self.around):
            if allowances.raised_usd(self.state, self.around, a) is not None:
                return self._step("raise_budget")
            if not self.around.excess and self._may_budget_come_free():
                return None
        if session.status in ("failed", "limited", "stopped") and not session.busy:
            # Other sessions simply wait for the user, since no task depends on them.
            if not self.state.is_of_file:
                return None
            cause = session.reason or "it was killed"
            fix = session.fix if session.over_budget == "shared" else self._resume_advice
            return self._fail(f"Its session stopped: {cause}", fix)
        if not seen.is_ready:
            return None
        if a.returned is not None and a.returned.prompt is not None:
            return self._step("deliver")
        if a.returned is not None and seen.work_seq <= a.returned.work_seq:
            return None
        if a.lapses > LAPSES_MAX:
            return self._fail("Its files kept changing while they were being judged.")
        if a.work is None or a.is_stale or not is_same_work:
            return self._step("read_work")
        return self._judge(task, a.work)

    def _may_budget_come_free(self) -> bool:
        others = (a for a in self.state.attempts.values() if a.ending is None)
        seen = filter(None, (self.around.sessions.get(each.session) for each in others))
        return any(each.is_live or each.is_ready for each in seen)

    def _while_queued(self, seen: Seen) -> Due | None:
        if seen.session.status != "queued":
            return None
        awaited = [self.around.sessions.get(id) for id in seen.awaited]
        has_landed = [each is not None and each.has_landed_all for each in awaited]
        is_lost = any(
            not landed and (each is None or each.is_gone)
            for each, landed in zip(awaited, has_landed, strict=True)
        )
        return self._step("release") if all(has_landed) or is_lost else None

    def _judge(self, task: Task, work: e.Work) -> Due | None:
        a, has_changes = self.attempt, work.files_changed > 0
        if a.returned is not None and a.returned.tree == work.tree:
            return self._fail(f"Round {a.rounds} changed nothing. {a.returned.reason}")
        if a.objection is not None:
            if a.rounds - a.rounds_before < task.rounds:
                return self._step("send_back")
            rounds = counted(task.rounds, "round")
            return self._fail(f"It did not pass in {rounds}. {a.objection.reason}")
        if self.state.is_of_file and not has_changes:
            said = f" It said: {one_line(work.reply)}" if work.reply else ""
            return self._fail(f"The agent changed nothing.{said}")
        needs_review = task.review is not None and has_changes and "review" not in a.passed
        lands = task.lands and has_changes and (len(task.agents) <= 1 or a.is_chosen)
        if task.cluster:
            return self._step("land") if lands else self._end("passed")
        # The landing runs the check itself, so it is run earlier only if something comes between.
        if task.is_checked and "check" not in a.passed and (needs_review or not lands):
            return self._step("check")
        if needs_review:
            return self._review()
        return self._step("land") if lands else self._end("passed")

    def _review(self) -> Due | None:
        a, excess = self.attempt, self.around.excess
        if a.review is None and excess is not None:
            return self._fail(f"It was not reviewed: {excess.reason}.", excess.raising_command(""))
        if a.review is None:
            command_id = f"{a.session}/review/{len(a.reviewers) + 1}"
            new_id = names.session_id(command_id)
            return e.ReviewPlanned(session=a.session, reviewer=new_id, command_id=command_id)
        if not a.has_reviewer:
            return self._step("start_review")
        reviewer = self.around.sessions.get(a.review.reviewer)
        if reviewer is None or reviewer.is_gone:
            return self._fail("Its reviewer was removed.", self._resume_advice)
        if reviewer.is_live or reviewer.session.health == "disk_full":
            return None
        # A reviewer may reach a budget with the very message that gives its verdict.
        return self._step("read_review")

    @property
    def _resume_advice(self) -> str:
        if self.state.is_of_file or self.seen is None:
            return resume_command(self.state)
        return f"nucleic resume {self.seen.session.name}"

    def _step(self, action: Action) -> Step:
        return Step(action, self.attempt.session)

    def _fail(self, reason: str, fix: str | None = None) -> e.Ended:
        name = self.seen.session.name if self.seen else self.attempt.session
        return self._end("failed", reason, fix or steering_advice(self.state, name))

    def _end(
        self,
        outcome: e.Outcome,
        reason: str | None = None,
        fix: str | None = None,
        commit: str | None = None,
    ) -> e.Ended:
        return ending_of(self.state, self.attempt, self.seen, outcome, reason, fix, commit)


def ending_of(
    state: WorkflowState,
    attempt: Attempt,
    seen: Seen | None,
    outcome: e.Outcome,
    reason: str | None = None,
    fix: str | None = None,
    commit: str | None = None,
) -> e.Ended:
    return e.Ended(
        session=attempt.session,
        outcome=outcome,
        work_seq=seen.work_seq if seen else 0,
        reason=reason,
        fix=fix,
        commit=commit,
        generation=state.generation,
    )
