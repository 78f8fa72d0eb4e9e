"""Prints the demo at a readable pace, and checks each claim that it makes."""

import contextlib
import select
import signal
import sys
import termios
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from nucleic.api import NucleicError
from nucleic.cli.output.screen import Screen

Found = TypeVar("Found")

_BEAT_S = 0.3
_PATIENCE_S = 60.0
_POLL_S = 0.02
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stopped(Exception):
    """A signal came, and the demo has reached a point where it can clean up."""


class DemoPrinter:
    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self.signal: int | None = None

    @contextlib.contextmanager
    def deferring_signals(self) -> Iterator[None]:
        """Records signals for later. Acting on one at once could strand a process in mid-start."""

        def note(number: int, _: object) -> None:
            self.signal = number

        before = {number: signal.signal(number, note) for number in _SIGNALS}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def chapter(self, title: str) -> None:
        self.pause()
        self.screen.line("\n" + self.screen.paint(title, "bold"))

    def say(self, text: str, style: str = "") -> None:
        self.screen.line("  " + self.screen.paint(text, style))

    def quote(self, speaker: str, style: str, text: str) -> None:
        self.screen.line(
            f"  {self.screen.paint(f'{speaker:<10} │', style)} {self.screen.paint(text)}"
        )

    def claim(self, is_true: bool, text: str) -> None:
        if not is_true:
            raise _failed(f"this did not hold: {text}")
        self.screen.line(f"  {self.screen.paint('✓', 'green')} {self.screen.paint(text)}")

    def pause(self, beats: int = 1) -> None:
        """Pauses for the reader, on a terminal only. Raises Stopped if a signal has come."""
        self._heed_signal()
        for _ in range(beats):
            if self.screen.is_terminal:
                time.sleep(_BEAT_S)

    def agrees(self, question: str) -> bool:
        """Asks a yes-or-no question, where Enter alone is yes. Keys typed earlier are discarded."""
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        self.screen.write(f"\n{self.screen.paint(question, 'bold')} [Y/n] ")
        while not select.select([sys.stdin], [], [], _POLL_S)[0]:
            self._heed_signal()
        line = sys.stdin.readline()
        return bool(line) and line.strip().lower() in ("", "y", "yes")

    def until(self, what: str, look: Callable[[], Found | None], poll_s: float = _POLL_S) -> Found:
        deadline = time.monotonic() + _PATIENCE_S
        while True:
            self._heed_signal()
            if found := look():
                return found
            if time.monotonic() > deadline:
                raise _failed(f"it waited {_PATIENCE_S:.0f} s for {what}.")
            time.sleep(poll_s)

    def _heed_signal(self) -> None:
        if self.signal is not None:
            raise Stopped


def _failed(why: str) -> NucleicError:
    return NucleicError(
        "demo_failed", f"The demo failed, because {why}", "report this, with the output above"
    )
