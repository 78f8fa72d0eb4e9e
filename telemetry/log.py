"""This process's log. Ids, kinds, counts and codes are public; wrap all else in `Private`.

`scripts/privacy_lint.py` checks every call. No function here raises.
"""

import contextlib
import functools
import logging
import os
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from nucleic.telemetry.lines import Field, Level, Private, hash_key, open_privately, render
from nucleic.telemetry.stacks import stack_of, type_of

if TYPE_CHECKING:
    from loguru import Logger

__all__ = ["Private", "load_logger", "log", "log_failure", "log_into", "log_to", "tag_lines"]

_FILE_BYTES_MAX = 5 * 1024 * 1024
_FILES_KEPT = 3


@dataclass
class _Process:
    key: bytes = field(default_factory=lambda: os.urandom(32))
    is_open: bool = False
    tags: Mapping[str, Field] = field(default_factory=dict)
    verbose: bool = False


_process = _Process()


@functools.cache
def load_logger() -> "Logger":
    """Imports loguru, which is slow to load and which a command never uses."""
    from loguru import logger

    return logger


def log_to(path: Path) -> None:
    """Sends this process's log to `path`, with what Python or a library would print on stderr."""
    logger = load_logger()
    logger.remove()
    _process.key = hash_key(path.parent)
    with contextlib.suppress(OSError):  # A full disk must not stop a recovery.
        logger.add(
            path,
            format="{message}",
            rotation=_FILE_BYTES_MAX,
            retention=_FILES_KEPT,
            diagnose=False,  # It would print local variables.
            backtrace=False,
            catch=False,
            delay=True,
            opener=open_privately,
        )
        _process.is_open = True
    sys.excepthook = lambda _type, error, _traceback: log_failure(error)
    threading.excepthook = lambda caught: log_failure(caught.exc_value)
    sys.unraisablehook = lambda caught: _log_error("WARNING", "ignored_failure", caught.exc_value)
    logging.basicConfig(handlers=[_LibraryLines()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


def tag_lines(session: str, seq: int, *, verbose: bool) -> None:
    """Adds the session and its seq to every later line. Only a worker calls this."""
    _process.tags, _process.verbose = {"session": session, "seq": seq}, verbose


def log(happening: str, /, category: str = "process", **fields: Field) -> None:
    if _process.is_open:
        _write("INFO", category, happening, fields)


def log_into(
    path: Path, verbose: bool, happening: str, /, category: str = "session", **fields: Field
) -> None:
    """Adds a line to a session's log from a process that is not its worker. It never rotates."""
    with contextlib.suppress(Exception):
        key = hash_key(path.parent)
        line = render("INFO", category, happening, fields, key=key, verbose=verbose)
        with open(path, "ab", buffering=0, opener=open_privately) as file:
            file.write(f"{line}\n".encode())


def log_failure(error: BaseException | None) -> None:
    """Logs an exception. Its type and stack are public, but its text may quote content."""
    _log_error("ERROR", "failure", error)


def _log_error(level: Level, happening: str, error: BaseException | None) -> None:
    fields: dict[str, Field] = {"type": type_of(error), "stack": stack_of(error)}
    if error is not None and (cause := error.__cause__ or error.__context__) is not None:
        fields |= {"cause": type_of(cause), "cause_stack": stack_of(cause)}
    with contextlib.suppress(Exception):  # Even `str` can fail.
        fields["text"] = Private(str(error))
    _write(level, "process", happening, fields)


def _write(level: Level, category: str, happening: str, fields: Mapping[str, Field]) -> None:
    with contextlib.suppress(Exception):
        fields = {**_process.tags, **fields}
        # Never show private values on stderr, which all processes share.
        verbose = _process.verbose and _process.is_open
        line = render(level, category, happening, fields, key=_process.key, verbose=verbose)
        if _process.is_open:
            load_logger().log(level, line)
        else:
            os.write(2, f"{line}\n".encode())


class _LibraryLines(logging.Handler):
    """Logs libraries' messages as private. pykka, for one, logs the text of an exception."""

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(Exception):
            fields: dict[str, Field] = {"logger": record.name, "text": Private(record.getMessage())}
            if record.exc_info:
                fields["type"] = type_of(record.exc_info[1])
            _write("WARNING", "process", "library_message", fields)
