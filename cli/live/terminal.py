"""Draws the bottom of the terminal, under the printed text: a draft, a status row and input."""

import io
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass

from prompt_toolkit import ANSI, Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import (
    BufferControl,
    ConditionalContainer,
    FormattedTextControl,
    HSplit,
    Layout,
    Window,
)
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output

from nucleic.cli.output.screen import Screen


@dataclass(frozen=True)
class InputLine:
    prompt: str  # Already styled with ANSI codes.
    on_enter: Callable[[str], None]


class Terminal:
    """The live view's terminal.

    While there is no input line, keys are discarded unless they detach.
    """

    def __init__(self, screen: Screen) -> None:
        if isinstance(sys.stdin, io.TextIOWrapper) and sys.stdin.encoding == "ascii":
            sys.stdin.reconfigure(encoding="utf-8")  # An unset locale must not garble typed text.
        self._screen = screen
        self._line: InputLine | None = None
        self._rows = ""
        self._buffer = Buffer(read_only=Condition(lambda: self._line is None))
        output = Vt100_Output.from_pty(screen.stream, term=os.environ.get("TERM"))
        # Cursor position reports are not needed, and a late one would reach the shell as input.
        output.enable_cpr = False
        self.app: Application[None] = Application(
            self._layout(),
            key_bindings=self._keys(),
            output=output,
            color_depth=ColorDepth.DEPTH_4_BIT if screen.colour else ColorDepth.DEPTH_1_BIT,
            erase_when_done=True,
        )

    @property
    def typed(self) -> str:
        return self._buffer.text

    def print(self, painted: str) -> None:
        """Prints above the input line. `run_in_terminal` would garble what is typed meanwhile."""
        if painted:
            self.app.renderer.erase()
            self._screen.write(painted)
            self.app.invalidate()

    def show(self, draft: str, status: str) -> None:
        shown = f"{draft}\n\n{status}" if draft else f"\n{status}"
        if shown != self._rows:
            self._rows = shown
            self.app.invalidate()

    def set_line(self, line: InputLine | None) -> None:
        """Replaces the input line, and discards what was typed into the old one."""
        self._line = line
        self._buffer.reset()
        self.app.invalidate()

    def put_back(self, text: str) -> None:
        self._buffer.insert_text(text)

    def take_typed_keys(self) -> None:
        """Processes every key that has already been typed, so that the current line gets it."""
        while keys := self.app.input.read_keys():
            self.app.key_processor.feed_multiple(keys)
            self.app.key_processor.process_keys()

    def close(self) -> None:
        if self.app.is_running and not self.app.is_done:
            self.app.exit()

    def _layout(self) -> Layout:
        above = Window(
            FormattedTextControl(lambda: self._styled(self._rows)), dont_extend_height=True
        )
        line = Window(
            BufferControl(self._buffer),
            get_line_prefix=self._prefix,
            wrap_lines=True,
            dont_extend_height=True,
        )
        has_line = Condition(lambda: self._line is not None)
        return Layout(HSplit([above, ConditionalContainer(line, has_line)]), focused_element=line)

    def _prefix(self, line_number: int, wraps: int) -> ANSI:
        if line_number or wraps or self._line is None:
            return ANSI("  ")
        return self._styled(self._line.prompt)

    def _styled(self, painted: str) -> ANSI:
        """Encodes text as the screen does.

        Otherwise prompt_toolkit writes `?` for the characters that the locale lacks.
        """
        stream = self._screen.stream
        return ANSI(
            painted.encode(stream.encoding, stream.errors or "replace").decode(stream.encoding)
        )

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        @keys.add("enter")
        def _enter(_: KeyPressEvent) -> None:
            if self._line is not None:
                text = self._buffer.text
                self._buffer.reset()
                self._line.on_enter(text)

        @keys.add("escape", "enter")
        def _new_line(_: KeyPressEvent) -> None:
            self._buffer.insert_text("\n")

        @keys.add("c-c")
        @keys.add("<sigint>")
        @keys.add("c-d", filter=Condition(lambda: not self._buffer.text))
        def _detach(_: KeyPressEvent) -> None:
            self.close()

        @keys.add("c-z")
        def _suspend(_: KeyPressEvent) -> None:
            self.app.suspend_to_background()

        return keys
