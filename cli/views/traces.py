"""Draws where a session's time went."""

from nucleic.api import Trace
from nucleic.cli.output.screen import Screen
from nucleic.cli.views.table import Column, table
from nucleic.core.text.display import counted

_BAR_COLUMNS = 30


def trace_text(screen: Screen, trace: Trace) -> str:
    stages = trace.stages
    total_ms = sum(stage.total_ms for stage in stages)
    if not total_ms:
        return "Nothing has taken any time yet."
    mark = "█" if "utf" in (screen.stream.encoding or "").lower() else "#"
    shares = [stage.total_ms / total_ms for stage in stages]
    columns = [
        Column("STAGE", [stage.label for stage in stages], width_min=12),
        Column("TIME", [duration(stage.total_ms) for stage in stages], right=True),
        Column("SHARE", [f"{share:.0%}" for share in shares], right=True),
        Column("", [mark * round(share * _BAR_COLUMNS) for share in shares], drop_order=0),
    ]
    turns = counted(sum(span.name == "turn" for span in trace.spans), "turn")
    so_far = " so far" if any(span.is_open and span.is_stage for span in trace.spans) else ""
    lines = [
        table(screen, columns),
        "",
        f"{duration(total_ms)}{so_far}, in {turns}.",
    ]
    if trace.overhead:
        lines.append("Of that, in the worker:")
        lines += (
            screen.paint(
                f"  {work.label}: {duration(work.total_ms)}, "
                f"{counted(work.count, 'batch', 'batches')}"
            )
            for work in trace.overhead
        )
    return "\n".join(lines)


def duration(ms: float) -> str:
    if ms < 1000:
        return f"{ms:.1f} ms" if ms < 10 else f"{ms:.0f} ms"
    if ms < 60_000:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes}m {seconds:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"
