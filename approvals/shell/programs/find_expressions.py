"""Works out which files can reach an action of `find`.

A test gives True, False, or None where the answer cannot be told. A file counts as reaching an
action unless it certainly does not, and a folder is skipped only if it is certainly pruned.
"""

import fnmatch
import os
import re
from collections.abc import Callable, Iterator, Sequence

from nucleic.approvals.shell.listing import Entry, descend
from nucleic.approvals.shell.parsing.words import NEW_NUMBER, SOME_NUMBER, Word
from nucleic.approvals.shell.paths import Places

RUNS = ("-exec", "-execdir", "-ok", "-okdir")
WRITES = ("-fprint", "-fprint0", "-fprintf", "-fls")
TAKES_TEXT = re.compile(
    r"-(i?(name|path|regex|wholename|lname)|x?type|printf|perm|size|user|group|m(ax|in)depth"
    r"|[acm](time|min)|newer.t|regextype)"
)
_LEADING = re.compile(r"(-[HLPEXdsx]*)f([./~].*)?|-[HLPEXdsx]+|--|-O\d")
_PRINTS = ("-print", "-print0")
_TAKES_NOTHING = ("-empty", "-executable", "-readable", "-writable", "-xdev", "-quit", "-depth")
_ENDS_A_TERM = ("-o", "-or", ")")

_Test = Callable[[Entry, bool], bool | None]  # The flag says that the test is certain to be tried.


class _NotUnderstood(Exception):
    pass


def split(words: Sequence[Word]) -> tuple[list[str], list[Word], list[Word]]:
    """Splits find's arguments into leading options, starting paths and the expression."""
    rest, options, starts = list(words), [], []
    while rest and (option := _LEADING.fullmatch(rest[0].text)):
        del rest[0]
        options.append(option[1] or option[0])
        if option[1]:  # BSD's find also takes a path as `-f PATH`.
            starts += [Word.of(option[2])] if option[2] else rest[:1]
            del rest[: not option[2]]
    count = next((at for at, w in enumerate(rest) if re.match(r"-|[(!]$", w.text)), len(rest))
    return options, starts + rest[:count] or [Word.of(".")], rest[count:]


def command_in(words: Iterator[Word]) -> list[Word]:
    """Takes the command of an `-exec` from the words, along with the word that ends it."""
    command: list[Word] = []
    for word in words:
        if word.text == ";" or (word.text == "+" and command and command[-1].text == "{}"):
            break
        command.append(word)
    return command


def reached(words: Sequence[Word], action: Word | None, cwd: str, places: Places) -> list[Entry]:
    """Lists the files that may reach `action` in the expression or, without one, be printed."""
    options, starts, tests = split(words)
    follows = any("L" in option for option in options) or any(t.text == "-follow" for t in tests)
    expression = _Expression(tests, action, prunes=not any("d" in option for option in options))
    found = []
    for start in starts:
        for entry in descend(start.text, cwd, places, expression.enters):
            # A link that is followed may be a file, or a folder with anything in it.
            if (follows and entry.kind == "l") or expression.selects(entry):
                found.append(entry)
    return found


class _Expression:
    def __init__(self, words: Sequence[Word], action: Word | None, *, prunes: bool) -> None:
        texts = [word.text for word in words]
        self._rest, self._action = list(words), action
        self._prunes = prunes and not {"-depth", "-d", "-delete"} & set(texts)
        self._depths = {"-mindepth": 0, "-maxdepth": 1 << 30}
        self._has_action = self._is_reached = self._is_pruned = False
        self._test: _Test | None
        try:
            self._test = self._alternatives()
            if self._rest:
                raise _NotUnderstood
        except (_NotUnderstood, IndexError, RecursionError):
            self._test = None

    def selects(self, entry: Entry) -> bool:
        self._is_reached = self._is_pruned = False
        if self._test is None:
            return True
        if entry.depth < self._depths["-mindepth"]:
            return False
        result = self._test(entry, True)
        return self._is_reached if self._has_action else result is not False

    def enters(self, entry: Entry) -> bool:
        """Whether find descends into the entry, which must be the one that `selects` saw last."""
        is_done = self._is_pruned or entry.depth >= self._depths["-maxdepth"]
        return self._test is None or not is_done

    def _alternatives(self) -> _Test:
        terms = [self._conditions()]
        while self._rest and self._rest[0].text in ("-o", "-or"):
            del self._rest[0]
            terms.append(self._conditions())
        return _until(True, terms)

    def _conditions(self) -> _Test:
        terms = []
        while self._rest and self._rest[0].text not in _ENDS_A_TERM:
            if self._rest[0].text in ("-a", "-and"):
                del self._rest[0]
            terms.append(self._term())
        return _until(False, terms)

    def _term(self) -> _Test:
        word = self._rest.pop(0)
        if word.text in ("!", "-not"):
            inner = self._term()
            return lambda entry, sure: None if (found := inner(entry, sure)) is None else not found
        if word.text == "(":
            group = self._alternatives()
            del self._rest[0]
            return group
        if word.text == "-prune":
            return self._prune
        if word.text in (*RUNS, *_PRINTS, "-delete"):
            return self._acts(word)
        if word.text in _TAKES_NOTHING:
            return _undecided
        if word.text != "-printf" and (TAKES_TEXT.fullmatch(word.text) or word.text == "-newer"):
            return self._compares(word.text, self._rest.pop(0))
        raise _NotUnderstood

    def _prune(self, entry: Entry, sure: bool) -> bool:
        self._is_pruned = self._is_pruned or (sure and self._prunes)
        return True

    def _acts(self, word: Word) -> _Test:
        self._has_action = True
        if word.text in RUNS:
            rest = iter(self._rest)
            command_in(rest)
            self._rest = list(rest)
        is_wanted = word is self._action or (self._action is None and word.text in _PRINTS)

        def act(entry: Entry, sure: bool) -> bool | None:
            self._is_reached = self._is_reached or is_wanted
            return True if word.text in _PRINTS else None

        return act

    def _compares(self, name: str, value: Word) -> _Test:
        text = value.text
        if not value.known or value.listed or SOME_NUMBER in text or NEW_NUMBER in text:
            return _undecided
        if name in self._depths and text.isdigit():
            self._depths[name] = int(text)
            return lambda entry, sure: True
        if name == "-type" and text in ("f", "d", "l"):
            return lambda entry, sure: None if entry.kind == "?" else entry.kind == text
        if name in ("-name", "-iname", "-path", "-ipath", "-wholename"):
            return _matching(name, text)
        return _undecided


def _matching(name: str, pattern: str) -> _Test:
    if not pattern.isascii() or re.search(r"\\|\[(?!\w+\])", pattern):
        return _undecided  # Only a set of plain letters means the same to Python as to find.
    regex = re.compile(fnmatch.translate(pattern), re.IGNORECASE if name[1] == "i" else 0)
    is_name = name in ("-name", "-iname")
    counts_letters = "?" in pattern or "[" in pattern or name[1] == "i"

    def test(entry: Entry, sure: bool) -> bool | None:
        text = os.path.basename(entry.path.rstrip("/")) if is_name else entry.path
        if counts_letters and not text.isascii():
            return None  # The answer depends on the locale.
        return regex.match(text) is not None

    return test


def _undecided(entry: Entry, sure: bool) -> None:
    return None


def _until(decisive: bool, terms: Sequence[_Test]) -> _Test:
    """Joins tests so that they stop at the first `decisive` result: True for -o, False for -a."""
    if len(terms) == 1:
        return terms[0]

    def test(entry: Entry, sure: bool) -> bool | None:
        result: bool | None = not decisive
        for term in terms:
            found = term(entry, sure and result is not None)
            if found is decisive:
                return decisive
            result = None if found is None else result
        return result

    return test
