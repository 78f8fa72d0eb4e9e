"""Ids, and names that are safe as a branch, a folder and a command-line argument."""

import base64
import hashlib
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import NAME_CHARS_MAX

BRANCH_PREFIX = "nucleic"

_SLUG_WORDS_MAX = 4
_SLUG_CHARS_MAX = 28
_NAME_BYTES_MAX = 200  # A file name takes 255, and git adds ".lock".
_FILLER = frozenset({"a", "an", "the", "please", "to", "of", "in", "for", "and"})


def session_id(command_id: str) -> str:
    """Derived, so that a retried `run` finds the session that it already made."""
    return base64.b32encode(hashlib.sha256(command_id.encode()).digest()).decode().lower()[:10]


def slug(prompt: str) -> str:
    text = unicodedata.normalize("NFKC", prompt[:1000]).lower()
    words = "".join(char if _is_word_char(char) else " " for char in text).split()
    words = [word for word in words if word[0].isalnum()]
    telling = [word for word in words if word not in _FILLER] or words
    return "-".join(telling[:_SLUG_WORDS_MAX])[:_SLUG_CHARS_MAX].strip("-") or "session"


def check_label(label: str, option: str) -> None:
    """For what the user types as `--name` or `--group`."""
    if not (
        0 < len(label) <= NAME_CHARS_MAX
        and label[0].isalnum()
        and all(_is_word_char(char) or char in "._-" for char in label)
        and len(label.encode()) <= _NAME_BYTES_MAX
        and not re.search(r"\.\.|\.$|\.lock$", label)
    ):
        raise NucleicError(
            "bad_name",
            f"{label[:100]!r} cannot be used for {option}: it takes up to {NAME_CHARS_MAX} "
            "letters, digits, '-', '_' and '.', starts with a letter or digit, "
            "and must be valid as a git branch.",
            f"{option} {slug(label)}",
            Exit.USAGE,
        )


def variants(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in itertools.count(2))


def branch_for(name: str, branches: Collection[str], folder: str = BRANCH_PREFIX) -> str | None:
    """None if it is taken. Git cannot hold both `a` and `a/b`, and macOS ignores case."""
    taken = {branch.casefold() for branch in branches}
    prefix = next(prefix for prefix in variants(folder) if prefix not in taken)
    branch = f"{prefix}/{name}"
    folded = branch.casefold()
    collides = any(other == folded or other.startswith(f"{folded}/") for other in taken)
    return None if collides else branch


def _is_word_char(char: str) -> bool:
    return char.isalnum() or unicodedata.category(char) in ("Mn", "Mc")
