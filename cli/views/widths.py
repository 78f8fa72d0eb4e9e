"""Measures text in terminal columns. `ls` cannot afford to import a library for it."""

import unicodedata

from nucleic.core.text.display import one_line, printable


def columns(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_columns_of, text))


def fit(text: str, width: int | None) -> str:
    """One printable line that is at most `width` columns wide."""
    text = one_line(printable(text[:4000]), 500)
    if width is None or columns(text) <= width:
        return text
    used = 0
    for index, char in enumerate(text):
        used += _columns_of(char)
        if used >= width:
            return text[:index] + "…" * (width > 0)
    return text


def wrapped(line: str, width: int | None) -> list[str]:
    """Breaks a line at the edge, keeping every character."""
    if width is None or not line:
        return [line]
    if line.isascii():
        return [line[start : start + width] for start in range(0, len(line), width)]
    pieces, start, used = [], 0, 0
    for index, char in enumerate(line):
        if used + _columns_of(char) > width:
            pieces.append(line[start:index])
            start, used = index, 0
        used += _columns_of(char)
    return [*pieces, line[start:]]


def _columns_of(char: str) -> int:
    if char == "\ufe0f":  # Turns the narrow symbol before it into a wide emoji.
        return 1
    if unicodedata.category(char) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1
