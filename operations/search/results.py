"""What `search` returns."""

from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any


@dataclass(frozen=True, kw_only=True)
class SearchHit:
    """One event that holds all the words. Its session is described as it stands now."""

    session: str  # The session's id.
    name: str
    seq: int
    time: str
    kind: str  # The event's kind: "prompt_queued", "message" or "tool_started".
    snippet: str  # One printable line of the event's text, around the match.
    # The start and end of each match in `snippet`, in order. They count Unicode code points.
    matches: list[tuple[int, int]] = field(default_factory=list, hash=False)
    tool: str | None = None  # The name of the tool, if the event is a tool call.
    agent: str | None = None
    repo: str | None = None
    archived: bool = False

    def parts(self) -> list[tuple[str, bool]]:
        """The snippet in pieces, each with whether it is a match."""
        edges = [0, *(edge for match in self.matches for edge in match), len(self.snippet)]
        pieces = (self.snippet[start:end] for start, end in pairwise(edges))
        return [(piece, number % 2 == 1) for number, piece in enumerate(pieces) if piece]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"matches": [list(match) for match in self.matches]}
