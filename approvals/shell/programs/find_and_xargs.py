"""find and xargs, which run a command on many files."""

import re
from collections.abc import Sequence
from dataclasses import replace

from nucleic.approvals.shell.call import Call
from nucleic.approvals.shell.listing import shown_as, words_for
from nucleic.approvals.shell.parsing.words import Word, fields_of
from nucleic.approvals.shell.programs import find_expressions
from nucleic.approvals.shell.programs.file_tools import sweep
from nucleic.approvals.shell.programs.find_expressions import RUNS, TAKES_TEXT, WRITES
from nucleic.approvals.shell.programs.wrappers import SHELLS, Wrapper
from nucleic.core.risk import is_within

_XARGS = Wrapper(
    "-0 -r -t -x --null --no-run-if-empty --verbose",
    "-I -J -R -S -n -P -L -d -s --max-args --max-procs --delimiter",
    risk="read_only",
)


def find(call: Call, words: Sequence[Word]) -> None:
    options, starts, expression = find_expressions.split(words)
    for start in starts:
        call.touch(start, "look")
    if any("L" in option for option in options) or any(w.text == "-follow" for w in expression):
        sweep(call, starts, "look", links=True)
    # If a starting path is already too risky for any mode, there is no need to list what is under
    # it.
    can_list = is_within(call.risk, "network")

    def files(action: Word, kinds: str) -> Sequence[Word]:
        if not can_list:
            return starts
        found = find_expressions.reached(words, action, call.cwd, call.places)
        return words_for((entry for entry in found if entry.kind in kinds), call.cwd, call.places)

    tests = iter(expression)
    for test in tests:
        if test.text in RUNS:
            _find_runs(call, test.text, find_expressions.command_in(tests), files(test, "fdl?"))
        elif test.text in WRITES:
            call.touch(next(tests, test), "write")
        elif test.text == "-delete":
            for file in files(test, "fl?"):  # It removes a folder only when that is empty.
                call.delete(file)
        elif test.text == "-files0-from":
            call.raise_to("unknown")
        elif TAKES_TEXT.fullmatch(test.text):
            value = next(tests, test)
            if not value.single or value.text in (*RUNS, *WRITES, "-delete"):
                call.computed(value)
        elif not (test.known and test.text.startswith("-")):
            call.touch(test, "look")


def _find_runs(call: Call, action: str, command: list[Word], files: Sequence[Word]) -> None:
    call.stem = None
    if action.endswith("dir"):
        call.raise_to("unknown", f"{action} runs in any folder")
    for word in command:
        if not word.known:
            call.computed(word)  # It could be the `;` that ends the command.
    for words in _filled(command, "{}", shown_as("{}", files, inferred=False)):
        if call.shell.run(words, call.cwd) != "read_only":
            call.raise_to("execute", "runs a command on each file that it finds")


def xargs(call: Call, words: Sequence[Word]) -> None:
    found, command = _XARGS.command(call, words)
    command = command or [Word.of("echo")]
    marks = [mark.text for mark in found.values("-I -J")]
    delimiters = [word.text for word in found.values("-d --delimiter")]
    is_literal = found.has("-0 --null") or bool(delimiters)
    given = call.stdin() if set(delimiters) <= {"\n", "\\n"} and len(marks) < 2 else None
    items = fields_of(given, splits=not (is_literal or found.has("-I")))
    # Unless it is told how items end, xargs gives quotes and backslashes a meaning.
    if items is None or (not is_literal and any(re.search(r"""['"\\]""", w.text) for w in items)):
        items = [Word("the input of xargs", None, known=False, single=bool(found.has("-I")))]
    if not marks or found.has("-J"):
        call.shell.run([*command, *(replace(item, shown=None) for item in items)], call.cwd)
    for mark in marks:
        for filled in _filled(command, mark, shown_as(mark, items)):
            call.shell.run(filled, call.cwd)


def _filled(command: list[Word], mark: str, items: list[Word]) -> list[list[Word]]:
    """The commands that result from putting the items where the mark is."""
    uses = [word for word in command if mark in word.text]
    if len(uses) == 1 and uses[0].text == mark and command[0].text not in SHELLS:
        return [[each for word in command for each in (items if word in uses else [word])]]
    return [[_with(word, mark, item) for word in command] for item in items[: None if uses else 1]]


def _with(word: Word, mark: str, item: Word) -> Word:
    if mark not in word.text:
        return word
    if word.text == mark and word.known:
        return replace(item, shown=word.shown, listed=False, inferred=True)
    if not (word.known and item.known) or item.others:
        return Word(word.text, word.shown, known=False)
    return Word(word.text.replace(mark, item.text), word.shown, inferred=True)
