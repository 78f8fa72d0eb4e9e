"""Turns a word of shell source into the arguments that a program would get.

On the way a word is a pattern: a string in which each quoted character follows a backslash.
"""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from nucleic.approvals.path_folding import folded
from nucleic.approvals.shell.bounds import Budget
from nucleic.approvals.shell.paths import Places

_ESCAPED = re.compile(r"\\(.)", re.DOTALL)
_BRACES = re.compile(r"\\.|[{,}]", re.DOTALL)
_RANGE = re.compile(r"(\d{1,9})\.\.(\d{1,9})")

# These stand in for text that is only known when the command runs, but that has no slash, dot or
# leading dash. They are digits so that they fit wherever a number or a part of a name would.
SOME_NUMBER = "7040150926"  # A date, a count or a commit. An existing file may have it in its name.
NEW_NUMBER = "7040150927"  # The random part of a name that no file has yet.
OWN_PROCESS = "7040150928"  # The id of a process that the script itself started.


@dataclass(frozen=True)
class Word:
    text: str
    # The text that rules see. If one word expands to several, only the first has any.
    shown: str | None
    known: bool = True  # If not, `text` is its source.
    single: bool = True  # If not, it may turn into any number of arguments.
    # It comes from a variable's value, or from a command's predicted output.
    inferred: bool = False
    listed: bool = False  # It is one of a list of candidates, any of which may really be passed.
    others: tuple[str, ...] = ()  # More ordinary files, which share this one's judgement.

    @classmethod
    def of(cls, text: str) -> "Word":
        return cls(text, text)


# What a variable holds or a command prints: exact text, some of a list of lines, or anything.
Value = str | tuple[Word, ...] | None
Source = Callable[[], Value]  # Working out a value can be costly, so it is done only on demand.


def no_value() -> Value:
    return None


def fields_of(value: Value, *, splits: bool) -> list[Word] | None:
    """Returns the lines of a value, or with `splits` the words in them."""
    if value is None:
        return None
    if isinstance(value, str):
        texts = value.split() if splits else [*value.split("\n"), *value.strip().split("\n")]
        return [Word(text, None, inferred=True) for text in dict.fromkeys(texts)] or None
    fields = []
    for word in value:
        fields.append(replace(word, inferred=True, listed=True))
        pieces = word.text.split() if splits else [word.text.strip()]
        if pieces != [word.text]:
            fields += (Word(piece, None, inferred=True, listed=True) for piece in pieces)
    return fields


def quoted(text: str) -> str:
    return re.sub(r"[^\w/]", r"\\\g<0>", text)


def unquoted(pattern: str) -> str:
    return _ESCAPED.sub(r"\1", pattern)


def expand(pattern: str, source: str, cwd: str, places: Places) -> list[Word]:
    """Expands braces, then `~`, then file names. Where shells differ, it prefers more matches."""
    computed = [Word(source, source, known=False, single=False)]
    texts: list[str] = []
    for choice in _choices(pattern, places.budget):
        if choice.partition("/")[0] == "~":
            choice = quoted(places.path_context.user_home) + choice[1:]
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
    """Whether a shell pattern could match the name.

    Python does not know sets such as `[[:alpha:]]` and `[^a]`, so any set matches anything.
    """
    start, end = pattern.find("["), pattern.rfind("]")
    if 0 <= start < end:
        pattern = pattern[:start] + "*" + pattern[end + 1 :]
    name, pattern = folded(name), folded(pattern).replace("\\", "")
    if fnmatchcase(name, pattern):
        return True
    # A `?` stands for one character, and an accented letter may be stored as one or as two.
    return not name.isascii() and fnmatchcase(
        unicodedata.normalize("NFD", name), unicodedata.normalize("NFD", pattern)
    )
