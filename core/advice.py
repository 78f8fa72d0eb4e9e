"""An error's next step as data, so that each front end can put it in its own words."""

import shlex
from collections.abc import Callable
from typing import Any, Self


class NextCommand:
    """A Nucleic command that would help, as the words that follow `nucleic`."""

    def __init__(self, *words: object, host: str | None = None) -> None:
        self.words = tuple(map(str, words))
        self.host = host  # The machine that it must act on, where that is another one.

    def __str__(self) -> str:
        return shlex.join(["nucleic", *(["--host", self.host] if self.host else []), *self.words])


class Advice(str):
    """Text with commands in it. As a string, it is the wording for the command line."""

    parts: tuple[str | NextCommand, ...]

    def __new__(cls, *parts: str | NextCommand) -> Self:
        advice = super().__new__(cls, "".join(map(str, parts)))
        advice.parts = tuple(piece for part in parts for piece in _parts_of(part))
        return advice

    def __add__(self, more: str, /) -> "Advice":  # type: ignore[override]
        return Advice(self, more)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.parts


def reworded(advice: str, word: Callable[[NextCommand], str | NextCommand]) -> Advice:
    """The same advice, with what `word` gives in place of each command."""
    return Advice(*(part if isinstance(part, str) else word(part) for part in _parts_of(advice)))


def to_wire(advice: str) -> list[str | list[str]] | None:
    """Each command becomes a list of its words. Plain text has no parts, and gives None."""
    if not isinstance(advice, Advice):
        return None
    return [part if isinstance(part, str) else list(part.words) for part in advice.parts]


def from_wire(text: str, parts: object) -> str:
    """The advice that another process sent. A process of version 0.1 sends only its text."""
    if not isinstance(parts, list) or not all(isinstance(p, str | list) and p for p in parts):
        return text
    return Advice(*(part if isinstance(part, str) else NextCommand(*part) for part in parts))


def _parts_of(part: str | NextCommand) -> tuple[str | NextCommand, ...]:
    return part.parts if isinstance(part, Advice) else (part,)
