"""Orders matches, best first.

FTS5's `bm25` reads every match of every word to learn how rare the word is, which is too slow for
a common one. Every hit has all the words, so this keeps only the other part of that formula: how
often the words occur, for the length of the text.
"""

from collections.abc import Iterable, Sequence

from nucleic.operations.search.terms import Term
from nucleic.store.search.queries import Found
from nucleic.store.search.words import folded

_SATURATION = 1.2  # BM25's k1.
_LENGTH_WEIGHT = 0.75  # BM25's b.
_USUAL_CHARS = 200
_PROMPT_FACTOR = 1.1  # People best remember what they wrote themselves.


def best_first(matches: Iterable[Found], terms: Sequence[Term]) -> list[Found]:
    """Those that have the text as it was typed come first. Among equals, the newest does."""
    typed = " ".join(term.typed for term in terms)

    def merit(found: Found) -> tuple[bool, float, str, int]:
        text = folded(found.start)
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(text) / _USUAL_CHARS)
        counts = (text.count(term.typed) or 1 for term in terms)
        score = sum(count / (count + damping) for count in counts) / len(terms)
        score *= _PROMPT_FACTOR if found.kind == "prompt_queued" else 1
        return typed in text, round(score, 2), found.time, found.seq

    return sorted(matches, key=merit, reverse=True)
