"""What the operations on workflows return, apart from a `Workflow` itself."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class PlannedTask:
    name: str
    after: list[str]
    depth: int  # The length of the longest chain of tasks that must land before it.
    agents: list[str]
    approve: str
    sandbox: bool
    check: str | None  # The command, whether it is the task's own or the repository's.
    review: str | None
    rounds: int
    cluster: bool = False
    cpu: int | None = None  # In MHz. None stands for the default under [cluster].
    memory: int | None = None  # In MB, likewise.
    constraints: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class WorkflowPlan:
    """What a workflow file would do, with every default filled in."""

    name: str
    branch: str
    budget_usd: float | None
    tasks: list[PlannedTask]
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
