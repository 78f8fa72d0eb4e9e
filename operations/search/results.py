"""What `search` returns."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class SearchHit:
    session: str
    name: str
    seq: int
    time: str
    kind: str
    snippet: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
