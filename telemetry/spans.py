"""Times work that is too frequent to get a span each time."""

import time


class Tally:
    """How often one kind of work ran, and for how long. Enter it once a batch, on one thread."""

    __slots__ = ("_began", "count", "total_s")

    def __init__(self) -> None:
        self.count = 0
        self.total_s = self._began = 0.0

    def __enter__(self) -> None:
        self._began = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.total_s += time.perf_counter() - self._began
        self.count += 1


class Timings:
    """The time that a worker itself spends on a turn."""

    def __init__(self) -> None:
        self.ingest, self.append, self.broadcast = Tally(), Tally(), Tally()

    def reset(self) -> None:
        for tally in vars(self).values():
            tally.count, tally.total_s = 0, 0.0

    def diagnostics(self) -> dict[str, float]:
        """Returns the timings as `STAGE_ms` and `STAGE_count` keys."""
        keys: dict[str, float] = {}
        for stage, tally in vars(self).items():
            keys[f"{stage}_ms"] = round(tally.total_s * 1000, 3)
            keys[f"{stage}_count"] = tally.count
        return keys
