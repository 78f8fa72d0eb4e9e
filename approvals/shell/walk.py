"""Walks a script's tree, and gives a part to each thing that it could do.

Nothing depends on which commands succeed or which branch is taken. So `cd` adds to the folders in
which later commands may run and never takes one away, and a variable's value is not remembered.
That is why joining two commands cannot lower the risk of either.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from tree_sitter import Node

from nucleic.approvals.assessment import Part
from nucleic.approvals.shell import variables
from nucleic.approvals.shell.bounds import Unreadable, unreadable
from nucleic.approvals.shell.call import Call
from nucleic.approvals.shell.expansion import Expansion
from nucleic.approvals.shell.places import Places
from nucleic.approvals.shell.syntax import AMBIGUOUS, parse, text_of
from nucleic.approvals.shell.table import handler_of
from nucleic.approvals.shell.words import Word
from nucleic.core.limits import COMMAND_NESTING_MAX
from nucleic.core.risk import Risk, highest, is_within

_SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
_SILENT = ((":",), ("true",), ("echo", "-n"), ("printf", ""), ("cat", "/dev/null"))
_CHANGES = "it may change what later commands mean"
_CHAINS = ("list", "pipeline", "negated_command")
_GROUPS = ("program", "do_group", "if_statement", "elif_clause", "else_clause", *_CHAINS)
# As a program's name, one of these means that the parser has missed a construct.
_RESERVED = "! { } if then elif else fi for while until do done case esac function select repeat"


def parts_of(source: str, cwd: str, places: Places) -> tuple[Part, ...]:
    walk = Walk(places)
    risk, why, real = places.judge(".", cwd, "use")
    if risk != "read_only":
        walk.report(Part("read", risk, cwd, f"its folder {why}", reads=(real or cwd,)))
    walk.script(source, os.path.realpath(cwd))
    return tuple(walk.parts.values()) or (Part("command", "read_only", source, "does nothing"),)


class Walk:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.parts: dict[tuple[object, ...], Part] = {}
        self._reported: list[Part] = []
        self._folders: list[str] = []
        self._bound: dict[str, Word] = {}
        self._depth = 0

    def report(self, part: Part) -> None:
        """A command that is met again, in another folder or turn of a loop, stays one part."""
        self._reported.append(part)
        self._merge(part)

    def _merge(self, part: Part) -> None:
        key = (part.kind, part.text, part.words)
        if old := self.parts.get(key):
            self.places.budget.spend((len(old.reads) + len(old.writes) + len(old.aliases)) // 32)
            part = replace(
                old if is_within(part.risk, old.risk) else part,
                aliases=tuple(dict.fromkeys(old.aliases + part.aliases)),
                reads=tuple(dict.fromkeys(old.reads + part.reads)),
                writes=tuple(dict.fromkeys(old.writes + part.writes)),
                elsewhere=old.elsewhere or part.elsewhere,
                climbing=tuple(dict.fromkeys(old.climbing + part.climbing)),
                hosts=tuple(dict.fromkeys(old.hosts + part.hosts)),
                links=tuple(dict.fromkeys(old.links + part.links)),
                read_trees=tuple(dict.fromkeys(old.read_trees + part.read_trees)),
                write_trees=tuple(dict.fromkeys(old.write_trees + part.write_trees)),
            )
        self.parts[key] = part

    def script(self, source: str, cwd: str) -> None:
        root, doubt = parse(source, self.places.budget)
        if doubt:  # It is walked all the same, so that a deny rule can still match.
            self.report(unreadable(source, doubt))
        outer = self._folders, self._bound
        self._folders, self._bound = [cwd], {}
        try:
            self._statement(root)
        finally:
            self._folders, self._bound = outer

    def run(self, words: Sequence[Word], cwd: str) -> Risk:
        """Reports a simple command and whatever it runs, and returns the highest risk of those."""
        if not words:
            return "read_only"
        start = len(self._reported)
        self.places.budget.spend(4 + len(words))
        call, program = Call(words, cwd, self), words[0]
        if not program.known or program.text in _RESERVED.split():
            call.raise_to("unknown", "which program it runs cannot be seen")
        folder, name = os.path.split(program.text)
        if name != call.name or (folder and folder not in _SYSTEM_FOLDERS):
            call.raise_to("execute")  # It only shares its name with a program that we know.
            if folder not in _SYSTEM_FOLDERS:
                call.touch(folder or ".", "read")
        with self._nested():
            handler_of(call.name, words[1:])(call, words[1:])
        if not call.transparent or call.risk != "read_only":
            self.report(call.part())
        elif len(self._reported) > start:  # A deny rule can name the wrapper all the same.
            wrapper = call.part()
            self._merge(replace(self._reported[-1], aliases=(wrapper.words, *wrapper.aliases)))
        return highest(*(part.risk for part in self._reported[start:]))

    def assign(self, name: str, value: Word, cwd: str, *, exported: bool) -> None:
        if name in self._bound:
            raise Unreadable("it changes the variable of its loop")
        if part := variables.assignment(name, value.text, exported=exported):
            call = Call([Word.of(part.text)], cwd, self)
            call.raise_to(part.risk, part.why)
            call.touch(value, "use")
            self.report(replace(part, risk=call.risk, why=call.why))

    def enter(self, folder: str) -> None:
        if folder not in self._folders:
            self._folders = [*self._folders, folder]

    @contextmanager
    def _nested(self) -> Iterator[None]:
        if self._depth >= COMMAND_NESTING_MAX:
            raise Unreadable("it is nested too deeply")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _expansions(self) -> list[Expansion]:
        self.places.budget.spend(len(self._folders))
        return [
            Expansion(cwd, self.places, self._bound, self._subshell, self.report)
            for cwd in self._folders
        ]

    def _statement(self, node: Node, extra: Sequence[Node] = ()) -> None:
        """`extra` are arguments that follow a redirection: `ls 2>/dev/null -l`."""
        try:
            with self._nested():
                self._dispatch(node, extra)
        except Unreadable as error:
            self.places.budget.spend(0)  # With nothing left, give up on the whole script.
            self.report(unreadable(text_of(node), str(error)))

    def _dispatch(self, node: Node, extra: Sequence[Node]) -> None:
        if extra and node.type not in ("command", *_CHAINS):
            raise Unreadable(AMBIGUOUS)
        match node.type:
            case "comment":
                pass
            case "command":
                self._command(node, extra)
            case "redirected_statement":
                self._redirected(node)
            case "file_redirect" if not _arguments_in(node):
                self._redirect(node)
            case "variable_assignment":
                self._assignment(node, exported=False)
            case "variable_assignments":
                self._sequence(node)
            case "declaration_command":
                self._declaration(node)
            case "unset_command":
                self.report(replace(unreadable(text_of(node), _CHANGES), words=_words_of(node)))
            case "test_command":
                for expansion in self._expansions():
                    self.run(_test_words(node, expansion), expansion.cwd)
            case "subshell":
                self._subshell(node)
            case "compound_statement" if node.children[0].type == "{":
                self._sequence(node)
            case "for_statement" | "while_statement":
                self._loop(node)
            case "case_statement" | "case_item":
                self._case(node)
            case kind if kind in _GROUPS:
                self._sequence(node, extra)
            case "function_definition" | "ERROR":
                self._sequence(node)
                raise Unreadable(_CHANGES)
            case _:
                raise Unreadable("its effect cannot be read")

    def _sequence(self, node: Node, extra: Sequence[Node] = ()) -> None:
        children = node.named_children
        while children and children[0].type == "list":  # Long, but not deep.
            children = children[0].named_children + children[1:]
        for child in children:
            self._statement(child, extra if child is children[-1] else ())

    def _subshell(self, node: Node) -> None:
        text, folders = text_of(node).lstrip(), self._folders
        if text.startswith("`") and re.search(r"[`\\#]", text[1:-1]):
            raise Unreadable(AMBIGUOUS)
        self._sequence(node)
        self._folders = folders

    def _command(self, node: Node, extra: Sequence[Node]) -> None:
        arguments: list[Node] = []
        for child in node.children:
            if child.type == "variable_assignment":
                self._assignment(child, exported=True, of=node.child_by_field_name("name"))
            elif child.type.endswith("_redirect"):
                self._redirect(child)
                arguments += _arguments_in(child)
            else:
                arguments.append(child)
        for expansion in self._expansions():
            words = [word for each in (*arguments, *extra) for word in expansion.words(each)]
            self.run(words, expansion.cwd)

    def _assignment(self, node: Node, *, exported: bool, of: Node | None = None) -> None:
        name, value = text_of(node.children[0]), node.child_by_field_name("value")
        if name == "IFS" and value is None and of and text_of(of) == "read":
            return
        for expansion in self._expansions():
            for word in expansion.words(value) if value else [Word.of("")]:
                self.assign(name, word, expansion.cwd, exported=exported)

    def _declaration(self, node: Node) -> None:
        words = _words_of(node)
        if words[1:] in ((), ("-p",), ("-x",)):
            self.report(Part("command", "sensitive", text_of(node), "prints variables", words))
            return
        self.report(Part("command", "read_only", text_of(node), "sets variables", words))
        for child in node.named_children:
            if words[0] != "export" or child.type != "variable_assignment":
                raise Unreadable(_CHANGES)
            self._assignment(child, exported=True)

    def _redirected(self, node: Node) -> None:
        redirects = [child for child in node.children if child.type.endswith("_redirect")]
        extra = [argument for redirect in redirects for argument in _arguments_in(redirect)]
        start = len(self._reported)
        if body := node.child_by_field_name("body"):
            self._statement(body, extra)
        elif extra:
            raise Unreadable(AMBIGUOUS)
        # The parser hangs a redirection on the whole of `a && b`, though it is only b's.
        feeding = self._reported[start:]
        for redirect in redirects:
            self._redirect(redirect, feeding[-1:] if body and body.type == "list" else feeding)

    def _redirect(self, node: Node, feeding: Sequence[Part] | None = None) -> None:
        if node.type == "heredoc_redirect":
            return self._here_document(node)
        operator = next(child.type for child in node.children if not child.is_named)
        targets = [child for child in node.named_children if child.type != "file_descriptor"]
        if operator.endswith("-"):
            return None
        for expansion in self._expansions():
            words = [word for target in targets[:1] for word in expansion.words(target)]
            for word in words if operator != "<<<" else ():
                if not word.known:
                    raise Unreadable(f"{word.text[:40]} could be any path")
                if not (operator.endswith("&") and re.fullmatch(r"[0-9]+-?|-", word.text)):
                    part = self.places.part(word.text, expansion.cwd, writes=">" in operator)
                    if operator != ">>" and feeding is not None:
                        part = _weigh_overwriting(part, feeding)
                    if part.reads or part.writes:
                        self.report(replace(part, text=f"{operator} {word.text}"))
        return None

    def _here_document(self, node: Node) -> None:
        arguments, expands = node.children_by_field_name("argument"), True
        for child in node.named_children:
            if child.type == "heredoc_start":
                expands = text_of(child)[0] not in "'\"\\"
            elif child.type == "heredoc_body":
                if expands and "\\\n" in text_of(child):
                    raise Unreadable(AMBIGUOUS)  # It can join two lines into the delimiter.
                for expansion in self._expansions() if expands else ():
                    expansion.interpolate(child)
            elif child.type.endswith("_redirect"):
                self._redirect(child)
            elif child.type not in ("heredoc_end", "file_descriptor") and child not in arguments:
                self._statement(child)  # The rest of the line: `<<END | sh`.

    def _loop(self, node: Node) -> None:
        folders = self._folders
        if node.type == "while_statement":
            self._sequence(node)
        else:
            self._for(node)
        if self._folders != folders:
            raise Unreadable("it changes folder in a loop")

    def _for(self, node: Node) -> None:
        name, nodes = text_of(node.children[1]), node.children_by_field_name("value")
        values = [word for e in self._expansions() for each in nodes for word in e.words(each)]
        outer = self._bound
        for value in values or [Word("$@", None, known=False)]:
            self.assign(name, value, self._folders[0], exported=False)
            self._bound = {**outer, name: value}
            try:
                self._statement(node.children[-1])
            finally:
                self._bound = outer

    def _case(self, node: Node) -> None:
        values = node.children_by_field_name("value")
        for child in node.named_children:
            if child not in values:
                self._statement(child)
                continue
            for expansion in self._expansions():
                expansion.words(child)


def _words_of(node: Node) -> tuple[str, ...]:
    return tuple(text_of(child) for child in node.children)


def _weigh_overwriting(part: Part, feeding: Sequence[Part]) -> Part:
    """`: > file` and `sort file > file` empty it; `git show main:file > file` reverts it."""
    if part.risk != "edit" or not os.path.isfile(part.writes[0]):
        return part
    is_silent = all(each.words in _SILENT for each in feeding)
    if is_silent or any(part.writes[0] in each.reads for each in feeding):
        return replace(part, risk="destructive", why="discards what the file holds")
    return part


def _arguments_in(redirect: Node) -> list[Node]:
    """The command's own arguments, which the parser hangs on the redirection before them."""
    if redirect.type == "heredoc_redirect":
        inner = [child for child in redirect.children if child.type.endswith("_redirect")]
        found = [argument for child in inner for argument in _arguments_in(child)]
        return redirect.children_by_field_name("argument") + found
    targets = [child for child in redirect.named_children if child.type != "file_descriptor"]
    closes = any(child.type in (">&-", "<&-") for child in redirect.children)
    return targets if closes else targets[1:]


def _test_words(test: Node, expansion: Expansion) -> list[Word]:
    words, nodes = [], [test]
    while nodes:
        node = nodes.pop()
        if node is test or re.fullmatch(r"(unary|binary|parenthesized)_expression", node.type):
            nodes += reversed(node.children)
        elif not node.is_named and test.children[0].type == "[[":
            words.append(Word.of(node.type))
        else:  # In `[`, a `>` or an `&&` is the shell's, and is refused as a word.
            words += expansion.words(node)
    return words
