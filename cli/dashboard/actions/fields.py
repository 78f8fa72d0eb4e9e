"""The fields of a form.

Textual's own inputs take keys through queues of their own, so keys typed while a form opens or
closes could land in the wrong place. These are edited in the order that keys come.
"""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from rich.text import Text

from nucleic.api import NucleicError
from nucleic.cli.dashboard.drawing.canvas import Canvas, styled
from nucleic.cli.views.widths import columns
from nucleic.core.text.display import revealed

Number = TypeVar("Number", int, float)

_ROWS_MAX = 6
_CHARS_AROUND_CURSOR = 2000


class Field:
    def __init__(self, label: str, value: str = "", hint: str = "") -> None:
        self.label = label
        self.value = value
        self._hint = hint
        self._cursor = len(value)

    @property
    def typed(self) -> str | None:
        """The value without the space around it, or None if that leaves nothing."""
        return self.value.strip() or None

    @property
    def words(self) -> list[str]:
        """The names that were typed, with commas or spaces between them."""
        return self.value.replace(",", " ").split()

    def number(self, kind: Callable[[str], Number], example: str) -> Number | None:
        if self.typed is None:
            return None
        try:
            return kind(self.typed.removeprefix("$"))
        except ValueError:
            message = f"The field {self.label} needs a number."
            raise NucleicError("bad_argument", message, f"type, for example: {example}") from None

    def insert(self, text: str) -> None:
        self._replace(self._cursor, self._cursor, re.sub("\r\n?", "\n", text))

    def press(self, key: str) -> None:
        at, end = self._cursor, len(self.value)
        moves = {"left": at - 1, "right": at + 1, "home": 0, "ctrl+a": 0, "end": end, "ctrl+e": end}
        cuts = {"backspace": at - 1, "delete": at + 1, "ctrl+u": 0, "ctrl+k": end}
        if key == "ctrl+w":
            cuts[key] = self.value[:at].rstrip().rfind(" ") + 1
        if key in moves:
            self._cursor = max(0, min(moves[key], end))
        elif key in cuts:
            self._replace(max(0, min(at, cuts[key])), max(at, cuts[key]), "")
        elif key in ("ctrl+j", "shift+enter", "alt+enter"):
            self.insert("\n")
        elif len(key) == 1:
            self.insert(key)

    def rows(self, canvas: Canvas, has_focus: bool) -> list[Text]:
        at, reach = self._cursor, _CHARS_AROUND_CURSOR
        before = revealed(self.value[max(0, at - reach) : at])
        after = revealed(self.value[at : at + reach])
        under = ""
        if has_focus:
            under, after = (" ", after) if after[:1] in ("", "\n") else (after[0], after[1:])
        hint = styled("" if self.value else self._hint, "dim")
        rows = canvas.wrap(styled(before) + styled(under, "reverse") + styled(after) + hint)
        top = max(0, len(canvas.text(before + " ")) + 1 - _ROWS_MAX)
        return rows[top : top + _ROWS_MAX]

    def _replace(self, start: int, end: int, text: str) -> None:
        self.value = self.value[:start] + text + self.value[end:]
        self._cursor = start + len(text)


class Choice(Field):
    def __init__(
        self, label: str, choices: Sequence[str], value: str | None = None, hint: str = ""
    ) -> None:
        super().__init__(label, value or choices[0], hint)
        self._choices = choices

    def offer(self, choices: Sequence[str]) -> None:
        """Replaces the choices. If the value is not among them, it becomes the first."""
        self._choices = choices
        self.value = self.value if self.value in choices else choices[0]

    def insert(self, text: str) -> None:
        pass

    def press(self, key: str) -> None:
        step = {"left": -1, "right": 1, " ": 1}.get(key, 0)
        self.value = self._choices[(self._choices.index(self.value) + step) % len(self._choices)]

    def rows(self, canvas: Canvas, has_focus: bool) -> list[Text]:
        style = "reverse" if has_focus else "bold"
        shown = (
            styled(f"[{each}]", style) if each == self.value else styled(each, "dim")
            for each in self._choices
        )
        hint = styled(f"  {self._hint}" * bool(self._hint), "dim")
        return canvas.wrap(Text(" ").join(shown) + styled("  ←→" * has_focus, "cyan") + hint)


def laid_out(canvas: Canvas, fields: Sequence[Field], focus: int) -> list[Text]:
    indent = max(columns(field.label) for field in fields) + 4
    inner, rows = Canvas(canvas.width - indent), list[Text]()
    for index, field in enumerate(fields):
        mark, style = ("›", "bold") if index == focus else (" ", "dim")
        first, *more = field.rows(inner, index == focus)
        rows.append(styled(f"{mark} {field.label}".ljust(indent), style) + first)
        rows += (Text(" " * indent) + row for row in more)
    return rows
