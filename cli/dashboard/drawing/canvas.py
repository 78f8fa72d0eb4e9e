"""Draws rows for one part of the dashboard. A row is a rich `Text`, and is never read as markup.

The dashboard's own parts are styled directly. The views that it shares with the command line
return strings with colour codes, which `Canvas.rows` and `from_painted` convert once.
Rows are cached and shared between threads, so build a new one instead of changing one.
"""

import functools
import io
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from rich.ansi import AnsiDecoder
from rich.text import Span, Text

from nucleic.cli.output.screen import Screen
from nucleic.cli.views.widths import fit, wrapped
from nucleic.core.text.display import printable

Hint = tuple[str, str]  # A key, and what it does.

_NARROWEST = 12
_TAB = "    "


class Canvas(Screen):
    """A `Screen` of fixed width. It always has colour, which Textual removes under NO_COLOR."""

    def __init__(self, width: int) -> None:
        super().__init__(io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), colour=True)
        self.is_terminal = True
        self._width = max(width, _NARROWEST)

    @property
    def width(self) -> int:
        return self._width

    @property
    def height(self) -> int:
        return 24

    def rows(self, painted: str) -> list[Text]:
        """Convert what a command-line view has painted, and wrap it between words."""
        decoder = AnsiDecoder()  # It carries a style over from one line to the next.
        lines = map(decoder.decode_line, painted.replace("\t", _TAB).split("\n"))
        return [row for line in lines for row in self._wrap_line(line)]

    def wrap(self, text: Text) -> list[Text]:
        return [row for line in text.split(allow_blank=True) for row in self._wrap_line(line)]

    def text(self, text: str, style: str = "") -> list[Text]:
        return self.wrap(styled(text, style))

    def row(self, text: str, style: str = "") -> Text:
        return styled(fit(text, self._width), style)

    def rule(self, left: Text, right: Text, style: str = "dim") -> Text:
        """Draw a line with a title at each end. The right one is dropped if there is no room."""
        left = Text.assemble(" ", left, " ")
        right = Text.assemble(" ", right, " ") if right else right
        if left.cell_len + right.cell_len + 2 > self._width:
            right = Text()
        line = "─" * (self._width - left.cell_len - right.cell_len - 2)
        return Text.assemble(("─", style), left, (line, style), right, ("─", style))

    def spread(self, left: Text, right: Text) -> Text:
        gap = self._width - left.cell_len - right.cell_len
        return Text.assemble(left, " " * gap, right) if gap > 1 else left

    def side_by_side(self, left: list[Text], right: list[Text]) -> list[Text]:
        """Lay out two columns, or one under the other if there is no room."""
        indent = max(row.cell_len for row in left) + 4
        if indent + max(row.cell_len for row in right) > self._width:
            return [*left, Text(), *right]
        pairs = zip_longest(left, right, fillvalue=Text())
        return [Text.assemble(one, " " * (indent - one.cell_len), other) for one, other in pairs]

    def hints(self, hints: Iterable[Hint], *, are_live: bool = True) -> list[Text]:
        rows: list[Text] = []
        for key, words in hints:
            hint = Text.assemble(styled(key, "bold cyan"), " ", styled(words))
            hint = hint if are_live else styled(hint.plain, "dim")
            if rows and rows[-1].cell_len + 2 + hint.cell_len <= self._width:
                rows[-1] = Text.assemble(rows[-1], "  ", hint)
            else:
                rows.append(Text.assemble(" ", hint))
        return rows

    def _wrap_line(self, line: Text) -> Iterable[Text]:
        offsets = list(_break_offsets(line.plain, self._width))
        return line.divide(offsets) if offsets else [line]


def styled(text: str, style: str = "") -> Text:
    """Make any text safe to show. `style` is words such as "bold red"."""
    text = printable(text).replace("\t", _TAB)
    # Rows are compared to find what to redraw, and `Text` compares spans but not its base style.
    return Text(text, spans=[Span(0, len(text), style)] if style and text else None)


def highlighted(row: Text, words: Iterable[str]) -> Text:
    """A copy of the row in which the words stand out, in any letter case."""
    marked = row.copy()
    for word in words:
        marked.highlight_words([word], "bold reverse yellow", case_sensitive=False)
    return marked


@functools.lru_cache(maxsize=1024)
def from_painted(line: str) -> Text:
    """Convert one line of a command-line view. Most lines are the same in the next frame."""
    return AnsiDecoder().decode_line(line)


def _break_offsets(line: str, width: int) -> Iterator[int]:
    """Break after a space in the second half of a row, or else at its edge."""
    start = 0
    while start + len(row := _first_row(line, start, width)) < len(line):
        after_space = row.rfind(" ") + 1
        start += after_space if after_space > len(row) // 2 else len(row)
        yield start


def _first_row(line: str, start: int, width: int) -> str:
    """A line can be megabytes long, so measure only as much of it as it takes to fill a row."""
    length = 2 * width
    while len(row := wrapped(line[start : start + length], width)[0]) == length:
        length *= 2
    return row
