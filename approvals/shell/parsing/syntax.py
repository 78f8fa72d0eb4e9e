"""Parses shell source, and refuses trees that a real shell would read differently.

tree-sitter-bash is made for editors, so it forgives: it splits `r\\<newline>m` in two, takes a
newline for part of a word, and overlooks backticks in a here-document. So each byte has to be
accounted for here, in the way that bash would.
"""

import re
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from nucleic.approvals.shell.bounds import Budget, Unreadable
from nucleic.approvals.shell.parsing.parser_workarounds import repaired
from nucleic.core.limits import COMMAND_BYTES_MAX, COMMAND_OPERATORS_MAX

AMBIGUOUS = "shells may read it differently"

_BASH = Language(tree_sitter_bash.language())
_REPAIRS_MAX = 3  # One repair can uncover the need for another.
_CONTROL = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]")
_BLANK = re.compile(rb"(?:[ \t\n]|\\\n)*")
_ONE_LINE = {"command", "file_redirect", "herestring_redirect", "redirected_statement"}
_ONE_LINE |= {"declaration_command", "unset_command", "variable_assignments", "test_command"}
_ONE_LINE |= {"unary_expression", "binary_expression", "negated_command"}
_UNBROKEN = {"concatenation", "variable_assignment", "simple_expansion"}
_TEXT = {"string", "heredoc_body", "expansion", "arithmetic_expansion"}  # Checked as words.


def text_of(node: Node) -> str:
    return (node.text or b"").decode()


def parse(source: str, budget: Budget) -> tuple[Node, str | None]:
    """Returns the tree, and the reason not to trust it, if there is one."""
    # No call on a path takes a NUL. Another control character raises the same doubt.
    data = source.encode(errors="replace").replace(b"\0", b"\1")
    root, doubt = _parse(data, budget)
    attempt = root
    for _ in range(_REPAIRS_MAX if doubt else 0):
        if data == (data := repaired(attempt, data)):
            break
        attempt, remaining = _parse(data, budget)
        if remaining is None:
            return attempt, None
    return root, doubt


def _parse(data: bytes, budget: Budget) -> tuple[Node, str | None]:
    if len(data) > COMMAND_BYTES_MAX:
        raise Unreadable("it is too long to check")
    if data.count(b"|") + data.count(b"<<") > COMMAND_OPERATORS_MAX:
        raise Unreadable("it is too long to check")  # Each adds to what the parser must keep.
    # Recovering from errors can take the parser minutes. So a first parse reads from a callback
    # that returns nothing once time is up. That tree's nodes have no text, so the source is parsed
    # again.
    Parser(_BASH).parse(lambda at, _: b"" if budget.is_spent() else data[at : at + 64])
    budget.spend(1 + len(data) // 16)
    root = Parser(_BASH).parse(data).root_node
    if root.has_error:
        return root, "it does not parse"
    margins = data[: root.start_byte] + data[root.end_byte :]
    if _CONTROL.search(data) or not _BLANK.fullmatch(margins):
        return root, AMBIGUOUS
    nodes = [root]
    while nodes:
        budget.spend()
        node = nodes.pop()
        if not _is_faithful(node, data):
            return root, AMBIGUOUS
        nodes += node.children
    return root, None


def _is_faithful(node: Node, data: bytes) -> bool:
    before = data[max(node.start_byte - 2, 0) : node.start_byte]
    if node.type == "comment":
        return before[-1:] in b" \t\n;" and not before.startswith(b"\\")
    if node.type == "heredoc_redirect":
        return _ends_where_bash_ends_it(node, data)
    if node.type == "file_redirect" and before.endswith(b"}"):
        return False  # `{name}>file` assigns a variable.
    if node.type in _TEXT:
        return True
    return all(_is_gap(node, left, right, data) for left, right in pairwise(node.children))


def _is_gap(parent: Node, left: Node, right: Node, data: bytes) -> bool:
    gap = data[left.end_byte : right.start_byte]
    if parent.type in _UNBROKEN:
        return not gap
    if not _BLANK.fullmatch(gap):
        return False
    blanks = gap.replace(b"\\\n", b"")
    if gap and not blanks:
        return False
    if parent.type not in _ONE_LINE:
        return True
    two_words = left.is_named and right.is_named and not right.type.endswith("_redirect")
    return b"\n" not in blanks and (bool(blanks) or not two_words or left.type == "file_descriptor")


def _ends_where_bash_ends_it(redirect: Node, data: bytes) -> bool:
    pieces = {child.type: child for child in redirect.children}
    start, end = pieces.get("heredoc_start"), pieces.get("heredoc_end")
    named = start and re.fullmatch(rb"""(?:\\|(['"]))?([\w.-]+)(?(1)\1)""", start.text or b"")
    if not (start and end and named):
        return False
    first = data.find(b"\n", start.end_byte) + 1
    head = [child for child in redirect.children if child.type[8:] not in ("body", "end")]
    if not first or head[-1].end_byte >= first or data[first - 2 : first] == b"\\\n":
        return False
    body = pieces.get("heredoc_body", end)
    if data[first : body.start_byte].strip() or data[head[-1].end_byte : first].strip():
        return False
    indent = rb"\t*" if "<<-" in pieces else b""
    last = re.compile(b"^" + indent + re.escape(named[2]) + b"$", re.MULTILINE).search(data, first)
    return last is not None and last.end() == end.end_byte
