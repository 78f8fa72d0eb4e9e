"""What `merge`, `propose_merge` and `pull_request` return."""

from dataclasses import dataclass, field
from typing import Any, Literal

Strategy = Literal["squash", "merge", "rebase"]
Outcome = Literal[
    "landed", "would_land", "up_to_date", "conflict", "check_failed", "refused", "error"
]


@dataclass(frozen=True, kw_only=True)
class MergeResult:
    session: str
    name: str
    outcome: Outcome
    strategy: Strategy
    target: str | None = None
    commit: str | None = None  # The target's new tip.
    # The files that land, or those that prevent the landing.
    files: list[str] = field(default_factory=list)
    checked: bool = False  # A `check` ran and passed.
    output: str | None = None  # The end of what a failed check, hook or git printed.
    handed_over: bool = False  # The agent has been asked to fix it.
    code: str | None = None  # This field and the next three mean the same as in `NucleicError`.
    message: str | None = None
    fix: str | None = None
    exit_code: int = 0
    # Files that stay behind in the session's worktree.
    left_out: list[str] = field(default_factory=list)
    commit_message: str | None = None  # In a dry run, the message of the squash or merge commit.

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class MergeProposal:
    session: str
    name: str
    message: str  # The default commit message. A rebase uses it only for uncommitted work.
    # This is None if the repository's settings are untrusted or cannot be read.
    has_check: bool | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class PullRequest:
    session: str
    name: str
    # "pushed" means that the user must open the pull request. The `would_` outcomes come from a dry
    # run, which pushes nothing.
    outcome: Literal["opened", "updated", "pushed", "would_open", "would_update"]
    remote: str
    branch: str
    commit: str
    url: str | None = None
    fix: str | None = None  # How to open the pull request by hand.
    base_remote: str | None = None  # The remote that the pull request is opened on.
    base: str | None = None  # The branch to merge into. None means the repository's default.
    preview: str | None = None  # What gh printed in a dry run.
    watched: bool = False  # This call has started or kept up a watch on the pull request.

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class Fetched:
    """The work of a session on another machine, as a branch of the repository that it came from."""

    session: str
    name: str
    repo: str
    branch: str
    commit: str
    has_uncommitted: bool = False  # The last commit holds what the agent had not committed.
    left_out: list[str] = field(default_factory=list)  # Files that stay behind on the host.

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
