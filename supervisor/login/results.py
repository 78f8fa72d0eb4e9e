"""What clients see of a login service. `ls` imports this, so it imports nothing heavy."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Caveat:
    message: str
    fix: str


@dataclass(frozen=True, kw_only=True)
class LoginService:
    manager: str  # systemd or launchd.
    file: str
    installed: bool
    text: str | None = None  # What installing writes to the file.
    caveats: tuple[Caveat, ...] = ()  # Warnings about the processes that a logout would end.

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
