"""Derives spans from a transcript's rows. Pure, and shared by `trace` and OTLP."""

from dataclasses import dataclass, field

from nucleic.core.session.fold import begin, fold
from nucleic.core.session.state import State
from nucleic.core.session.status import stage_of
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record, epoch_s
from nucleic.core.transcript.rows import INERT_KINDS
from nucleic.diagnostics.traces.results import Attributes, Span
from nucleic.diagnostics.traces.span_attributes import identifier, timings, tool_word

_TOOLS_OPEN_MAX = 1000
_PASSED_OVER = INERT_KINDS - {"tool_started", "tool_finished"}
_BEFORE_A_TURN = frozenset({"slot", "queue", "worktree", "setup", "agent"})


@dataclass
class _Open:
    name: str
    turn: int
    start_us: int
    began_seq: int
    attributes: Attributes = field(default_factory=dict)
    is_stage: bool = False


class Timeline:
    """Turns rows into spans. It holds only open spans, so any transcript can stream through."""

    def __init__(self, first: Record, state: State | None = None) -> None:
        """Starts at a session's first row, or resumes at `first` from an `at_rest` state.

        Without a state, it raises ValueError unless `first` opens a session.
        """
        self._state = state or begin(first)
        self._last = first
        self._now_us = _micros(first.time)
        self._stage: _Open | None = None
        self._turn: _Open | None = None
        self._prompts: dict[int, _Open] = {}
        self._tools: dict[str, _Open] = {}
        self._approvals: dict[str, _Open] = {}
        self._ended: list[Span] = []

    @property
    def at_rest(self) -> State | None:
        """The state from which another timeline can resume, or None while any span is open."""
        is_open = self._stage or self._turn or self._prompts or self._tools or self._approvals
        return None if is_open else fold(self._state, [self._last])

    def feed(self, record: Record) -> list[Span]:
        """Takes the next row, and returns the spans that it ends."""
        before, self._last = self._last, record
        if record.kind in _PASSED_OVER:
            return []
        if self._stage is not None and self._follows_a_death(record.event):
            self._move_to(before)  # The previous row is the dead worker's last sign of life.
            self._enter("recovery")
        self._move_to(record)
        if record.kind not in INERT_KINDS:
            self._state = fold(self._state, [record])
        self._note(record)
        self._enter(self._current_stage())
        ended, self._ended = self._ended, []
        return ended

    def unfinished(self, now_s: float) -> list[Span]:
        end_us = max(self._now_us, round(now_s * 1e6))
        details = (*self._prompts.values(), *self._tools.values(), *self._approvals.values())
        opened = filter(None, (self._stage, self._turn, *details))
        return [self._span(each, end_us, is_open=True) for each in opened]

    def _move_to(self, record: Record) -> None:
        self._now_us = max(self._now_us, _micros(record.time))  # A clock can be set back.

    def _follows_a_death(self, event: e.Event) -> bool:
        is_reboot = isinstance(event, e.WorkerLeft) and event.reason == "reboot"
        is_successor = isinstance(event, e.WorkerStarted) and self._state.worker_pid is not None
        return is_reboot or is_successor

    def _current_stage(self) -> str | None:
        stage = stage_of(self._state)
        if stage != "turn":
            return stage
        if self._state.turn is None:
            return "queue"
        return "tools" if self._tools else "model"

    def _enter(self, stage: str | None) -> None:
        turn = max(1, self._state.turns + (stage in _BEFORE_A_TURN))
        if (current := self._stage) is not None:
            if (current.name, current.turn) == (stage, turn):
                return
            if current.start_us < self._now_us:
                self._end(current)
        self._stage = None
        if stage is not None:
            self._stage = _Open(stage, turn, self._now_us, self._last.seq, is_stage=True)

    def _note(self, record: Record) -> None:
        match event := record.event:
            case e.PromptQueued():
                self._prompts[record.seq] = self._begin("prompt", {"delivery": event.delivery})
            case e.TurnStarted() | e.TurnSteered():
                if isinstance(event, e.TurnStarted):
                    self._turn = self._begin("turn", {})
                if (prompt := self._prompts.pop(event.prompt or 0, None)) is not None:
                    prompt.turn = self._state.turns
                    self._end(prompt)
            case e.Usage() if self._turn is not None:
                for key in ("tokens_in", "tokens_out", "cost_usd"):
                    if (more := getattr(event, key)) is not None:
                        self._turn.attributes[key] = self._turn.attributes.get(key, 0) + more
            case e.TurnFinished():
                self._end(self._turn, {"outcome": event.outcome, **timings(event.diagnostics)})
                self._turn = None
                self._end_tools()
            case e.AgentExited() | e.SessionStopped():
                self._end_tools()
            case e.ToolStarted() if len(self._tools) < _TOOLS_OPEN_MAX:
                self._tools[event.tool_id] = self._begin("tool", {"tool": tool_word(event.tool)})
            case e.ToolFinished():
                self._end(self._tools.pop(event.tool_id, None), {"status": event.status})
            case e.ApprovalRequested():
                facts: Attributes = {"kind": event.approval_kind, "automatic": event.automatic}
                self._approvals[event.id] = self._begin("approval_round_trip", facts)
            case e.ApprovalResolved():
                self._end(self._approvals.pop(event.id, None), {"decision": event.decision})
            case e.Landed(duration_ms=int(duration_ms)):
                start_us = self._now_us - duration_ms * 1000
                self._end(_Open("merge", 0, start_us, record.seq, is_stage=True))

    def _begin(self, name: str, attributes: Attributes) -> _Open:
        turn = self._state.turns + (name == "prompt")
        return _Open(name, turn, self._now_us, self._last.seq, attributes)

    def _end(self, opened: _Open | None, attributes: Attributes | None = None) -> None:
        if opened is not None:
            opened.attributes |= attributes or {}
            self._ended.append(self._span(opened, self._now_us))

    def _end_tools(self) -> None:
        for tool in self._tools.values():
            self._end(tool, {"status": "unfinished"})
        self._tools.clear()

    def _span(self, opened: _Open, end_us: int, *, is_open: bool = False) -> Span:
        agent, model = self._state.setup.agent.name, self._state.model
        return Span(
            name=opened.name,
            is_stage=opened.is_stage,
            turn=opened.turn or None,
            start_us=opened.start_us,
            duration_us=end_us - opened.start_us,
            began_seq=opened.began_seq,
            seq=self._last.seq,
            is_open=is_open,
            attributes={"agent": identifier(agent), "model": identifier(model)} | opened.attributes,
        )


def _micros(stamp: str) -> int:
    return round(epoch_s(stamp) * 1e6)
