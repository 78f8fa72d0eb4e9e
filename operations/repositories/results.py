"""What `propose_settings` returns."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class ProposedSettings:
    """A `.nucleic.toml` that would suit a repository, going by the repository's own files."""

    path: str
    exists: bool  # A file is at `path` already, so this one cannot be written.
    setup: str | None
    check: str | None
    reasons: list[str]  # Sentences that say why each command was proposed or left out.
    text: str  # The file's content. It is empty if there is nothing to propose.

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
