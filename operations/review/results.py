"""What `diff`, `rewind` and `conflicts` return."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class FileChange:
    path: str
    old_path: str | None  # Set for a rename.
    status: str  # added, modified, deleted or renamed.
    lines_added: int | None  # None for a binary file.
    lines_removed: int | None


@dataclass(frozen=True, kw_only=True)
class Diff:
    files: list[FileChange]
    lines_added: int
    lines_removed: int
    patch: str | None  # `os.fsencode` gives git's exact bytes. None if it was not asked for.

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class Rewind:
    session: str
    name: str
    turn: int | None  # None for an undo.
    files: list[str]  # The files that the rewind wrote or removed.

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class Conflict:
    sessions: list[str]  # Two sessions' names, or one and its target branch.
    files: list[str]
    with_target: bool
    repo: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class Comment:
    path: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    session: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class UpdateResult:
    session: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
