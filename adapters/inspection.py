"""How an adapter looks through the user's settings for `doctor`, without any I/O of its own."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol


class Finding(NamedTuple):
    message: str
    fix: str


class Surroundings(Protocol):
    @property
    def env(self) -> Mapping[str, str]:
        """The agent's environment. It has HOME."""

    def folders(self, own: str, name: str) -> list[str]:
        """`own`, then the folder `name` at each level from here to the top of the repository."""

    def files(self, folder: str, pattern: str) -> list[tuple[str, str]]:
        """The path and text of each readable file that matches the glob, in order."""
