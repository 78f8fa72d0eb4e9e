"""Decides when to restart a process that crashed, and when to give up."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class RestartPolicy:
    restarts_max: int = 5
    backoff_s: float = 0.25
    backoff_s_max: float = 4.0
    window_s: float = 3600.0

    def delay_s(self, earlier_crashes: int) -> float | None:
        """Returns the wait before a restart, or None to give up. The first restart has no wait."""
        if earlier_crashes >= self.restarts_max:
            return None
        if earlier_crashes == 0:
            return 0.0
        return min(self.backoff_s * 2.0 ** min(earlier_crashes - 1, 32), self.backoff_s_max)


@dataclass
class CrashStreak:
    """Counts the crashes that have had no progress between them. Times are monotonic."""

    times: list[float] = field(default_factory=list)
    progress: int = 0

    def after_crash(self, policy: RestartPolicy, now: float, progress: int) -> float | None:
        """`progress` is any count that grows with real work, such as completed turns."""
        if progress != self.progress:
            self.times, self.progress = [], progress
        self.times = [at for at in self.times if now - at < policy.window_s]
        delay_s = policy.delay_s(len(self.times))
        self.times = [] if delay_s is None else [*self.times, now]
        return delay_s
