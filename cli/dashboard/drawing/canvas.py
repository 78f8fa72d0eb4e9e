"""Lets the command line's views draw rows for a part of the dashboard.

A row is a string with no escape in it but those of `Screen.paint`. Nothing is read as markup.
"""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from nucleic.cli.output.screen import Screen
from nucleic.cli.views.widths import columns, fit, wrapped

Hint = tuple[str, str]  # A key, and what it does.

_STYLE = re.compile(r"\x1b\[([\d;]*)m")
_NARROWEST = 12


class Canvas(Screen):
    """It always paints. Under NO_COLOR, Textual takes out the colours and leaves bold and dim."""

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

    def rows(self, painted: str) -> list[str]:
        """Broken between words, each row with styles of its own."""
        rows: list[str] = []
        code = "0"
        for line in painted.replace("\t", "    ").split("\n"):
            parts = [code, *_STYLE.split(line)]
            code = parts[-2]
            rows += _broken(list(zip(parts[::2], parts[1::2], strict=True)), self._width)
        return rows

    def text(self, text: str, style: str = "") -> list[str]:
        return self.rows(self.paint(text, style))

    def row(self, text: str, style: str = "") -> str:
        return self.paint(fit(text, self._width), style)

    def rule(self, left: str, right: str = "", style: str = "dim") -> str:
        """A line across, with painted titles. The right one goes if there is no room for it."""
        left, right = f" {left} ", right and f" {right} "
        if measure(left + right) + 2 > self._width:
            right = ""
        line = "─" * (self._width - measure(left + right) - 2)
        end = self.paint("─", style)
        return end + left + self.paint(line, style) + right + end

    def spread(self, left: str, right: str) -> str:
        gap = self._width - measure(left + right)
        return left + " " * gap + right if gap > 1 else left

    def side_by_side(self, left: list[str], right: list[str]) -> list[str]:
        """One under the other where there is no room."""
        indent = max(map(measure, left)) + 4
        if indent + max(map(measure, right)) > self._width:
            return [*left, "", *right]
        pairs = zip_longest(left, right, fillvalue="")
        return [one + " " * (indent - measure(one)) + other for one, other in pairs]

    def hints(self, hints: Iterable[Hint], *, are_live: bool = True) -> list[str]:
        rows: list[str] = []
        for key, words in hints:
            hint = f"{self.paint(key, 'bold cyan')} {self.paint(words)}"
            hint = hint if are_live else self.paint(plain(hint), "dim")
            if rows and measure(f"{rows[-1]}  {hint}") <= self._width:
                rows[-1] += f"  {hint}"
            else:
                rows.append(f" {hint}")
        return rows


def plain(painted: str) -> str:
    return _STYLE.sub("", painted)


def measure(painted: str) -> int:
    return columns(plain(painted))


def _broken(runs: list[tuple[str, str]], width: int) -> Iterator[str]:
    for start, end in _breaks("".join(text for _, text in runs), width):
        row, offset = "", 0
        for code, text in runs:
            if piece := text[max(0, start - offset) : max(0, end - offset)]:
                row += piece if code == "0" else f"\x1b[{code}m{piece}\x1b[0m"
            offset += len(text)
        yield row


def _breaks(line: str, width: int) -> Iterator[tuple[int, int]]:
    start = 0
    while True:
        piece = wrapped(line[start : start + 2 * width], width)[0]
        if start + len(piece) == len(line):
            yield start, len(line)
            return
        after_space = piece.rfind(" ") + 1
        end = start + (after_space if after_space > len(piece) // 2 else len(piece))
        yield start, end
        start = end
