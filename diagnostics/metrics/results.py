"""What `metrics` returns. Plain dataclasses, so that importing the API stays quick."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Sample:
    """One labelled value of a metric. For a histogram, `value` is the number of observations."""

    labels: dict[str, str]
    value: int
    sum: float | None = None
    buckets: dict[str, int] | None = None  # Upper bound in seconds -> observations up to it.


@dataclass(frozen=True)
class Metric:
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    help: str
    samples: list[Sample]


@dataclass(frozen=True)
class SessionUsage:
    """What one session has used. An unknown amount is None, never zero."""

    id: str
    backend: str
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None
    turns: int | None


@dataclass(frozen=True)
class Drift:
    """How often one version of an agent sent a shape that its adapter does not know."""

    backend: str
    version: str
    shape: str
    count: int


@dataclass(frozen=True)
class Metrics:
    metrics: list[Metric]
    sessions: list[SessionUsage]
    drift: list[Drift]

    def total(self, name: str, **labels: str) -> int:
        """The sum of a metric's samples that have these labels. KeyError for an unknown name."""
        samples = {metric.name: metric.samples for metric in self.metrics}[name]
        return sum(each.value for each in samples if labels.items() <= each.labels.items())

    def to_dict(self) -> dict[str, Any]:
        # `asdict` would take a tenth of a second for the sessions of a large archive.
        sessions = [dict(vars(session)) for session in self.sessions]
        return asdict(replace(self, sessions=[])) | {"sessions": sessions}
