"""Reads all that a session's `setup`, `teardown` or `check` printed, a page at a time."""

import codecs
from typing import get_args

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import MIB
from nucleic.core.transcript.events import ScriptOutput
from nucleic.operations.sessions import reading
from nucleic.operations.sessions.results import OutputPage, Script
from nucleic.store.home import SessionFolder

_PAGE_BYTES = 1 * MIB


def page(folder: SessionFolder, script: Script, offset: int) -> OutputPage:
    if script not in get_args(Script) or offset < 0:
        raise NucleicError(
            "bad_argument",
            f"There is no output of {script!r} at offset {offset}.",
            f"name one of {', '.join(get_args(Script))}, and an offset of 0 or more",
            Exit.USAGE,
        )
    try:
        with folder.output_of(script).open("rb") as file:
            file.seek(offset)
            data = file.read(_PAGE_BYTES)
    except FileNotFoundError:
        data = _from_transcript(folder, script)[offset : offset + _PAGE_BYTES]
    is_last = len(data) < _PAGE_BYTES
    text, used = codecs.utf_8_decode(data, "replace", is_last)  # A page ends on a whole character.
    return OutputPage(text=text, next_offset=None if is_last else offset + used)


def _from_transcript(folder: SessionFolder, script: Script) -> bytes:
    """Reads the output from the transcript. An old release or a full disk leaves no log file."""
    events = (record.event for record in reading.events(folder, 0))
    texts = (
        each.text for each in events if isinstance(each, ScriptOutput) and each.script == script
    )
    return "".join(texts).encode(errors="replace")
