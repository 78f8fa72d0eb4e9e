"""Every bound of the gateway, the relay and a device. docs/reference/security.md lists them."""

import asyncio
import time
from dataclasses import dataclass, replace

from nucleic.core.limits import KIB, MIB

FRAME_BYTES_MAX = 65_535  # The limit of the Noise protocol.
REQUEST_BYTES_MAX = 24 * MIB  # Fits the largest prompt, fully escaped, with its attachments.
REPLY_BYTES_MAX = 256 * MIB
PAGE_BYTES_MAX = 512 * KIB  # For the events in one reply, unless a single one is larger.
CALLS_MAX = 64  # The most calls that may be under way on one link.
CODE_LIFE_S = 300.0
CODE_LIFE_S_MAX = 3600.0


@dataclass(frozen=True)
class Limits:
    connections: int = 256
    connections_from_one: int = 64
    arrivals_per_s: float = 20  # From one address, after a burst of `connections_from_one`.
    handshake_s: float = 10
    frames_per_s: float = 1_000  # From one connection. Above this rate it is slowed.
    bytes_per_s: float = 16 * MIB
    silence_s: float = 20

    @property
    def before_upgrade(self) -> "Limits":
        """The limits on all connections to a port that serves the page. Each file takes one.

        Behind a proxy they all come from one address, at once.
        """
        return replace(self, connections=1024, connections_from_one=512, arrivals_per_s=500)


class Allowance:
    """A token bucket."""

    def __init__(self, per_s: float, burst: float) -> None:
        self._per_s, self._burst = per_s, burst
        self._left, self._at = burst, time.monotonic()

    @property
    def is_full(self) -> bool:
        return self._refill() >= self._burst

    def try_take(self) -> bool:
        if self._refill() < 1:
            return False
        self._left -= 1
        return True

    def debt_s(self, cost: float) -> float:
        """Takes `cost` tokens even on credit, and returns the seconds until that is repaid."""
        self._left = self._refill() - cost
        return max(0.0, -self._left / self._per_s)

    def _refill(self) -> float:
        now = time.monotonic()
        self._left = min(self._burst, self._left + (now - self._at) * self._per_s)
        self._at = now
        return self._left


class Pace:
    """Limits the rate at which a connection is read, so its sender slows and nothing is lost."""

    def __init__(self, limits: Limits) -> None:
        self._frames = Allowance(limits.frames_per_s, limits.frames_per_s)
        self._bytes = Allowance(limits.bytes_per_s, limits.bytes_per_s)

    async def keep(self, frame: bytes) -> None:
        await asyncio.sleep(max(self._frames.debt_s(1), self._bytes.debt_s(len(frame))))
