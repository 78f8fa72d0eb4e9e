"""Reads the paths of files to attach, as a person types them or drags them into a terminal."""

import os
import shlex
from urllib.parse import unquote, urlsplit

from nucleic.api import NucleicError, Upload
from nucleic.core.errors import Exit
from nucleic.core.limits import ATTACHMENTS_MAX


def paths_in(text: str) -> list[str]:
    """Terminals quote a dragged path, escape its spaces, or give it as a `file:` URL."""
    text = text.strip()
    if os.path.isfile(os.path.expanduser(text)):  # A pasted path may have bare spaces or quotes.
        return [text]
    words = split_words(text)
    return [unquote(urlsplit(word).path) if word.startswith("file:///") else word for word in words]


def split_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise NucleicError(
            "bad_path",
            "Nothing was done, because the paths have an unfinished quote or backslash.",
            "put each path that has spaces in quotes",
            Exit.USAGE,
        ) from None


def uploads_in(text: str) -> list[Upload]:
    """Reads the files from this machine, wherever their session is."""
    paths = paths_in(text)
    if len(paths) > ATTACHMENTS_MAX:
        raise NucleicError(
            "too_many_attachments",
            f"A prompt can have {ATTACHMENTS_MAX} attachments, and these are {len(paths)} paths.",
            "put each path that has spaces in quotes, or send the others with another prompt",
            Exit.USAGE,
        )
    return [Upload.from_file(path) for path in paths]
