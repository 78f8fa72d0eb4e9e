"""The file of a session's unsent comments."""

import json
from dataclasses import dataclass, field
from typing import Any

from nucleic.core.errors import NucleicError
from nucleic.store.files import DiskFull, is_out_of_room
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import review_files


@dataclass(frozen=True)
class Sending:
    """A follow-up that may have been sent. This is stored first, so that a repeat can find out."""

    command_id: str
    after_seq: int  # If the follow-up is in the transcript, it comes after this event.
    comment_ids: list[int]


@dataclass(frozen=True)
class Stored:
    comments: list[dict[str, Any]] = field(default_factory=list)
    last_id: int = 0
    sending: Sending | None = None


def read(folder: SessionFolder) -> Stored:
    try:
        fields = json.loads(folder.comments.read_bytes())
        sending = Sending(**fields["sending"]) if fields["sending"] else None
        return Stored(list(fields["comments"]), int(fields["last_id"]), sending)
    except FileNotFoundError:
        return Stored()
    except (OSError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise unreadable(folder) from None


def count(folder: SessionFolder) -> int:
    try:
        return len(read(folder).comments)
    except NucleicError:  # Listing the comments says what is wrong.
        return 0


def write(folder: SessionFolder, stored: Stored) -> None:
    """The caller holds the lock named "comments"."""
    fields = vars(stored) | {"sending": stored.sending and vars(stored.sending)}
    try:
        review_files.replace_json(folder, folder.comments, fields, durable=True)
    except OSError as error:
        if is_out_of_room(error):
            raise DiskFull from None
        raise


def unreadable(folder: SessionFolder) -> NucleicError:
    return NucleicError(
        "comments_unreadable",
        f"The comments of session {folder.id} cannot be read, so they were left as they are.",
        f"copy what you need from {folder.comments}, and then delete that file",
    )
