"""What `draft_workflow` returns."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class WorkflowDraft:
    text: str  # The TOML of a workflow file.
    session: str  # The id of the session that wrote it, which has been removed.
    cost_usd: float | None
    # Show these to the user: each names a right that the file gives, such as a command it runs.
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
