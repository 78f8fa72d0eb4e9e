"""The counters and histograms, kept as one flat table of integers so that tables simply add up."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

from nucleic.diagnostics.metrics.results import Metric, Sample

Counts = Counter[str]

# Stored counts are filed under these, so a change needs a new name for the histograms.
_BOUNDS = ("0.1", "0.5", "1", "5", "15", "60", "300", "900", "3600", "+Inf")


@dataclass(frozen=True)
class Total:
    """A counter. Its label values come from fixed sets, and never hold a space."""

    name: str
    help: str
    labels: tuple[str, ...] = ()

    def add(self, counts: Counts, *values: str, amount: int = 1) -> None:
        counts[" ".join((self.name, *values))] += amount

    def read(self, counts: Mapping[str, int]) -> Metric:
        samples = [
            Sample(dict(zip(self.labels, values, strict=True)), count)
            for values, count in _filed_under(self.name, counts).items()
        ]
        nothing = [] if self.labels else [Sample({}, 0)]
        return Metric(self.name, "counter", self.help, samples or nothing)


@dataclass(frozen=True)
class Histogram:
    name: str
    help: str
    label: str

    def observe(self, counts: Counts, value: str, duration_ms: int) -> None:
        duration_ms = max(duration_ms, 0)  # The clock may have been set back between two rows.
        bound = next(bound for bound in _BOUNDS if duration_ms <= float(bound) * 1000)
        counts[f"{self.name} {value} {bound}"] += 1
        counts[f"{self.name} {value} sum_ms"] += duration_ms

    def read(self, counts: Mapping[str, int]) -> Metric:
        filed, samples = _filed_under(self.name, counts), []
        for value in dict.fromkeys(key[0] for key in filed):
            running = accumulate(filed.get((value, bound), 0) for bound in _BOUNDS)
            buckets = dict(zip(_BOUNDS, running, strict=True))
            seconds = filed.get((value, "sum_ms"), 0) / 1000
            samples.append(Sample({self.label: value}, buckets["+Inf"], seconds, buckets))
        return Metric(self.name, "histogram", self.help, samples)


def _filed_under(name: str, counts: Mapping[str, int]) -> dict[tuple[str, ...], int]:
    keys = sorted(key for key in counts if key.partition(" ")[0] == name)
    return {tuple(key.split(" ")[1:]): counts[key] for key in keys}


EVENTS = Total("events_total", "Rows written to transcripts.", ("kind",))
UNKNOWN_EVENTS = Total(
    "unknown_events_total", "Native messages of a shape that the adapter lacks.", ("backend",)
)
ADAPTER_ERRORS = Total(
    "adapter_errors_total",
    "Native messages that could not be read, and requests that were declined.",
    ("backend", "reason"),
)
APPROVALS = Total("approvals_total", "Requests that were settled.", ("decision",))
RESTARTS = Total(
    "process_restarts_total",
    "Crashes of workers and agents, and starts of the service's processes after the first.",
    ("process",),
)
SYNC_FRAMES = Total("sync_frames_total", "Frames exchanged with remote clients.")
SYNC_FAILURES = Total(
    "sync_failures_total", "Handshakes that failed, and links cut for a bad frame.", ("reason",)
)
APPROVAL_LATENCY = Histogram("approval_latency_seconds", "From a request to its answer.", "by")
TURN_DURATION = Histogram("turn_duration_seconds", "From a turn's start to its end.", "outcome")
MERGE_DURATION = Histogram("merge_duration_seconds", "To build, check and land.", "strategy")

ALL: tuple[Total | Histogram, ...] = (
    EVENTS,
    UNKNOWN_EVENTS,
    ADAPTER_ERRORS,
    APPROVALS,
    RESTARTS,
    SYNC_FRAMES,
    SYNC_FAILURES,
    APPROVAL_LATENCY,
    TURN_DURATION,
    MERGE_DURATION,
)
