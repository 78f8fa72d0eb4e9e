"""Finds the matches in a text, and cuts out the stretch that shows them best."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nucleic.operations.search.terms import Term
from nucleic.store.search import words

SNIPPET_CHARS = 160
_LEAD_CHARS = 40
_WORD_CHARS_MAX = 20  # A cut moves this far to fall between two words.
_STRETCH_CHARS = 1_000
_STRETCHES_TRIED_MAX = 3


class _Match(NamedTuple):
    start: int
    end: int
    spelling: str


def snippet_of(text: str, terms: Sequence[Term]) -> tuple[str, list[tuple[int, int]]]:
    """Returns the snippet, and the start and end of each match in it."""
    matches = _best_matches(text, terms)
    first = max(matches, key=lambda match: _shown_from(match, matches), default=_Match(0, 0, ""))
    start = max(0, min(first.start - _LEAD_CHARS, len(text) - SNIPPET_CHARS))
    end = max(start + SNIPPET_CHARS, min(first.end, first.start + SNIPPET_CHARS))
    if start:
        start = text.find(" ", start - 1, min(first.start, start + _WORD_CHARS_MAX)) + 1 or start
    last_end = max((match.end for match in matches if match.end <= end), default=end)
    space = text.rfind(" ", max(last_end, end - _WORD_CHARS_MAX), end + 1)
    end = len(text) if end >= len(text) else space if space > 0 else end
    opening, closing = "…" * (start > 0), "…" * (end < len(text))
    shift = len(opening) - start
    ranges: list[tuple[int, int]] = []
    for match in matches:
        low, high = max(match.start, start) + shift, min(match.end, end) + shift
        if low >= high:
            continue
        if ranges and low <= ranges[-1][1]:
            earlier = ranges.pop()
            low, high = earlier[0], max(earlier[1], high)
        ranges.append((low, high))
    return opening + text[start:end] + closing, ranges


def _shown_from(first: _Match, matches: Sequence[_Match]) -> int:
    """How many different terms a snippet shows if this is its first match."""
    end = first.start + SNIPPET_CHARS - _LEAD_CHARS
    return len({match.spelling for match in matches if first.start <= match.start < end})


def _best_matches(text: str, terms: Sequence[Term]) -> list[_Match]:
    """Splitting megabytes into words is slow, so only the most promising stretches are split."""
    spellings = {words.spelling(term.words) for term in terms}
    overlap = SNIPPET_CHARS + max(len(term.typed) for term in terms)

    def promise(start: int) -> int:
        stretch = words.folded(text[start : start + _STRETCH_CHARS + overlap])
        # A term that stands as it was typed counts twice.
        return sum(
            (term.typed in stretch) + all(word in stretch for word in term.words) for term in terms
        )

    best: list[_Match] = []
    starts = sorted(range(0, len(text), _STRETCH_CHARS), key=promise, reverse=True)
    for tried, start in enumerate(starts, 1):
        found = list(_matches(text, start, start + _STRETCH_CHARS + overlap, spellings))
        best = max(best, found, key=_variety)
        if _variety(best) == len(spellings) or (best and tried >= _STRETCHES_TRIED_MAX):
            break
    return best


def _variety(matches: Sequence[_Match]) -> int:
    return len({match.spelling for match in matches})


def _matches(text: str, start: int, end: int, spellings: set[str]) -> Iterator[_Match]:
    """Finds each run of pieces that spells a term, in the order of their starts."""
    pieces = list(words.pieces(text[start:end]))
    # A piece at a cut may be half of a word. The neighbouring stretch has it whole.
    pieces = pieces[start > 0 : len(pieces) - (end < len(text))]
    for index, first in enumerate(pieces):
        for spelling in spellings:
            spelled, last = first.folded, index
            while spelled != spelling and spelling.startswith(spelled) and last + 1 < len(pieces):
                last += 1
                spelled += pieces[last].folded
            if spelled == spelling:
                yield _Match(start + first.start, start + pieces[last].end, spelling)
