"""The diagnostics panel of one host. To show more, add to `SECTIONS`."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rich.text import Text

from nucleic.api import Client, Metrics, NucleicError, Process
from nucleic.cli.dashboard.drawing.canvas import Canvas
from nucleic.cli.dashboard.model.page import Page, Pages
from nucleic.cli.invocation import error_text
from nucleic.cli.views.metrics import drift_table, metric_table
from nucleic.cli.views.table import Column, table


@dataclass(frozen=True)
class Section:
    title: str
    method: str  # Of the client. Sections that name the same one share a call.
    draw: Callable[[Canvas, Any], str]


def _processes(canvas: Canvas, found: list[Process]) -> str:
    columns = [
        Column("ROLE", [each.role for each in found]),
        Column("SESSION", [each.session_name or "" for each in found], width_min=12),
        Column("PID", [str(each.pid) for each in found], right=True),
        Column("CPU", [f"{each.cpu_percent:.0f}%" for each in found], right=True),
        Column("MEMORY", [f"{each.memory_bytes / 2**20:,.0f} MiB" for each in found], right=True),
        Column("CHILDREN", [str(each.descendants or "") for each in found], right=True),
    ]
    return table(canvas, columns) or "None is running."


def _drift(canvas: Canvas, found: Metrics) -> str:
    return drift_table(canvas, found) or "No agent has sent a message of an unknown shape."


SECTIONS = (
    Section("Processes", "processes", _processes),
    Section("Drift", "metrics", _drift),
    Section("Metrics", "metrics", metric_table),
)
_REFRESH_S = 2.0


def panel(client: Client, canvas: Canvas, host: str | None) -> Pages:
    """`host` is None where there is only one."""
    results: dict[str, object] = {}
    due = dict.fromkeys((section.method for section in SECTIONS), 0.0)
    while True:
        for method in due:
            if (began := time.monotonic()) >= due[method]:
                try:
                    results[method] = getattr(client, method)()
                except NucleicError as error:
                    results[method] = error
                # `metrics` measures every worktree, which can take long.
                due[method] = began + max(_REFRESH_S, 10 * (time.monotonic() - began))
                yield Page(_rows(canvas, results, host)), 0
        yield Page(_rows(canvas, results, host)), max(0, min(due.values()) - time.monotonic())


def _rows(canvas: Canvas, results: dict[str, object], host: str | None) -> list[Text]:
    rows = []
    for section in SECTIONS:
        match results.get(section.method):
            case None:
                body = canvas.paint("Measuring…", "dim")
            case NucleicError() as error:
                body = error_text(canvas, error)
            case found:
                body = section.draw(canvas, found)
        title = f"{section.title} on {host}" if host else section.title
        rows += [canvas.row(title, "bold"), *canvas.rows(body), Text()]
    return rows
