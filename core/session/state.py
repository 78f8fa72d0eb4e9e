"""The state that the fold computes. It stays small by referring to long text by its `seq`."""

from dataclasses import dataclass, field
from typing import Literal

from nucleic.core.model import Json
from nucleic.core.risk import Mode, OnAsk
from nucleic.core.session.spending import Budget, Scope, Spent
from nucleic.core.transcript.calls import ApprovalKind, Capabilities
from nucleic.core.transcript.events import (
    BaseUpdated,
    Changes,
    Delivery,
    ExternalRequested,
    HistoryInherited,
    LoopStep,
    ReviewVerdict,
    Rewound,
    SessionArchived,
    SessionStarted,
    Verdict,
)
from nucleic.core.transcript.values import ForkPoint, WatchReport


@dataclass(frozen=True)
class Preview:
    seq: int
    text: str


@dataclass(frozen=True)
class QueuedPrompt:
    seq: int
    in_line_since: str
    delivery: Delivery
    # The `seq` of each user prompt that this one covers: itself, or those it quotes.
    asks: tuple[int, ...]


@dataclass(frozen=True)
class Turn:
    prompts: tuple[int, ...]
    asks: tuple[int, ...]
    is_told_to_stop: bool = False  # The user denied a request and told the agent to stop.
    has_introduction: bool = False


@dataclass(frozen=True)
class Introduction:
    """What an agent must be told because it takes over a conversation from elsewhere.

    It stays due until the agent has shown that it received it, so a crash cannot lose it.
    """

    reason: Literal["fork", "import", "handoff"]
    needs_brief: bool = True  # This is false if the agent has its own fork of the conversation.
    fork_from: ForkPoint | None = None  # This is kept until that fork has had a prompt.
    brief: int | None = None  # The `seq` of the brief, once that has been written.


@dataclass(frozen=True)
class Pending:
    id: str
    seq: int
    kind: ApprovalKind
    options: tuple[str, ...]
    questions: int
    from_subagent: bool
    automatic: bool
    summary: str = ""
    since: str | None = None


@dataclass(frozen=True)
class Answer:
    id: str
    decision: str
    by: str


@dataclass(frozen=True)
class Halt:
    """Why a session has stopped making progress. Queued prompts wait until the halt is cleared."""

    status: Literal["interrupted", "limited", "failed"]
    since: str
    reason: str | None = None
    fix: str | None = None
    resets_at: str | None = None
    fatal: bool = False  # True if the agent cannot be used at all, and false if only a turn failed.
    budget: Scope | None = None  # Which budget was reached, if one was.
    was_asked_for: bool = False
    by_loop: bool = False  # The work did not pass its check or review.


@dataclass(frozen=True)
class Landing:
    commit: str
    previous: str | None
    checked: bool | None
    target: str | None = None


@dataclass(frozen=True)
class RefusedMerge:
    seq: int
    code: str
    message: str
    tree: str | None
    time: str | None = None


@dataclass(frozen=True)
class Check:
    """What the check last said about the session's files."""

    seq: int
    time: str
    verdict: Verdict
    tree: str | None


@dataclass(frozen=True)
class Review:
    """What a reviewer last said about the session's files."""

    seq: int
    time: str
    verdict: ReviewVerdict
    tree: str
    summary: str


@dataclass(frozen=True)
class Loop:
    """Where the session stands in the loop that checks, reviews and lands its work."""

    is_on: bool = False
    work_seq: int = 0  # The latest event after which the work has to be judged.
    judged_seq: int = 0
    step: LoopStep | None = None
    round: int | None = None
    tests_changed: tuple[str, ...] = ()

    @property
    def is_due(self) -> bool:
        return self.is_on and self.work_seq > self.judged_seq


@dataclass(frozen=True)
class Moment:
    seq: int
    time: str


@dataclass(frozen=True)
class State:
    id: str
    seq: int
    created_at: str
    updated_at: str
    setup: SessionStarted
    boot_id: str
    approve: Mode = "ask"
    on_ask: OnAsk = "wait"
    planning: bool = False  # This stays true until the user allows a plan.
    verbose: bool = False
    wanted_model: str | None = None
    capture: bool | None = None  # None means that config.toml decides.
    # Git's own folder for the worktree. It is None until the worktree is ready.
    admin_dir: str | None = None
    is_rebuilt: bool = False  # Its worktree was made again, and no turn has started since.
    setup_due: bool = False
    checkpoint_due: bool = False
    changes: Changes = field(default_factory=Changes)
    landed: bool = False  # It has landed, and has changed nothing since.
    landings: tuple[Landing, ...] = ()
    refused_merge: RefusedMerge | None = None
    check: Check | None = None
    review: Review | None = None
    loop: Loop = Loop()
    watch: WatchReport | None = None
    awaits_dependencies: bool = False
    untold_rewind: Rewound | None = None
    untold_update: BaseUpdated | None = None
    archived: SessionArchived | None = None
    stopped: bool = False
    halt: Halt | None = None
    commands: tuple[str, ...] = ()

    worker_pid: int | None = None
    agent_pid: int | None = None
    agent_ready: bool = False
    reviving: bool = False  # The agent should be started again, even if it has no work.
    restarts: int = 0
    capabilities: Capabilities | None = None
    account: str | None = None
    model: str | None = None

    native_id: str | None = None
    has_history: bool = False  # Some prompt has been sent, so there is context to lose.
    summary_due: bool = False
    inherited: HistoryInherited | None = None
    introduction: Introduction | None = None
    earlier_agents: tuple[str, ...] = ()  # Those that handed the session on, the first one first.
    fallback_due: bool = False
    external: ExternalRequested | None = None
    is_lent: bool = False  # The worker has handed the conversation to the `external` process.

    queue: tuple[QueuedPrompt, ...] = ()
    awaiting_slot: bool = False
    turn: Turn | None = None
    interrupting: bool = False
    background: int = 0
    unfinished: tuple[int, ...] | None = None  # The `asks` of a turn that was cut off.
    continuation_due: bool = False
    turn_seq: int | None = None  # The `seq` at which the latest turn started.
    turns: int = 0
    turns_completed: int = 0
    finished: Moment | None = None  # When the latest turn ended, whatever its outcome.

    pending: tuple[Pending, ...] = ()
    answers: tuple[Answer, ...] = ()
    approvals: int = 0
    refused_calls: int = 0  # Tool calls that were denied with nobody asked.

    first_prompt: Preview | None = None
    last_message: Preview | None = None
    budget: Budget = field(default_factory=Budget)
    spent: Spent = field(default_factory=Spent)
    estimated_agents: tuple[str, ...] = ()  # Those whose cost comes from configured prices.
    day: str | None = None  # The latest day on which the session spent anything.
    spent_that_day: Spent = field(default_factory=Spent)
    spent_that_day_by_agent: dict[str, Spent] = field(default_factory=dict)
    has_just_spent: bool = False  # The session has spent something since its last checkpoint.
    usage_cursor: Json | None = None

    def at(self, seq: int, time: str) -> "State":
        """Returns a copy with a new `seq` and time.

        This runs for each piece of streamed text, and `dataclasses.replace` is ten times slower.
        """
        moved = object.__new__(State)
        vars(moved).update(vars(self), seq=seq, updated_at=time)
        return moved

    @property
    def has_work(self) -> bool:
        """Whether a prompt is waiting and nothing holds it back."""
        return not self.stopped and self.halt is None and bool(self.queue or self.continuation_due)

    @property
    def is_parked(self) -> bool:
        """Whether it is queued with no worker. The supervisor starts one when it may run."""
        is_queued = self.awaiting_slot or self.awaits_dependencies
        return is_queued and self.worker_pid is None and self.has_work

    @property
    def awaits_verdict(self) -> bool:
        """Whether the loop has work of this session to judge, and nothing holds that back."""
        return self.loop.is_due and not self.stopped and self.halt is None

    @property
    def budget_owners(self) -> tuple[str, ...]:
        """The shared budgets that it spends from. Its own is one if other sessions may share it."""
        membership = self.setup.workflow
        is_shared = self.setup.delegate or (membership is not None and membership.judged != "never")
        return (*self.setup.shared_budgets, *[self.id] * (is_shared or bool(self.budget)))

    @property
    def in_line_since(self) -> str:
        """The time that orders the session in the queue for a slot. The session must have work."""
        if self.setup_due or self.continuation_due:
            return self.created_at
        return min(prompt.in_line_since for prompt in self.queue)

    @property
    def first_agent(self) -> str:
        return self.earlier_agents[0] if self.earlier_agents else self.setup.agent.name

    @property
    def fork_from(self) -> ForkPoint | None:
        """The conversation that the agent forks at its launch, as it has none of its own yet."""
        return self.introduction.fork_from if self.introduction else None

    @property
    def brief_due(self) -> bool:
        due = self.introduction
        return due is not None and due.needs_brief and due.brief is None

    @property
    def waiting(self) -> tuple[Pending, ...]:
        """The requests that need a person."""
        return tuple(request for request in self.pending if not request.automatic)

    @property
    def pending_calls(self) -> tuple[Pending, ...]:
        """The requests that the agent made itself, as opposed to its sandbox's proxy."""
        return tuple(request for request in self.pending if request.kind != "network")

    @property
    def agent_active(self) -> bool:
        return self.turn is not None or bool(self.pending) or self.background > 0

    @property
    def needs_worker(self) -> bool:
        is_watching = self.external is not None or self.awaits_verdict
        return self.worker_pid is not None or self.has_work or self.reviving or is_watching

    @property
    def resumes_on_reset(self) -> bool:
        halt = self.halt
        resets = halt is not None and halt.status == "limited" and halt.budget in (None, "day")
        return resets and self.setup.resume_on_limit and self.worker_pid is not None
