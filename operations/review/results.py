"""What the operations that review a session's work return."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal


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
    # Give these two to `mark_seen`. `snapshot` names the files as this diff read them, and is None
    # if the diff holds only a part of the work.
    seq: int | None = None
    snapshot: str | None = None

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
    """A comment on some lines of a session's files, which has not been sent to the agent yet."""

    id: int  # Counted from 1 in each session, and never used again.
    path: str
    line: int
    end_line: int
    removed: bool  # The lines are ones that the session removed, numbered as in the old file.
    quote: list[str]  # The lines as they were when the comment was made.
    text: str
    created_at: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    session: str
    name: str
    # None means that the check could not run, as after a conflict or a failed set-up.
    verdict: Literal["passed", "failed"] | None
    command: str
    target: str | None  # A session without a target is checked as it is.
    output: str | None = None  # The end of what the check, or the step that failed, printed.
    duration_ms: int | None = None
    files: list[str] = field(default_factory=list)  # The files that kept the check from running.
    code: str | None = None  # This field and the next three mean the same as in `NucleicError`.
    message: str | None = None
    fix: str | None = None
    exit_code: int = 0

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class UpdateResult:
    session: str
    name: str
    outcome: Literal["updated", "up_to_date", "conflict", "refused", "error"]
    strategy: Literal["merge", "rebase"]
    target: str | None = None
    commit: str | None = None  # The target's tip.
    commits: int = 0  # How many commits the session had lacked.
    # The files that the update changed, or those that prevent it.
    files: list[str] = field(default_factory=list)
    output: str | None = None  # The end of what a failed hook or git printed.
    handed_over: bool = False  # The agent has been asked to resolve the conflict.
    code: str | None = None  # This field and the next three mean the same as in `NucleicError`.
    message: str | None = None
    fix: str | None = None
    exit_code: int = 0

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
