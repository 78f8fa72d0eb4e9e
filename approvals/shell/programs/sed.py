"""sed, whose arguments GNU's and BSD's versions read in different ways. Both readings count."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise

from nucleic.approvals.shell.call import Call
from nucleic.approvals.shell.parsing.words import Word
from nucleic.approvals.shell.programs.program import Arguments, Program


def _regex(delimiter: str) -> str:
    # seds disagree on a delimiter inside brackets, so that is not accepted.
    bracket = rf"\[\^?+\]?+(?>(?:\[:\w+:\]|(?!{delimiter}|\[[:.=])[^\]\n])*)\]"
    return rf"(?>(?:\\.|{bracket}|(?!{delimiter})[^\\\[\n])*)"


_ADDRESS = rf"(?:[+~]?\d+(?:~\d+)?|\$|/{_regex('/')}/[IM]*)"
_SED_COMMAND = re.compile(
    rf"""[\s;]*+(?:{_ADDRESS}(?:\ *,\ *{_ADDRESS})?)?[\ !]*+
    (?: [{{}}]
      | (?:[pPdDnNgGhHxz=]|[lqQ]\d*|[:btT]\ *\w*)(?=\ *(?:[;}}\n]|$))
      | [aic](?:\\\n)?[^\n]*+
      | [sy](?P<d>[/|,\#@:!%~_+=]){_regex("(?P=d)")}(?P=d)(?>(?:\\.|(?!(?P=d))[^\\\n])*)(?P=d)
        [gpiImM\d]*+(?=\ *(?:[;}}\n]|$))
    )[\s;]*+""",
    re.VERBOSE,
)
# A command that names a file: `r`, `w`, or `s` with the flag `w`.
_NAMES_A_FILE = re.compile(
    rf"[\s;]*(?:{_ADDRESS}(?: *, *{_ADDRESS})?)?[ !]*"
    r"(?:(?P<reads>r)|w|s(?P<d>.).*?(?P=d).*?(?P=d)[gpiI\d ]*w)(?P<file>.+)",
    re.DOTALL,
)
_OPAQUE = "its script may read, write or run something"
_GNU = Program(text="-e --expression -l --line-length", reads="-f --file")
_BSD = Program(text="-e -i -I", reads="-f")


def sed(call: Call, words: Sequence[Word]) -> None:
    _as_gnu(call, words)
    _as_bsd(call, words)


def _as_gnu(call: Call, words: Sequence[Word]) -> None:
    # `-i` takes a suffix only when joined to it. An empty word after it is meant for BSD's sed.
    edits = [word for word in words if re.match(r"-[nErsuz]*[iI]|--i", word.text)]
    pairs = pairwise([call.words[0], *words])
    kept = [word for before, word in pairs if word.text or before not in edits]
    found = _GNU.read(call, [word for word in kept if word not in edits or not word.known])
    if edits and (found.has("-n --quiet --silent") or re.match(r"-[Ersuz]*n", edits[0].text)):
        call.raise_to("destructive", "discards every line that it does not print")
    scripts, files = _scripts_and_files(found)
    if found.has("-f --file") or not all(_only_filters(script) for script in scripts):
        call.raise_to("unknown", _OPAQUE)
    for file in files:
        call.touch(file, "write" if edits or found.has("-i -I") else "read")
        for edit in edits:
            suffix = re.sub(r"^(-[nErsuz]*[iI]|--[-a-z]*=?)", "", edit.text)
            call.touch(
                suffix.replace("*", file.text) if "*" in suffix else file.text + suffix, "write"
            )


def _as_bsd(call: Call, words: Sequence[Word]) -> None:
    """Reads the arguments as BSD's sed does.

    Options end at the first operand, `-i` always takes a value, and `-l` never does.
    """
    found = _BSD.read(call, words, leading=True)
    if any(option.startswith("--") for option, _ in found.options):
        return  # It refuses long options before it does anything.
    scripts, files = _scripts_and_files(found)
    if found.has("-f"):
        call.raise_to("unknown", _OPAQUE)
    for script in scripts:
        _check_accidental_script(call, script.text)
    if not all(_only_filters(script) for script in scripts):
        return
    for file in files:
        if not found.has("-i -I"):
            call.touch(file, "read")
        elif os.path.lexists(os.path.join(call.cwd, file.text)):
            call.touch(file, "write")
            for suffix in found.values("-i -I"):
                _touch_if_possible(call, file.text + suffix.text, writes=True)


def _check_accidental_script(call: Call, script: str) -> None:
    """Checks a file name that BSD's sed would take as its script, as in `sed -i s/a/b/ FILE`.

    Nearly every name is then a syntax error, which is harmless. But `web/app.js` is a command to
    write `eb/app.js`.
    """
    rest = script[_filters_end(script) :]
    if named := _NAMES_A_FILE.match(rest):
        if re.match(r"\s", named["file"]) or "\n" in rest:
            call.raise_to("unknown", f"with BSD's sed, {_OPAQUE}")
        _touch_if_possible(call, named["file"], writes=not named["reads"])
    elif re.search(r"[\\;{\n]", rest) and re.search(r"[rw]", rest):
        call.raise_to("unknown", f"with BSD's sed, {_OPAQUE}")


def _touch_if_possible(call: Call, path: str, *, writes: bool) -> None:
    """Records the access only if the file's folder exists, because sed creates no folders."""
    if os.path.isdir(os.path.dirname(os.path.join(call.cwd, path))):
        call.touch(path, "write" if writes else "read")


def _scripts_and_files(found: Arguments) -> tuple[list[Word], list[Word]]:
    scripts = found.values("-e --expression")
    if scripts or found.has("-f --file"):
        return scripts, found.operands
    return found.operands[:1], found.operands[1:]


def _only_filters(script: Word) -> bool:
    return script.known and not script.listed and _filters_end(script.text) == len(script.text)


def _filters_end(script: str) -> int:
    """Where the first command starts that does more than filter text."""
    at = 0
    while at < len(script) and (command := _SED_COMMAND.match(script, at)):
        at = command.end()
    return at
