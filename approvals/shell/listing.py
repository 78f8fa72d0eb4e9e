"""Lists the files that a command would go through, so that what it does to them can be classed."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from nucleic.approvals.path_folding import folded
from nucleic.approvals.shell.parsing.words import NEW_NUMBER, Word
from nucleic.approvals.shell.paths import CONTROLS, CREDENTIALS, Places

# Judging a path costs several system calls. Past this many, ordinary files share one judgement.
_JUDGED_SINGLY_MAX = 100
_ORDINARY = re.compile(r"[\w.][\w./@+,=\[\]()-]*|/[\w ./@+-]*")


class Entry(NamedTuple):
    path: str  # Starts with the folder as the command was given it.
    kind: str  # As `find -type` names it: f, d, l, or ? for anything else.
    depth: int


def descend(
    start: str, cwd: str, places: Places, enters: Callable[[Entry], bool]
) -> Iterator[Entry]:
    """Yields `start`, and what is under it in the folders that `enters` accepts."""
    full = os.path.join(cwd, start)
    kind = "d" if os.path.isdir(full) else "f" if os.path.isfile(full) else "?"
    pending = [Entry(start, "?" if os.path.islink(full) else kind, 0)]
    while pending:
        entry = pending.pop()
        yield entry
        if (entry.kind if entry.depth else kind) == "d" and enters(entry):
            prefix = entry.path if entry.path.endswith("/") else entry.path + "/"
            for child in reversed(places.entries(os.path.join(cwd, entry.path), per_step=16)):
                pending.append(Entry(prefix + child.name, _kind(child), entry.depth + 1))


def _kind(entry: os.DirEntry[str]) -> str:
    if entry.is_symlink():
        return "l"
    return "d" if entry.is_dir() else "f" if entry.is_file() else "?"


def words_for(entries: Iterable[Entry], cwd: str, places: Places) -> tuple[Word, ...]:
    """Turns the paths into arguments. If there are none, a name that does not exist stands in."""
    words: list[Word] = []
    others: list[str] = []
    is_plain: dict[str, bool] = {}
    for entry in entries:
        folder, _, name = entry.path.rpartition("/")
        if len(words) >= _JUDGED_SINGLY_MAX and entry.kind == "f" and _is_ordinary(entry, name):
            if folder not in is_plain:
                is_plain[folder] = _is_plain_folder(folder, cwd, places)
            if is_plain[folder]:
                others.append(entry.path)
                continue
        words.append(Word(entry.path, None, listed=True))
    if others:
        words.append(Word(others[0], None, listed=True, others=tuple(others[1:])))
    return tuple(words) or (Word(NEW_NUMBER, None, listed=True),)


def shown_as(source: str, words: Iterable[Word], *, inferred: bool = True) -> list[Word]:
    """Labels the words so that rules see a list's source text once, and not each of its paths."""
    return [
        replace(word, shown=None if at else source, inferred=inferred)
        for at, word in enumerate(words)
    ]


def _is_ordinary(entry: Entry, name: str) -> bool:
    name = folded(name)
    is_special = name.startswith("-") or CONTROLS.fullmatch(name) or CREDENTIALS.fullmatch(name)
    return not is_special and bool(_ORDINARY.fullmatch(entry.path))


def _is_plain_folder(folder: str, cwd: str, places: Places) -> bool:
    given = os.path.normpath(os.path.join(cwd, folder))
    places.budget.spend()
    return places.is_plain(given) and os.path.realpath(given) == given
