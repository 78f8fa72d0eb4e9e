"""A session's events as a conversation that a person can read."""

from nucleic.cli.screen import Screen
from nucleic.cli.views.entries import entry_text
from nucleic.cli.views.reply import Reply
from nucleic.cli.views.widths import columns, wrapped
from nucleic.core import events as e
from nucleic.core.text import printable

_DRAFT_ROWS_MAX = 12


class Conversation:
    """Each method returns the text to print next, which is often none."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._reply = Reply(screen)
        self._last_block: str | None = None
        self._is_mid_line = False

    def feed(self, event: e.Event) -> str:
        match event:
            case e.TextDelta(subagent=None):
                self._reply.add(event.text)
                return ""
            case e.Message(subagent=None):
                return self.end_reply(event.text)
            case e.TurnFinished() | e.WorkerStarted() | e.AgentExited():
                return self.end_reply() + self._entry(event)
            case _:
                return self._entry(event)

    def catch_up(self) -> str:
        """What has settled of the reply under way. For a follower, after each batch."""
        goes_on = self._reply.has_printed
        return self._of_reply(self._reply.take_settled(), goes_on)

    def end_reply(self, message: str | None = None) -> str:
        goes_on = self._reply.has_printed
        return self._of_reply(self._reply.take_rest(message), goes_on) + self._end_line()

    def draft(self) -> str:
        """The last rows of what is not printed yet, for a view that can redraw them."""
        if not (draft := self._reply.draft()):
            return ""
        if self._last_block and not self._reply.has_printed:
            draft = "\n" + draft
        rows = [row for line in draft.split("\n") for row in _rows(line, self._screen.width)]
        return "\n".join(rows[-max(1, min(_DRAFT_ROWS_MAX, self._screen.height - 6)) :])

    def _of_reply(self, text: str, goes_on: bool) -> str:
        if not text:
            return ""
        opening = "" if goes_on and self._last_block == "reply" else self._open("reply")
        self._is_mid_line = not text.endswith("\n")
        return opening + text

    def _entry(self, event: e.Event) -> str:
        text = entry_text(self._screen, event)
        if text is None:
            return ""
        is_prompt = isinstance(event, e.PromptQueued) and event.origin == "user"
        return self._open("prompt" if is_prompt else "steps") + text + "\n"

    def _open(self, block: str) -> str:
        """A blank line parts blocks, except within a run of steps."""
        is_apart = self._last_block is not None and not self._last_block == block == "steps"
        self._last_block = block
        return self._end_line() + "\n" * is_apart

    def _end_line(self) -> str:
        was_mid_line, self._is_mid_line = self._is_mid_line, False
        return "\n" * was_mid_line


def _rows(line: str, width: int | None) -> list[str]:
    """Styled lines come wrapped already."""
    plain = printable(line).expandtabs()
    return [line] if width is None or columns(plain) <= width else wrapped(plain, width)
