"""Every kind of event that a transcript can hold. docs/reference/events.md describes each one."""

from typing import Any, Literal

from nucleic.core.model import Json, Model
from nucleic.core.risk import Mode, OnAsk
from nucleic.core.session.spending import Budget, Excess, Spent
from nucleic.core.transcript.calls import Action, ApprovalKind, Capabilities, Question
from nucleic.core.transcript.values import AgentSpec as AgentSpec
from nucleic.core.transcript.values import Attachment, ForkPoint, Membership, WatchReport
from nucleic.core.transcript.values import Place as Place
from nucleic.core.transcript.values import PullRequestSource as PullRequestSource
from nucleic.core.transcript.values import Scripts as Scripts
from nucleic.core.version import TRANSCRIPT_FORMAT

Outcome = Literal["completed", "interrupted", "failed", "limited"]
Delivery = Literal["queue", "steer", "interrupt"]
Verdict = Literal["passed", "failed"]
ReviewVerdict = Literal["approved", "rejected"]
LoopStep = Literal["fix", "check", "review", "landing"]
Farewell = Literal["sleep", "shutdown", "failed"]


class Event(Model):
    """The base of all events. An event of a kind that this version does not know has this type."""

    kind: str


class Commanded(Event):
    """An event that a client's command can cause. The id makes a retry recognisable."""

    command_id: str | None = None


# The session's life cycle.


class SessionStarted(Commanded):
    kind: Literal["session_started"] = "session_started"
    format: int = TRANSCRIPT_FORMAT
    name: str
    # False if the name was made from the prompt, and so is private content.
    name_was_typed: bool = False
    group: str | None = None
    agent: AgentSpec
    place: Place
    boot_id: str
    resume_on_limit: bool = False
    budget: Budget = Budget()
    approve: Mode = "ask"
    on_ask: OnAsk = "wait"
    plan: bool = False
    verbose: bool = False  # If true, the session's log shows private values in clear.
    scripts: Scripts = Scripts()
    port: int | None = None
    capture: bool | None = None  # None means that config.toml decides.
    parent: str | None = None  # The id of the session that this one was forked or delegated from.
    issue: str | None = None  # The URL of the issue that its task was taken from.
    pull_request: PullRequestSource | None = None
    fallbacks: tuple[AgentSpec, ...] = ()  # The agents that take over, in turn, at a usage limit.
    sandbox: bool = False
    workflow: Membership | None = None
    read_only: bool = False  # Only calls that read are allowed, whatever the rules say.
    delegate: bool = False  # Its agent has the tools that start other sessions.
    # The ids of the workflow and of the sessions whose budgets it also spends from.
    shared_budgets: tuple[str, ...] = ()


class HistoryInherited(Event):
    """Ends the rows that were copied from a parent session or from an imported conversation."""

    kind: Literal["history_inherited"] = "history_inherited"
    source: Literal["fork", "import"]
    turn: int  # The last turn that was copied.
    folder: str  # Where the conversation was held.
    head: str  # The commit at which the session's branch starts.
    files: str  # A commit that holds the session's first files, the uncommitted ones included.
    conversation: ForkPoint | None = None  # None means that the agent gets a brief instead.


class AgentChanged(Commanded):
    """Another agent takes over the session. It starts a new conversation, with a brief."""

    kind: Literal["agent_changed"] = "agent_changed"
    agent: AgentSpec
    previous: str
    reason: Literal["requested", "usage_limit"] = "requested"


class BriefWritten(Event):
    """What an agent that lacks the conversation is told along with its next prompt."""

    kind: Literal["brief_written"] = "brief_written"
    text: str
    attachments: tuple[Attachment, ...] = ()  # Those of earlier prompts, which go with it.


class SettingsChanged(Commanded):
    """The session's settings were changed. A field that is None leaves its setting as it is."""

    kind: Literal["settings_changed"] = "settings_changed"
    approve: Mode | None = None
    on_ask: OnAsk | None = None
    verbose: bool | None = None
    model: str | None = None
    capture: bool | None = None


class WorktreeReady(Event):
    kind: Literal["worktree_ready"] = "worktree_ready"
    admin_dir: str  # Git's own folder for this worktree.


class WorktreeRebuilt(Commanded):
    """The worktree had been deleted, and was made again from its branch and last checkpoint."""

    kind: Literal["worktree_rebuilt"] = "worktree_rebuilt"
    admin_dir: str


class RepositoryMoved(Commanded):
    """The repository was moved. `place` replaces the one that the session started with."""

    kind: Literal["repository_moved"] = "repository_moved"
    place: Place
    admin_dir: str | None = None


class SessionWoken(Event):
    """Records the current boot before new work, so that a reboot can be told from a crash."""

    kind: Literal["session_woken"] = "session_woken"
    boot_id: str


class SessionFailed(Event):
    kind: Literal["session_failed"] = "session_failed"
    reason: str
    fix: str | None = None


class SessionStopped(Commanded):
    kind: Literal["session_stopped"] = "session_stopped"


class SessionResumed(Commanded):
    kind: Literal["session_resumed"] = "session_resumed"
    budget: Budget = Budget()  # Only the limits that change.


class BudgetReached(Event):
    kind: Literal["budget_reached"] = "budget_reached"
    excess: Excess
    resets_at: str | None = None


class SessionArchived(Commanded):
    kind: Literal["session_archived"] = "session_archived"
    rescue_ref: str | None = None
    rescue_folder: str | None = None  # Holds what git could not keep.
    unlanded: tuple[str, ...] = ()  # Commits in the rescue ref whose work was in no target.
    keeps_worktree: bool = False  # The worktree could not be checked, so it was left in place.


class SessionRestored(Commanded):
    """A removed session was brought back. Its old name, branch and port may have been taken."""

    kind: Literal["session_restored"] = "session_restored"
    name: str
    place: Place
    port: int | None = None
    admin_dir: str | None = None  # None if the session never had a worktree.


# The session's files.


class SetupStarted(Event):
    kind: Literal["setup_started"] = "setup_started"
    command: str


class ScriptOutput(Commanded):
    kind: Literal["script_output"] = "script_output"
    script: Literal["setup", "teardown"]
    text: str


class SetupFinished(Event):
    kind: Literal["setup_finished"] = "setup_finished"
    exit_code: int | None


class Changes(Model):
    """The size of the session's unlanded work. A count is None if it could not be measured."""

    files_changed: int | None = None
    lines_added: int | None = None
    lines_removed: int | None = None
    left_out: tuple[str, ...] = ()  # Files in the worktree that the counts and checkpoints lack.


class Checkpoint(Changes, Event):
    kind: Literal["checkpoint"] = "checkpoint"
    turn: int
    commit: str | None = None  # None if the checkpoint could not be taken.
    tree: str | None = None


class Rewound(Changes, Commanded):
    kind: Literal["rewound"] = "rewound"
    turn: int | None  # None: the last rewind was undone.


class BaseUpdated(Changes, Commanded):
    """The target's new commits were brought into the session's branch and files."""

    kind: Literal["base_updated"] = "base_updated"
    target: str
    commit: str  # The commit of the target that the session now contains.
    commits: int  # How many commits the session had lacked.
    strategy: str
    conflicts: tuple[str, ...] = ()  # The files that were left for the agent to resolve.


class Checked(Commanded):
    """The check ran on the merged result. The verdict stands until the session's files change."""

    kind: Literal["checked"] = "checked"
    verdict: Verdict
    command: str
    target: str | None = None
    target_commit: str | None = None
    tree: str | None = None  # The session's files, as a checkpoint would have them.
    output: str = ""  # The end of what the check printed.
    duration_ms: int | None = None


class Landed(Commanded):
    kind: Literal["landed"] = "landed"
    target: str
    commit: str
    strategy: str
    has_newer_work: bool = False  # The files had changed again by the time this was recorded.
    duration_ms: int | None = None  # None: the merge was cut off, and a later command recorded it.
    previous: str | None = None  # The commit that the target was at before.
    checked: bool | None = None  # Whether a check ran on the result.
    left_out: tuple[str, ...] = ()  # Files that stayed behind in the worktree.


class MergeRefused(Commanded):
    """A merge was refused because of the work itself. The refusal stands until the files change."""

    kind: Literal["merge_refused"] = "merge_refused"
    target: str
    code: str
    message: str
    output: str = ""  # The end of what the check or the hook printed.
    tree: str | None = None  # The session's files, as a checkpoint would have them.


class MergeUnblocked(Commanded):
    """A later merge found nothing left to land, so the last refusal no longer stands."""

    kind: Literal["merge_unblocked"] = "merge_unblocked"


# The loop that checks, reviews and lands the work. The workflow engine sends these.


class LoopAdvanced(Commanded):
    """A step of the loop began. In the step `fix`, the agent works on what was sent back."""

    kind: Literal["loop_advanced"] = "loop_advanced"
    step: LoopStep
    round: int


class Reviewed(Commanded):
    """A reviewer judged the session's files. The verdict stands until those change."""

    kind: Literal["reviewed"] = "reviewed"
    verdict: ReviewVerdict
    agent: str
    reviewer: str  # The id of the reviewer's session.
    tree: str  # The session's files, as a checkpoint would have them.
    summary: str = ""
    findings: tuple[str, ...] = ()


class LoopEnded(Commanded):
    """The loop has nothing more to do. `paused` means that its workflow is not running."""

    kind: Literal["loop_ended"] = "loop_ended"
    outcome: Literal["passed", "landed", "failed", "paused"]
    work_seq: int  # The work that was judged. A later turn is still to be judged.
    reason: str | None = None
    fix: str | None = None
    tests_changed: tuple[str, ...] = ()


class LoopResumed(Commanded):
    """The session's workflow has taken it back, perhaps with another check."""

    kind: Literal["loop_resumed"] = "loop_resumed"
    membership: Membership


class DependenciesLanded(Commanded):
    """The sessions that this one waited for have landed, so it starts from this newer commit."""

    kind: Literal["dependencies_landed"] = "dependencies_landed"
    base_commit: str


class PullRequestWatched(Commanded):
    """The watch on the session's pull request began, changed or ended."""

    kind: Literal["pull_request_watched"] = "pull_request_watched"
    watch: WatchReport


# The session's processes.


class WorkerStarted(Event):
    kind: Literal["worker_started"] = "worker_started"
    pid: int
    start_time: float
    boot_id: str
    version: str


class WorkerLeft(Event):
    """The worker exited on purpose. One that exits without this row, in this boot, has crashed."""

    kind: Literal["worker_left"] = "worker_left"
    reason: Farewell | Literal["reboot"]


class AgentStarted(Event):
    kind: Literal["agent_started"] = "agent_started"
    pid: int
    capabilities: Capabilities
    account: str | None = None  # A salted hash of the variables that choose the login.


class AgentReady(Event):
    """The agent has finished its handshake and can take a prompt."""

    kind: Literal["agent_ready"] = "agent_ready"
    native_id: str
    version: str | None = None
    model: str | None = None


class AgentExited(Event):
    kind: Literal["agent_exited"] = "agent_exited"
    code: int | None = None
    crashed: bool = False


class ExternalRequested(Commanded):
    """A user's process is waiting to open the session in the agent's own terminal interface."""

    kind: Literal["external_requested"] = "external_requested"
    pid: int
    start_time: float
    boot_id: str


class ExternalOpened(Event):
    """Nucleic's agent process has ended, so the agent's own interface may open.

    The time spent there counts as a turn.
    """

    kind: Literal["external_opened"] = "external_opened"


class ExternalClosed(Event):
    kind: Literal["external_closed"] = "external_closed"


class ConversationChanged(Event):
    """The agent's conversation has a new id: after `/clear`, or because it lost the old one."""

    kind: Literal["conversation_changed"] = "conversation_changed"
    native_id: str
    context_lost: bool = False


# Prompts and turns. A prompt is known by the `seq` of its `prompt_queued`.


class PromptQueued(Commanded):
    kind: Literal["prompt_queued"] = "prompt_queued"
    text: str
    delivery: Delivery = "queue"
    origin: Literal["user", "recovery"] = "user"
    attachments: tuple[Attachment, ...] = ()


WITHDRAWN = "you withdrew it"  # The `reason` that `unsend` gives.


class PromptsCancelled(Commanded):
    """The outcome of queued prompts that will never be given to the agent."""

    kind: Literal["prompts_cancelled"] = "prompts_cancelled"
    prompts: tuple[int, ...]
    reason: str


class SlotAwaited(Event):
    kind: Literal["slot_awaited"] = "slot_awaited"


class SlotTaken(Event):
    kind: Literal["slot_taken"] = "slot_taken"


class TurnStarted(Event):
    """A turn began. The row is stored before `prompt` is sent, so it is never sent twice.

    `prompt` is None if the agent began the turn by itself.
    """

    kind: Literal["turn_started"] = "turn_started"
    prompt: int | None = None
    with_summary: bool = False
    with_rewind: bool = False  # The agent is told of a rewind.
    with_update: bool = False  # The agent is told that the target's commits were brought in.
    with_introduction: bool = False  # The agent is given the brief, or told of its new folder.
    inherited: bool = False  # The turn was copied from another conversation.
    turn: int | None = None  # Its number, from 1. Version 0.1 did not store it.


class TurnSteered(Event):
    """Marks `prompt` as being sent into the open turn."""

    kind: Literal["turn_steered"] = "turn_steered"
    prompt: int


class PromptReceived(Event):
    kind: Literal["prompt_received"] = "prompt_received"
    prompt: int


class InterruptRequested(Commanded):
    kind: Literal["interrupt_requested"] = "interrupt_requested"


class TurnFinished(Event):
    kind: Literal["turn_finished"] = "turn_finished"
    outcome: Outcome
    reason: str | None = None
    fix: str | None = None
    resets_at: str | None = None  # When the limit resets, for `limited`. ISO 8601 in UTC.
    prompts: tuple[int, ...] = ()  # The prompts that this is the outcome of.
    continues: bool = False  # A crash cut the turn off, and the agent will be asked to go on.
    # It failed because the API still answered 429 after the agent's own retries. That is no usage
    # limit with a reset time, but a fallback takes over all the same.
    rate_limited: bool = False
    diagnostics: Json = {}  # noqa: RUF012 - pydantic copies defaults.


# What the agent says and does. `subagent` is None for the main conversation.


class TextDelta(Event):
    kind: Literal["text_delta"] = "text_delta"
    text: str
    subagent: str | None = None


class Message(Event):
    """A whole message, which repeats the deltas before it."""

    kind: Literal["message"] = "message"
    text: str
    subagent: str | None = None
    cut_off: bool = False


class Reasoning(Event):
    kind: Literal["reasoning"] = "reasoning"
    text: str
    subagent: str | None = None


class ToolStarted(Event):
    kind: Literal["tool_started"] = "tool_started"
    tool_id: str
    tool: str
    summary: str  # One line: the command, the path or the query.
    input: Json
    subagent: str | None = None


class ToolFinished(Event):
    kind: Literal["tool_finished"] = "tool_finished"
    tool_id: str
    status: Literal["ok", "failed", "denied", "interrupted"]
    output: str = ""
    exit_code: int | None = None
    subagent: str | None = None


class Request(Model):
    """What an agent wants a person to decide."""

    approval_kind: ApprovalKind = "tool"
    tool: str
    tool_id: str | None = None
    summary: str
    input: Json
    action: Action = Action()
    questions: tuple[Question, ...] = ()
    plan: str | None = None
    reason: str | None = None  # The agent's own reason, if it gave one.
    subagent: str | None = None


class ApprovalRequested(Request, Event):
    kind: Literal["approval_requested"] = "approval_requested"
    id: str
    risk: str = "unknown"
    classifier: str = "opaque"  # Which classifier determined the risk.
    automatic: bool = False  # The policy answers it at once, so it waits for nobody.
    options: tuple[str, ...] = ()
    asks_because: str | None = None  # Why the policy did not allow it.
    no_rule_because: str | None = None  # Why `approve --always` can save no rule for it.


class ApprovalResolved(Commanded):
    kind: Literal["approval_resolved"] = "approval_resolved"
    id: str
    decision: Literal["allow", "deny", "abandoned"]
    by: str
    input: Json | None = None  # What was allowed, where it differs from what was asked.
    answers: tuple[str, ...] = ()
    message: str | None = None
    stop: bool = False


# The `cursor` of a forked conversation, whose running totals include what its source spent.
INHERITED_TOTALS: Json = {"inherited": True}


class Usage(Spent, Event):
    """What was spent since the previous `usage`. Sessions add these up."""

    kind: Literal["usage"] = "usage"
    day: str | None = None  # In local time. The worker fills it in.
    tokens_cached: int | None = None  # The part of `tokens_in` that was read from a cache.
    cost_is_estimate: bool = False  # The cost comes from the prices in config.toml.
    # The agent's own running totals, handed to the next adapter so that nothing counts twice.
    cursor: Json | None = None


class BackgroundChanged(Event):
    """How many commands and subagents are working outside a turn's own flow."""

    kind: Literal["background_changed"] = "background_changed"
    tasks: int


class Notice(Event):
    kind: Literal["notice"] = "notice"
    code: str
    text: str
    level: Literal["info", "warning", "error"] = "info"


class Raw(Event):
    """A native line that the adapter does not know."""

    kind: Literal["raw"] = "raw"
    shape: str  # The line's type or method, or why it could not be read.
    text: str


def _known_kinds(base: type[Event]) -> dict[str, type[Event]]:
    kinds: dict[str, type[Event]] = {}
    for subclass in base.__subclasses__():
        kind: Any = subclass.model_fields["kind"].default
        if isinstance(kind, str):
            kinds[kind] = subclass
        kinds |= _known_kinds(subclass)
    return kinds


KINDS = _known_kinds(Event)
