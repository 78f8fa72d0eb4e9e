"""Lays out a table that fits the terminal."""

from collections.abc import Sequence
from dataclasses import dataclass

from nucleic.cli.output.screen import Screen
from nucleic.cli.views.widths import columns, fit

_GAP = "  "
_PIPED_CELL_COLUMNS_MAX = 160


@dataclass(frozen=True)
class Column:
    title: str
    cells: Sequence[str]
    styles: Sequence[str] = ()
    right: bool = False
    drop_order: int | None = None  # If the table is too wide, the lowest is dropped first.
    width_min: int | None = None  # Set for a column that may be cut.


def table(screen: Screen, wanted: Sequence[Column]) -> str:
    """Renders a table that fits the screen, without the columns that are empty."""
    filled = [column for column in wanted if any(column.cells)]
    layout = [(column, _natural_width(column)) for column in filled]
    if screen.width is not None:
        layout = _shrunk(_with_columns_dropped(layout, screen.width), screen.width)
    painted = [_painted(screen, column, width) for column, width in layout]
    return "\n".join(_GAP.join(row).rstrip() for row in zip(*painted, strict=True))


Layout = list[tuple[Column, int]]


def _natural_width(column: Column) -> int:
    return max(columns(fit(t, _PIPED_CELL_COLUMNS_MAX)) for t in {column.title, *column.cells})


def _with_columns_dropped(layout: Layout, room: int) -> Layout:
    optional = [entry for entry in layout if entry[0].drop_order is not None]
    for entry in sorted(optional, key=lambda entry: entry[0].drop_order or 0):
        if _total([min(width, column.width_min or width) for column, width in layout]) > room:
            layout = [other for other in layout if other is not entry]
    return layout


def _shrunk(layout: Layout, room: int) -> Layout:
    """Narrows columns from the right: first down to their minimums, then as far as needed."""
    widths = [width for _, width in layout]
    for keeps_minimum in (True, False):
        for index, (column, _) in reversed(list(enumerate(layout))):
            excess = _total(widths) - room
            if excess > 0 and column.width_min is not None:
                least = min(widths[index], column.width_min) if keeps_minimum else 1
                widths[index] = max(least, widths[index] - excess)
    return [(column, width) for (column, _), width in zip(layout, widths, strict=True)]


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _painted(screen: Screen, column: Column, width: int) -> list[str]:
    styles = ["dim", *(column.styles or [""] * len(column.cells))]
    cells, painted = list(zip((column.title, *column.cells), styles, strict=True)), {}
    for cell, style in set(cells):  # Most columns repeat a few values.
        text = fit(cell, width)
        padding, text = " " * (width - columns(text)), screen.paint(text, style)
        painted[cell, style] = padding + text if column.right else text + padding
    return [painted[each] for each in cells]
