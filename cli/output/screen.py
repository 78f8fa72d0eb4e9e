"""One output stream: whether it is a terminal, how wide, and the one way to colour text."""

import codecs
import errno
import io
import json
import os
import select
import threading
from typing import Self, TextIO

from nucleic.core.errors import NucleicError
from nucleic.core.text.display import printable

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35}
_CODES |= {"cyan": 36, "reverse": 7}
_ASCII = dict(zip("●•✓✗›→…·─━│▌╭╰", "**+x>>~---||++", strict=True))
_ERASE_ROW, _UP = "\r\x1b[K", "\x1b[A"


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """For a locale that lacks a character: our own symbols get a likeness, the rest an escape."""
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_ASCII.get(c) or c.encode("unicode_escape").decode() for c in lacking), error.end


codecs.register_error("nucleic", _spell_out)


class Screen:
    """Once the reader has gone, writes are dropped, so that a command still finishes its job."""

    def __init__(self, stream: TextIO, *, colour: bool = False) -> None:
        self.stream = stream
        self._beside: Screen | None = None
        self.colour = colour
        self.is_terminal = stream.isatty()
        self.is_spinning = False
        self.progress: str | None = None  # The spinner shows this in place of its own label.
        self._is_abandoned = False
        self._transient_rows = 0
        self._lock = threading.RLock()

    @classmethod
    def of(cls, stream: TextIO | None, *, beside: "Screen | None" = None) -> Self:
        """If `beside` is a terminal too, its transient rows are erased before each write here."""
        if stream is None:  # The descriptor was closed before we started.
            return cls(open(os.devnull, "w", encoding="utf-8", errors="replace"))
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="nucleic")
        wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        screen = cls(stream, colour=wanted and stream.isatty())
        if beside is not None and beside.is_terminal:
            screen._beside, screen._lock = beside, beside._lock
        return screen

    @property
    def width(self) -> int | None:
        """None off a terminal, where nothing is cut to fit."""
        return (self._size().columns or 80) if self.is_terminal else None

    @property
    def height(self) -> int:
        return self._size().lines or 24

    @property
    def is_closed(self) -> bool:
        """Also tells when nothing has been written since the reader left."""
        poller = select.poll()
        poller.register(self.stream, 0)
        gone = select.POLLERR | select.POLLHUP
        return self._is_abandoned or any(flags & gone for _, flags in poller.poll(0))

    def paint(self, text: str, style: str = "") -> str:
        """Makes any text safe to write. `style` is words such as "bold red"."""
        text = printable(text)
        if not (self.colour and style and text):
            return text
        return f"\x1b[{';'.join(str(_CODES[word]) for word in style.split())}m{text}\x1b[0m"

    def line(self, painted: str = "") -> None:
        self.write(painted + "\n")

    def json(self, value: object) -> None:
        self.line(json.dumps(value))  # All ASCII, so that no locale or terminal can alter it.

    def transient(self, painted: str) -> None:
        """Shows rows, each of which must fit the width, until the next write."""
        with self._lock:
            self.write(painted)
            self._transient_rows = painted.count("\n") + 1 if painted else 0

    def write(self, data: str | bytes) -> None:
        with self._lock:
            if self._beside is not None:
                self._beside.transient("")
            try:
                if rows := self._transient_rows:
                    self._transient_rows = 0
                    self._write(_UP.join([_ERASE_ROW] * rows))
                self._write(data)
            except OSError as error:
                self.abandon()
                if error.errno != errno.EPIPE and not self.is_terminal:
                    raise NucleicError(
                        "output_failed",
                        f"The output could not be written: {error.strerror}.",
                        "send it somewhere else",
                    ) from None

    def abandon(self) -> None:
        """Python flushes again as it exits, and would complain."""
        self._is_abandoned = True
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), self.stream.fileno())

    def _size(self) -> os.terminal_size:
        try:
            return os.get_terminal_size(self.stream.fileno())
        except OSError:
            return os.terminal_size((0, 0))

    def _write(self, data: str | bytes) -> None:
        if isinstance(data, bytes):
            self.stream.buffer.write(data)
        else:
            self.stream.write(data)
        self.stream.flush()
