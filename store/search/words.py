"""Splits text into the words that are indexed and searched for.

SQLite's own tokenizers cannot split camelCase, or find one or two characters in unspaced text. So
the words are made here, and SQLite only splits them at spaces. A change to the words that a text
gives needs a new `database.FORMAT`.
"""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from nucleic.core.text.display import printable

# No text gives this word, so a phrase cannot match across it.
_BREAK = "·"
_JOINED_PARTS_MAX = 6
_IDENTIFIER_CHARS_MAX = 100  # A longer word is encoded data, whose parts mean nothing.
_CACHED_WORDS = 50_000

# Thai, Lao, Myanmar, Khmer, Korean, Japanese and Chinese. Each of their characters counts as a
# word, and a search for several characters looks for them in a row.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3041-\u309a\u309d-\u309f"
    "\u30a1-\u30fa\u30fc-\u30ff\u3131-\u318e\u31f0-\u31ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U0003ffff"
)
# These combine with the character before them, as in the file names that macOS gives.
_UNSPACED_MARKS = "\u1160-\u11ff\u3099\u309a\uff9e\uff9f"
_ACCENTS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u1ab0-\u1aff\u1dc0-\u1dff"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # `\w` leaves out the vowel signs of these scripts.

_ASCII_WORD = re.compile("[A-Za-z0-9]+")
_ACCENT = re.compile(f"[{_ACCENTS}]")
_CHARACTER = re.compile(f".[{_UNSPACED_MARKS}]*")
_PART_START = re.compile("(?<=[^A])A|(?<=A)A(?=a|s[as])")  # In a word's shape: see `_parts`.
# Unicode does not treat the strokes and ligatures of these letters as accents.
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}


class Piece(NamedTuple):
    """A word, or a part of an identifier, with its place in the text."""

    folded: str
    start: int
    end: int


def plain_line(text: str) -> str:
    """The text as one line that is safe for a terminal."""
    line = " ".join(text.replace("\0", " ").split())
    return line if line.isprintable() else " ".join(printable(line).split())


def folded(text: str) -> str:
    """The text without case, accents, or differences of width."""
    if text.isascii():
        return text.lower()
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    for letter, plain in _PLAIN_LETTERS.items():
        text = text.replace(letter, plain)
    return unicodedata.normalize("NFC", text)


def words(text: str) -> list[str]:
    """The folded words of the text, in order. They never depend on its case."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    found: list[str] = []
    follows_unspaced = False
    for unspaced, word in _runs().findall(text):
        if unspaced:
            found += [_BREAK] * follows_unspaced
            found += map(_folded_word, _CHARACTER.findall(unspaced))
        else:
            found.append(_folded_word(word))
        follows_unspaced = bool(unspaced)
    return list(filter(None, found))


def indexed_form(text: str) -> str:
    """The words of the text, followed by the parts of its camelCase identifiers."""
    spaced = _ASCII_WORD.findall(text) if text.isascii() else [w for _, w in _runs().findall(text)]
    mixed = (word for word in spaced if not word[1:].islower())
    return " ".join([*words(text), *filter(None, map(_indexed_parts, mixed))])


def pieces(text: str) -> Iterator[Piece]:
    """The smallest units of the text that a search can match."""
    for run in (_ASCII_WORD if text.isascii() else _runs()).finditer(text):
        start = run.start()
        for part in _CHARACTER.findall(run[0]) if run.lastgroup == "unspaced" else _parts(run[0]):
            yield Piece(_folded_word(part), start, start + len(part))
            start += len(part)


def spelling(phrase: list[str]) -> str:
    """What the `pieces` of a match for the phrase spell when they are joined."""
    return "".join(word for word in phrase if word != _BREAK)


@functools.cache
def _runs() -> re.Pattern[str]:
    """It takes milliseconds to compile, and ASCII text does not need it."""
    return re.compile(
        f"(?P<unspaced>[{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]+|[{_ACCENTS}{_INDIC}]+)+)"
    )


@functools.lru_cache(_CACHED_WORDS)
def _folded_word(word: str) -> str:
    """Folding can give punctuation, as "⑴" gives "(1)", and no word may hold any."""
    return "".join(c for c in folded(word) if c.isalnum() or unicodedata.category(c)[0] == "M")


@functools.lru_cache(_CACHED_WORDS)
def _indexed_parts(word: str) -> str:
    """Neighbouring parts are also joined, so that "username" finds `getUserName`."""
    parts = list(map(_folded_word, _parts(word)))
    joined = [
        "".join(parts[start : start + count])
        for count in range(1, min(len(parts), _JOINED_PARTS_MAX + 1))
        for start in range(len(parts) - count + 1)
    ]
    return " ".join([_BREAK, *joined]) if joined else ""


def _parts(word: str) -> list[str]:
    """Splits `parseHTTPResponse` into three parts, but leaves `URLs` whole."""
    if len(word) > _IDENTIFIER_CHARS_MAX or word[1:].islower() or word.isupper():
        return [word]
    shape = "".join("A" if c.isupper() else c if c in "s0123456789" else "a" for c in word)
    edges = [0, *(found.start() for found in _PART_START.finditer(shape)), len(word)]
    return [word[start:end] for start, end in itertools.pairwise(edges)]
