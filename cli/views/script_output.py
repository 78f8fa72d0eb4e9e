"""Shows an excerpt of `setup` or `teardown` output: the first lines as they come, then the last."""

from collections import deque

from nucleic.cli.output.screen import Screen
from nucleic.core.text.display import cut
from nucleic.core.text.excerpts import LINE_CHARS_MAX, TAIL_LINES

_HEAD_LINES = 10


class ScriptExcerpt:
    """The excerpt of one script's output. `add` and `end` return the text to print next."""

    def __init__(self, screen: Screen, script: str, command_for_all: str) -> None:
        self.script = script
        self._screen, self._command_for_all = screen, command_for_all
        self._head_left = _HEAD_LINES
        self._tail: deque[str] = deque(maxlen=TAIL_LINES)
        self._unfinished_line = ""
        self._is_cut = False

    def add(self, text: str) -> str:
        *lines, rest = (self._unfinished_line + text).replace("\r", "\n").split("\n")
        self._unfinished_line = rest[: LINE_CHARS_MAX + 1]
        lines = [line for line in lines if line.strip()]
        head, later = lines[: self._head_left], lines[self._head_left :]
        self._head_left -= len(head)
        self._is_cut |= len(self._tail) + len(later) > TAIL_LINES
        self._is_cut |= any(len(line) > LINE_CHARS_MAX for line in lines)
        self._tail += later[-TAIL_LINES:]
        return self._painted(head)

    def end(self) -> str:
        return self.add("\n") + self._note() + self._painted(list(self._tail))

    def draft(self, rows_max: int) -> str:
        """The latest lines, for a view that can redraw them while the script runs."""
        lines = [*self._tail, *filter(str.strip, [self._unfinished_line])]
        shown = lines[-max(1, rows_max - 2) :]
        note = self._note(has_more=len(shown) < len(lines))
        return (note + self._painted(shown)).removesuffix("\n")

    def _note(self, *, has_more: bool = False) -> str:
        if not (self._is_cut or has_more):
            return ""
        return self._painted([f"… Some is left out. See it all with: {self._command_for_all}"])

    def _painted(self, lines: list[str]) -> str:
        paint = self._screen.paint
        return "".join(paint(f"  {cut(line, LINE_CHARS_MAX)}", "dim") + "\n" for line in lines)
