"""The commands that clients send to a session or to the supervisor."""

from typing import Annotated, Literal, get_args

from pydantic import Field
from pydantic_core import from_json

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.model import Model
from nucleic.core.risk import Mode, OnAsk
from nucleic.core.session.spending import Budget
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import (
    AgentSpec,
    BaseUpdated,
    Checked,
    Delivery,
    DependenciesLanded,
    ExternalRequested,
    Landed,
    LoopAdvanced,
    LoopEnded,
    LoopResumed,
    MergeRefused,
    MergeUnblocked,
    PromptsCancelled,
    PullRequestWatched,
    RepositoryMoved,
    Reviewed,
    Rewound,
    ScriptOutput,
    SessionArchived,
    SessionRestored,
    SessionStarted,
    WorktreeRebuilt,
)
from nucleic.core.transcript.values import Attachment


class Command(Model):
    """An older process ignores the fields that it does not know.

    Where that would lose something, a command has a second kind, which such a process refuses.
    """

    kind: str


CreateKind = Literal["create", "create_extended", "create_sandboxed", "create_linked"]


class Create(Command):
    """Creates a session from `draft`, which has no branch or worktree yet.

    If the draft's name is taken, the supervisor chooses another, unless `name_is_fixed` is set.
    """

    kind: CreateKind = "create"
    draft: SessionStarted
    prompt: str  # It may be empty if there is a history.
    attachments: tuple[Attachment, ...] = ()
    has_history: bool = False  # The caller has left the session's first rows in `Home.incoming`.
    name_is_fixed: bool
    branches: tuple[str, ...]  # The repository's branches that a new branch could collide with.


class Send(Command):
    kind: Literal["send", "send_with_attachments"] = "send"
    text: str
    delivery: Delivery = "queue"
    attachments: tuple[Attachment, ...] = ()


class Unsend(Command):
    kind: Literal["unsend"] = "unsend"


class Handoff(Command):
    kind: Literal["handoff"] = "handoff"
    agent: AgentSpec


class Interrupt(Command):
    kind: Literal["interrupt"] = "interrupt"


class Resume(Command):
    kind: Literal["resume"] = "resume"
    budget: Budget = Budget()


class Open(Command):
    kind: Literal["open"] = "open"
    event: ExternalRequested


class Decide(Command):
    kind: Literal["decide"] = "decide"
    approval: str
    decision: Decision
    by: str = "user"


class Configure(Command):
    kind: Literal["configure"] = "configure"
    approve: Mode | None = None
    on_ask: OnAsk | None = None
    verbose: bool | None = None
    model: str | None = None
    capture: bool | None = None


Noted = (
    Landed
    | Rewound
    | ScriptOutput
    | SessionArchived
    | MergeRefused
    | MergeUnblocked
    | PromptsCancelled
    | RepositoryMoved
    | WorktreeRebuilt
    | BaseUpdated
    | Checked
    | SessionRestored
    | LoopAdvanced
    | Reviewed
    | LoopEnded
    | LoopResumed
    | DependenciesLanded
    | PullRequestWatched
)


class Note(Command):
    """Records something that the caller's process has done to the session's files."""

    kind: Literal["note"] = "note"
    event: Annotated[Noted, Field(discriminator="kind")]


class Reconsider(Command):
    """Asks a session to check its pending requests against changed rules. It writes no row."""

    kind: Literal["reconsider"] = "reconsider"


class Probe(Command):
    """Asks the supervisor to check the agent's login and folder access with its own rights."""

    kind: Literal["probe"] = "probe"
    agent: AgentSpec | None = None
    cwd: str = "/"
    folders: tuple[str, ...] = ()


class WakeEngine(Command):
    """Asks the supervisor to start the processes that are wanted now, and not at its next look."""

    kind: Literal["wake_engine"] = "wake_engine"


class Kill(Command):
    kind: Literal["kill"] = "kill"


_KINDS = {
    kind: command
    for command in Command.__subclasses__()
    for kind in get_args(command.model_fields["kind"].annotation)
}


def decode(body: bytes) -> Command:
    try:
        fields = from_json(body)
        return _KINDS[fields["kind"]].model_validate(fields)
    except (KeyError, TypeError, ValueError):
        raise not_understood() from None


def not_understood() -> NucleicError:
    return NucleicError(
        "unsupported_command",
        "The process that got this command does not understand it: it runs another version.",
        Advice(
            NextCommand("service", "restart"),
            "; for a running session, ",
            NextCommand("kill", "SESSION"),
            " and then ",
            NextCommand("resume", "SESSION"),
        ),
    )
