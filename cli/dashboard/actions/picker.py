"""A dialog that lists things, of which the person chooses one."""

import dataclasses
from collections.abc import Callable, Sequence

from rich.text import Text

from nucleic.cli.dashboard.actions.dialogs import Dialog
from nucleic.cli.dashboard.actions.fields import Field, laid_out
from nucleic.cli.dashboard.drawing.canvas import Canvas, Hint, styled
from nucleic.cli.views.widths import fit

_ROWS_MAX = 12
_FAR = 10**9


@dataclasses.dataclass(frozen=True)
class Item:
    label: str
    choose: Callable[[], None] = dataclasses.field(compare=False)
    note: str = ""  # It stands at the right.
    below: Sequence[Text] = ()
    is_dim: bool = False


class Picker(Dialog):
    def __init__(
        self,
        title: str,
        verb: str,
        *,
        field: Field | None = None,
        empty: str = "Nothing matches.",
        is_full: bool = False,
    ) -> None:
        """What is typed into `field` narrows the list, unless `on_change` is replaced."""
        super().__init__(title, is_full=is_full)
        self.takes_text = field is not None
        self.on_change: Callable[[], None] = lambda: self._list(self._matching())
        self.empty = empty
        self.is_searching = False  # More may come, and what is listed can be chosen meanwhile.
        self._verb, self._field = verb, field
        self._all: Sequence[Item] = ()
        self._listed: Sequence[Item] = ()
        self._at = self._top = 0
        self._page = 1

    @property
    def index(self) -> int | None:
        return self._at if self._listed else None

    def fill(self, items: Sequence[Item]) -> None:
        self._all = items
        self._list(self._matching())

    def list_as_found(self, items: Sequence[Item]) -> None:
        """Lists them all, for a picker whose field is a query and not a filter."""
        self._list(items)

    def press(self, key: str) -> None:
        steps = {"up": -1, "shift+tab": -1, "down": 1, "tab": 1}
        steps |= {"pageup": -self._page, "pagedown": self._page}
        steps |= {} if self._field else {"k": -1, "j": 1, "home": -_FAR, "end": _FAR}
        if key in steps:
            self._at = max(0, min(self._at + steps[key], len(self._listed) - 1))
        elif key == "enter":
            if self._listed and not self.busy:
                self._listed[self._at].choose()
        elif self._field:
            before = self._field.value
            self._field.press(key)
            if self._field.value != before:
                self._note_typing()
        else:
            super().press(key)

    def paste(self, text: str) -> None:
        if self._field:
            self._field.insert(text)
            self._note_typing()

    def scroll(self, key: str) -> None:
        self.press(key)

    def hints(self) -> list[Hint]:
        choosing = [("Enter", self._verb), ("↑↓", "choose")] if self._listed else []
        return [*choosing, *super().hints()]

    def rows(self, canvas: Canvas, room: int) -> list[Text]:
        field = laid_out(canvas, [self._field], 0) if self._field else []
        below = self._status(canvas) + [canvas.row("Searching…", "cyan")] * self.is_searching
        height = max(1, room - 1 - len(field) - len(below))
        if not self.is_full:  # The height ignores the filter, so that typing moves nothing.
            height = min(height, _ROWS_MAX, max(1, sum(1 + len(i.below) for i in self._all)))
        body = self._window(canvas, height)
        if not (body or below):
            body = canvas.text(self.empty, "dim")
        body += [Text()] * (height - len(body))
        place = f"{self._at + 1} of {len(self._listed):,}" if self._listed else ""
        return [self._title_row(canvas, place), *field, *body, *below][:room]

    def _note_typing(self) -> None:
        self._at = 0
        self.on_change()

    def _list(self, items: Sequence[Item]) -> None:
        """Keeps the item that the person has moved to, since a slow host may add to the list."""
        chosen = self._listed[self._at] if self._at else None
        at = items.index(chosen) if chosen and chosen in items else min(self._at, len(items) - 1)
        self._listed, self._at = items, max(0, at)

    def _matching(self) -> list[Item]:
        words = self._field.value.casefold().split() if self._field else []

        def has_words(text: str) -> bool:
            return all(word in text.casefold() for word in words)

        def rank(item: Item) -> tuple[bool, bool]:
            """Typing "1" finds turn 1 before turn 12, and both before a prompt that has a 1."""
            first = item.label.casefold().partition(" ")[0].rstrip(".:")
            return first != words[0], not first.startswith(words[0])

        found = [item for item in self._all if has_words(f"{item.label} {item.note}")]
        return sorted(found, key=rank) if words else found

    def _window(self, canvas: Canvas, height: int) -> list[Text]:
        def rows_from(top: int) -> int:
            return sum(1 + len(item.below) for item in self._listed[top : self._at + 1])

        self._top = max(min(self._top, self._at), self._at - height)
        while self._top < self._at and rows_from(self._top) > height:
            self._top += 1
        rows: list[Text] = []
        shown = self._listed[self._top : self._top + height]
        self._page = 0
        for index, item in enumerate(shown, self._top):
            if rows and len(rows) + 1 + len(item.below) > height:
                break
            rows += _item_rows(canvas, item, is_selected=index == self._at)
            self._page += 1
        return rows[:height]


def _item_rows(canvas: Canvas, item: Item, *, is_selected: bool) -> list[Text]:
    note = styled(fit(item.note, canvas.width * 3 // 5), "dim")
    label = fit(item.label, canvas.width - note.cell_len - 5)
    left = styled(f"{'›' if is_selected else ' '} {label}", "dim" if item.is_dim else "")
    row = Text.assemble(left, " " * (canvas.width - left.cell_len - note.cell_len - 1), note, " ")
    rows = [styled(row.plain, "reverse") if is_selected else row]
    for line in item.below:
        rows.append(Text("    ") + line)
        rows[-1].truncate(canvas.width, overflow="ellipsis")
    return rows
