"""What the operations on a cluster return."""

from dataclasses import dataclass, field
from typing import Any, Literal

NodeStatus = Literal["ready", "draining", "ineligible", "starting", "failed", "unreachable"]


@dataclass(frozen=True, kw_only=True)
class ClusterNode:
    """One machine of the cluster. An unknown value is None, never zero."""

    node: str  # Its name in Nomad, or its name as a host while Nomad cannot be asked.
    status: NodeStatus
    sessions: int | None = None  # How many it has that are not archived.
    working: int | None = None  # How many of those are busy, or wait for a person.
    id: str
    host: str | None = None  # The name that `--host` takes.
    nomad_status: str | None = None
    problem: str | None = None
    # Each installed agent, and whether it is logged in there. Only `cluster_up` asks.
    agents: dict[str, bool | None] | None = field(default=None, hash=False)

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
