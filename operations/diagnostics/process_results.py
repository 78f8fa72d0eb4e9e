"""What `processes` returns."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Process:
    """One process. Its figures include those `descendants` that are not listed separately."""

    role: str  # supervisor, broker, gateway, engine, cluster, worker or agent.
    session: str | None
    session_name: str | None
    pid: int
    cpu_percent: float  # 100 means one whole core.
    memory_bytes: int  # This is resident memory, so shared pages count in each process.
    descendants: int

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
