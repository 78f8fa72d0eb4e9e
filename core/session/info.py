"""What clients see of a session. These are plain dataclasses, so `ls` need not load pydantic."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self, TypeVar

from nucleic.core.errors import Exit

Status = Literal[
    "queued",
    "starting",
    "running",
    "waiting",
    "idle",
    "interrupted",
    "limited",
    "failed",
    "external",
    "stopped",
    "archived",
]
Health = Literal[
    "ok",
    "unresponsive",
    "disk_full",
    "damaged",
    "worktree_missing",
    "repository_missing",
    "unreachable",
]
LACKS_FILES: frozenset[Health] = frozenset({"worktree_missing", "repository_missing"})
# What a session needs from a person, the most urgent first. `needs.py` works it out.
Need = Literal[
    "approval",
    "repair",
    "failed",
    "limited",
    "interrupted",
    "conflict",
    "merge_refused",
    "check_failed",
    "review",
]

BUSY: frozenset[Status] = frozenset({"queued", "starting", "running", "external"})


@dataclass(frozen=True, kw_only=True)
class Session:
    """A session's state at one moment. An unknown value is None, never zero."""

    id: str
    name: str
    group: str | None = None
    agent: str | None = None
    model: str | None = None
    approve: str | None = None
    on_ask: str | None = None
    planning: bool = False
    verbose: bool = False
    status: Status
    health: Health = "ok"
    stage: str | None = None
    reason: str | None = None
    fix: str | None = None
    prompt: str | None = None
    last_message: str | None = None
    repo: str | None = None
    worktree: str | None = None
    branch: str | None = None
    base: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    seq: int | None = None
    turns: int | None = None
    restarts: int | None = None
    queued_prompts: int | None = None
    pending_approvals: int | None = None
    worker_pid: int | None = None
    agent_pid: int | None = None
    native_id: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost_usd: float | None = None
    budget_usd: float | None = None
    budget_tokens: int | None = None
    over_budget: str | None = None  # The budget that stopped it: "session", "day" or "shared".
    lines_added: int | None = None
    lines_removed: int | None = None
    landed: bool | None = None
    # The target branch and the other sessions that this session conflicts with.
    conflicts: list[str] = field(default_factory=list, hash=False)
    target: str | None = None
    in_place: bool = False
    port: int | None = None
    rescue_ref: str | None = None
    resets_at: str | None = None
    resumes_on_reset: bool = False
    refused_calls: int | None = None  # Tool calls that a rule or `--on-ask deny` refused.
    # The files that no checkpoint holds.
    left_out: list[str] = field(default_factory=list, hash=False)
    landed_commit: str | None = None  # The commit of the session's latest landing.
    landed_checked: bool | None = None  # Whether a check ran before that landing.
    # The error code of the last refused merge. It is cleared when the session's files change.
    merge_refusal: str | None = None
    merge_message: str | None = None  # Why that merge was refused.
    # What that merge's check or hook printed. Listings leave this out.
    merge_output: str | None = None
    parent: str | None = None  # The id of the session that it was forked or delegated from.
    issue: str | None = None  # The URL of the issue that its task was taken from.
    pull_request: str | None = None  # The URL of the pull request whose branch it works on.
    # Whether some of `cost_usd` comes from the prices in config.toml, and not from the agent.
    cost_is_estimate: bool = False
    fallbacks: list[str] = field(default_factory=list, hash=False)  # Those that are not yet used.
    needs: Need | None = None  # The most urgent thing that it needs from a person.
    needs_text: str | None = None  # The same in one line, such as the command that is waiting.
    needs_since: str | None = None
    unseen: bool = False  # It has finished since the user last looked.
    finished_at: str | None = None  # When its latest turn ended.
    finished_seq: int | None = None  # The event that ended that turn.
    # What the check said about its files as they now stand.
    verdict: Literal["passed", "failed"] | None = None
    checked_at: str | None = None
    check_output: str | None = None  # The end of what that check printed. Listings leave this out.
    behind: int | None = None  # How many commits of its target it lacks.
    unsent_comments: int = 0
    sandbox: bool = False
    # What a reviewer said about its files as they now stand.
    review: Literal["approved", "rejected"] | None = None
    review_summary: str | None = None
    reviewed_at: str | None = None
    rounds: int | None = None  # How many rounds its loop has begun. None if it has no loop.
    # The tests, and the files that run them, that the work had changed when its loop last ended.
    tests_changed: list[str] = field(default_factory=list, hash=False)
    workflow: str | None = None  # The id of the workflow that it belongs to.
    workflow_name: str | None = None  # None if the flags of `run` made that workflow.
    task: str | None = None
    # The sessions that must land before it starts.
    after: list[str] = field(default_factory=list, hash=False)
    is_child: bool = False  # It reviews `parent`, or `parent` delegated a task to it.
    host: str | None = None  # The node that the cluster placed it on.
    cluster: bool = False  # It runs on the cluster, or waits to be placed there.
    read_only: bool = False
    delegate: bool = False  # Its agent can start other sessions.
    # How the watch on its pull request stands. None if it has never had one.
    watch: Literal["watching", "fixing", "paused", "ended"] | None = None
    watch_url: str | None = None
    watch_fixes: int | None = None  # How many prompts the watch has given the agent.
    watch_fixes_max: int | None = None
    watch_reason: str | None = None  # Why the watch has ended, or what holds it up.
    watch_fix: str | None = None

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        if list(data) == _FIELD_NAMES:  # This release wrote it, so it needs no defaults.
            return _holding(cls, data)
        return cls(**{name: data[name] for name in _FIELD_NAMES if name in data})

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    @property
    def busy(self) -> bool:
        """Whether the session is making progress without needing a person."""
        if self.health in ("damaged", "disk_full"):
            return False
        return self.status in BUSY or self.resumes_on_reset

    @property
    def exit_code(self) -> int:
        """What `nucleic wait` exits with for a session that is no longer busy."""
        if self.health in ("damaged", "disk_full", *LACKS_FILES):
            return Exit.HALTED
        return {"idle": Exit.DONE, "waiting": Exit.WAITING}.get(self.status, Exit.HALTED)


_FIELD_NAMES = [each.name for each in fields(Session)]
_S = TypeVar("_S", bound=Session)


def changed(session: Session, **changes: Any) -> Session:
    """Does what `dataclasses.replace` does, which is too slow for a long list of sessions."""
    if unknown := [name for name in changes if name not in vars(session)]:
        raise TypeError(f"a session has no field {unknown[0]!r}")
    return _holding(Session, vars(session) | changes)


def _holding(kind: type[_S], values: Mapping[str, Any]) -> _S:
    session = object.__new__(kind)
    vars(session).update(values)
    return session


@dataclass(frozen=True, kw_only=True)
class ServiceStatus:
    running: bool
    supervisor_pid: int | None
    broker_pid: int | None
    gateway_pid: int | None = None
    version: str | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
