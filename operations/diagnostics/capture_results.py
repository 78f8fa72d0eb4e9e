"""What `export_capture` returns."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class ExportedFixture:
    """The scrubbed recording of one agent process in a capture."""

    path: str
    agent: str
    version: str | None
    rows: int
    faithful: bool  # The adapter reports the same kinds, in the same order, as before scrubbing.
    warnings: tuple[str, ...] = ()  # Why a golden test or a replay would reject the fixture.

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
