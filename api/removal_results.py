"""What `remove` returns."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Removal:
    id: str
    name: str
    purged: bool = False
    unlanded: bool = False  # The rescue ref holds work that is nowhere else.
    rescue_ref: str | None = None
    rescue_folder: str | None = None  # Holds what git could not keep.
    restore: str | None = None  # A shell command that brings the work back.
    kept_worktree: str | None = None  # It could not be checked, so it stays as an orphan.
    kept_branch: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
