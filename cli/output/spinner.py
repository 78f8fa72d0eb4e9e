"""Says what a command is waiting for, on a terminal."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator

from nucleic.cli.output.screen import Screen
from nucleic.cli.views.widths import fit
from nucleic.core.errors import NucleicError

FRAME_S = 0.1
_QUIET_S = 0.3  # A quick command shows no spinner at all.


def frame(screen: Screen) -> str:
    frames = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏" if "utf" in (screen.stream.encoding or "").lower() else "|/-\\"
    return frames[int(time.monotonic() / FRAME_S) % len(frames)]


def timed(screen: Screen, label: str) -> contextlib.AbstractContextManager[None]:
    began = time.monotonic()
    return spinning(screen, lambda: f"{label} ({time.monotonic() - began:.0f} s)")


@contextlib.contextmanager
def spinning(screen: Screen, label: Callable[[], str]) -> Iterator[None]:
    if not screen.is_terminal or os.environ.get("TERM") == "dumb":
        yield
        return
    done = threading.Event()

    def spin() -> None:
        done.wait(_QUIET_S)
        while not done.wait(FRAME_S):
            with contextlib.suppress(NucleicError):  # The command itself will report it.
                text = fit(
                    f"{frame(screen)} {screen.progress or label()}", (screen.width or 80) - 1
                )
                screen.transient(screen.paint(text, "dim"))

    thread = threading.Thread(target=spin, daemon=True)
    screen.is_spinning = True
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        screen.is_spinning, screen.progress = False, None
        screen.transient("")
