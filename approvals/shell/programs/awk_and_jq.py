"""Programs that take a small program of their own: awk and jq."""

import os
import re

from nucleic.approvals.shell.call import Call
from nucleic.approvals.shell.programs.program import Arguments
from nucleic.core.risk import Risk

_JQ_EXTRA_WORDS = {"--arg": 1, "--argjson": 1, "--rawfile": 2, "--slurpfile": 2, "-L": 1}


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
    if re.search(r"system|getline|ARG[VC]|SYMTAB|@|\\\n", script):
        call.raise_to("unknown", "its script may read, write or run something")
    elif re.search(r"\||>(?!=)", after_print):
        risk: Risk = "unknown" if _may_redirect(script) else "execute"
        call.raise_to(risk, "its script may read, write or run something")


def _may_redirect(script: str) -> bool:
    """Whether a `>` or a `|` is part of a print statement, and is not inside a string."""
    if re.search(r"[/#]", script.partition('"')[0]) and re.search(r'/[^/]*"[^/]*/|#', script):
        return True  # A quote in a pattern or a comment would be taken for the start of a string.
    code = re.sub(r'"(?:\\.|[^"\\])*"', "", script).replace("||", "")
    return bool(re.search(r"print(?:[^;}]*(?:\||>(?!=))|[^;}]*/.*[|>])", code, re.DOTALL))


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
        is_file = os.path.isfile(os.path.join(call.cwd, operand.text))
        if at or is_file or not re.search(r"[\s|\[(]|^\.\.?$", operand.text):
            call.touch(operand, "write" if edits else "read")
