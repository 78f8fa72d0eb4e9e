"""Talks to one agent process, and turns its adapter's reports into the session's events."""

import functools
import itertools
import uuid
from collections.abc import Callable, Sequence
from typing import cast

from nucleic.adapters.base import (
    Adapter,
    Asked,
    Output,
    Part,
    Received,
    Report,
    ResumeRefused,
    Unusable,
    Withdrawn,
)
from nucleic.core.model import Json
from nucleic.core.session.state import State
from nucleic.core.transcript import events as e
from nucleic.core.transcript.calls import Decision
from nucleic.store.usage import day_of
from nucleic.workers.logic.backlog import Backlog
from nucleic.workers.logic.capture_recorder import CaptureRecorder
from nucleic.workers.logic.pending_approvals import PendingApprovals
from nucleic.workers.logic.ports import Ports

# These events depend on the session's state or clock. Other reports are stored unchanged.
_NEEDS_STATE = (e.AgentReady, e.ConversationChanged, e.TurnStarted, e.TurnFinished, e.Usage)

_CONTEXT_LOST = e.Notice(
    code="context_lost",
    text="The agent could not resume its conversation, so its context was lost. "
    "A new one is given a summary from the transcript.",
    level="warning",
)


class AgentConnection:
    def __init__(
        self,
        adapter: Adapter,
        ports: Ports,
        backlog: Backlog,
        on_refusal: Callable[[str], None],
        recorder: CaptureRecorder | None = None,
    ) -> None:
        self.adapter = adapter
        self._wire = recorder or adapter
        self._ports = ports
        self._backlog = backlog
        self._on_refusal = on_refusal
        self.approvals = PendingApprovals(ports, adapter.capabilities, self._decide)
        # Maps each nonce to the prompt that it was sent with.
        self._unreceived: dict[str, int] = {}
        self._turn_began = ports.clock.monotonic()
        self._is_over = False
        self._reports_cost = adapter.reports_cost not in ("never", "unknown")
        self._take(self._wire.start())

    def feed(self, chunk: bytes) -> bool:
        """Handles a chunk of the agent's output, and returns whether it held only streamed text."""
        with self._ports.timings.ingest:
            output = self._wire.feed(chunk)
            is_text = set(map(type, output.reports)) <= {e.TextDelta}
            if is_text and not (output.to_agent or output.to_callers):
                self._backlog.add_events(cast("list[e.Event]", output.reports))
            else:
                self._take(output)
        return is_text

    def called(self, number: int, body: bytes | None) -> None:
        self._take(self._wire.called(number, body))

    def send(self, mark: e.TurnStarted | e.TurnSteered, text: str, parts: Sequence[Part]) -> None:
        """Sends a prompt.

        It is first recorded on disk as sent, so that recovery never repeats it.
        """
        assert mark.prompt is not None
        nonce = str(uuid.uuid4())
        self._ports.journal.record([mark], private={"nonce": nonce})
        self._ports.journal.sync()
        self._unreceived[nonce] = mark.prompt
        if isinstance(mark, e.TurnStarted):
            self._begin_turn()
            self._ports.host.before_turn(self._state)
            self._take(self._wire.prompt(text, nonce, parts))
        else:
            self._take(self._wire.steer(text, nonce, parts))

    def interrupt(self) -> None:
        self._take(self._wire.interrupt())

    @property
    def _state(self) -> State:
        return self._ports.journal.state

    def _decide(self, key: str, decision: Decision) -> None:
        self._take(self._wire.decide(key, decision))

    def _take(self, output: Output) -> None:
        if output.to_agent:
            self._ports.host.write(output.to_agent)
        for number, body in output.to_callers:
            self._ports.host.answer(number, body)
        for is_plain, reports in itertools.groupby(output.reports, _is_plain):
            if is_plain:
                self._backlog.add_events(cast("list[e.Event]", list(reports)))
            else:
                for report in reports:
                    self._backlog.add(functools.partial(self._events_for, report))

    def _events_for(self, report: Report) -> list[e.Event]:
        if self._is_over:
            return []
        match report:
            case e.AgentReady():
                lost = e.ConversationChanged(native_id=report.native_id, context_lost=True)
                return [lost, _CONTEXT_LOST, report] if self._has_lost_context(report) else [report]
            case e.ConversationChanged():
                return [report, _CONTEXT_LOST] if report.context_lost else [report]
            case e.TurnStarted() if self._state.turn is None:
                self._begin_turn()
                return [report.model_copy(update={"turn": self._state.turns + 1})]
            case e.TurnFinished():
                return self._finish_turn(report)
            case e.Usage():
                update = {"day": day_of(self._ports.clock.time())} | self._estimate(report)
                return [report.model_copy(update=update)]
            case Received() if report.nonce in self._unreceived:
                return [e.PromptReceived(prompt=self._unreceived.pop(report.nonce))]
            case Asked():
                return self.approvals.receive(report)
            case Withdrawn():
                return self.approvals.withdraw(report.key)
            case Unusable():
                self._is_over = True
                failed = e.TurnFinished(outcome="failed", reason=report.reason, fix=report.fix)
                # Record the session's failure first, so that no reader thinks that only the turn
                # failed.
                return [
                    e.SessionFailed(reason=report.reason, fix=report.fix),
                    *self._finish_turn(failed),
                ]
            case ResumeRefused():
                self._is_over = True
                self._on_refusal(report.reason)
        return []

    def _has_lost_context(self, ready: e.AgentReady) -> bool:
        state = self._state
        if state.fork_from is not None:
            return self.adapter.launch.fork_at is None
        return state.has_history and ready.native_id != state.native_id

    def _estimate(self, usage: e.Usage) -> Json:
        """Prices the tokens of an agent that reports no cost, if config.toml has a price."""
        self._reports_cost |= usage.cost_usd is not None
        price = self._ports.config().price_of(self._state.setup.agent.name, self._state.model)
        if self._reports_cost or price is None:
            return {}
        cost = price.cost_usd(usage.tokens_in or 0, usage.tokens_cached or 0, usage.tokens_out or 0)
        return {"cost_usd": cost, "cost_is_estimate": True}

    def _begin_turn(self) -> None:
        self._turn_began = self._ports.clock.monotonic()
        self._ports.timings.reset()

    def _finish_turn(self, finished: e.TurnFinished) -> list[e.Event]:
        turn = self._state.turn
        if turn is None:
            return []
        text = "A message that was sent into this turn did not reach the agent before it ended."
        missed = set(turn.prompts[1:]) & set(self._unreceived.values())
        notices = [e.Notice(code="steer_lost", text=text, level="warning")] if missed else []
        self._unreceived.clear()
        total_ms = round((self._ports.clock.monotonic() - self._turn_began) * 1000)
        diagnostics = finished.diagnostics | self._ports.timings.diagnostics()
        diagnostics |= {"turn_total_ms": total_ms}
        update: Json = {"prompts": turn.prompts, "diagnostics": diagnostics}
        if finished.outcome == "interrupted" and (halt := self._state.halt) and halt.budget:
            update |= {"outcome": "limited", "reason": halt.reason, "resets_at": halt.resets_at}
        return [*notices, finished.model_copy(update=update)]


def _is_plain(report: Report) -> bool:
    return type(report) in _PLAIN


_PLAIN = frozenset(e.KINDS.values()) - frozenset(_NEEDS_STATE)
