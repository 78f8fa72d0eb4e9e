"""Turns a word of shell source into the arguments that a program would get.

On the way a word is a pattern: a string in which each quoted character follows a backslash.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from nucleic.approvals.shell.bounds import Budget
from nucleic.approvals.shell.places import Places

_ESCAPED = re.compile(r"\\(.)", re.DOTALL)
_BRACES = re.compile(r"\\.|[{,}]", re.DOTALL)
_RANGE = re.compile(r"(\d{1,9})\.\.(\d{1,9})")


@dataclass(frozen=True)
class Word:
    text: str
    shown: str | None  # For rules. None for all but the first that one word expands to.
    known: bool = True  # If not, `text` is its source.
    single: bool = True  # If not, it may turn into any number of arguments.

    @classmethod
    def of(cls, text: str) -> "Word":
        return cls(text, text)


def quoted(text: str) -> str:
    return re.sub(r"[^\w/]", r"\\\g<0>", text)


def unquoted(pattern: str) -> str:
    return _ESCAPED.sub(r"\1", pattern)


def expand(pattern: str, source: str, cwd: str, places: Places) -> list[Word]:
    """Braces, then `~`, then file names. Where shells differ, it errs towards more matches."""
    computed = [Word(source, source, known=False, single=False)]
    texts: list[str] = []
    for choice in _choices(pattern, places.budget):
        if choice.partition("/")[0] == "~":
            choice = quoted(places.ground.user_home) + choice[1:]
        bare = _ESCAPED.sub("_", choice)
        # Another user's home, zsh's path of a program, and ranges that `_choices` leaves.
        if re.match(r"~|=\w", bare) or re.search(r"\{-?\w+\.\.-?\w+(\.\.-?\d+)?\}", bare):
            return computed
        texts += (_matches(choice, cwd, places) if _is_wild(choice) else []) or [unquoted(choice)]
    shown = texts[0] if texts == [unquoted(pattern)] else source
    return [Word(text, None if index else shown) for index, text in enumerate(texts)]


def _choices(pattern: str, budget: Budget) -> Iterator[str]:
    budget.spend(1 + len(pattern) // 32)
    opened: list[list[int]] = []
    for mark in _BRACES.finditer(pattern) if "{" in pattern else ():
        if mark[0] == "{":
            opened.append([mark.start()])
        elif mark[0] == "," and opened:
            opened[-1].append(mark.start())
        elif mark[0] == "}" and opened:
            cuts = [*opened.pop(), mark.start()]
            options = [pattern[cuts[at] + 1 : cuts[at + 1]] for at in range(len(cuts) - 1)]
            if ends := len(options) == 1 and _RANGE.fullmatch(options[0]):
                low, high = sorted((int(ends[1]), int(ends[2])))
                budget.spend(high - low)
                options = [str(number) for number in range(low, high + 1)]
            elif len(options) == 1:
                continue
            for option in options:
                yield from _choices(pattern[: cuts[0]] + option + pattern[mark.end() :], budget)
            return
    yield pattern


def _is_wild(pattern: str) -> bool:
    bare = _ESCAPED.sub("", pattern)
    return "*" in bare or "?" in bare or "]" in bare.partition("[")[2]


def _matches(pattern: str, cwd: str, places: Places) -> list[str]:
    found = ["/" if pattern.startswith("/") else ""]
    for name in filter(None, pattern.replace("\\/", "/").split("/")):
        places.budget.spend(len(found))
        found = [path for folder in found for path in _matches_in(folder, name, cwd, places)]
    exists = os.path.isdir if pattern.endswith("/") else os.path.lexists
    return [path for path in found if path and exists(os.path.join(cwd, path))]


def _matches_in(folder: str, pattern: str, cwd: str, places: Places) -> list[str]:
    if not _is_wild(pattern):
        return [os.path.join(folder, unquoted(pattern))]
    if pattern == "**":
        return [folder, *places.beneath(folder, cwd, hidden=False)]
    names = [entry.name for entry in places.entries(os.path.join(cwd, folder))]
    wide = unquoted(pattern)
    if wide.startswith("."):
        names.append("..")  # Older shells let `.*` match it.
    else:
        names = [name for name in names if not name.startswith(".")]
    return [os.path.join(folder, name) for name in names if may_match(name, wide)]


def may_match(name: str, pattern: str) -> bool:
    """Sets such as `[[:alpha:]]` and `[^a]` are not Python's, so any set matches anything."""
    start, end = pattern.find("["), pattern.rfind("]")
    if 0 <= start < end:
        pattern = pattern[:start] + "*" + pattern[end + 1 :]
    return fnmatchcase(name.lower(), pattern.lower().replace("\\", ""))
