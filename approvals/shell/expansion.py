"""Reads the syntax of a word: quotes, variables and substitutions."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from tree_sitter import Node

from nucleic.approvals.assessment import Part
from nucleic.approvals.shell import variables
from nucleic.approvals.shell.bounds import Unreadable
from nucleic.approvals.shell.places import Places
from nucleic.approvals.shell.syntax import AMBIGUOUS, text_of
from nucleic.approvals.shell.words import Word, expand, quoted

_PLAIN = re.compile(r"""(?:\\[^\n]|[^\\ \t\n;&|<>()`$'"]|\$$)*+""")
_INERT = re.compile(r"(?:\\.|[^\\`$]|\$(?![\w({\[@*#?!$\\-]))*+", re.DOTALL)
# No subscript, offset, indirection or assignment: each of those can run a command.
_VARIABLE = re.compile(
    r"\$(\w+|[?$#@*!-])|\$\{#?(\w+)(?:\[[\d@]\])?(?:(?::?[-+]|[#%/^,])[\w\ ./*?:,#%+=-]*)?\}"
)
_SUM = re.compile(r"\$\(\([-+*/%()\d ]*\)\)")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_DYNAMIC = ("simple_expansion", "expansion", "arithmetic_expansion", *_SUBSTITUTIONS)


@dataclass
class Expansion:
    """Expands words in one folder, and reports what expanding them does."""

    cwd: str
    places: Places
    bound: dict[str, Word]  # The variables of the loops around it.
    substitute: Callable[[Node], None]
    report: Callable[[Part], None]
    _known: bool = field(default=True, init=False)
    _single: bool = field(default=True, init=False)

    def words(self, node: Node) -> list[Word]:
        self._known = self._single = True
        pattern, source = self._pattern(node), text_of(node)
        if self._known:
            return expand(pattern, source, self.cwd, self.places)
        is_wild = re.search(r"[*?\[{]", re.sub(r"(?s)\\.", "", pattern))
        return [Word(source, source, known=False, single=self._single and not is_wild)]

    def interpolate(self, node: Node, margin: int = 0) -> str:
        """The inside of double quotes, or of a here-document."""
        data, at, pattern = node.text or b"", margin, ""
        for child in node.children:
            if child.type in _DYNAMIC:
                # The parser counts blanks before an expansion as part of it.
                start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
                pattern += _literal(data[at:start].decode()) + self._dynamic(child, in_quotes=True)
                at = child.end_byte - node.start_byte
        return pattern + _literal(data[at : len(data) - margin].decode())

    def _pattern(self, node: Node) -> str:
        self.places.budget.spend()
        text = text_of(node)
        match node.type:
            case "concatenation" | "command_name":
                if any(text_of(child).endswith("$") for child in node.children[:-1]):
                    raise Unreadable(AMBIGUOUS)
                return "".join(self._pattern(child) for child in node.children)
            case "raw_string":
                return quoted(text[1:-1])
            case "string" if text.startswith('"'):
                return self.interpolate(node, margin=1)
            case "ansi_c_string" if re.fullmatch(r"\$'(\\[tnr]|[^\\'])*'", text):
                return quoted(
                    text[2:-1].replace("\\t", "\t").replace("\\n", "\n").replace("\\r", "\r")
                )
            case kind if kind in _DYNAMIC:
                return self._dynamic(node, in_quotes=False)
        if not _PLAIN.fullmatch(text):
            raise Unreadable(AMBIGUOUS)
        return text

    def _dynamic(self, node: Node, *, in_quotes: bool) -> str:
        text = text_of(node).lstrip()
        value = self._value(node, text)
        if value is not None and (in_quotes or re.fullmatch(r"[^\s*?\[]+", value)):
            return quoted(value)
        self._known = False
        self._single = self._single and in_quotes and "@" not in text.partition("(")[0]
        return ""

    def _value(self, node: Node, text: str) -> str | None:
        if node.type in _SUBSTITUTIONS and not text.startswith("$(("):
            self.substitute(node)
            if node.type == "process_substitution":
                return "/dev/fd/63"
            return self.cwd if text in ("$(pwd)", "`pwd`") else None
        if _SUM.fullmatch(text):
            return None
        if not (variable := _VARIABLE.fullmatch(text)):
            raise Unreadable(f"{text[:40]} can run or set anything")
        name = variable[1] or variable[2]
        is_plain = text in (f"${name}", f"${{{name}}}")
        if word := self.bound.get(name):
            return word.text if word.known and is_plain else None
        if not variables.is_public(name):
            self.report(Part("read", "sensitive", f"${name}", "may hold a credential"))
        return (
            {"HOME": self.places.ground.user_home, "PWD": self.cwd}.get(name) if is_plain else None
        )


def _literal(text: str) -> str:
    if not _INERT.fullmatch(text):
        raise Unreadable(AMBIGUOUS)  # An expansion that the parser overlooked.
    return quoted(re.sub(r'\\([$`"\\])|\\\n', lambda found: found[1] or "", text))
