"""A session's events as a conversation that a person can read."""

from collections.abc import Callable

from nucleic.cli.output.screen import Screen
from nucleic.cli.views import labels
from nucleic.cli.views.entries import entry_text, is_entry
from nucleic.cli.views.reply import Reply
from nucleic.cli.views.script_output import ScriptExcerpt
from nucleic.cli.views.turn_numbers import TurnCounter, TurnsBefore
from nucleic.cli.views.widths import columns, fit, wrapped
from nucleic.core.text.display import printable
from nucleic.core.text.excerpts import output_command
from nucleic.core.transcript import events as e

_DRAFT_ROWS_MAX = 12


class Conversation:
    """Renders events in order. Each method returns the text to print next, which is often empty."""

    def __init__(
        self,
        screen: Screen,
        session: str = "SESSION",
        for_host: Callable[[str], str] = str,
        turns_before: TurnsBefore = lambda: None,
    ) -> None:
        """`session` and `for_host` word the command that shows a script's omitted output."""
        self._screen, self._session, self._for_host = screen, session, for_host
        self._excerpt: ScriptExcerpt | None = None
        self._reply = Reply(screen)
        self._turns = TurnCounter(turns_before)
        self._last_block: str | None = None
        self._is_mid_line = False

    def feed(self, event: e.Event) -> str:
        if self._turns.starts_turn(event):
            return self.end_reply() + self._turn_heading(event) + self._entry(event)
        if isinstance(event, e.ScriptOutput):
            return self._add_output(event)
        if self._excerpt and (isinstance(event, e.SetupFinished) or is_entry(event)):
            return self._end_output() + self.feed(event)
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
        """Returns the finished blocks of the reply under way.

        A follower calls it after each batch.
        """
        goes_on = self._reply.has_printed
        return self._of_reply(self._reply.take_settled(), goes_on)

    def end_reply(self, message: str | None = None) -> str:
        """Returns the rest of the reply and of any script output.

        Call it after the last event too.
        """
        output, goes_on = self._end_output(), self._reply.has_printed
        return output + self._of_reply(self._reply.take_rest(message), goes_on) + self._end_line()

    def draft(self) -> str:
        """The last rows of what is not printed yet, for a view that can redraw them."""
        rows_max = max(1, min(_DRAFT_ROWS_MAX, self._screen.height - 6))
        if not (draft := self._excerpt.draft(rows_max) if self._excerpt else self._reply.draft()):
            return ""
        if self._last_block and not (self._reply.has_printed or self._excerpt):
            draft = "\n" + draft
        rows = [row for line in draft.split("\n") for row in _rows(line, self._screen.width)]
        return "\n".join(rows[-rows_max:])

    def _turn_heading(self, start: e.Event) -> str:
        """Names the turn, and the agent whose replies follow. It stands close under its prompt."""
        turns = self._turns
        # A copied turn may have been held with another agent than the one that the session has.
        agent = "copied" if getattr(start, "inherited", False) else turns.agent
        if not (title := labels.joined(f"Turn {turns.number}" if turns.number else None, agent)):
            return ""
        opening = "" if self._last_block == "prompt" else self._open("turn")
        self._last_block = "steps"
        return opening + self._screen.paint(fit(f"─ {title}", self._screen.width), "dim") + "\n"

    def _add_output(self, output: e.ScriptOutput) -> str:
        ended = ""
        if self._excerpt is None or self._excerpt.script != output.script:
            ended = self._end_output()
            command = self._for_host(output_command(self._session, output.script))
            self._excerpt = ScriptExcerpt(self._screen, output.script, command)
        return ended + self._as_steps(self._excerpt.add(output.text))

    def _end_output(self) -> str:
        excerpt, self._excerpt = self._excerpt, None
        return self._as_steps(excerpt.end()) if excerpt else ""

    def _as_steps(self, text: str) -> str:
        return text and self._open("steps") + text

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
        """Starts a block, after a blank line unless it continues a run of steps."""
        is_apart = self._last_block is not None and not self._last_block == block == "steps"
        self._last_block = block
        return self._end_line() + "\n" * is_apart

    def _end_line(self) -> str:
        was_mid_line, self._is_mid_line = self._is_mid_line, False
        return "\n" * was_mid_line


def _rows(line: str, width: int | None) -> list[str]:
    """Wraps a line that is too wide. Styled lines are wrapped already."""
    plain = printable(line).expandtabs()
    return [line] if width is None or columns(plain) <= width else wrapped(plain, width)
