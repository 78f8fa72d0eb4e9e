"""What the audit ledger holds and reports. Light enough for `nucleic.api` to export."""

from dataclasses import dataclass
from typing import Any

LEDGER_FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class AuditRow:
    """One decision. The fields from its request are None if the transcript has lost the request."""

    format: int = LEDGER_FORMAT
    time: str
    session: str
    seq: int
    approval: str
    agent: str | None
    kind: str | None
    tool: str | None
    risk: str | None
    classifier: str | None
    decision: str
    input_changed: bool
    by: str
    latency_ms: int | None

    @property
    def day(self) -> str:
        return self.time[:10]

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class AuditDay:
    """The decisions of one day in UTC."""

    day: str
    decisions: int
    sessions: int
    allowed: int
    denied: int
    abandoned: int
    by: dict[str, int]  # Allows and denials, by user, device, mode, rule, on-ask or other.
    risks: dict[str, int]
    median_wait_ms: int | None  # Counts only the decisions that a person made.

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class AuditPurge:
    """What a purge removed."""

    before: str
    rows: int
    sessions: int
    days: list[str]

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
