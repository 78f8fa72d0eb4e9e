"""Every kind of entry in a workflow's log.

Each decision is stored before it is carried out, and each outcome before anything builds on it.
"""

from typing import Annotated, Literal

from pydantic import Field

from nucleic.core.model import Model
from nucleic.core.workflows.plan import Plan

FORMAT = 1

# The engine starts the sessions of a `file`. For the other kinds, the client has started them.
# A `watch` has no tasks, and its own entries, fold and planner are in `watch/`.
Kind = Literal["file", "best_of", "run", "watch"]
Gate = Literal["check", "review", "landing"]
Outcome = Literal["passed", "landed", "failed", "replaced"]


class Entry(Model):
    time: str = ""  # The log fills this in.


class Started(Entry):
    kind: Literal["started"] = "started"
    format: int = FORMAT
    id: str
    of_kind: Kind
    plan: Plan
    boot_id: str
    repo: str = ""
    file: str | None = None
    branch: str | None = None  # Where the tasks land.
    is_own_branch: bool = False  # It was made for this workflow.
    base_commit: str | None = None  # Where that branch stood at the start.


class Paused(Entry):
    kind: Literal["paused"] = "paused"
    by: Literal["user", "shutdown"]


class Resumed(Entry):
    kind: Literal["resumed"] = "resumed"
    command_id: str
    boot_id: str
    plan: Plan
    file: str | None = None
    budget_usd: float | None = None  # The plan's own, unless `resume` was given another.


class Rested(Entry):
    """The workflow had nothing more to do, and the user was told so."""

    kind: Literal["rested"] = "rested"
    status: str


class AboutAttempt(Entry):
    session: str  # An attempt is known by its session's id.


class AttemptPlanned(AboutAttempt):
    kind: Literal["attempt_planned"] = "attempt_planned"
    task: str
    agent: str
    command_id: str
    definition: str = ""
    is_created: bool = False  # The engine need not create the session.


class SessionCreated(AboutAttempt):
    """The attempt's session exists, or that of its reviewer."""

    kind: Literal["session_created"] = "session_created"
    created: str


class Work(Model):
    """An attempt's files, as they were read after a turn."""

    seq: int  # The session's `work_seq` at that time.
    tree: str  # The files that would land.
    checkpoint_tree: str  # The same without those that are too large for a checkpoint.
    files: tuple[str, ...] = ()  # The first of those that it changed.
    files_changed: int = 0
    lines_added: int = 0
    lines_removed: int = 0
    tests_changed: tuple[str, ...] = ()
    rounds: int = 0  # How many its node's own loop has counted, if it is on the cluster.
    reply: str = ""  # The start of what the agent said.


class WorkRead(AboutAttempt):
    kind: Literal["work_read"] = "work_read"
    work: Work


class WorkLapsed(AboutAttempt):
    """The work has to be read again, because it changed while it was being judged."""

    kind: Literal["work_lapsed"] = "work_lapsed"


class Objection(Model):
    """Why the work did not pass."""

    gate: Gate
    reason: str  # One sentence for the user.
    feedback: str = ""  # What the agent is told. For a conflict, that is written later.
    needs_target: bool = False  # The agent can see the problem only with the target's commits.


class Judged(AboutAttempt):
    kind: Literal["judged"] = "judged"
    gate: Gate
    objection: Objection | None = None


class ReviewPlanned(AboutAttempt):
    kind: Literal["review_planned"] = "review_planned"
    reviewer: str
    command_id: str


class ReviewDropped(AboutAttempt):
    kind: Literal["review_dropped"] = "review_dropped"


class SentBack(AboutAttempt):
    kind: Literal["sent_back"] = "sent_back"
    prompt: str
    tree: str  # The files as the agent will find them.


class Delivered(AboutAttempt):
    kind: Literal["delivered"] = "delivered"


class Ended(AboutAttempt):
    kind: Literal["ended"] = "ended"
    outcome: Outcome
    work_seq: int = 0
    reason: str | None = None
    fix: str | None = None
    commit: str | None = None
    generation: int = 0  # How often the workflow had been resumed when this was decided.


class Reopened(AboutAttempt):
    """The attempt goes on after a `resume`, after a further turn, or because it is to land."""

    kind: Literal["reopened"] = "reopened"
    generation: int
    was_steered: bool = False  # The user has given it a turn meanwhile, which counts as a round.
    is_chosen: bool = False


class Halted(AboutAttempt):
    """The attempt's session was killed, because the workflow was stopped or the task was edited."""

    kind: Literal["halted"] = "halted"
    generation: int


class Removed(AboutAttempt):
    """A session that is no longer needed was removed, or could not be and was left alone."""

    kind: Literal["removed"] = "removed"
    removed: str


AnyEntry = Annotated[
    Started
    | Paused
    | Resumed
    | Rested
    | AttemptPlanned
    | SessionCreated
    | WorkRead
    | WorkLapsed
    | Judged
    | ReviewPlanned
    | ReviewDropped
    | SentBack
    | Delivered
    | Ended
    | Reopened
    | Halted
    | Removed,
    Field(discriminator="kind"),
]
