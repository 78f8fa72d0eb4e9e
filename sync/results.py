"""What `Remotes` returns."""

from dataclasses import dataclass, field
from typing import Any

from nucleic.operations.caller import Scope as Scope


@dataclass(frozen=True, kw_only=True)
class Device:
    """A machine that has paired with this one."""

    id: str
    name: str
    scope: Scope
    paired_at: str
    last_seen: str
    connections: int
    lag_events: int | None  # How far it is behind the sessions that it follows.
    gets_pushes: bool = False
    push_problem: str | None = None  # Why the last push to it failed.

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class PageLink:
    """Opens the page on this machine, and pairs one browser."""

    url: str = field(repr=False)  # It holds the code, so keep it private.
    address: str  # Where a browser that is paired already finds the page.
    scope: Scope
    expires_at: str

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class Host:
    """A machine that this one can control. The last three fields are None unless it was probed."""

    name: str
    addresses: list[str]
    reachable: bool | None = None
    scope: Scope | None = None
    problem: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
