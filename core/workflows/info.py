"""What clients see of a workflow."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from nucleic.core.errors import Exit

TaskStatus = Literal["pending", "running", "landed", "failed", "skipped"]
# A `best-of` lands nothing, so it ends as "passed" if any of its sessions passed.
WorkflowStatus = Literal[
    "running", "waiting", "landed", "passed", "failed", "limited", "stopped", "interrupted"
]


@dataclass(frozen=True, kw_only=True)
class TaskAttempt:
    """One agent's session for a task."""

    session: str
    name: str | None  # None until the session exists, and after it has landed and been removed.
    agent: str
    # "replaced" means that the task was edited, or that the session was removed.
    outcome: Literal["passed", "landed", "failed", "replaced"] | None
    rounds: int
    reason: str | None
    reviewers: list[str] = field(default_factory=list)  # The ids of its reviewers' sessions.


@dataclass(frozen=True, kw_only=True)
class WorkflowTask:
    name: str
    status: TaskStatus
    sessions: list[str]  # The ids of its attempts' sessions, the oldest first.
    rounds: int
    reason: str | None  # Why it failed or was skipped, or what it waits for.
    fix: str | None = None
    after: list[str] = field(default_factory=list)
    depth: int = 0  # The length of the longest chain of tasks that must land before it.
    session: str | None = None  # The one to look at: the one that landed, or else the most urgent.
    stage: str | None = None  # The stage of that session, while the task is running.
    needs_person: bool = False
    attempts: list[TaskAttempt] = field(default_factory=list)
    checked: bool = False  # Whether its work has to pass a check.
    review: str | None = None  # The agent that reviews it.
    commit: str | None = None
    summary: str | None = None  # The start of what its agent said about the work.
    lines_added: int | None = None
    lines_removed: int | None = None
    tests_changed: list[str] = field(default_factory=list)  # Each is "path (status)".
    cost_usd: float | None = None  # This includes its reviewers.
    seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class Workflow:
    id: str
    name: str
    status: WorkflowStatus
    branch: str | None
    cost_usd: float | None  # None if no agent has reported a cost.
    tasks: list[WorkflowTask]
    kind: Literal["file", "best_of", "run"] = "file"
    reason: str | None = None
    fix: str | None = None
    repo: str | None = None
    file: str | None = None
    base_commit: str | None = None  # Where its branch stood when it started.
    budget_usd: float | None = None
    created_at: str | None = None
    ended_at: str | None = None
    seconds: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def exit_code(self) -> int:
        """What `nucleic workflow wait` exits with for a workflow that is no longer running."""
        codes = {"landed": Exit.DONE, "passed": Exit.DONE, "waiting": Exit.WAITING}
        return codes.get(self.status, Exit.HALTED)
