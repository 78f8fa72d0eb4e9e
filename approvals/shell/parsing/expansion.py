"""Reads the syntax of a word: quotes, variables and substitutions."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from tree_sitter import Node

from nucleic.approvals.assessment import Part
from nucleic.approvals.shell import variables
from nucleic.approvals.shell.bounds import Unreadable
from nucleic.approvals.shell.call import INFERRED
from nucleic.approvals.shell.listing import shown_as
from nucleic.approvals.shell.parsing.syntax import AMBIGUOUS, text_of
from nucleic.approvals.shell.parsing.words import (
    NEW_NUMBER,
    OWN_PROCESS,
    SOME_NUMBER,
    Value,
    Word,
    expand,
    fields_of,
    quoted,
    unquoted,
)
from nucleic.approvals.shell.paths import Places

_PLAIN = re.compile(r"""(?>(?:\\[^\n]|[^\\ \t\n;&|<>()`$'"]|\$$)*)""")
_INERT = re.compile(r"(?>(?:\\.|[^\\`$]|\$(?![\w({\[@*#?!$\\-]))*)", re.DOTALL)
# No subscript, offset, indirection or assignment: each of those can run a command.
_VARIABLE = re.compile(
    r"\$(\w+|[?$#@*!-])|\$\{#?(\w+|\$)(?:\[[\d@]\])?(?:(?::?[-+]|[#%/^,])[\w\ ./*?:,#%+=-]*)?\}"
)
_MODIFIER = re.compile(r"\$\{\w+(:-|##?|%%?|//?)([^}]*)\}")
_SUM = re.compile(r"\$\(\(([-+*/%()\w$ ]*)\)\)")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_DYNAMIC = ("simple_expansion", "expansion", "arithmetic_expansion", *_SUBSTITUTIONS)
_SHELLS_OWN = {"$": NEW_NUMBER, "RANDOM": SOME_NUMBER, "!": OWN_PROCESS, "?": SOME_NUMBER}
# Marks within a pattern. A script that holds a control character is not trusted anyway.
_BREAK, _LIST = "\x01", "\x02"


@dataclass
class Expansion:
    """Expands words in one folder, and reports what expanding them does."""

    cwd: str
    places: Places
    bound: Mapping[str, Word]  # The variables of the loops around it.
    assigned: Mapping[str, Value]  # The variables that the script has certainly set by now.
    substitute: Callable[[Node, str], Value]
    report: Callable[[Part], None]
    with_lists: bool = True  # If not, a list of files counts as text that is not known.
    _known: bool = field(default=True, init=False)
    _single: bool = field(default=True, init=False)
    _inferred: bool = field(default=False, init=False)
    _splits: bool = field(default=True, init=False)
    _may_vanish: bool = field(default=False, init=False)
    _list: list[Word] = field(default_factory=list, init=False)

    def words(self, node: Node) -> list[Word]:
        pattern, source = self._start(node, splits=True), text_of(node)
        if self._known and pattern == _LIST:
            return shown_as(source, self._list)
        if not self._known or _LIST in pattern:
            is_wild = re.search(r"[*?\[{\x01]", re.sub(r"(?s)\\.", "", pattern))
            return [Word(source, source, known=False, single=self._single and not is_wild)]
        if self._may_vanish and not pattern and not re.search("[\"']", source):
            return []
        if _BREAK not in pattern:
            words = expand(pattern, source, self.cwd, self.places)
            return [replace(word, inferred=True) for word in words] if self._inferred else words
        fields = filter(None, pattern.split(_BREAK))
        words = [word for each in fields for word in expand(each, source, self.cwd, self.places)]
        whole = unquoted(pattern.replace(_BREAK, " "))  # zsh does not split a variable's value.
        words += [Word.of(whole)] if os.path.lexists(os.path.join(self.cwd, whole)) else []
        return shown_as(source, words, inferred=self._inferred)

    def value(self, node: Node) -> Value:
        """Returns the value of an assignment or here-string, with no word splitting or globbing."""
        if node.type == "array":
            words = tuple(word for child in node.named_children for word in self.words(child))
            is_plain = all(word.known and "=" not in word.text for word in words)
            if not is_plain or any(text_of(c).startswith("[") for c in node.named_children):
                raise Unreadable("its effect cannot be read")
            return words or None
        pattern = self._start(node, splits=False)
        if self._known and pattern == _LIST:
            return tuple(self._list)
        if not self._known or _LIST in pattern or re.search(r"(^|:)~[^/]|:~|^=", pattern):
            return None
        return self.places.with_home(unquoted(pattern)) if pattern[:1] == "~" else unquoted(pattern)

    def document(self, body: Node) -> str | None:
        """The text of a here-document whose delimiter is not quoted."""
        self._known = True
        pattern = self._interpolate(body)
        is_exact = self._known and _LIST not in pattern and "\\" not in text_of(body)
        return unquoted(pattern) if is_exact else None

    def _start(self, node: Node, *, splits: bool) -> str:
        self._known, self._single, self._splits = True, True, splits
        self._inferred = self._may_vanish = False
        return self._pattern(node)

    def _interpolate(self, node: Node, margin: int = 0) -> str:
        """Expands the inside of double quotes, or of a here-document."""
        data, at, pattern = node.text or b"", margin, ""
        for child in node.children:
            if _is_dynamic(child):
                # The parser counts blanks before an expansion as part of it.
                start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
                pattern += _literal(data[at:start].decode()) + self._dynamic(child, in_quotes=True)
                at = child.end_byte - node.start_byte
        # A string that is never closed has no quote at its end.
        rest = data[at:].removesuffix(b'"') if margin else data[at:]
        return pattern + _literal(rest.decode())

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
                return self._interpolate(node, margin=1)
            case "ansi_c_string" if re.fullmatch(r"\$'(\\[tnr]|[^\\'])*'", text):
                return quoted(
                    text[2:-1].replace("\\t", "\t").replace("\\n", "\n").replace("\\r", "\r")
                )
            case _ if _is_dynamic(node):
                return self._dynamic(node, in_quotes=not self._splits)
        if not _PLAIN.fullmatch(text):
            raise Unreadable(AMBIGUOUS)
        return text

    def _dynamic(self, node: Node, *, in_quotes: bool) -> str:
        text = text_of(node).lstrip()
        value = self._value(node, text)
        if isinstance(value, str) and _BREAK not in value:
            self.places.budget.spend(len(value) // 64)
            if in_quotes:
                return quoted(value)
            if "\\" not in value:
                self._may_vanish = True
                return _BREAK.join(map(_with_wildcards, re.split(r"[ \t\n]", value)))
        self._single = self._single and in_quotes and "@" not in text.partition("(")[0]
        if isinstance(value, tuple) and self.with_lists:
            self._list = fields_of(value, splits=not in_quotes) or []
            return _LIST
        self._known = False
        return ""

    def _value(self, node: Node, text: str) -> Value:
        if node.type in _SUBSTITUTIONS and not text.startswith("$(("):
            output = self.substitute(node, self.cwd)
            if node.type == "process_substitution":
                return "/dev/fd/63"
            self._inferred = self._inferred or text not in ("$(pwd)", "`pwd`")
            return output.rstrip("\n") if isinstance(output, str) else output
        if arithmetic := _SUM.fullmatch(text):
            self.check_arithmetic(arithmetic[1], text)
            self._inferred = True
            return SOME_NUMBER
        if not (variable := _VARIABLE.fullmatch(text)):
            raise Unreadable(f"{text[:40]} can run or set anything")
        name = variable[1] or variable[2]
        value = self._variable(name)
        if text in (f"${name}", f"${{{name}}}", f"${{{name}[@]}}"):
            return value
        self._inferred = True
        modifier = _MODIFIER.fullmatch(text)
        return _modified(value, *modifier.groups()) if modifier and isinstance(value, str) else None

    def _variable(self, name: str) -> Value:
        if word := self.bound.get(name):
            self._inferred = self._inferred or word.inferred
            return None if not word.known else (word,) if word.others else word.text
        if name in self.assigned:
            self._inferred = True
            return self.assigned[name]
        if not variables.is_public(name):
            self.report(Part("read", "sensitive", f"${name}", "may hold a credential"))
        if name in ("HOME", "PWD"):
            return self.places.path_context.user_home if name == "HOME" else self.cwd
        self._inferred = True
        return (
            (self.places.path_context.tmpdir or "") if name == "TMPDIR" else _SHELLS_OWN.get(name)
        )

    def check_arithmetic(self, expression: str, source: str) -> None:
        """Checks that each variable in an arithmetic expression is known to be a number.

        The shell would evaluate any other text in it, which can run a command.
        """
        names = re.findall(r"[A-Za-z_]\w*|(?<=\$)\d+", expression)
        values = [self._variable(name) for name in names]
        are_numbers = all(isinstance(value, str) and value.isdigit() for value in values)
        if not are_numbers or re.search(r"\$(?!\w)|\w\$", expression):
            raise Unreadable(f"{source[:40]} can run or set anything")
        if names:
            self.report(Part("command", "execute", source, INFERRED, words=(source,)))


def _is_dynamic(node: Node) -> bool:
    """Whether the node is an expansion.

    That includes a word's final `$$`, which the parser misses.
    """
    return node.type in _DYNAMIC or (node.type == "$" and node.text == b"$$")


def _with_wildcards(text: str) -> str:
    """Quotes a value except for its wildcards, which the shell expands outside quotes."""
    return re.sub(r"[^\w/*?\[\]]", r"\\\g<0>", text)


def _modified(value: str, operator: str, operand: str) -> str | None:
    """Evaluates `${name:-default}`, `${name%suffix}`, `${name#prefix}` and `${name/old/new}`."""
    if operator == ":-":
        return value or operand
    if len(value) > 1000 or any(mark in value for mark in (SOME_NUMBER, NEW_NUMBER)):
        return None
    if operator[0] == "/":
        old, _, new = operand.partition("/")
        is_literal = bool(old) and not re.search(r"[*?#%]", old)
        return value.replace(old, new, 1 if operator == "/" else -1) if is_literal else None
    lengths = range(len(value) + 1) if len(operator) == 1 else range(len(value), -1, -1)
    for length in lengths:
        if operator[0] == "#" and fnmatchcase(value[:length], operand):
            return value[length:]
        if operator[0] == "%" and fnmatchcase(value[len(value) - length :], operand):
            return value[: len(value) - length]
    return value


def _literal(text: str) -> str:
    if not _INERT.fullmatch(text):
        raise Unreadable(AMBIGUOUS)  # An expansion that the parser overlooked.
    return quoted(re.sub(r'\\([$`"\\])|\\\n', lambda found: found[1] or "", text))
