"""Everything that a transcript can hold. docs/reference/events.md describes each kind."""

from typing import Any, Literal

from nucleic.core.model import Json, Model
from nucleic.core.risk import Mode, OnAsk
from nucleic.core.session.spending import Budget, Excess, Spent
from nucleic.core.transcript.calls import Action, ApprovalKind, Capabilities, Question
from nucleic.core.version import TRANSCRIPT_FORMAT

Outcome = Literal["completed", "interrupted", "failed", "limited"]
Delivery = Literal["queue", "steer", "interrupt"]
Farewell = Literal["sleep", "shutdown", "failed"]


class Event(Model):
    """An event of a kind that this version does not know stays a plain `Event`."""

    kind: str


class Commanded(Event):
    """An event that a client's command can cause. The id makes a retry recognisable."""

    command_id: str | None = None


class AgentSpec(Model):
    """How a session's agent is launched, fixed when the session starts."""

    name: str
    protocol: str
    command: tuple[str, ...]
    args: tuple[str, ...] = ()
    model: str | None = None
    approvals: Literal["stdio", "mcp"] = "stdio"
    ask_all: bool = True


class Place(Model):
    """Where a session works."""

    repo: str
    git_dir: str  # The folder that all of the repository's worktrees share.
    worktree: str
    branch: str
    base: str  # As the user knows it: a branch, what they typed, or a short commit id.
    base_commit: str
    target: str | None = None  # The branch that the work is meant for.
    subfolder: str = ""
    in_place: bool = False  # `worktree` is the user's own checkout, and `branch` their branch.


class Scripts(Model):
    """The repository's commands, as they were trusted when the session started."""

    setup: str | None = None
    teardown: str | None = None


# The session's life.


class SessionStarted(Commanded):
    kind: Literal["session_started"] = "session_started"
    format: int = TRANSCRIPT_FORMAT
    name: str
    name_was_typed: bool = False  # Or else it was made from the prompt, and so is content.
    group: str | None = None
    agent: AgentSpec
    place: Place
    boot_id: str
    resume_on_limit: bool = False
    budget: Budget = Budget()
    approve: Mode = "ask"
    on_ask: OnAsk = "wait"
    plan: bool = False
    verbose: bool = False  # Its log shows private values in clear.
    scripts: Scripts = Scripts()
    port: int | None = None
    capture: bool | None = None  # None: as config.toml says.


class SettingsChanged(Commanded):
    """None leaves a setting as it is."""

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
    """Its folder had been deleted, and was made again from its branch and last checkpoint."""

    kind: Literal["worktree_rebuilt"] = "worktree_rebuilt"
    admin_dir: str


class RepositoryMoved(Commanded):
    """`place` replaces the one that the session started with."""

    kind: Literal["repository_moved"] = "repository_moved"
    place: Place
    admin_dir: str | None = None


class SessionWoken(Event):
    """Dates the work that follows to this boot, so that a reboot is told from a crash."""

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
    budget: Budget = Budget()  # What changes.


class BudgetReached(Event):
    kind: Literal["budget_reached"] = "budget_reached"
    excess: Excess
    resets_at: str | None = None


class SessionArchived(Commanded):
    kind: Literal["session_archived"] = "session_archived"
    rescue_ref: str | None = None
    rescue_folder: str | None = None  # Holds what git could not keep.
    unlanded: tuple[str, ...] = ()  # Commits in the rescue ref whose work was in no target.
    keeps_worktree: bool = False  # It could not be checked, so it stays as an orphan.


# Its files.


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
    """All of the session's work that has not landed. None where that could not be told."""

    files_changed: int | None = None
    lines_added: int | None = None
    lines_removed: int | None = None
    left_out: tuple[str, ...] = ()  # Files in the worktree that the counts and checkpoints lack.


class Checkpoint(Changes, Event):
    kind: Literal["checkpoint"] = "checkpoint"
    turn: int
    commit: str | None = None  # None: it could not be taken.
    tree: str | None = None


class Rewound(Changes, Commanded):
    kind: Literal["rewound"] = "rewound"
    turn: int | None  # None: the last rewind was undone.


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
    """The work itself is why it did not land. That stands until its files change."""

    kind: Literal["merge_refused"] = "merge_refused"
    target: str
    code: str
    message: str
    output: str = ""  # The end of what the check or the hook printed.
    tree: str | None = None  # The session's files, as a checkpoint would have them.


class MergeUnblocked(Commanded):
    """A later merge found nothing left to land, so the last refusal no longer stands."""

    kind: Literal["merge_unblocked"] = "merge_unblocked"


# Its processes.


class WorkerStarted(Event):
    kind: Literal["worker_started"] = "worker_started"
    pid: int
    start_time: float
    boot_id: str
    version: str


class WorkerLeft(Event):
    """A worker that exits without this row, in this boot, has crashed."""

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
    """This process waits to become the agent's own terminal interface."""

    kind: Literal["external_requested"] = "external_requested"
    pid: int
    start_time: float
    boot_id: str


class ExternalOpened(Event):
    """Our own agent is gone, so that process may go ahead. The visit counts as a turn."""

    kind: Literal["external_opened"] = "external_opened"


class ExternalClosed(Event):
    kind: Literal["external_closed"] = "external_closed"


class ConversationChanged(Event):
    """The agent goes on under another id: after `/clear`, or because it lost the old one."""

    kind: Literal["conversation_changed"] = "conversation_changed"
    native_id: str
    context_lost: bool = False


# Prompts and turns. A prompt is known by the `seq` of its `prompt_queued`.


class PromptQueued(Commanded):
    kind: Literal["prompt_queued"] = "prompt_queued"
    text: str
    delivery: Delivery = "queue"
    origin: Literal["user", "recovery"] = "user"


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
    """Marks `prompt` as being sent, before it is written. None: the agent began by itself."""

    kind: Literal["turn_started"] = "turn_started"
    prompt: int | None = None
    with_summary: bool = False
    with_rewind: bool = False  # The agent is told of a rewind.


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
    resets_at: str | None = None  # ISO 8601 in UTC, for `limited`.
    prompts: tuple[int, ...] = ()  # The prompts that this is the outcome of.
    continues: bool = False  # A crash cut it off, and the agent will be asked to go on.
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
    reason: str | None = None  # The agent's own, if it gave one.
    subagent: str | None = None


class ApprovalRequested(Request, Event):
    kind: Literal["approval_requested"] = "approval_requested"
    id: str
    risk: str = "unknown"
    classifier: str = "opaque"  # Which way the risk was found.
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


class Usage(Spent, Event):
    """What was spent since the previous `usage`. Sessions add these up."""

    kind: Literal["usage"] = "usage"
    day: str | None = None  # In local time. The worker fills it in.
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
    shape: str  # Its type or method, or why it could not be read.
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
