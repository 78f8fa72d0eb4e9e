"""What `compare` returns."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One session's place among others. Its verdicts are those of its files as they now stand."""

    name: str
    agent: str | None
    verdict: Literal["passed", "failed"] | None
    lines_added: int
    lines_removed: int
    cost_usd: float | None  # This includes its reviewers.
    seconds: float | None  # From its start to the end of its last turn.
    session: str  # Its id.
    status: str
    review: Literal["approved", "rejected"] | None = None
    review_summary: str | None = None
    rounds: int | None = None
    tests_changed: list[str] = field(default_factory=list)
    reason: str = ""  # Why it has this place.

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
