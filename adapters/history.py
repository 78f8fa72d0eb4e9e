"""How an adapter reads the conversations that its agent keeps, without any I/O of its own.

`import` and `fork` use this. Nothing here may change a conversation.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from nucleic.core.model import Json
from nucleic.core.transcript.events import Event, Outcome

_YEAR_9999_S = 253_370_764_800


class Unreadable(Exception):
    """The conversation or the list cannot be read. The message says why, as a clause."""


class Reply(NamedTuple):
    result: Json
    notifications: list[Json]  # Those that came before the result.


class Files(Protocol):
    """The reading that the caller does for an adapter. A failure raises `Unreadable`."""

    @property
    def env(self) -> Mapping[str, str]: ...

    def files(self, folder: str) -> dict[str, float]:
        """Maps the names in a folder to the times of their last change. A missing one has none."""

    def lines(self, path: str) -> Iterator[bytes]: ...


class Access(Files, Protocol):
    def call(self, method: str, params: Json) -> Reply:
        """Makes a JSON-RPC call. The first one starts the agent."""

    def notify(self, method: str) -> None: ...


@dataclass(frozen=True)
class Listed:
    native_id: str
    title: str
    folder: str  # Where it was held.
    updated_at: float | None


def usable(listed: Iterable[Listed]) -> list[Listed]:
    """Leaves out a conversation whose folder is no path, and a time that no calendar has."""
    return [
        each if 0 < (each.updated_at or 0) < _YEAR_9999_S else replace(each, updated_at=None)
        for each in listed
        if each.folder.startswith("/") and "\0" not in each.folder
    ]


@dataclass
class NativeTurn:
    prompt: str | None = None
    nonces: list[str] = field(default_factory=list)  # The ids that its messages were sent with.
    events: list[Event] = field(default_factory=list)
    outcome: Outcome = "completed"
    end: str | None = None  # The position for a fork after this turn, if the agent can make one.


class History(Protocol):
    def listed(self, checkouts: Sequence[str]) -> list[Listed]:
        """Lists the conversations that were held in these folders. It may list others too."""

    def turns(self, native_id: str, folder: str) -> list[NativeTurn]: ...


class Stored(Protocol):
    """Reads a conversation from its files alone, as the agent must not run on a sandbox's files."""

    def turns(self, native_id: str, folder: str) -> list[NativeTurn]:
        """Only the `nonces` and the `end` of each turn need be there."""

    def files(self, native_id: str, folder: str) -> Mapping[str, Iterable[bytes]]:
        """Gives the lines of each file that a fork needs, by its path from a sandbox's home."""
