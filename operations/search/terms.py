"""Turns the text that the user typed into the terms that a hit must have."""

from typing import NamedTuple

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.text.display import one_line
from nucleic.store.search import words

TEXT_CHARS_MAX = 1_000


class Term(NamedTuple):
    """What was typed between two spaces, such as a word, an identifier or a path."""

    typed: str  # Without case and accents.
    words: list[str]  # A hit has these in a row.


def terms_of(text: str) -> list[Term]:
    if len(text) > TEXT_CHARS_MAX:
        raise bad_search(
            f"The text to search for has {len(text):,} characters, and the limit is "
            f"{TEXT_CHARS_MAX:,}.",
            "search for a few of its words",
        )
    line = words.plain_line(text)
    terms = [Term(words.folded(typed), words.words(typed)) for typed in line.split()]
    if not any(term.words for term in terms):
        raise bad_search(
            f"{one_line(line, 40)!r} cannot be searched for, because it has no letter or digit."
            if line
            else "There is no text to search for.",
            "give at least one word; punctuation and symbols are not searched",
        )
    return [term for term in terms if term.words]


def bad_search(message: str, fix: str) -> NucleicError:
    return NucleicError("bad_search", message, fix, Exit.USAGE)
