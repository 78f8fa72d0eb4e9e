"""What `import` lists."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Conversation:
    """A conversation that an agent holds, and that was not begun by Nucleic."""

    native_id: str
    agent: str
    title: str
    updated_at: str | None
    folder: str  # Where it was held.

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
