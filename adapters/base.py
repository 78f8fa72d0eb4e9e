"""The contract between a worker and an agent's protocol.

An adapter does no I/O and reads no clock. One instance serves one agent process. It promises:

- `AgentReady` once, before which it is given no prompt. Or else `ResumeRefused` or `Unusable`.
- Exactly one `TurnFinished` for each `prompt`. A steer belongs to the open turn, so the turn
  stays open until the agent has dealt with it.
- `TurnStarted` only for a turn that the agent begins by itself while none is open. Where such a
  turn overlaps a prompt, the two count as one.
- `BackgroundChanged` before the `TurnFinished` that leaves work behind, and no drop to zero
  while the agent is about to start a turn about that work: the session must never look idle early.
- One reply for each live request. What cannot be read is declined at once, with a notice.
- The same output however the bytes are split, and no exception whatever they are.
"""

import base64
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from nucleic.adapters.history import Access, Files, History, Stored
from nucleic.adapters.inspection import Finding, Surroundings
from nucleic.adapters.needs import Needs, UserSetUp
from nucleic.adapters.unasked import UnaskedCalls
from nucleic.adapters.versions import is_older
from nucleic.core.model import Json
from nucleic.core.text import jsonlines
from nucleic.core.text.display import cut
from nucleic.core.transcript.calls import Capabilities, Decision
from nucleic.core.transcript.events import (
    AgentReady,
    Event,
    Notice,
    Raw,
    Request,
    ToolFinished,
    ToolStarted,
)
from nucleic.core.transcript.values import AttachmentKind

Reporting = Literal["each_call", "turn_end", "never", "unknown"]


@dataclass(frozen=True)
class Endpoint:
    """Where the worker takes the agent's HTTP calls."""

    url: str
    token: str = field(repr=False)

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}


@dataclass(frozen=True)
class Launch:
    """All that an adapter needs to know about its session."""

    program: tuple[str, ...]
    cwd: str
    new_id: str  # A fresh UUID, for agents that let Nucleic name a new conversation.
    resume_id: str | None = None
    args: tuple[str, ...] = ()  # The user's own flags.
    model: str | None = None
    plan: bool = False
    repo: str | None = None  # The user's checkout.
    writable: tuple[str, ...] = ()  # Folders beyond `cwd` that a sandbox must leave open.
    usage_cursor: Json | None = None  # From the session's latest `Usage` that had one.
    ask_all: bool = True  # If False, the agent's own settings decide what it asks about.
    endpoint: Endpoint | None = None  # Set when approvals go by MCP.
    fork_at: str | None = None  # If set, `resume_id` is forked at this position, and left as it is.
    sandboxed: bool = False  # It runs in Nucleic's sandbox, in which its own cannot be nested.
    own_home: str | None = None  # Its HOME in that sandbox.
    # The MCP servers that Nucleic gives it, by name.
    tool_servers: Mapping[str, Endpoint] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Part:
    """Something that goes to the agent along with a prompt: an attachment, or a brief."""

    kind: AttachmentKind
    data: bytes = field(repr=False)  # For the kind `text`, this is UTF-8.
    name: str = ""
    media_type: str = "text/plain"

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()


@dataclass(frozen=True)
class Asked:
    """The agent has made a request, and waits for `decide(key, ...)`."""

    key: str
    request: Request


@dataclass(frozen=True)
class Withdrawn:
    """The agent no longer waits for this decision."""

    key: str


@dataclass(frozen=True)
class Received:
    """The agent has taken up the prompt or steer that was sent with this nonce."""

    nonce: str


@dataclass(frozen=True)
class ResumeRefused:
    """This process cannot continue `resume_id`. The worker ends it and decides what to do next."""

    reason: str


@dataclass(frozen=True)
class Unusable:
    """The agent cannot work and no restart will help, as with no login or an unsafe policy.

    This report replaces the `TurnFinished` of any open turn.
    """

    reason: str
    fix: str


Report = Event | Asked | Withdrawn | Received | ResumeRefused | Unusable


@dataclass
class Output:
    reports: list[Report] = field(default_factory=list)
    to_agent: bytes = b""
    to_callers: list[tuple[int, bytes]] = field(default_factory=list)  # Answers to `called`.


@dataclass(frozen=True)
class LoginProbe:
    """A short run of the agent that tells whether it is logged in, and costs nothing."""

    argv: tuple[str, ...]
    stdin: bytes = b""  # Held open until there is a verdict or the process exits.


class Adapter(ABC):
    protocol: ClassVar[str]  # The registry's name for the protocol's own adapter.
    programs: ClassVar[tuple[str, ...]] = ()  # The agent's command, then other names that it has.
    # Which of `approvals` and `ask_all` the adapter supports.
    special_settings: ClassVar[tuple[str, ...]] = ()
    capabilities: ClassVar[Capabilities]
    login_fix: ClassVar[str]  # What to type when the agent is not logged in.
    install_fix: ClassVar[str]
    lowest_version: ClassVar[str | None] = None  # An older agent runs, but with a warning.
    account_variables: ClassVar[tuple[str, ...]] = ()  # Variables that choose the paying account.
    ungated: ClassVar[tuple[str, ...]] = ()  # What the agent does unasked, in short sentences.
    # A warning is given if one of these tools runs without approval.
    must_ask: ClassVar[frozenset[str]] = frozenset()
    # How often the agent reports its cost, which limits how promptly a budget can stop it.
    reports_cost: ClassVar[Reporting] = "unknown"
    reports_tokens: ClassVar[Reporting] = "unknown"
    attachment_kinds: frozenset[AttachmentKind] = frozenset({"text"})

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self._framer = jsonlines.Framer()
        self._reports: list[Report] = []
        self._to_agent: list[bytes] = []
        self._to_callers: list[tuple[int, bytes]] = []
        self._unasked = UnaskedCalls(self.must_ask)
        self._said_ungated = False
        self._said_too_old = False

    @abstractmethod
    def argv(self) -> list[str]:
        """Returns the agent's command. Raises NucleicError if a user's flag would break it."""

    def terminal_argv(self) -> list[str] | None:
        """Returns the command that opens `resume_id` in the agent's own interface, if any."""
        return None

    def terminal_environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        return dict(inherited)

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        return dict(inherited)

    def login_probe(self) -> LoginProbe | None:
        return None

    def logged_in(self, probe_stdout: bytes) -> bool | None:
        """Reads the login probe's output so far. None means unknown, and False must be certain."""
        return None

    def bypass(self) -> str | None:
        """Says in a sentence how the user's flags keep calls from reaching Nucleic, if they do."""
        return None

    def inspect(self, around: Surroundings) -> Iterable[Finding]:
        """What `doctor` should warn of in the agent's own settings."""
        return ()

    def history(self, access: Access) -> History | None:
        """Returns a reader of the conversations that the agent keeps, if it can list them."""
        return None

    def stored(self, files: Files) -> Stored | None:
        """Returns a reader of its conversations' files, if a copy of those can be forked."""
        return None

    def needs(self, user: UserSetUp) -> Needs:
        """What the agent needs in a sandbox, besides its program."""
        return Needs()

    def ask_what_it_takes(self, access: Access) -> frozenset[AttachmentKind]:
        """Finds out, before there is a session, which kinds of attachment the agent takes."""
        return self.attachment_kinds

    def start(self) -> Output:
        if bypass := self.bypass():
            self._say_ungated(bypass)
        self._start()
        return self._flush()

    def prompt(self, text: str, nonce: str, parts: Sequence[Part] = ()) -> Output:
        """Opens a turn. `nonce` is a fresh UUID."""
        self._prompt(text, nonce, self._acceptable(parts))
        return self._flush()

    def steer(self, text: str, nonce: str, parts: Sequence[Part] = ()) -> Output:
        self._steer(text, nonce, self._acceptable(parts))
        return self._flush()

    def decide(self, key: str, decision: Decision) -> Output:
        """Passes a decision to the agent, unless its request was already answered or withdrawn."""
        if not decision.allow:
            self._unasked.not_allowed(key)
        self._decide(key, decision)
        return self._flush()

    def interrupt(self) -> Output:
        """Ends the open turn with its commands or, when none is open, the background work."""
        self._interrupt()
        return self._flush()

    def feed(self, chunk: bytes) -> Output:
        for line in self._framer.feed(chunk):
            if isinstance(line, jsonlines.Overlong):
                head = line.head.decode(errors="replace")
                self._report(Raw(shape="overlong", text=f"{head}[cut: {line.size} bytes in all]"))
                self._unreadable(line.head)
            elif line and not line.isspace():
                self._read(line)
        return self._flush()

    def called(self, number: int, body: bytes | None) -> Output:
        """Takes the body of an HTTP call to `Launch.endpoint`, or None once its caller has left."""
        self._called(number, body)
        return self._flush()

    def _called(self, number: int, body: bytes | None) -> None:
        self._to_callers.append((number, b""))

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _prompt(self, text: str, nonce: str, parts: Sequence[Part]) -> None: ...

    @abstractmethod
    def _steer(self, text: str, nonce: str, parts: Sequence[Part]) -> None: ...

    @abstractmethod
    def _decide(self, key: str, decision: Decision) -> None: ...

    @abstractmethod
    def _interrupt(self) -> None: ...

    @abstractmethod
    def _translate(self, message: Json) -> str | None:
        """Handles one native message. Returns the name of its shape if it is unknown."""

    @abstractmethod
    def _unreadable(self, head: bytes) -> None:
        """Declines the request, if any, that an unreadable line begins with."""

    def _report(self, report: Report) -> None:
        self._reports.append(report)
        match report:
            case AgentReady():
                self._check_version(report.version)
            case ToolStarted():
                self._unasked.started(report)
            case Asked():
                self._unasked.asked(report.key, report.request.tool_id)
            case Withdrawn():
                self._unasked.not_allowed(report.key)
            case ToolFinished() if call := self._unasked.finished(report):
                what = f"{call.tool} ran without Nucleic's approval: {call.summary}"
                self._say_ungated(f"{what}. More may follow; `nucleic doctor` names the causes.")

    def _acceptable(self, parts: Sequence[Part]) -> list[Part]:
        """Replaces what the agent cannot take with a note. It was attached for an earlier agent."""
        accepted = []
        for part in parts:
            if part.kind not in self.attachment_kinds:
                text = f"{part.name} was attached, but this agent cannot take a file of that kind."
                self._report(Notice(code="attachment_left_out", text=text, level="warning"))
                part = Part("text", f"Note: {text}".encode())
            accepted.append(part)
        return accepted

    def _check_version(self, version: str | None) -> None:
        """Warns once if the version that the agent reports in the protocol is too old."""
        if is_older(version, self.lowest_version) and not self._said_too_old:
            self._said_too_old = True
            text = (
                f"This agent is version {version!s:.40}, and Nucleic needs {self.lowest_version} "
                "or newer. Turns may fail, and tool calls may run without approval. "
                f"Upgrade it with: {self.install_fix}"
            )
            self._reports.append(Notice(code="agent_too_old", text=text, level="warning"))

    def _say_ungated(self, text: str) -> None:
        if not self._said_ungated:
            self._said_ungated = True
            self._reports.append(Notice(code="ungated", text=text, level="warning"))

    def _write(self, message: Json) -> None:
        self._to_agent.append(jsonlines.encode(message))

    def _read(self, line: bytes) -> None:
        try:
            message = jsonlines.parse(line)
        except ValueError:
            message = None
        shape: str | None
        if isinstance(message, dict):
            try:
                shape = self._translate(message)
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
                shape = "malformed"  # A known message type with unexpected fields.
        else:
            shape = "not_an_object"
            self._unreadable(line)
        if shape is not None:
            self._report(Raw(shape=cut(shape, 100), text=line.decode(errors="replace")))

    def _flush(self) -> Output:
        output = Output(self._reports, b"".join(self._to_agent), self._to_callers)
        self._reports, self._to_agent, self._to_callers = [], [], []
        return output
