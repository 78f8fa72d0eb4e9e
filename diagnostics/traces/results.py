"""What a trace is made of. Plain dataclasses, because `ls` imports them."""

from dataclasses import asdict, dataclass, field
from typing import Any

Attributes = dict[str, str | int | float | bool]


@dataclass(frozen=True, kw_only=True)
class Span:
    """A stretch of time. It holds no content."""

    name: str  # A stage, or one of the details: turn, prompt, tool, approval_round_trip.
    is_stage: bool  # A session is in one stage at a time. Details overlap stages and each other.
    turn: int | None  # The turn that it is part of, or leads up to. None for a merge.
    start_us: int  # Since the epoch.
    duration_us: int
    began_seq: int
    seq: int  # The row that ended it.
    is_open: bool = False  # It has not ended, and is measured up to now.
    attributes: Attributes = field(default_factory=dict, hash=False)

    @property
    def end_us(self) -> int:
        return self.start_us + self.duration_us


@dataclass(frozen=True, kw_only=True)
class StageTime:
    stage: str
    label: str
    total_ms: float
    count: int


@dataclass(frozen=True, kw_only=True)
class Trace:
    session: str  # Its id.
    stages: list[StageTime]  # They add up to the time that the session was not at rest.
    overhead: list[StageTime]  # The worker's own work, which is part of the stages' time.
    spans: list[Span]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
