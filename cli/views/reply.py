"""A reply as it grows. Each part is printed once, whether it came as deltas or as a message."""

from nucleic.cli.output.screen import Screen
from nucleic.cli.views import markdown

_DRAFT_CHARS_MAX = 3_000


class Reply:
    """One reply. A terminal gets it as Markdown, block by block, and a pipe gets it as sent."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._printed: list[str] = []
        self._waiting: list[str] = []

    @property
    def has_printed(self) -> bool:
        return bool(self._printed)

    def add(self, delta: str) -> None:
        self._waiting.append(delta)

    def take_settled(self) -> str:
        text = "".join(self._waiting)
        length = self._settled_length(text)
        self._waiting = [text[length:]]
        shown = self._shown(text[:length])
        if length:
            self._printed.append(text[:length])
        return shown

    def take_rest(self, message: str | None = None) -> str:
        """Ends the reply, and returns what is not printed yet.

        With no message, the reply was cut off and its deltas are all there is.
        """
        printed = "".join(self._printed)
        if message is None:
            rest = "".join(self._waiting)
        # Above 0 if following began in the middle of the reply.
        elif (start := message.find(printed)) >= 0:
            rest = message[start + len(printed) :]
        else:
            rest = "" if message.strip() == printed.strip() else "\n" + message
        shown = self._shown(rest)
        self._printed, self._waiting = [], []
        return shown

    def draft(self) -> str:
        text = "".join(self._waiting)
        if len(text) > _DRAFT_CHARS_MAX:
            return self._screen.paint(text[-_DRAFT_CHARS_MAX:]).expandtabs(4)
        return self._shown(text).rstrip("\n")

    def _settled_length(self, text: str) -> int:
        if not self._screen.is_terminal:
            return len(text)
        if len(text) > markdown.CHARS_MAX:  # Too long to be styled anyway, so keep memory flat.
            return (text.rfind("\n") + 1) or (text.rfind(" ") + 1) or len(text)
        return markdown.settled_length(text)

    def _shown(self, text: str) -> str:
        if self._screen.width is None:
            return self._screen.paint(text)
        if not text.strip():
            return ""
        block = markdown.rendered(text, self._screen.width, colour=self._screen.colour)
        return ("\n" if self._printed else "") + block + "\n"
