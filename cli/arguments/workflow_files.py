"""Reads a workflow file, or stdin, on this machine, and writes a drafted one."""

import contextlib
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nucleic.cli.invocation import Invocation
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import CONFIG_BYTES_MAX
from nucleic.core.text.decoding import decode_text
from nucleic.core.text.jsonlines import well_formed


@dataclass(frozen=True)
class Source:
    text: str
    file: str | None  # It is absolute only if the service may read it again.


@contextlib.contextmanager
def opened(call: Invocation, argument: str) -> Iterator[Source]:
    """Errors about a text that has no file are reworded, so that they name none."""
    text, file = _text(call, argument), _name(call, argument)
    try:
        yield Source(text, file)
    except NucleicError as error:
        if error.code != "bad_workflow" or file is not None:
            raise
        message = f"Cannot use {_called(argument)}: {error.message.partition(': ')[2]}"
        raise NucleicError(error.code, message, error.fix.partition(": $EDITOR")[0]) from None


def require_free(path: str) -> None:
    if os.path.lexists(path):
        message = f"{path} exists already, and a draft never replaces a file."
        raise NucleicError("file_exists", message, "give another --output", Exit.REFUSED)
    if not path or not os.access(folder := os.path.dirname(path) or ".", os.W_OK):
        cause = f"{folder} is missing or cannot be written to" if path else "its name is empty"
        message = f"The draft could not be saved, because {cause}."
        raise NucleicError("output_failed", message, "give another --output")


def write_new(path: str, text: str) -> None:
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        message = f"The draft could not be saved as {path}: {error.strerror}."
        raise NucleicError("output_failed", message, "save it from the output above") from None


def _name(call: Invocation, argument: str) -> str | None:
    if argument == "-" or not os.path.isfile(argument) or argument.startswith("/dev/"):
        return None
    path = Path(argument).absolute()
    whole = str(path.parent.resolve() / path.name)
    if call.host is None and well_formed(whole) == whole:
        return whole
    return well_formed(os.path.relpath(whole))


def _text(call: Invocation, argument: str) -> str:
    try:
        data = _bytes(call, argument)
    except FileNotFoundError:
        fix = 'check the path, or have a file proposed with: nucleic workflow draft "your goal"'
        raise _unusable(argument, "there is no such file", fix) from None
    except OSError as error:
        raise _unusable(argument, error.strerror or "", "name a file that you can read") from None
    if len(data) > CONFIG_BYTES_MAX:
        cause = f"it is over the limit of {CONFIG_BYTES_MAX:,} bytes"
        raise _unusable(argument, cause, "move long texts to files that the prompts name")
    try:
        text = decode_text(data) if data else ""
    except ValueError as error:
        raise _unusable(argument, str(error), "save it as UTF-8") from None
    if not text.strip():
        raise _unusable(argument, "it is empty", "write a [[task]] with a name and a prompt")
    return text


def _bytes(call: Invocation, argument: str) -> bytes:
    if argument != "-":
        with open(argument, "rb") as file:
            return file.read(CONFIG_BYTES_MAX + 1)
    if sys.stdin is None:
        return b""
    if sys.stdin.isatty():
        call.tell("Type the workflow, and end it with Ctrl-D on a line of its own.")
    return sys.stdin.buffer.read(CONFIG_BYTES_MAX + 1)


def _called(argument: str) -> str:
    return "the workflow from stdin" if argument == "-" else argument


def _unusable(argument: str, cause: str, fix: str) -> NucleicError:
    return NucleicError("bad_workflow", f"Cannot use {_called(argument)}: {cause}.", fix)
