"""Turns one session's rows into counts. No free text of a user's or an agent's gets through."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record, epoch_s
from nucleic.diagnostics.metrics import series
from nucleic.diagnostics.metrics.series import Counts

BackendOf = Callable[[e.AgentSpec], str]

SHAPES_MAX = 20
OTHER = "other"
UNKNOWN = "unknown"

# Matches names such as protocols give their messages. With no dot and at most one digit, a match
# cannot be a key or an id.
_SHAPE = re.compile(r"(?=.{1,48}\Z)(?!.*\d.*\d)[A-Za-z$]\w*([/:][A-Za-z]\w*){0,3}", re.ASCII)
_VERSION = re.compile(r"\d{1,4}(\.\d{1,4}){1,3}(-(alpha|beta|rc|preview)[.\d]{0,8})?", re.ASCII)
_STRATEGIES = ("squash", "merge", "rebase")

# The shapes that an adapter gives to a line that is faulty, not new.
_FAULTS = {
    "malformed": "malformed",
    "no_method": "malformed",
    "control_request/without_id": "malformed",
    "not_an_object": "unreadable",
    "overlong": "unreadable",
}


@dataclass
class Tally:
    """A session's counts, and what is needed to count on from its next row."""

    counts: Counts = field(default_factory=Counter)
    shapes: Counts = field(default_factory=Counter)  # By "version shape".
    backend: str = UNKNOWN
    version: str = UNKNOWN
    is_archived: bool = False
    has_worker: bool = False
    turn_began: str | None = None
    # For each open request: when it was asked, and whether of the policy or a person.
    asked: dict[str, tuple[str, str]] = field(default_factory=dict)

    def count(self, record: Record, backend_of: BackendOf) -> None:
        counts = self.counts
        series.EVENTS.add(counts, record.kind if record.kind in e.KINDS else OTHER)
        match event := record.event:
            case e.SessionStarted():
                self.backend, self.is_archived = backend_of(event.agent), False
            case e.SessionArchived():
                self.is_archived = True
            case e.Raw():
                self._count_raw(event.shape)
            case e.Notice(code="request_declined"):
                series.ADAPTER_ERRORS.add(counts, self.backend, "declined")
            case e.ApprovalRequested():
                self.asked[event.id] = (record.time, _asked_of(event))
            case e.ApprovalResolved():
                self._count_decision(event, record.time)
            case e.AgentChanged():
                self.backend = backend_of(event.agent)
            case e.SessionRestored():
                self.is_archived = False
            case e.TurnStarted(inherited=False):
                self.turn_began = record.time
            case e.TurnFinished() if self.turn_began is not None:
                _observe(series.TURN_DURATION, counts, event.outcome, self.turn_began, record.time)
                self.turn_began = None
            case e.Landed() if event.duration_ms is not None:
                strategy = event.strategy if event.strategy in _STRATEGIES else OTHER
                series.MERGE_DURATION.observe(counts, strategy, event.duration_ms)
            case _:
                self._follow_processes(event)

    def _follow_processes(self, event: e.Event) -> None:
        match event:
            case e.WorkerStarted():
                if self.has_worker:
                    series.RESTARTS.add(self.counts, "worker")
                self.has_worker = True
            case e.WorkerLeft() | e.SessionStopped():
                self.has_worker = False
            case e.AgentStarted():
                self.version = UNKNOWN  # It may have been upgraded since it last ran.
            case e.AgentReady() if event.version:
                self.version = event.version if _VERSION.fullmatch(event.version) else OTHER
            case e.AgentExited(crashed=True):
                series.RESTARTS.add(self.counts, "agent")

    def _count_raw(self, shape: str) -> None:
        if fault := _FAULTS.get(shape):
            series.ADAPTER_ERRORS.add(self.counts, self.backend, fault)
        else:
            series.UNKNOWN_EVENTS.add(self.counts, self.backend)
        if fault != "unreadable":  # A known message type with unexpected fields is drift too.
            key = f"{self.version} {shape if _SHAPE.fullmatch(shape) else OTHER}"
            has_room = key in self.shapes or len(self.shapes) < SHAPES_MAX
            self.shapes[key if has_room else f"{self.version} {OTHER}"] += 1

    def _count_decision(self, event: e.ApprovalResolved, time: str) -> None:
        series.APPROVALS.add(self.counts, event.decision)
        asked = self.asked.pop(event.id, None)
        if asked is not None and event.decision != "abandoned":
            _observe(series.APPROVAL_LATENCY, self.counts, asked[1], asked[0], time)


def _asked_of(request: e.ApprovalRequested) -> str:
    return "policy" if request.automatic else "person"


def _observe(histogram: series.Histogram, counts: Counts, label: str, start: str, end: str) -> None:
    try:
        seconds = epoch_s(end) - epoch_s(start)
    except ValueError:  # A row that was edited by hand.
        return
    histogram.observe(counts, label, round(seconds * 1000))
