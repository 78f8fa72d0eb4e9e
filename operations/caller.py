"""Who is asking for an operation, and the home and environment that it runs with."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Self, get_args

from nucleic.store.home import Home

Scope = Literal["view", "approve", "control"]  # Each scope includes those before it.
SCOPES: tuple[Scope, ...] = get_args(Scope)


@dataclass(frozen=True)
class Principal:
    """The user at this machine, or one of their devices.

    Either may turn out to be an agent, which `authorisation.calling_session` finds out.
    """

    device: str | None = None
    scope: Scope = "control"
    is_over_ssh: bool = False

    @property
    def label(self) -> str:
        """How the transcript and the ledger name whoever made a decision."""
        return "user" if self.device is None else f"device:{self.device}"


@dataclass(frozen=True)
class Caller:
    home: Home
    env: Mapping[str, str]
    notify: Callable[[str], None]
    # Maps names to the ids that they last had, which speeds up a lookup.
    seen_names: dict[str, str] = field(default_factory=dict)
    # The gateway sets the fields below. It makes one caller for each request from a device.
    principal: Principal = Principal()
    command_id: str | None = None
    has_left: Callable[[], bool] = lambda: False

    @classmethod
    def of(
        cls,
        home: str | os.PathLike[str] | None,
        env: Mapping[str, str] | None,
        on_notice: Callable[[str], None] | None,
    ) -> Self:
        env = dict(os.environ if env is None else env)
        located = Home.locate(env) if home is None else Home.at(home)
        return cls(located, env, on_notice or (lambda _text: None))
