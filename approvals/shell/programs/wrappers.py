"""Programs that run other programs, and the shell's own commands."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from nucleic.approvals.shell import variables
from nucleic.approvals.shell.call import INFERRED, Call
from nucleic.approvals.shell.parsing.words import Word
from nucleic.approvals.shell.programs.program import Arguments, Program
from nucleic.core.risk import Risk

SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_SHELL_FLAGS = re.compile(r"-[celuxvfn]+o?|[-+]o|\+[eux]+|--(login|noprofile|norc)")
_SHELL_OPTIONS = ("pipefail", "errexit", "nounset", "xtrace")


@dataclass(frozen=True)
class Wrapper:
    plain: str = ""  # Its known options that take no value.
    valued: str = ""  # Its known options that take a value.
    skip: int = 0  # Operands before the command.
    risk: Risk | None = None  # None if it adds no risk to the command that it runs.
    whole: bool = False  # Its options have one dash however long they are.

    def __call__(self, call: Call, words: Sequence[Word]) -> None:
        while self.whole and words and words[0].text in self.plain.split():
            words = words[1:]
        call.shell.run(self.command(call, words)[1], call.cwd)

    def command(self, call: Call, words: Sequence[Word]) -> tuple[Arguments, list[Word]]:
        found = Program(text=self.valued).read(call, words, leading=True)
        known = f"{self.plain} {self.valued}".split()
        for option, _ in found.options:
            if option not in known:
                call.raise_to("unknown", f"{option} may change what runs")
        for word in found.operands[: self.skip]:
            if not word.single:
                call.computed(word)
        call.raise_to(self.risk or "read_only")
        call.transparent = self.risk is None
        call.stem = None
        command = found.operands[self.skip :]
        while command and (named := re.match(r"([^=/]+)=", command[0].text)):
            word = command.pop(0)
            if not word.single:
                call.computed(word)
            if call.name not in ("env", "sudo", "time"):
                call.raise_to("execute")  # To the others, this is the name of a program.
            value = word.text[named.end() :]
            call.shell.assign(named[1], Word(value, value, word.known), call.cwd, exported=True)
        return found, command


def env(call: Call, words: Sequence[Word]) -> None:
    wrapper = Wrapper("-i -0 --ignore-environment", "-u --unset -C --chdir")
    found, command = wrapper.command(call, words)
    for folder in found.values("-C --chdir"):
        call.move_to(folder)
    if not command:
        call.raise_to("sensitive", "prints the environment")
    call.shell.run(command, call.cwd)


def command(call: Call, words: Sequence[Word]) -> None:
    if not (words and words[0].text in ("-v", "-V")):
        Wrapper("-p")(call, words)


def shell(call: Call, words: Sequence[Word]) -> None:
    rest, letters = list(words), ""
    call.stem = None
    while rest and _SHELL_FLAGS.fullmatch(flag := rest[0].text):
        del rest[0]
        letters += "" if flag.startswith("--") else flag
        if flag.endswith("o") and not (rest and rest.pop(0).text in _SHELL_OPTIONS):
            call.raise_to("unknown", "its options change how commands are read")
    if not rest and "c" not in letters and isinstance(source := call.stdin(), str):
        call.raise_to("execute")  # The script's commands can read the rest of it as their input.
        call.shell.script(source, call.cwd)
    elif (
        not rest
        or not rest[0].known
        or (rest[0].listed and "c" in letters)
        or rest[0].text.startswith(("-", "+", "/dev/"))
    ):
        call.raise_to("unknown", "what it runs cannot be seen")
    elif "c" in letters:
        call.transparent = True
        call.shell.script(rest[0].text, call.cwd, rest[1:])
    else:
        Program("execute", "use", stem=None)(call, rest)


def interpreter(call: Call, words: Sequence[Word]) -> None:
    """Classifies python, node and the like."""
    first = words[0].text if words else "-"
    if any(re.fullmatch(r"-\w*[ce]|--eval", a.text) and not b.known for a, b in pairwise(words)):
        call.raise_to("unknown", "what it runs cannot be seen")
    if first == "-m" and len(words) > 1 and words[1].known:
        call.aliases.append(tuple(word.text for word in words[1:]))
        if words[1].text in ("pip", "http.server", "ensurepip"):
            call.raise_to("network")
        if words[1].text.startswith("nucleic"):
            call.raise_to("outside", "acts on Nucleic itself")
        Program("execute", "use")(call, words[2:])
    else:
        Program("execute", "use", text="-c -e --eval", stem=1, then=_in_place)(call, words)


def _in_place(call: Call, found: Arguments) -> None:
    """Records the files that `perl -pi -e ...` and the like rewrite."""
    has_flag = any(re.match(r"-[0-9alnpsw]*i", word.text) for word in call.words[1:])
    if has_flag and call.name.startswith(("perl", "ruby")):
        for operand in found.operands[not found.has("-e") :]:
            call.touch(operand, "write")


def is_interpreter(name: str) -> bool:
    return bool(re.fullmatch(r"(python|pypy|node|ruby|perl|php|lua)[\d.]*", name))


def cd(call: Call, words: Sequence[Word]) -> None:
    operands = [word for word in words if word.text not in ("-P", "-L", "--")]
    folder = operands[0] if operands else Word.of(call.places.path_context.user_home)
    if len(operands) > 1 or not folder.known or folder.text.startswith(("-", "+")):
        return call.raise_to("unknown", "where it leads cannot be seen")
    # Some agents keep the folder for their next command, so going there counts as using it.
    call.touch(folder, "use")
    joined = os.path.join(call.cwd, folder.text)
    for path in (joined, os.path.normpath(joined)):  # `..` may or may not undo a link.
        call.touch(path, "look")
        call.shell.enter(os.path.realpath(path))
    return None


def set_options(call: Call, words: Sequence[Word]) -> None:
    if not words:
        call.raise_to("sensitive", "prints the environment")
    for word in words:
        if not re.fullmatch(r"[-+][euxv]*o?", word.text) and word.text not in _SHELL_OPTIONS:
            call.raise_to("unknown", "it changes how commands are read")


def printenv(call: Call, words: Sequence[Word]) -> None:
    if not words or not all(
        w.known and w.text.isupper() and variables.is_public(w.text) for w in words
    ):
        call.raise_to("sensitive")


def printf(call: Call, words: Sequence[Word]) -> None:
    if words and words[0].inferred:
        call.raise_to("execute", INFERRED)
    if words and (not words[0].known or re.search(r"^-v|%[^a-zA-Z%]*l*n", words[0].text)):
        call.raise_to("unknown", "it may set a variable")


def read(call: Call, words: Sequence[Word]) -> None:
    names = Wrapper("-r -s", "-d -n -t -p", risk="read_only").command(call, words)[1]
    for name in names or [Word.of("REPLY")]:
        if names:
            call.shell.assign(name.text, Word("input", None, known=False), call.cwd, exported=False)
        call.shell.forget(name.text)


def test(call: Call, words: Sequence[Word]) -> None:
    """Classifies `test`, `[` and `[[`.

    With `-v`, and in the arithmetic of `[[`, the shell evaluates array subscripts, which can run
    commands.
    """
    texts = ["", *(word.text for word in words), ""]
    numeric = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}
    for at, word in enumerate(words):
        before, beside = texts[at], {texts[at], texts[at + 2]}
        is_text = before in ("-n", "-z") or beside & {"=", "==", "!=", *numeric}
        evaluates = call.name == "[[" and beside & numeric and not word.text.isdigit()
        if word.inferred and (not is_text or (call.name == "[[" and beside & numeric)):
            call.raise_to("execute", INFERRED)
        if word.text in ("-v", "-R") or evaluates:
            call.raise_to("unknown", "it may evaluate a variable")
        elif not word.known and not (is_text and (word.single or call.name == "[[")):
            call.computed(word)
        elif not is_text and (re.fullmatch(r"-[a-zA-Z]", before) or beside & {"-nt", "-ot", "-ef"}):
            call.touch(word, "look")
