"""What a sandbox allows, as a value that is the same for every operating system."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from nucleic.core.destinations import Destination

Access = Literal["read", "write", "none"]


@dataclass(frozen=True)
class Profile:
    """Besides the system's own folders, only these paths exist. The longest match decides."""

    paths: Mapping[str, Access]  # They exist, and hold no links.
    links: Mapping[str, str] = field(default_factory=dict)  # The links that lead to them.
    memory_mb: int | None = None

    def access_to(self, path: str) -> Access:
        return self.rule_for(path) or "none"

    def rule_for(self, path: str) -> Access | None:
        """Returns None if neither the path nor any folder around it is listed."""
        while path and path not in self.paths:
            path = path.rpartition("/")[0]
        return self.paths.get(path or "/")

    def outermost_first(self) -> list[tuple[str, Access]]:
        return sorted(self.paths.items(), key=lambda entry: entry[0].split("/"))


class Gate(Protocol):
    """Decides on the sandbox's connections. The proxy calls it from many threads at once."""

    def allows(self, destination: Destination) -> bool:
        """It may block until a person has answered."""

    def names(self, destination: Destination) -> bool:
        """Whether the user's configuration gives this very address and port. This never asks."""

    def refused(self, destination: Destination, reason: str) -> None:
        """Hears of a connection that the proxy refused by itself, because of where it led."""


@dataclass(frozen=True)
class Network:
    gate: Gate
    # The user's own environment, which may name an upstream proxy.
    outer_env: Mapping[str, str] = field(repr=False)
    host_ports: tuple[int, ...] = ()  # The ports of the host's loopback that are open inside.
    served_port: int | None = None  # The port inside that the host's loopback can reach.


@dataclass(frozen=True)
class Sandbox:
    profile: Profile
    network: Network | None = None  # None means that there is no network at all.


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)
