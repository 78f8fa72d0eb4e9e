"""Computes a session's state from its transcript. This is called the fold.

The worker, crash recovery and every reader share this one function. Any prefix of a transcript
gives a state that is correct to show and safe to recover from, so a crash between two rows needs no
repair. For that reason one row often carries a whole decision. For example, the row that ends a
cut-off turn also says whether the turn `continues`, so no reader sees it as `interrupted` first.
"""

from collections.abc import Iterable
from dataclasses import replace

from nucleic.core.limits import PREVIEW_CHARS_MAX, REMEMBERED_ANSWERS, REMEMBERED_COMMANDS
from nucleic.core.session import loop, takeovers
from nucleic.core.session.spending import Spent
from nucleic.core.session.state import (
    Answer,
    Check,
    Halt,
    Landing,
    Moment,
    Pending,
    Preview,
    QueuedPrompt,
    RefusedMerge,
    State,
    Turn,
)
from nucleic.core.text.display import cut
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record
from nucleic.core.transcript.rows import INERT_KINDS

CUT_OFF_BY = {
    "shutdown": "the service was stopped",
    "reboot": "the machine was restarted",
}


def begin(record: Record) -> State:
    """The state after a transcript's first row."""
    event = record.event
    if record.seq != 1 or not isinstance(event, e.SessionStarted):
        raise ValueError("it does not open with session_started")
    state = State(record.session, 1, record.time, record.time, event, event.boot_id)
    state = replace(state, approve=event.approve, on_ask=event.on_ask, planning=event.plan)
    state = replace(state, verbose=event.verbose)
    state = replace(state, setup_due=bool(event.scripts.setup))
    state = loop.begin(replace(state, capture=event.capture, budget=event.budget))
    return replace(_remember(state, event), model=event.agent.model, wanted_model=event.agent.model)


def fold(state: State, records: Iterable[Record]) -> State:
    """Rows that the state already covers are skipped, so applying one twice changes nothing."""
    seq, time = state.seq, state.updated_at
    for record in records:
        if record.seq > seq:
            seq, time = record.seq, record.time
            if record.event.kind not in INERT_KINDS:
                state = _apply(_remember(state, record.event), record)
    return state.at(seq, time)


def _remember(s: State, event: e.Event) -> State:
    if isinstance(event, e.Commanded) and event.command_id is not None:
        return replace(s, commands=(*s.commands, event.command_id)[-REMEMBERED_COMMANDS:])
    return s


def _apply(s: State, record: Record) -> State:
    match event := record.event:
        case e.WorktreeReady():
            return replace(s, admin_dir=event.admin_dir, checkpoint_due=True)
        case e.WorktreeRebuilt():
            s = replace(s, admin_dir=event.admin_dir, is_rebuilt=True, checkpoint_due=True)
            return replace(s, setup_due=bool(s.setup.scripts.setup))
        case e.RepositoryMoved():
            setup = s.setup.model_copy(update={"place": event.place})
            return replace(s, setup=setup, admin_dir=event.admin_dir or s.admin_dir)
        case e.SetupFinished():
            return replace(s, setup_due=event.exit_code != 0)
        case e.Checkpoint():
            if s.refused_merge and event.tree not in (None, s.refused_merge.tree):
                s = replace(s, refused_merge=None)
            s = loop.with_files(s, event.tree)
            return replace(_changed(s, event), checkpoint_due=False, has_just_spent=False)
        case e.Rewound():
            s = loop.with_files(_changed(s, event), None)
            return replace(s, untold_rewind=event, refused_merge=None)
        case e.BaseUpdated():
            s = loop.with_files(_changed(s, event), None)
            return replace(s, untold_update=event, refused_merge=None)
        case e.LoopAdvanced() | e.Reviewed() | e.LoopEnded() | e.LoopResumed():
            return loop.apply(s, record)
        case e.DependenciesLanded():
            return loop.apply(s, record)
        case e.PullRequestWatched():
            return replace(s, watch=event.watch)
        case e.Checked():
            return _checked(s, Check(record.seq, record.time, event.verdict, event.tree))
        case e.Landed():
            return _landed(s, event)
        case e.MergeRefused():
            return _merge_refused(s, event, record)
        case e.MergeUnblocked():
            return replace(s, refused_merge=None)
        case e.PromptsCancelled():
            s = _prompts_cancelled(s, event)
            return loop.with_new_work(s, record.seq) if s.loop.is_due else s
        case e.HistoryInherited():
            return takeovers.history_inherited(s, event)
        case e.AgentChanged():
            return takeovers.agent_changed(s, event)
        case e.BriefWritten() if s.introduction is not None:
            return replace(s, introduction=replace(s.introduction, brief=record.seq))
        case e.PromptReceived():
            return takeovers.prompt_received(s)
        case e.SessionArchived():
            return replace(s, archived=event, watch=None)
        case e.SessionRestored():
            return _restored(s, event)
        case e.SessionWoken():
            return replace(s, boot_id=event.boot_id)
        case e.SettingsChanged():
            s = s if event.capture is None else replace(s, capture=event.capture)
            s = s if event.verbose is None else replace(s, verbose=event.verbose)
            s = replace(s, approve=event.approve or s.approve, on_ask=event.on_ask or s.on_ask)
            return replace(s, model=event.model, wanted_model=event.model) if event.model else s
        case e.SessionFailed():
            halt = Halt("failed", record.time, event.reason, event.fix, fatal=True)
            return _halted(s, halt)
        case e.SessionStopped():
            s = _taken_back(s)
            return replace(s, stopped=True, worker_pid=None, reviving=False, awaiting_slot=False)
        case e.BudgetReached():
            return replace(_halted(s, _budget_halt(s, event, record)), interrupting=s.agent_active)
        case e.ExternalRequested():
            return _external_requested(s, event, record.time)
        case e.ExternalOpened():
            return _external_opened(s)
        case e.ExternalClosed():
            return _taken_back(loop.with_new_work(s, record.seq))
        case e.SessionResumed():
            s = replace(s, budget=s.budget.changed_by(event.budget))
            if not s.stopped and s.halt is None:
                return s
            due = s.unfinished is not None
            s, revive = loop.restarted(s, record.seq), not (s.agent_ready or s.awaits_dependencies)
            return replace(s, stopped=False, halt=None, continuation_due=due, reviving=revive)
        case e.WorkerStarted():
            crashed = s.worker_pid is not None
            s = replace(s, worker_pid=event.pid, boot_id=event.boot_id, awaiting_slot=s.is_parked)
            return _crashed(s) if crashed else s
        case e.WorkerLeft():
            if (s.has_work or s.awaits_verdict) and event.reason in CUT_OFF_BY:
                s = _halted(s, Halt("interrupted", record.time, CUT_OFF_BY[event.reason]))
            s = replace(s, awaiting_slot=s.awaiting_slot and s.has_work and event.reason == "sleep")
            return replace(_taken_back(s), worker_pid=None, reviving=False)
        case e.AgentStarted():
            account = event.account
            return replace(s, agent_pid=event.pid, capabilities=event.capabilities, account=account)
        case e.AgentReady():
            s = replace(s, native_id=event.native_id, model=event.model or s.model)
            return replace(s, agent_ready=True, reviving=False)
        case e.AgentExited():
            s = replace(s, agent_pid=None, agent_ready=False, background=0, interrupting=False)
            return _crashed(s) if event.crashed else s
        case e.ConversationChanged():
            s = replace(s, native_id=event.native_id, summary_due=event.context_lost)
            if s.introduction is None or not event.context_lost:
                return s
            # The brief takes the place of the summary, and of a fork that failed.
            introduction = replace(s.introduction, needs_brief=True, fork_from=None)
            return replace(s, summary_due=False, introduction=introduction)
        case e.PromptQueued():
            return _prompt_queued(s, event, record)
        case e.SlotAwaited() | e.SlotTaken():
            return replace(s, awaiting_slot=isinstance(event, e.SlotAwaited))
        case e.TurnStarted():
            turn = Turn((), (), has_introduction=event.with_introduction)
            s = replace(s, turn=turn, turn_seq=record.seq, turns=event.turn or s.turns + 1)
            s = replace(s, is_rebuilt=False)
            s = replace(s, untold_rewind=None if event.with_rewind else s.untold_rewind)
            s = replace(s, untold_update=None if event.with_update else s.untold_update)
            return _sent(replace(s, summary_due=s.summary_due and not event.with_summary), event)
        case e.TurnSteered():
            return _sent(s, event)
        case e.InterruptRequested():
            halt = Halt("interrupted", record.time, "you interrupted it", was_asked_for=True)
            return replace(_halted(s, halt), interrupting=s.agent_active)
        case e.TurnFinished():
            s = replace(s, finished=Moment(record.seq, record.time)) if s.turn else s
            s = loop.with_new_work(s, record.seq) if s.turn else s
            return _turn_finished(s, event, record.time)
        case e.Message(subagent=None):
            return replace(s, last_message=Preview(record.seq, cut(event.text, PREVIEW_CHARS_MAX)))
        case e.ApprovalRequested():
            return replace(
                s, pending=(*s.pending, _pending(event, record)), approvals=s.approvals + 1
            )
        case e.ApprovalResolved():
            if event.stop and s.turn is not None:
                s = replace(s, turn=replace(s.turn, is_told_to_stop=True))
                reason = "you denied a request and stopped"
                s = _halted(s, Halt("interrupted", record.time, reason, was_asked_for=True))
                # The agent does not hear the answer to a network request, so it is interrupted.
                if any(each.id == event.id and each.kind == "network" for each in s.pending):
                    s = replace(s, interrupting=True)
            return _settled(_approval_resolved(s, event))
        case e.Usage():
            return _spent(s, event)
        case e.BackgroundChanged():
            has_ended = s.background > 0 and event.tasks == 0
            s = replace(s, background=event.tasks, checkpoint_due=s.checkpoint_due or has_ended)
            return _settled(s)
        case _:
            return s


def _halted(s: State, halt: Halt) -> State:
    return replace(s, halt=halt, continuation_due=False, reviving=False, awaiting_slot=False)


def _budget_halt(s: State, event: e.BudgetReached, record: Record) -> Halt:
    excess = event.excess
    fix = excess.raising_command(s.setup.name)
    return Halt("limited", record.time, excess.reason, fix, event.resets_at, budget=excess.scope)


def _external_requested(s: State, event: e.ExternalRequested, time: str) -> State:
    if s.stopped and s.halt is None and (s.queue or s.unfinished is not None):
        s = _halted(s, Halt("interrupted", time, "it was killed", was_asked_for=True))
    # A fatal halt would make the worker exit, but it must stay to watch the terminal.
    halt = s.halt and replace(s.halt, fatal=False)
    return replace(s, external=event, stopped=False, halt=halt, reviving=False)


def _external_opened(s: State) -> State:
    if s.halt is not None and s.halt.budget is None and not s.queue:
        s = replace(s, halt=None, unfinished=None)  # The user has taken over what was cut off.
    return replace(s, is_lent=True, turns=s.turns + 1)


def _taken_back(s: State) -> State:
    return replace(s, external=None, is_lent=False, checkpoint_due=s.checkpoint_due or s.is_lent)


def _changed(s: State, event: e.Changes) -> State:
    changes = e.Changes(**{name: getattr(event, name) for name in e.Changes.model_fields})
    return replace(s, changes=changes, landed=s.landed and changes.files_changed == 0)


def _landed(s: State, event: e.Landed) -> State:
    landing = Landing(event.commit, event.previous, event.checked, event.target)
    if s.halt is not None and s.halt.by_loop:  # The user has landed the work all the same.
        s = replace(s, halt=None)
    s = replace(s, landings=(*s.landings, landing), refused_merge=None)
    if s.check is not None and s.check.verdict == "failed":
        s = replace(s, check=None)
    if event.has_newer_work:
        return s
    nothing = e.Changes(files_changed=0, lines_added=0, lines_removed=0, left_out=event.left_out)
    return replace(s, landed=True, changes=nothing)


def _merge_refused(s: State, event: e.MergeRefused, record: Record) -> State:
    if event.code == "check_failed":
        check = Check(record.seq, record.time, "failed", event.tree)
        s = replace(loop.with_files(s, event.tree), check=check)
    message = cut(event.message, PREVIEW_CHARS_MAX)
    refused = RefusedMerge(record.seq, event.code, message, event.tree, record.time)
    return replace(s, refused_merge=refused)


def _checked(s: State, check: Check) -> State:
    is_answered = s.refused_merge is not None and s.refused_merge.code == "check_failed"
    s = loop.with_files(s, check.tree)
    return replace(s, check=check, refused_merge=None if is_answered else s.refused_merge)


def _restored(s: State, event: e.SessionRestored) -> State:
    update = {"name": event.name, "place": event.place, "port": event.port}
    s = replace(s, setup=s.setup.model_copy(update=update), admin_dir=event.admin_dir)
    s = replace(s, archived=None, stopped=False, halt=None, unfinished=None, continuation_due=False)
    s = s if s.turns else replace(s, first_prompt=None)  # The removal cancelled it.
    return replace(s, is_rebuilt=True, setup_due=bool(s.setup.scripts.setup))


def _crashed(s: State) -> State:
    return replace(s, restarts=s.restarts + 1, reviving=s.halt is None and s.external is None)


def _settled(s: State) -> State:
    return replace(s, interrupting=s.interrupting and s.agent_active)


def _prompt_queued(s: State, event: e.PromptQueued, record: Record) -> State:
    if event.origin == "recovery":
        # The turn already had a slot, so its continuation goes to the front of the queue for one.
        prompt = QueuedPrompt(record.seq, s.created_at, "queue", s.unfinished or ())
        return replace(s, queue=(prompt, *s.queue), unfinished=None, continuation_due=False)
    prompt = QueuedPrompt(record.seq, record.time, event.delivery, (record.seq,))
    if s.first_prompt is None:
        s = replace(s, first_prompt=Preview(record.seq, cut(event.text, PREVIEW_CHARS_MAX)))
    if s.halt is not None or event.delivery == "interrupt":
        # The user has moved on, so the turn that was cut off is not continued.
        s = replace(s, halt=None, unfinished=None, continuation_due=False)
    if event.delivery == "interrupt":
        interrupting = s.interrupting or s.turn is not None
        # An interrupting prompt goes before the queued prompts, but after earlier interrupting
        # ones.
        queue = sorted((*s.queue, prompt), key=lambda queued: queued.delivery != "interrupt")
        return replace(s, queue=tuple(queue), interrupting=interrupting)
    return replace(s, queue=(*s.queue, prompt))


def _prompts_cancelled(s: State, event: e.PromptsCancelled) -> State:
    s = replace(s, queue=tuple(p for p in s.queue if p.seq not in event.prompts))
    if event.reason == e.WITHDRAWN and s.first_prompt and s.first_prompt.seq in event.prompts:
        s = replace(s, first_prompt=None)  # The next prompt is the task.
    return replace(s, awaiting_slot=s.awaiting_slot and s.has_work)


def _sent(s: State, event: e.TurnStarted | e.TurnSteered) -> State:
    prompt = next((queued for queued in s.queue if queued.seq == event.prompt), None)
    if prompt is None or s.turn is None:
        return s
    turn = replace(s.turn, prompts=(*s.turn.prompts, prompt.seq), asks=(*s.turn.asks, *prompt.asks))
    queue = tuple(queued for queued in s.queue if queued is not prompt)
    return replace(s, turn=turn, queue=queue, has_history=True)


def _turn_finished(s: State, event: e.TurnFinished, time: str) -> State:
    if s.turn is None:
        return s
    asks, was_asked_for = s.turn.asks, s.interrupting or s.turn.is_told_to_stop
    s = takeovers.prompt_received(s) if event.outcome == "completed" else s
    s = replace(s, turn=None, interrupting=False, checkpoint_due=True)
    if event.outcome == "completed":
        too_late = was_asked_for and not s.queue and not (s.halt and s.halt.budget)
        return replace(s, turns_completed=s.turns_completed + 1, halt=None if too_late else s.halt)
    if was_asked_for and event.outcome == "interrupted" and s.halt is None and s.queue:
        return s  # The turn was interrupted so that a new prompt could run.
    s = replace(s, unfinished=(*(s.unfinished or ()), *asks))
    if s.halt is not None and (s.halt.fatal or s.halt.budget or event.outcome == "interrupted"):
        return s
    if event.continues or (was_asked_for and event.outcome == "interrupted"):
        # If the user asked for the interrupt, a `resume` arrived before the turn ended.
        return replace(s, continuation_due=True)
    if (event.outcome == "limited" or event.rate_limited) and s.setup.fallbacks and s.halt is None:
        return replace(s, fallback_due=True, continuation_due=True)
    return _halted(s, Halt(event.outcome, time, event.reason, event.fix, event.resets_at))


def _pending(event: e.ApprovalRequested, record: Record) -> Pending:
    return Pending(
        id=event.id,
        seq=record.seq,
        kind=event.approval_kind,
        options=event.options,
        questions=len(event.questions),
        from_subagent=event.subagent is not None,
        automatic=event.automatic,
        summary=cut(event.summary, PREVIEW_CHARS_MAX),
        since=record.time,
    )


def _approval_resolved(s: State, event: e.ApprovalResolved) -> State:
    answers = (*s.answers, Answer(event.id, event.decision, event.by))[-REMEMBERED_ANSWERS:]
    pending = tuple(request for request in s.pending if request.id != event.id)
    is_plan = any(request.id == event.id and request.kind == "plan" for request in s.pending)
    planning = s.planning and not (is_plan and event.decision == "allow")
    was_unseen = event.decision == "deny" and event.by.startswith(("on-ask", "rule:", "mode:"))
    s = replace(s, refused_calls=s.refused_calls + was_unseen)
    return replace(s, pending=pending, answers=answers, planning=planning)


def _spent(s: State, event: e.Usage) -> State:
    if event.day is not None:
        if s.day != event.day:
            s = replace(s, day=event.day, spent_that_day=Spent(), spent_that_day_by_agent={})
        by_agent, agent = s.spent_that_day_by_agent, s.setup.agent.name
        by_agent = by_agent | {agent: by_agent.get(agent, Spent()).plus(event)}
        s = replace(
            s, spent_that_day=s.spent_that_day.plus(event), spent_that_day_by_agent=by_agent
        )
    if event.cost_is_estimate and s.setup.agent.name not in s.estimated_agents:
        s = replace(s, estimated_agents=(*s.estimated_agents, s.setup.agent.name))
    cursor = s.usage_cursor if event.cursor is None else event.cursor
    return replace(s, spent=s.spent.plus(event), has_just_spent=True, usage_cursor=cursor)
