"""Who is calling: the home, and the environment that their sessions get."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

from nucleic.store.home import Home


@dataclass(frozen=True)
class Caller:
    home: Home
    env: Mapping[str, str]
    notify: Callable[[str], None]
    seen_names: dict[str, str] = field(default_factory=dict)  # Ids, as hints for `finding`.
    # The rest is for a gateway, which makes a caller for each request of a device.
    by: str = "user"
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
