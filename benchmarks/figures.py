"""What every benchmark shares: a disposable machine, a way to time rivals, and the result."""

import contextlib
import os
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from tests.support.harness import Harness


@dataclass(frozen=True)
class Figure:
    """`value` is held against the target, which is `at_least` or `at_most`. It may have none."""

    what: str
    value: float
    unit: str
    basis: str = ""  # The measurements that a ratio comes from.
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_met(self):
        is_high_enough = self.at_least is None or self.value >= self.at_least
        return is_high_enough and (self.at_most is None or self.value <= self.at_most)

    @property
    def row(self):
        bounds = (("at least", self.at_least), ("at most", self.at_most))
        target = ", ".join(
            f"{word} {round(bound, 2):,g}" for word, bound in bounds if bound is not None
        )
        verdict = "" if not target else "met" if self.is_met else "**missed**"
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"| {self.what} | {value}{self.unit} | {target} | {verdict} | {self.basis} |"


def scaled(size):
    """A number of sessions, times NUCLEIC_BENCH_SIZE. A quick trial might set that to 0.2."""
    return round(size * float(os.environ.get("NUCLEIC_BENCH_SIZE") or 1))


@contextlib.contextmanager
def machine():
    with tempfile.TemporaryDirectory(prefix="nb-", dir="/tmp") as root:
        harness = Harness(Path(root).resolve())
        # A service that the client starts from this process must not inherit this machine's.
        with mock.patch.dict(os.environ, HOME=harness.env["HOME"], PATH=harness.env["PATH"]):
            try:
                yield harness
            finally:
                faults = harness.close()
        assert not faults, faults


def median_ms(rivals, rounds):
    """Times each function in turn, so that all meet the same noise. One round warms them up."""
    times = {name: [] for name in rivals}
    for _ in range(rounds + 1):
        for name, run in rivals.items():
            began = time.perf_counter()
            run()
            times[name].append(1000 * (time.perf_counter() - began))
    return {name: statistics.median(each[1:]) for name, each in times.items()}
