"""What a protocol supplies to the script engine, and the values that pass between the two."""

import uuid
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]

# What each model call costs. Every step is one call, and so is the closing "done".
TOKENS_IN = 100
TOKENS_OUT = 10


def new_id() -> str:
    return str(uuid.uuid4())


@dataclass(frozen=True)
class Prompt:
    text: str
    nonce: str | None = None  # The client's name for it.
    attachments: tuple[str, ...] = ()  # The content of each one that is not text, in base64.


@dataclass(frozen=True)
class Reply:
    """One message from the agent. Here and below, `subagent` is None in the main conversation."""

    subagent: str | None
    final: bool = False  # The closing "done".
    id: str = field(default_factory=new_id)


@dataclass
class Call:
    """A tool call. To honour changed input, a wire edits it before it passes on the verdict."""

    kind: Literal["run", "write", "question", "plan"]
    subagent: str | None
    command: str = ""
    path: str = ""  # Absolute.
    text: str = ""  # The file's content, the question or the plan.
    choices: tuple[str, ...] = ()
    id: str = field(default_factory=new_id)


@dataclass(frozen=True)
class Verdict:
    allow: bool
    answers: tuple[str, ...] = ()
    message: str | None = None
    stop: bool = False


@dataclass(frozen=True)
class Result:
    # `withdrawn`: interrupted while it still waited for a verdict.
    status: Literal["ok", "failed", "denied", "interrupted", "withdrawn"]
    output: str = ""
    exit_code: int | None = None
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Ending:
    outcome: Literal["completed", "interrupted", "failed", "limited"]
    message: str = ""  # For `failed`.
    http_status: int | None = None  # For `failed`.
    resets_at: int | None = None  # For `limited`, in seconds since the epoch.


class Wire(ABC):
    """Speaks one protocol. All calls but `reply_delta` hold `Engine.lock`, and none may block."""

    @abstractmethod
    def receive(self, message: Json) -> None:
        """Handles one message from the client. A missing or mistyped field ends the process."""

    @abstractmethod
    def turn_started(self) -> None: ...

    @abstractmethod
    def prompt_taken(self, prompt: Prompt) -> None:
        """The turn takes up its prompt, or a steer."""

    @abstractmethod
    def turn_finished(self, ending: Ending, untaken: list[Prompt]) -> None:
        """The engine forgets the `untaken` steers, unless the wire submits them again."""

    @abstractmethod
    def reply_started(self, reply: Reply) -> None: ...

    @abstractmethod
    def reply_delta(self, reply: Reply, text: str) -> None: ...

    @abstractmethod
    def reply_finished(self, reply: Reply, text: str, cut_off: bool) -> None: ...

    @abstractmethod
    def call_started(self, call: Call) -> None: ...

    @abstractmethod
    def ask(self, call: Call) -> None:
        """Sends the request. Its answer goes to `Engine.decide`."""

    @abstractmethod
    def call_finished(self, call: Call, result: Result) -> None: ...

    @abstractmethod
    def model_called(self, subagent: str | None) -> None:
        """A step has spent its tokens. `Conversation.model_calls` counts the main ones."""

    @abstractmethod
    def background_started(self, subagent: str) -> None:
        """Comes inside the turn. The subagent's steps begin after `turn_finished`."""

    @abstractmethod
    def background_finished(self, subagent: str, ending: Ending) -> None: ...
