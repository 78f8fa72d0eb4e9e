"""Dialogs and forms, which take the approval bar's place and the keyboard. Only a key opens one."""

from collections.abc import Callable, Mapping, Sequence

from rich.text import Text

from nucleic.api import NucleicError
from nucleic.cli.dashboard.actions.fields import Field, laid_out
from nucleic.cli.dashboard.drawing.canvas import Canvas, Hint
from nucleic.cli.dashboard.drawing.viewport import Viewport
from nucleic.cli.invocation import error_text

Body = Callable[[Canvas], Sequence[Text]]
Offer = tuple[str, Callable[[], None]]  # A key's label, and its action.
Offers = Mapping[str, Offer]


def words(text: str, style: str = "") -> Body:
    return lambda canvas: canvas.text(text, style)


class Dialog:
    def __init__(
        self,
        title: str,
        body: Body = lambda _: (),
        offers: Offers | None = None,
        *,
        is_full: bool = False,
    ) -> None:
        self.title = title
        self.is_full = is_full
        self.takes_text = False
        self.offers = offers or {}
        # What is under way. Meanwhile the dialog's actions are disabled.
        self.busy: str | None = None
        self.error: NucleicError | None = None
        self.on_close: Callable[[], None] = lambda: None
        self.viewport = Viewport()
        self._body = body
        self._drawn_width: int | None = None

    def show(self, body: Body, offers: Offers | None = None) -> None:
        self._body, self.offers, self._drawn_width = body, offers or {}, None

    def press(self, key: str) -> None:
        if key in self.offers and not self.busy:
            self.offers[key][1]()
        else:
            self.viewport.scroll("pagedown" if key == " " else key)

    def paste(self, text: str) -> None:
        pass

    def tick(self) -> None:
        """It is called several times a second, but only while the dialog is on the screen."""

    def scroll(self, key: str) -> None:
        self.viewport.scroll(key)

    def hints(self) -> list[Hint]:
        offers = [] if self.busy else [(k, words) for k, (words, _) in self.offers.items()]
        scrolling = [("↑↓", "scroll")] if self.viewport.position else []
        named = [(key.capitalize() if key[1:] else key, words) for key, words in offers]
        return [*named, *scrolling, ("Esc", "close")]

    def rows(self, canvas: Canvas, room: int) -> list[Text]:
        if self._drawn_width != canvas.width:
            self.viewport.fill(self._body(canvas))
            self._drawn_width = canvas.width
        status = self._status(canvas)
        below = self._controls(canvas, room - 1 - len(status)) + status
        height = max(0, room - 1 - len(below))
        body = self.viewport.visible(height)
        body += [Text()] * (height - len(body) if self.is_full else 0)
        return [self._title_row(canvas, self.viewport.position), *body, *below][:room]

    def _title_row(self, canvas: Canvas, place: str) -> Text:
        return canvas.rule(Canvas(canvas.width - 4).row(self.title, "bold"), Text(place), "cyan")

    def _status(self, canvas: Canvas) -> list[Text]:
        if self.busy:
            return [canvas.row(self.busy, "cyan")]
        return canvas.rows(error_text(canvas, self.error)) if self.error else []

    def _controls(self, canvas: Canvas, room: int) -> list[Text]:
        return []


class Form(Dialog):
    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        verb: str,
        submit: Callable[[], None],
        body: Body = lambda _: (),
    ) -> None:
        super().__init__(title, body, {"enter": (verb, submit)})
        self.on_change: Callable[[], None] = lambda: None
        self.takes_text = True
        self.fields = fields
        self.focus = 0

    def press(self, key: str) -> None:
        steps = {"tab": 1, "down": 1, "shift+tab": -1, "up": -1}
        if self.busy or key in ("enter", "pageup", "pagedown"):
            super().press(key)
        elif key in steps:
            self.focus = (self.focus + steps[key]) % len(self.fields)
        else:
            self.fields[self.focus].press(key)
            self.on_change()

    def paste(self, text: str) -> None:
        if not self.busy:
            self.fields[self.focus].insert(text)
            self.on_change()

    def hints(self) -> list[Hint]:
        if self.busy:
            return [("Esc", "close")]
        moving = [("Tab", "next field")] if len(self.fields) > 1 else []
        scrolling = [("PgUp PgDn", "scroll")] if self.viewport.position else []
        submitting = ("Enter", self.offers["enter"][0])
        return [submitting, *moving, ("Ctrl-J", "new line"), *scrolling, ("Esc", "cancel")]

    def _controls(self, canvas: Canvas, room: int) -> list[Text]:
        """If the fields do not all fit, the first ones make way for the one with the focus."""
        rows, room = laid_out(canvas, self.fields, self.focus), max(1, room)
        if len(rows) <= room:
            return rows
        at = next(index for index, row in enumerate(rows) if row.plain.startswith("›"))
        top = max(0, min(at - room // 2, len(rows) - room))
        return rows[top : top + room]
