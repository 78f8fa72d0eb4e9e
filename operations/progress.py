"""Tells the user what a command is doing, if the command takes long."""

import contextlib
import threading
from collections.abc import Iterator

from nucleic.operations.caller import Caller

QUIET_S = 3.0


@contextlib.contextmanager
def announced(caller: Caller, text: str) -> Iterator[None]:
    timer = threading.Timer(QUIET_S, caller.notify, [text])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
