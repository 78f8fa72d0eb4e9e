"""The fake's own pipes."""

import contextlib
import json
import os
import threading
from typing import Any, NoReturn

WRONG_REPLY_EXIT = 3

_stdout_lock = threading.Lock()


def send(message: Any) -> None:
    write(json.dumps(message, separators=(",", ":")).encode() + b"\n")


def write(data: bytes) -> None:
    with _stdout_lock:
        _write_all(1, data)


def write_stderr(data: bytes) -> None:
    _write_all(2, data)


def die(reason: str, code: int = WRONG_REPLY_EXIT) -> NoReturn:
    """Ends the process from any thread."""
    write_stderr(f"fake agent: {reason}\n".encode(errors="replace"))
    os._exit(code)


def _write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    # An agent whose client has died works on, which is what clean-up has to cope with.
    with contextlib.suppress(BrokenPipeError, ConnectionResetError):
        while rest:
            rest = rest[os.write(descriptor, rest) :]
