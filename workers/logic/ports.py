"""The interfaces through which a session's logic does I/O. The worker implements them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from nucleic.adapters.base import Adapter
from nucleic.approvals.policy import Verdict
from nucleic.core.errors import NucleicError
from nucleic.core.model import Json
from nucleic.core.session.spending import Budget, Excess, Spent
from nucleic.core.session.state import State
from nucleic.core.transcript.events import Event, ExternalRequested, Request
from nucleic.core.transcript.records import Record
from nucleic.diagnostics.captures.files import CaptureWriter
from nucleic.store.config.user_config import Config
from nucleic.telemetry.spans import Timings

WorkspaceJob = Literal["create", "set_up", "checkpoint", "brief"]


@dataclass(frozen=True)
class Launched:
    adapter: Adapter
    pid: int
    account: str
    notices: Sequence[Event] = ()


class TranscriptPort(Protocol):
    @property
    def state(self) -> State: ...
    def record(self, events: Sequence[Event], private: Json | None = None) -> None: ...
    def sync(self) -> None: ...
    def event_at(self, seq: int) -> Event: ...
    def attachment(self, sha256: str) -> bytes: ...
    def events_after(self, seq: int) -> list[Record]: ...


class HostPort(Protocol):
    def launch(self, state: State, *, resume: bool) -> Launched:
        """Starts the agent, or raises `NucleicError`.

        Each launch leads to one `on_agent_gone` call.
        """

    def before_turn(self, state: State) -> None:
        """Shows a sandbox where the user's branches now are."""

    def write(self, data: bytes) -> None: ...

    def answer(self, number: int, body: bytes) -> None:
        """Answers an HTTP call that came through `SessionController.on_agent_call`."""

    def end(self) -> None:
        """Ends the agent, if any, and every process that it left.

        `on_agent_gone` is then called.
        """


class WorkspacePort(Protocol):
    @property
    def is_marking_conflicts(self) -> bool:
        """Whether conflict marks are being updated. `on_tick` is called when that ends."""

    def resume_marking_conflicts(self, state: State) -> None:
        """Repeat an update of the conflict marks that an earlier worker left unfinished."""

    def start(self, job: WorkspaceJob, state: State) -> None:
        """Starts a job. `SessionController.on_job_done` is called when it ends."""

    def missing(self, state: State) -> NucleicError | None:
        """Returns an error if the worktree or the repository is gone, so that no turn can start."""


class PolicyPort(Protocol):
    def judge(self, state: State, request: Request) -> Verdict: ...
    def version(self) -> object: ...


class SlotPort(Protocol):
    retry_after_s: float

    def try_take(self, since: str, limit: int) -> bool: ...
    def take(self, since: str) -> None: ...
    def release(self) -> None: ...
    def can_park(self) -> bool: ...
    def park(self) -> None: ...


class DailyUsagePort(Protocol):
    def set_for(self, day: str) -> Budget: ...
    def spent_by_others(self, day: str) -> Spent: ...


class Clock(Protocol):
    def monotonic(self) -> float: ...
    def time(self) -> float: ...


class ConfigSource(Protocol):
    def __call__(self) -> Config: ...


@dataclass(frozen=True)
class Ports:
    journal: TranscriptPort
    host: HostPort
    workspace: WorkspacePort
    policy: PolicyPort
    slot: SlotPort
    setup_slot: SlotPort
    is_held: Callable[[], bool]  # Whether a command such as `merge` holds the session.
    clock: Clock
    config: ConfigSource
    daily_usage: DailyUsagePort
    is_alive: Callable[[ExternalRequested], bool]
    new_capture: Callable[[], CaptureWriter] | None = None
    # Returns the first shared budget that is reached, of those that the session spends from.
    shared_excess: Callable[[State], Excess | None] = lambda _state: None
    awaits_children: Callable[[], bool] = lambda: False
    timings: Timings = field(default_factory=Timings)
