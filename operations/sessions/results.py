"""What `script_output` takes and returns."""

from dataclasses import dataclass
from typing import Any, Literal

# The last two are the session's `setup` and `teardown` as `merge` runs them around a check.
Script = Literal["setup", "teardown", "check", "merge-setup", "merge-teardown"]


@dataclass(frozen=True, kw_only=True)
class OutputPage:
    text: str
    next_offset: int | None  # Where the next page starts. It is None on the last page.

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
