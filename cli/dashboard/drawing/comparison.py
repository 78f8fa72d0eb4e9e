"""Draws the sessions of a comparison in columns, the best at the left."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from rich.text import Text

from nucleic.api import Comparison, Session
from nucleic.cli.dashboard.drawing.canvas import Canvas, styled
from nucleic.cli.views import labels

_LABEL_COLUMNS = 9
_COLUMNS_MIN = 22
_GAP = 2
_CELL_ROWS_MAX = 4
_VERDICT_STYLES = {"passed": "green", "approved": "green", "failed": "red", "rejected": "red"}


def side_by_side(
    canvas: Canvas, ranked: Sequence[Comparison], chosen: int, sessions: Mapping[str, Session]
) -> list[Text]:
    """Shows as many as fit, and always the chosen one."""
    if not ranked:
        return canvas.text("No session is left in this group.", "dim")
    room = canvas.width - _LABEL_COLUMNS
    count = max(1, min(len(ranked), room // _COLUMNS_MIN))
    first, width = max(0, chosen - count + 1), room // count
    inner, shown = Canvas(width - _GAP), list(enumerate(ranked))[first : first + count]
    names = [
        inner.row(
            f"{'›' * (at == chosen)} {at + 1}. {c.name}", "reverse" if at == chosen else "bold"
        )
        for at, c in shown
    ]
    rows = [_row("", names, width)]
    facts = [_facts(each, sessions.get(each.session)) for _, each in shown]
    for label in facts[0]:
        if any(each[label][0] for each in facts):
            cells = (inner.text(*each[label])[:_CELL_ROWS_MAX] for each in facts)
            for at, line in enumerate(zip_longest(*cells, fillvalue=Text())):
                rows.append(_row(label * (at == 0), line, width))
    hidden = len(ranked) - first - count
    more = labels.joined(f"← {first} more" * bool(first), f"{hidden} more →" * bool(hidden))
    return rows + [canvas.spread(Text(), styled(more, "dim"))] * bool(more)


def _row(label: str, cells: Sequence[Text], width: int) -> Text:
    padded = (cell + " " * (width - cell.cell_len) for cell in cells)
    return Text.assemble(styled(label.ljust(_LABEL_COLUMNS), "dim"), *padded)


def _facts(c: Comparison, session: Session | None) -> dict[str, tuple[str, str]]:
    """Each fact's text, and its style."""
    is_busy = session is not None and session.stage is not None
    status = labels.activity(session) if session and is_busy else c.status
    asked = session.needs_text if session and session.needs == "approval" else None
    return {
        "agent": (c.agent or "", ""),
        "status": ("landed", "green") if session and session.landed else (status, ""),
        "asks": (asked or "", "bold yellow"),
        "check": (c.verdict or "", _VERDICT_STYLES.get(c.verdict or "", "")),
        "review": (c.review or "", _VERDICT_STYLES.get(c.review or "", "")),
        "": (c.review_summary or "", "dim"),
        "rounds": (str(c.rounds or ""), ""),
        "lines": (f"+{c.lines_added} -{c.lines_removed}", ""),
        "tests": ("\n".join(c.tests_changed), "yellow"),
        "cost": (labels.cost(c.cost_usd), ""),
        "time": (labels.duration(c.seconds), ""),
        "why": (c.reason, ""),
    }
