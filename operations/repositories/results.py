"""What `init` returns."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class ProposedSettings:
    path: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
