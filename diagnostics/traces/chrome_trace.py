"""Spans in the Chrome trace event format, which Perfetto opens."""

from typing import Any

from nucleic.core.session.stages import stage_label
from nucleic.diagnostics.traces.results import Span, Trace


def chrome_trace(trace: Trace) -> dict[str, Any]:
    origin_us = min((span.start_us for span in trace.spans), default=0)
    events = [_naming("process_name", 0, f"session {trace.session}")]
    tracks: dict[tuple[str, int], int] = {}
    lanes: dict[str, list[int]] = {}
    for span in sorted(trace.spans, key=lambda span: span.start_us):
        group = "stage" if span.is_stage else span.name
        track = (group, _take_lane(lanes.setdefault(group, []), span))
        if track not in tracks:
            tracks[track] = len(tracks) + 1
            events.append(_naming("thread_name", tracks[track], group))
        events.append(
            {
                "ph": "X",
                "name": _title(span),
                "cat": span.name,
                "pid": 1,
                "tid": tracks[track],
                "ts": span.start_us - origin_us,
                "dur": span.duration_us,
                "args": {"turn": span.turn, "seq": span.seq, "open": span.is_open}
                | span.attributes,
            }
        )
    return {"traceEvents": events, "displayTimeUnit": "ms"}


def _take_lane(free_at_us: list[int], span: Span) -> int:
    """Returns a lane that is free during the span.

    Perfetto drops slices that overlap on a track.
    """
    for lane, moment_us in enumerate(free_at_us):
        if moment_us <= span.start_us:
            free_at_us[lane] = span.end_us
            return lane
    free_at_us.append(span.end_us)
    return len(free_at_us) - 1


def _title(span: Span) -> str:
    if span.is_stage:
        return stage_label(span.name)
    return (
        f"turn {span.turn}" if span.name == "turn" else str(span.attributes.get("tool", span.name))
    )


def _naming(what: str, track: int, name: str) -> dict[str, Any]:
    return {"ph": "M", "name": what, "pid": 1, "tid": track, "args": {"name": name}}
