"""A scrolled window on rows."""

from collections.abc import Sequence

from rich.text import Text

_FAR = 10**9


class Viewport:
    def __init__(self, *, sticks_to_end: bool = False) -> None:
        self.rows: Sequence[Text] = ()
        self._sticks_to_end = self._is_at_end = sticks_to_end
        self._top = 0
        self._height = 1

    @property
    def is_at_top(self) -> bool:
        return self._top == 0

    @property
    def top(self) -> int:
        return self._top

    @property
    def height(self) -> int:
        return self._height

    @property
    def shows_end(self) -> bool:
        return self._top + self._height >= len(self.rows)

    @property
    def position(self) -> str:
        """Empty when there is nothing to scroll to, or the end is being followed."""
        if len(self.rows) <= self._height or self._is_at_end:
            return ""
        return f"{self._top + 1}-{self._top + self._height} of {len(self.rows):,}"

    def fill(self, rows: Sequence[Text], *, has_grown_upward: bool = False) -> None:
        self._top += len(rows) - len(self.rows) if has_grown_upward else 0
        self.rows = rows

    def visible(self, height: int) -> list[Text]:
        self._height = max(1, height)
        self._go_to(_FAR if self._is_at_end else self._top)
        return list(self.rows[self._top : self._top + max(0, height)])

    def scroll(self, key: str) -> bool:
        """False for a key that does not scroll."""
        page = max(1, self._height - 1)
        steps = {"up": -1, "k": -1, "down": 1, "j": 1, "pageup": -page, "pagedown": page}
        steps |= {"home": -_FAR, "end": _FAR}
        if key in steps:
            self._go_to(self._top + steps[key])
            self._is_at_end = self._sticks_to_end and self.shows_end
        return key in steps

    def show_from(self, row: int) -> None:
        self._top, self._is_at_end = max(0, row), False

    def reveal(self, rows: range) -> None:
        """Scrolls as little as it takes to show those rows, or the first of them that fit."""
        self.show_from(min(rows.start, max(self._top, rows.stop - self._height)))

    def _go_to(self, top: int) -> None:
        self._top = max(0, min(top, len(self.rows) - self._height))
