"""Works out where a session's time went, using only its transcript."""

import time

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.stages import stage_label
from nucleic.diagnostics.traces.results import Span, StageTime, Trace
from nucleic.diagnostics.traces.span_attributes import OVERHEAD
from nucleic.diagnostics.traces.timeline import Timeline
from nucleic.store.home import SessionFolder
from nucleic.store.transcript.reader import Damaged, Reader


def trace(folder: SessionFolder, turn: int | None) -> Trace:
    rows = Reader(folder, 0, 0).read()
    try:
        timeline = Timeline(next(rows))
    except (StopIteration, ValueError):
        raise Damaged(folder, "its transcript does not open with session_started") from None
    spans = [span for row in rows for span in timeline.feed(row)]
    spans = sorted(spans + timeline.unfinished(time.time()), key=lambda span: span.start_us)
    if turn is not None:
        spans = [span for span in spans if span.turn == turn]
        if not spans:
            message = f"The session has had no turn {turn}."
            raise NucleicError("unknown_turn", message, "leave out --turn", Exit.USAGE)
    return Trace(session=folder.id, stages=_stages(spans), overhead=_overhead(spans), spans=spans)


def _stages(spans: list[Span]) -> list[StageTime]:
    durations: dict[str, list[int]] = {}
    for span in spans:
        if span.is_stage:
            durations.setdefault(span.name, []).append(span.duration_us)
    return [_total(stage, sum(each) / 1000, len(each)) for stage, each in durations.items()]


def _overhead(spans: list[Span]) -> list[StageTime]:
    def added(key: str) -> float:
        return sum(float(span.attributes.get(key, 0)) for span in spans)

    totals = (_total(s, added(f"{s}_ms"), int(added(f"{s}_count"))) for s in OVERHEAD)
    return [total for total in totals if total.count]


def _total(stage: str, total_ms: float, count: int) -> StageTime:
    return StageTime(
        stage=stage, label=stage_label(stage), total_ms=round(total_ms, 3), count=count
    )
