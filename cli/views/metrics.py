"""The metrics as tables, and in Prometheus's text format."""

from collections.abc import Iterator, Mapping

from nucleic.api import Metric, Metrics, Sample
from nucleic.cli.output.screen import Screen
from nucleic.cli.views import labels
from nucleic.cli.views.table import Column, table

_PER_SESSION = {
    "tokens_in": "Tokens that a session has sent to its model.",
    "tokens_out": "Tokens that a session's model has written.",
    "cost_usd": "What a session has cost, by its agent's account.",
    "turns": "Turns that a session has begun.",
}


def tables(screen: Screen, found: Metrics) -> str:
    drawn = (draw(screen, found) for draw in (metric_table, _session_table, drift_table))
    return "\n\n".join(filter(None, drawn))


def metric_table(screen: Screen, found: Metrics) -> str:
    rows = [row for metric in found.metrics for row in _rows(metric)]
    names, tags, values, means = ([row[index] for row in rows] for index in range(4))
    columns = [
        Column("METRIC", names),
        Column("LABELS", tags, width_min=12),
        Column("VALUE", values, right=True),
        Column("MEAN", means, right=True),
    ]
    return table(screen, columns)


def _session_table(screen: Screen, found: Metrics) -> str:
    used = found.sessions
    columns = [
        Column("SESSION", [each.id for each in used]),
        Column("BACKEND", [each.backend for each in used]),
        Column("TURNS", [labels.count(each.turns) for each in used], right=True),
        Column("TOKENS IN", [labels.count(each.tokens_in) for each in used], right=True),
        Column("TOKENS OUT", [labels.count(each.tokens_out) for each in used], right=True),
        Column("COST", [labels.cost(each.cost_usd) for each in used], right=True),
    ]
    return table(screen, columns)


def drift_table(screen: Screen, found: Metrics) -> str:
    drift = found.drift
    columns = [
        Column("UNKNOWN SHAPE", [each.shape for each in drift]),
        Column("BACKEND", [each.backend for each in drift]),
        Column("VERSION", [each.version for each in drift]),
        Column("COUNT", [f"{each.count:,}" for each in drift], right=True),
    ]
    return table(screen, columns)


def _rows(metric: Metric) -> Iterator[tuple[str, str, str, str]]:
    samples = [sample for sample in metric.samples if sample.value] or [Sample({}, 0)]
    for index, sample in enumerate(samples):
        mean = "" if sample.sum is None else f"{sample.sum / sample.value:,.2f} s"
        tags = " ".join(f"{name}={value}" for name, value in sample.labels.items())
        yield "" if index else metric.name, tags, f"{sample.value:,}", mean


def prometheus(found: Metrics) -> str:
    return "".join(f"{line}\n" for line in _exposition(found))


def _exposition(found: Metrics) -> Iterator[str]:
    for metric in found.metrics:
        yield from _heading(metric.name, metric.kind, metric.help)
        for sample in metric.samples:
            if sample.buckets is None:
                yield _line(metric.name, sample.labels, sample.value)
                continue
            for bound, count in sample.buckets.items():
                yield _line(f"{metric.name}_bucket", sample.labels | {"le": bound}, count)
            yield _line(f"{metric.name}_sum", sample.labels, sample.sum or 0)
            yield _line(f"{metric.name}_count", sample.labels, sample.value)
    for name, text in _PER_SESSION.items():
        yield from _heading(f"session_{name}", "gauge", text)
        for each in found.sessions:
            if (value := getattr(each, name)) is not None:
                yield _line(f"session_{name}", {"session": each.id, "backend": each.backend}, value)


def _heading(name: str, kind: str, text: str) -> tuple[str, str]:
    return f"# HELP nucleic_{name} {text}", f"# TYPE nucleic_{name} {kind}"


def _line(name: str, tags: Mapping[str, str], value: float) -> str:
    """Formats one sample. Labels are ids and fixed words, so none needs escaping."""
    pairs = ",".join(f'{label}="{text}"' for label, text in tags.items())
    return f"nucleic_{name}{{{pairs}}} {value}" if pairs else f"nucleic_{name} {value}"
