"""What `processes` returns."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Process:
    """Its figures include its `descendants`: those below it that are not listed themselves."""

    role: str  # supervisor, broker, gateway, worker or agent.
    session: str | None
    session_name: str | None
    pid: int
    cpu_percent: float  # Of one core.
    memory_bytes: int  # Resident, so shared pages count in each process.
    descendants: int

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
