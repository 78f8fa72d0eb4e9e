"""Derives ledger rows from transcript rows, and leaves all content behind.

No text is copied unless it has a known value or the shape of an identifier.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from nucleic.approvals.ledger.results import AuditRow
from nucleic.core.limits import PENDING_APPROVALS_MAX
from nucleic.core.risk import MODES, RISKS
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record, epoch_s, timestamp

OTHER = "other"

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
# An agent chooses the tool name. Without dots or dashes it cannot be a file name, a host or a
# typical API key.
_TOOL = re.compile(r"[A-Za-z][A-Za-z_]{0,38}[0-9]{0,2}|mcp__[\w-]{1,64}__[\w-]{1,64}", re.ASCII)
_CLASSIFIER = re.compile(r"[a-z_]{1,24}")
_DECIDER = re.compile(
    rf"user|on-ask|config|mode:(?:{'|'.join(MODES)})|rule:[\w-]{{1,32}}|device:[\w.-]{{1,32}}"
)
_ABANDONERS = {"the agent withdrew it": "agent", "interrupt": "interrupt"}
_OPEN_REQUESTS_MAX = 2 * PENDING_APPROVALS_MAX


@dataclass(frozen=True)
class Asked:
    """What a row needs of its request."""

    at: float
    kind: str
    tool: str
    risk: str
    classifier: str


@dataclass
class Derivation:
    """All that must be remembered of a transcript to derive the rows of what follows."""

    agent: str | None = None
    open_requests: dict[str, Asked] = field(default_factory=dict)

    def take(self, record: Record) -> AuditRow | None:
        """Returns the ledger row for a record, if it has one.

        Raises ValueError for an invalid time.
        """
        match event := record.event:
            case e.SessionStarted():
                self.agent = _shaped(event.agent.name, _ID)
            case e.ApprovalRequested():
                self.open_requests[_shaped(event.id, _ID)] = _asked(event, epoch_s(record.time))
                if len(self.open_requests) > _OPEN_REQUESTS_MAX:  # Only in a damaged transcript.
                    del self.open_requests[next(iter(self.open_requests))]
            case e.ApprovalResolved():
                return self._row(record, event)
        return None

    def _row(self, record: Record, event: e.ApprovalResolved) -> AuditRow:
        at, approval = epoch_s(record.time), _shaped(event.id, _ID)
        asked = self.open_requests.pop(approval, None)
        return AuditRow(
            time=timestamp(at),
            session=record.session,
            seq=record.seq,
            approval=approval,
            agent=self.agent,
            kind=asked.kind if asked else None,
            tool=asked.tool if asked else None,
            risk=asked.risk if asked else None,
            classifier=asked.classifier if asked else None,
            decision=event.decision,
            input_changed=event.input is not None,
            by=_decider(event),
            # The clock may have been set back between the two.
            latency_ms=max(0, round((at - asked.at) * 1000)) if asked else None,
        )


def _asked(event: e.ApprovalRequested, at: float) -> Asked:
    tool, classifier = _shaped(event.tool, _TOOL), _shaped(event.classifier, _CLASSIFIER)
    return Asked(at, event.approval_kind, tool, _among(event.risk, RISKS), classifier)


def _decider(event: e.ApprovalResolved) -> str:
    if event.decision == "abandoned":  # Its reason may quote the agent.
        return _ABANDONERS.get(event.by, "nucleic")
    return _shaped(event.by, _DECIDER)


def _shaped(text: str, shape: re.Pattern[str]) -> str:
    return text if shape.fullmatch(text) else OTHER


def _among(text: str, known: Collection[str]) -> str:
    return text if text in known else OTHER
