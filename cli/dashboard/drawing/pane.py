"""The one kind of widget: it shows rows that are already drawn, and redraws those that change."""

import functools
from collections.abc import Sequence

from rich.ansi import AnsiDecoder
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

_CONSOLE = Console()
_PLAIN = Style(color="default", bgcolor="default")


class Pane(Widget):
    ALLOW_SELECT = False

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.rows: Sequence[str] = ()

    def show(self, rows: Sequence[str]) -> None:
        before, self.rows = self.rows, rows
        if len(rows) != len(before):
            self.styles.height = len(rows)
            self.refresh()
        else:
            for y in (y for y, row in enumerate(rows) if row != before[y]):
                self.refresh(Region(0, y, self.size.width, 1))

    def render_line(self, y: int) -> Strip:
        strip = _strip(self.rows[y] if y < len(self.rows) else "")
        return strip.adjust_cell_length(self.size.width, _PLAIN)


@functools.lru_cache(maxsize=1024)
def _strip(row: str) -> Strip:
    segments = AnsiDecoder().decode_line(row).render(_CONSOLE)
    return Strip(Segment(segment.text, _PLAIN + segment.style) for segment in segments)
