"""Shows how several things are getting on: redrawn on a terminal, and line by line elsewhere."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from nucleic.cli.output.screen import Screen
from nucleic.core.errors import NucleicError

_LOOK_S = 0.3


@dataclass(frozen=True)
class Frame:
    rows: str  # For a terminal. They are painted, and fit its width.
    lines: Mapping[str, str]  # For anywhere else. Each is printed when it differs from the last.


def can_redraw(screen: Screen) -> bool:
    return screen.is_terminal and os.environ.get("TERM") != "dumb"


@contextlib.contextmanager
def showing(screen: Screen, look: Callable[[], Frame]) -> Iterator[None]:
    done, printed = threading.Event(), dict[str, str]()

    def show() -> None:
        with contextlib.suppress(NucleicError):  # The command itself will report it.
            frame = look()
            if done.is_set() and (can_redraw(screen) or threading.current_thread() is thread):
                return
            if can_redraw(screen):
                # A row that has scrolled off the screen could not be erased.
                screen.transient("\n".join(frame.rows.split("\n")[: screen.height - 1]))
                return
            for key, line in frame.lines.items():
                if printed.get(key) != line:
                    printed[key] = line
                    screen.line(screen.paint(line))

    def keep_showing() -> None:
        while not done.is_set():
            show()
            done.wait(_LOOK_S)

    thread = threading.Thread(target=keep_showing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(1.0)  # A host that has gone silent must not hold up Ctrl-C.
        screen.transient("")
    if not can_redraw(screen):
        show()
