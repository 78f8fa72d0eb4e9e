"""Programs that take a small program of their own: sed, awk and jq."""

import re
from collections.abc import Sequence
from itertools import pairwise

from nucleic.approvals.shell.call import Call
from nucleic.approvals.shell.program import Arguments, Program
from nucleic.approvals.shell.words import Word


def _regex(delimiter: str) -> str:
    # seds disagree on a delimiter inside brackets, so that is not accepted.
    bracket = rf"\[\^?+\]?+(?:\[:\w+:\]|(?!{delimiter}|\[[:.=])[^\]\n])*+\]"
    return rf"(?:\\.|{bracket}|(?!{delimiter})[^\\\[\n])*+"


_ADDRESS = rf"(?:[+~]?\d+(?:~\d+)?|\$|/{_regex('/')}/[IM]*)"
_SED_COMMAND = re.compile(
    rf"""[\s;]*+(?:{_ADDRESS}(?:\ *,\ *{_ADDRESS})?)?[\ !]*+
    (?: [{{}}]
      | (?:[pPdDnNgGhHxz=]|[lqQ]\d*|[:btT]\ *\w*)(?=\ *(?:[;}}\n]|$))
      | [aic](?:\\\n)?[^\n]*+
      | [sy](?P<d>[/|,\#@:!%~_+=]){_regex("(?P=d)")}(?P=d)(?:\\.|(?!(?P=d))[^\\\n])*+(?P=d)
        [gpiImM\d]*+(?=\ *(?:[;}}\n]|$))
    )[\s;]*+""",
    re.VERBOSE,
)
_JQ_EXTRA_WORDS = {"--arg": 1, "--argjson": 1, "--rawfile": 2, "--slurpfile": 2, "-L": 1}
_SED = Program(text="-e --expression -l --line-length", reads="-f --file")


def sed(call: Call, words: Sequence[Word]) -> None:
    # `-i` takes a suffix only when joined to it; BSD's takes the next word, usually empty.
    edits = [word for word in words if re.match(r"-[nErsuz]*[iI]|--i", word.text)]
    pairs = pairwise([call.words[0], *words])
    kept = [word for before, word in pairs if word.text or before not in edits]
    found = _SED.read(call, [word for word in kept if word not in edits or not word.known])
    if edits and (found.has("-n --quiet --silent") or re.match(r"-[Ersuz]*n", edits[0].text)):
        call.raise_to("destructive", "discards every line that it does not print")
    scripts, files = found.values("-e --expression"), found.operands
    if not scripts and not found.has("-f --file"):
        scripts, files = files[:1], files[1:]
    if found.has("-f --file") or not all(s.known and _only_filters(s.text) for s in scripts):
        call.raise_to("unknown", "its script may read, write or run something")
    for file in files:
        call.touch(file, "write" if edits or found.has("-i -I") else "read")
        for edit in edits:
            suffix = re.sub(r"^(-[nErsuz]*[iI]|--[-a-z]*=?)", "", edit.text)
            call.touch(
                suffix.replace("*", file.text) if "*" in suffix else file.text + suffix, "write"
            )


def _only_filters(script: str) -> bool:
    at = 0
    while at < len(script):
        if not (command := _SED_COMMAND.match(script, at)):
            return False
        at = command.end()
    return True


def awk(call: Call, found: Arguments) -> None:
    if any(option not in ("-F", "-v") for option, _ in found.options):
        call.raise_to("execute")
        call.stem = None
    for file in found.operands[not found.has("-f") :]:
        call.touch(file, "read")
    script = found.operands[0].text if found.operands else ""
    if re.search(r"ENVIRON|PROCINFO", script):
        call.raise_to("sensitive")
    # Strings and patterns are hard to tell apart, so what they hold counts as code.
    after_print = script.partition("print")[2].replace("||", "")
    if re.search(r"system|getline|ARG[VC]|SYMTAB|@|\\\n", script) or re.search(
        r"\||>(?!=)", after_print
    ):
        call.raise_to("unknown", "its script may read, write or run something")


def jq(call: Call, found: Arguments) -> None:
    # Some options take two words. The filter is looked for among them all.
    values = sum(_JQ_EXTRA_WORDS.get(option, 0) for option, _ in found.options)
    values += call.name == "yq"
    texts = " ".join(operand.text for operand in found.operands[: 1 + values])
    if found.has("-f --from-file") or re.search(
        r"(?<![.\w])(import|include|load\w*|eval)\b", texts
    ):
        call.raise_to("unknown", "its filter may read other files")
    if re.search(r"(?<![.\w])(env|strenv|envsubst)\b|\$\s*ENV", texts):
        call.raise_to("sensitive")
    edits = call.name == "yq" and found.has("-i --inplace --in-place")
    for at, operand in enumerate(found.operands):
        if at or not re.search(r"[\s|\[(]|^\.\.?$", operand.text):
            call.touch(operand, "write" if edits else "read")
