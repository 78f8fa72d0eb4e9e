"""Who is calling: the home, and the environment that their sessions get."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from nucleic.store.home import Home


@dataclass(frozen=True)
class Caller:
    home: Home
    env: Mapping[str, str]
    notify: Callable[[str], None]
