"""Rewrites what tree-sitter-bash misreads into a form that means the same to the shell.

A repaired script is parsed and checked again like any other, so a repair can hide nothing.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

_QUOTED = ("raw_string", "ansi_c_string", "string", "heredoc_body", "comment", "expansion")
_LONE_DASH = re.compile(rb"([ \t]+)-([ \t]+)")
_VARIABLE = re.compile(rb"\$(\$|[A-Za-z_]\w*)")
_OUTPUTS = re.compile(rb"((?:[ \t]+[12]?(?:>&[12]|>>?[ \t]*[\w./-]+))+)(?=[ \t]*(?:\||&&))")

_Edit = tuple[int, int, bytes]


def repaired(root: Node, data: bytes) -> bytes:
    pieces, at = [], 0
    for start, end, text in sorted(_edits(root, data)):
        if start >= at:
            pieces += [data[at:start], text]
            at = end
    return b"".join(pieces) + data[at:]


def _edits(root: Node, data: bytes) -> Iterator[_Edit]:
    nodes = [root]
    while nodes:
        node = nodes.pop()
        if node.type in _QUOTED:
            continue
        nodes += node.children
        if not node.children:
            yield from _braced(node, data)
        for left, right in pairwise(node.children):
            # The parser drops the dash in `python - <<END`.
            if dash := _LONE_DASH.fullmatch(data, left.end_byte, right.start_byte):
                yield dash.start(), dash.end(), dash[1] + b"'-'" + dash[2]
            # The parser cannot read `<<END 2>&1 | tail`, but it can read `2>&1 <<END | tail`.
            is_plain = right.type == "heredoc_start" and data[: left.start_byte].endswith(b" ")
            if is_plain and (outputs := _OUTPUTS.match(data, right.end_byte)):
                opening = data[left.start_byte : right.end_byte]
                yield left.start_byte, outputs.end(), outputs[1].lstrip() + b" " + opening


def _braced(token: Node, data: bytes) -> Iterator[_Edit]:
    """Adds braces to variables.

    The parser splits `$a/$b.txt` and `out.$$` into several words, but not `${a}/${b}.txt`.
    """
    if token.type not in ("$", "word"):
        return
    for at in range(token.start_byte, token.end_byte):
        found = _VARIABLE.match(data, at)
        if found and data[at - 1 : at] not in (b"\\", b"$"):
            yield at, found.end(), b"${" + found[1] + b"}"
