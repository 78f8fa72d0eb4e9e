"""What `remove`, `prune` and `repair` return."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Removal:
    id: str
    name: str
    purged: bool = False
    unlanded: bool = False  # The rescue ref holds work that is nowhere else.
    rescue_ref: str | None = None
    rescue_folder: str | None = None  # Holds what git could not keep.
    restore: str | None = None  # A shell command that brings the work back.
    # A worktree that could not be checked, and so was left in place.
    kept_worktree: str | None = None
    kept_branch: str | None = None
    # These prompts were queued, and never ran.
    cancelled_prompts: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class Pruned:
    """What one removed session holds, or held, in its repository and in `rescued/`."""

    id: str
    name: str | None  # None for a session that was purged.
    repo: str
    removed_at: str | None
    bytes: int
    # "kept" means that the session's work exists nowhere else.
    outcome: Literal["freed", "would_free", "kept"]
    bytes_freed: int = 0  # The rest is packed or shared, and is left for `git gc`.

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class Repair:
    """What `repair` updated to follow a repository to its new location."""

    repo: str
    moved_from: list[str]
    sessions: list[str]  # The names of the sessions that were updated.
    rules: int
    trusted: bool  # Its `.nucleic.toml` was trusted at the old place, and is unchanged.

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
