"""Sessions side by side, with the reason for each one's place."""

from collections.abc import Iterator, Sequence

from nucleic.api import Comparison
from nucleic.cli.output.screen import Screen
from nucleic.cli.views import labels
from nucleic.cli.views.table import Column, table
from nucleic.core.text.display import one_line, revealed

_STYLES = {"passed": "green", "approved": "green", "failed": "red", "rejected": "red"}
_TEXT_CHARS_MAX = 300


def comparison(screen: Screen, rows: Sequence[Comparison]) -> str:
    verdicts, reviews = [r.verdict or "none" for r in rows], [r.review or "" for r in rows]
    columns = [
        Column("#", [str(place) for place in range(1, len(rows) + 1)], right=True),
        Column("NAME", [r.name for r in rows], ["bold"] * len(rows), width_min=20),
        Column("AGENT", [r.agent or "" for r in rows], drop_order=5),
        Column("STATUS", [r.status for r in rows], drop_order=2),
        Column("CHECK", verdicts, [_STYLES.get(each, "dim") for each in verdicts]),
        Column("REVIEW", reviews, [_STYLES.get(each, "") for each in reviews]),
        Column("LINES", [labels.size(r.lines_added, r.lines_removed) for r in rows], right=True),
        Column("ROUNDS", [str(r.rounds or "") for r in rows], right=True, drop_order=1),
        Column("TIME", [labels.duration(r.seconds) for r in rows], right=True, drop_order=3),
        Column("COST", [labels.cost(r.cost_usd) for r in rows], right=True, drop_order=4),
    ]
    lines = [table(screen, columns), ""]
    for place, row in enumerate(rows, 1):
        lines.append(f"{place}. {screen.paint(row.name, 'bold')}: {screen.paint(row.reason)}")
        lines += (screen.paint(f"   {_line(note)}", "dim") for note in _notes(row))
    return "\n".join(lines)


def next_steps(rows: Sequence[Comparison]) -> Iterator[str]:
    if not (present := [row for row in rows if row.status != "archived"]):
        return
    best, *others = present
    if best is not rows[0]:
        yield f"Bring the best back with: nucleic restore {rows[0].session}"
        return
    yield f"Read the first with: nucleic diff {best.name}"
    if others:
        yield f"See how the second differs with: nucleic diff {best.name} {others[0].name}"
    if best.status == "idle" and best.verdict != "failed" and best.review != "rejected":
        yield f"Land it with: nucleic merge {best.name}"
        if others:
            names = " ".join(row.name for row in others)
            yield f"Then remove the others with: nucleic rm {names} --force"


def _notes(row: Comparison) -> Iterator[str]:
    if row.status in ("queued", "starting", "running", "waiting"):
        yield f"It is still {row.status}, so its place may change."
    if row.review_summary:
        yield f"Its reviewer said: {row.review_summary}"
    if row.tests_changed:
        yield f"It changed tests: {', '.join(row.tests_changed)}"


def _line(text: str) -> str:
    return one_line(revealed(text), _TEXT_CHARS_MAX)
