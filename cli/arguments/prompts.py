"""Takes a prompt from the command line or from stdin."""

import os
import sys

from nucleic.cli.invocation import Invocation
from nucleic.core.errors import NucleicError
from nucleic.core.limits import PROMPT_BYTES_MAX
from nucleic.core.text.decoding import decode_text

# UTF-32 with CRLF can be eight times the size of the same text as it is stored.
_STDIN_BYTES_MAX = 8 * PROMPT_BYTES_MAX + 4


def read_prompt(call: Invocation, argument: str) -> str:
    if argument == "-":
        return _decoded(_read_stdin(call), "from stdin")
    try:
        argument.encode()
    except UnicodeEncodeError:  # The locale could not read it, but it may well be UTF-8.
        return _decoded(os.fsencode(argument), "on the command line")
    return argument


def _read_stdin(call: Invocation) -> bytes:
    if sys.stdin is None:
        return b""
    if sys.stdin.isatty():
        call.tell("Type the prompt, and end it with Ctrl-D on a line of its own.")
    data = sys.stdin.buffer.read(_STDIN_BYTES_MAX + 1)
    if len(data) > _STDIN_BYTES_MAX:
        from nucleic.core.session.admission import prompt_too_large

        raise prompt_too_large()
    return data


def _decoded(data: bytes, source: str) -> str:
    try:
        return decode_text(data)
    except ValueError as error:
        raise NucleicError(
            "bad_encoding",
            f"The prompt {source} cannot be read: {error}.",
            "save it as UTF-8, or convert it, such as with: iconv -f WINDOWS-1252 -t UTF-8",
        ) from None
