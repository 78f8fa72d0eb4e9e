"""What a redirection does to a file, and what it gives a command to read."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node

from nucleic.approvals.assessment import Part
from nucleic.approvals.shell.bounds import Unreadable
from nucleic.approvals.shell.call import INFERRED
from nucleic.approvals.shell.parsing.expansion import Expansion
from nucleic.approvals.shell.parsing.nodes import operator_of, targets_of
from nucleic.approvals.shell.parsing.syntax import AMBIGUOUS, text_of
from nucleic.approvals.shell.parsing.words import Value
from nucleic.core.risk import is_within

_SILENT = ((":",), ("true",), ("echo", "-n"), ("printf", ""), ("cat", "/dev/null"))


def file_parts(node: Node, expansion: Expansion, feeding: Sequence[Part] | None) -> Iterator[Part]:
    """Yields a part for each file that a redirection opens.

    `feeding` holds the parts of the commands whose output it takes, if those are known.
    """
    operator = operator_of(node)
    if operator.endswith("-"):
        return
    words = [word for target in targets_of(node)[:1] for word in expansion.words(target)]
    for word in words if operator != "<<<" else ():
        if not word.known or word.others:
            raise Unreadable(f"{word.text[:40]} could be any path")
        if operator.endswith("&") and re.fullmatch(r"[0-9]+-?|-", word.text):
            continue
        if operator in (">", "&>"):
            expansion.places.expect_output(word.text, expansion.cwd)
        part = expansion.places.part(word.text, expansion.cwd, writes=">" in operator)
        if operator != ">>" and feeding is not None:
            part = _classify_overwrite(part, feeding)
        if word.inferred and is_within(part.risk, "edit"):
            part = replace(part, risk="execute", why=INFERRED)
        if part.reads or part.writes:
            yield replace(part, text=f"{operator} {word.text}")


def _classify_overwrite(part: Part, feeding: Sequence[Part]) -> Part:
    """Treats a redirection that discards a file's content as a deletion.

    `: > file` and `sort file > file` empty it, and `git show main:file > file` reverts it.
    """
    if part.risk != "edit" or not os.path.isfile(part.writes[0]):
        return part
    is_silent = all(each.words in _SILENT for each in feeding)
    if is_silent or any(part.writes[0] in each.reads for each in feeding):
        return replace(
            part, risk="execute", why="discards what the file holds", deletes=part.writes
        )
    return part


def text_given(node: Node, expansion: Expansion) -> Value:
    """What a command reads from a here-document, a here-string or `< <(command)`."""
    if node.type == "heredoc_redirect":
        pieces = {child.type: child for child in node.children}
        if (body := pieces.get("heredoc_body")) is None:
            return ""
        text: str | None = text_of(body)
        if text_of(pieces["heredoc_start"])[0] not in "'\"\\":
            if "\\\n" in text_of(body):
                raise Unreadable(AMBIGUOUS)  # It can join two lines into the delimiter.
            text = expansion.document(body)
        return None if "<<-" in pieces else text
    target = targets_of(node)[:1]
    if target and operator_of(node) == "<<<":
        return expansion.value(target[0])
    if target and text_of(target[0]).startswith("<("):
        return expansion.substitute(target[0], expansion.cwd)
    return None
