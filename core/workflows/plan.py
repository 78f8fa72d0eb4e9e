"""What a workflow is to do. A file, the flags of `run`, and `best-of` each become one of these."""

import hashlib

from nucleic.core.model import Model
from nucleic.core.risk import Mode

DEFAULT_ROUNDS = 3


class Task(Model):
    name: str
    prompt: str = ""  # It is empty if the client starts the sessions itself.
    after: tuple[str, ...] = ()
    depth: int = 0  # The length of the longest chain of tasks that must land before it.
    agents: tuple[str, ...] = ()  # Each makes one attempt.
    model: str | None = None
    approve: Mode = "auto"
    sandbox: bool = False
    resume_on_limit: bool = False
    check: str | None = None  # None means the repository's.
    is_checked: bool = False
    review: str | None = None
    rounds: int = DEFAULT_ROUNDS
    lands: bool = False
    # Its node then runs the check and the reviewer, and only the landing is done here.
    cluster: bool = False
    cpu: int | None = None
    memory: int | None = None
    constraints: tuple[str, ...] = ()

    @property
    def is_judged(self) -> bool:
        return self.is_checked or self.review is not None or self.lands

    @property
    def definition(self) -> str:
        """A digest of what cannot be changed once a session has started."""
        keys = {"prompt", "agents", "model", "approve", "sandbox", "cluster"}
        fixed = self.model_dump_json(
            include=keys | ({"check", "review", "rounds"} if self.cluster else set())
        )
        return hashlib.sha256(fixed.encode()).hexdigest()[:16]


class Plan(Model):
    name: str
    tasks: tuple[Task, ...]
    budget_usd: float | None = None
