"""The dashboard's only widget. It shows finished rows, and redraws those that change."""

from collections.abc import Sequence

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

_CONSOLE = Console()
_PLAIN = Style(color="default", bgcolor="default")


class Pane(Widget):
    ALLOW_SELECT = False

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.rows: Sequence[Text] = ()

    def show(self, rows: Sequence[Text]) -> None:
        before, self.rows = self.rows, rows
        if len(rows) != len(before):
            self.styles.height = len(rows)
            self.refresh()
        else:
            for y in (y for y, row in enumerate(rows) if row != before[y]):
                self.refresh(Region(0, y, self.size.width, 1))

    def render_line(self, y: int) -> Strip:
        segments = self.rows[y].render(_CONSOLE) if y < len(self.rows) else ()
        strip = Strip(Segment(each.text, _PLAIN + each.style) for each in segments)
        return strip.adjust_cell_length(self.size.width, _PLAIN)
