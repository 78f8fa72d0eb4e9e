"""Walks a script's tree, and gives a part to each thing that it could do.

Every command counts, whether or not it would be reached. The walk keeps the folders in which the
next command may run, and the values of variables. It relies on a `cd` or an assignment only where
the next command cannot run without it, and otherwise allows for both outcomes.
"""

import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from tree_sitter import Node

from nucleic.approvals.assessment import Part
from nucleic.approvals.shell import redirections, variables
from nucleic.approvals.shell.bounds import Unreadable, unreadable
from nucleic.approvals.shell.call import INFERRED, Call
from nucleic.approvals.shell.deletions import classify_deletions
from nucleic.approvals.shell.parsing import nodes
from nucleic.approvals.shell.parsing.expansion import Expansion
from nucleic.approvals.shell.parsing.syntax import AMBIGUOUS, parse, text_of
from nucleic.approvals.shell.parsing.words import (
    SOME_NUMBER,
    Source,
    Value,
    Word,
    fields_of,
    no_value,
)
from nucleic.approvals.shell.parts import Parts
from nucleic.approvals.shell.paths import Places
from nucleic.approvals.shell.programs import wrappers
from nucleic.approvals.shell.programs.outputs import output_of
from nucleic.approvals.shell.programs.program import prints
from nucleic.approvals.shell.programs.table import handler_of
from nucleic.approvals.shell.scope import Scope, either
from nucleic.core.limits import COMMAND_NESTING_MAX
from nucleic.core.risk import Risk, highest

_SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
_CHANGES = "it may change what later commands mean"
_BRANCHES = ("elif_clause", "else_clause", "case_item")
# As a program's name, one of these means that the parser has missed a construct.
_RESERVED = "! { } if then elif else fi for while until do done case esac function select repeat"
_COUNTING = re.compile(r"for *\(\( *(\w+) *= *\d+ *;( *\1 *[<>]=? *\$?\w+ *); *\1(\+\+|--) *\)\)")
_STEPPING = re.compile(r"\(\( *(\w+) *(\+\+|--|[-+]= *\d+) *\)\)")


def parts_of(source: str, cwd: str, places: Places) -> tuple[Part, ...]:
    walk = Walk(places)
    risk, why, real = places.judge(".", cwd, "use")
    if risk != "read_only":
        walk.parts.report(Part("read", risk, cwd, f"its folder {why}", reads=(real or cwd,)))
    walk.script(source, os.path.realpath(cwd))
    parts = classify_deletions(walk.parts.distinct, places)
    return parts or (Part("command", "read_only", source, "does nothing"),)


class Walk:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.parts = Parts(places.budget)
        self._folders: list[str] = []
        self._entered: list[str] = []  # Where the latest `cd` leads if it succeeds.
        self._bound: dict[str, Word] = {}
        self._scope = Scope()
        self._depth = 0

    def script(self, source: str, cwd: str, arguments: Sequence[Word] = ()) -> None:
        root, doubt = parse(source, self.places.budget)
        if doubt:  # Walk the script anyway, so that a deny rule can still match.
            self.parts.report(unreadable(source, doubt))
        outer = self._folders, self._bound, self._scope
        self._folders, self._bound, self._scope = [cwd], {}, Scope.of_arguments(arguments)
        try:
            self._statement(root)
        finally:
            self._folders, self._bound, self._scope = outer

    def run(self, words: Sequence[Word], cwd: str, stdin: Source = no_value) -> Risk:
        """Reports a simple command and whatever it runs, and returns the highest risk of those."""
        if not words:
            return "read_only"
        start = len(self.parts.reported)
        self.places.budget.spend(4 + len(words))
        call, program = Call(words, cwd, self, stdin), words[0]
        if not program.known or program.listed or program.text in _RESERVED.split():
            call.raise_to("unknown", "which program it runs cannot be seen")
        folder, name = os.path.split(program.text)
        if name != call.name or (folder and folder not in _SYSTEM_FOLDERS):
            call.raise_to("execute")  # It only shares its name with a program that we know.
            if self.places.is_temporary_root(os.path.join(cwd, folder)):
                call.touch(program, "read")
            elif folder not in _SYSTEM_FOLDERS:
                call.touch(folder or ".", "read")
        if program.text == "shift":
            self._scope.forget_arguments()
        handler = handler_of(call.name, words[1:])
        with self._nested():
            handler(call, words[1:])
        # A predicted argument can be wrong, so it is trusted no further than a script would be.
        checked = words[:1] if handler in (prints, wrappers.printf, wrappers.test) else words
        if any(word.inferred for word in checked):
            call.raise_to("execute", INFERRED)
        if not call.transparent or call.risk != "read_only":
            self.parts.report(call.part())
        elif len(self.parts.reported) > start:  # A deny rule may still name the wrapper.
            wrapper, inner = call.part(), self.parts.reported[-1]
            self.parts.merge(replace(inner, aliases=(wrapper.words, *wrapper.aliases)))
        return highest(*(part.risk for part in self.parts.reported[start:]))

    def assign(self, name: str, value: Word, cwd: str, *, exported: bool) -> None:
        if name in self._bound:
            raise Unreadable("it changes the variable of its loop")
        if part := variables.assignment(name, value.text, exported=exported):
            call = Call([Word.of(part.text)], cwd, self)
            call.raise_to(part.risk, part.why)
            if value.known or exported:  # Otherwise it is judged where it is used.
                call.touch(value, "use")
            self.parts.report(replace(part, risk=call.risk, why=call.why))

    def forget(self, name: str) -> None:
        if name in self._scope.values:
            self._scope.assign(name, None)

    def enter(self, folder: str) -> None:
        self._entered.append(folder)
        self._folders = list(dict.fromkeys([*self._folders, folder]))

    @contextmanager
    def _nested(self) -> Iterator[None]:
        if self._depth >= COMMAND_NESTING_MAX:
            raise Unreadable("it is nested too deeply")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    @contextmanager
    def _perhaps(self) -> Iterator[None]:
        """Wraps commands that may not run, or whose assignments may not last."""
        mark = self._scope.mark()
        try:
            yield
        finally:
            self._scope.widen(mark)

    def _expansions(self) -> list[Expansion]:
        self.places.budget.spend(len(self._folders))
        values, report = self._scope.values, self.parts.report
        return [
            Expansion(cwd, self.places, self._bound, values, self._substitute, report)
            for cwd in self._folders
        ]

    def _statement(
        self, node: Node, redirects: Sequence[Node] = (), stdin: Source = no_value
    ) -> Source:
        """Walks a statement, and returns what it prints."""
        try:
            with self._nested():
                if node.type == "redirected_statement":
                    body = node.child_by_field_name("body")
                    return self._redirected(body, [*nodes.redirects_of(node), *redirects], stdin)
                if redirects:
                    return self._redirected(node, redirects, stdin)
                return self._dispatch(node, stdin) or no_value
        except Unreadable as error:
            # If the budget is spent, this raises and gives up on the whole script.
            self.places.budget.spend(0)
            self.parts.report(unreadable(text_of(node), str(error)))
            return no_value

    def _dispatch(self, node: Node, stdin: Source) -> Source | None:
        match node.type:
            case "comment":
                pass
            case "command":
                return self._command(node, (), stdin)
            case kind if kind in nodes.CHAINS:
                return self._chain(node, (), stdin)
            case "file_redirect" if not nodes.arguments_in(node):
                self._redirect(node)
            case "variable_assignment":
                self._assignment(node, exported=False)
            case "declaration_command":
                self._declaration(node)
            case "unset_command":
                self._unset(node)
            case "test_command":
                for expansion in self._expansions():
                    expansion.with_lists = False
                    self.run(_test_words(node, expansion), expansion.cwd)
            case "subshell":
                self._subshell(node, self._folders)
            case "compound_statement" if stepping := _STEPPING.fullmatch(text_of(node)):
                self._count(stepping[1], stepping[1], text_of(node))
            case "compound_statement" if node.children[0].type == "{":
                self._sequence(node)
            case "for_statement" | "c_style_for_statement" | "while_statement":
                self._loop(node, stdin)
            case "if_statement" | "case_statement" | "elif_clause" | "else_clause" | "case_item":
                with self._perhaps():
                    self._sequence(node)
            case "program" | "do_group" | "variable_assignments":
                self._sequence(node)
            case "function_definition" | "ERROR":
                with self._perhaps():
                    self._sequence(node)
                raise Unreadable(_CHANGES)
            case _:
                raise Unreadable("its effect cannot be read")
        return None

    def _sequence(self, node: Node) -> Source:
        """Walks a node's statements. If there is only one, it returns what that prints."""
        mark, patterns = self._scope.mark(), node.children_by_field_name("value")
        output: Source = no_value
        children = node.children
        for child, following in zip(children, [*children[1:], None], strict=False):
            if child.type in _BRANCHES:
                self._scope.widen(mark)
            if child in patterns:
                for expansion in self._expansions():
                    expansion.words(child)
            elif child.is_named and following and following.type == "&":
                with self._perhaps():
                    self._statement(child)
            elif child.is_named:
                output = self._statement(child)
        return output if node.named_child_count == 1 else no_value

    def _chain(self, node: Node, redirects: Sequence[Node], stdin: Source) -> Source:
        links = nodes.links_of(node, redirects)
        if node.type == "list":
            output = self._list(node, links, stdin)
            # The parser takes `a && b 2>&1 | c` for a pipe from the list, though it is from b.
            return output if nodes.starts_a_pipeline(node) else no_value
        start = len(self.parts.reported)
        for link in links:
            with self._perhaps():
                if link.redirects and link.node.type not in nodes.CHAINS:
                    stdin = self._redirected(link.node, link.redirects, stdin, start)
                else:
                    stdin = self._statement(link.node, link.redirects, stdin)
        return stdin

    def _list(self, node: Node, links: list[nodes.Link], stdin: Source) -> Source:
        """Walks an `&&` or `||` list.

        After `cd src &&` or `f=a &&`, the next command can rely on the change.
        """
        is_whole, output = nodes.stands_alone(node), no_value
        mark, visited = self._scope.mark(), list(self._folders)
        try:
            for at, link in enumerate(links):
                may_be_skipped = link.operator == "||" or (at == 0 and not is_whole)
                if link.operator == "||":
                    self._scope.widen(mark)
                    self._folders = visited
                self._entered = []
                output = self._statement(link.node, link.redirects, no_value if at else stdin)
                visited = list(dict.fromkeys(visited + self._folders))
                if may_be_skipped:
                    self._scope.widen(mark)
                elif self._entered and link.node.type == "command" and not link.redirects:
                    is_plain = text_of(link.node.children[0]) == "cd"  # Not as in `env cd`.
                    self._folders = list(dict.fromkeys(self._entered)) if is_plain else visited
                if at == 0 and is_whole:
                    mark = self._scope.mark()
        finally:
            self._scope.widen(mark)
            self._folders = visited
        return output

    def _subshell(self, node: Node, folders: list[str]) -> Source:
        text, outer = text_of(node).lstrip(), (self._folders, self._entered)
        if text.startswith("`") and re.search(r"[`\\#]", text[1:-1]):
            raise Unreadable(AMBIGUOUS)
        self._folders, self._entered = folders, []
        try:
            with self._perhaps():
                return self._sequence(node)
        finally:
            self._folders, self._entered = outer

    def _substitute(self, node: Node, cwd: str) -> Value:
        return self._subshell(node, [cwd])()

    def _command(self, node: Node, extra: Sequence[Node], stdin: Source) -> Source:
        """Walks a simple command.

        `extra` are arguments after a redirection: `ls 2>/dev/null -l`.
        """
        arguments: list[Node] = []
        for child in node.children:
            if child.type == "variable_assignment":
                self._assignment(child, exported=True, of=node.child_by_field_name("name"))
            elif child.type.endswith("_redirect"):
                self._redirect(child)
                arguments += nodes.arguments_in(child)
            else:
                arguments.append(child)
        stdin = self._input(nodes.redirects_of(node), stdin)
        commands = [
            (
                [word for each in (*arguments, *extra) for word in expansion.words(each)],
                expansion.cwd,
            )
            for expansion in self._expansions()
        ]
        for words, cwd in commands:
            self.run(words, cwd, stdin)
        return functools.cache(
            lambda: either([output_of(words, cwd, self.places, stdin) for words, cwd in commands])
        )

    def _assignment(self, node: Node, *, exported: bool, of: Node | None = None) -> None:
        """Walks an assignment. `of` is the command that it precedes, which alone gets the value."""
        name, given = text_of(node.children[0]), node.child_by_field_name("value")
        if name == "IFS" and given is None and of and text_of(of) == "read":
            return
        if folder := variables.added_to_path(text_of(node)):
            for cwd in self._folders:
                call = Call([Word.of(text_of(node))], cwd, self)
                call.raise_to("execute", "changes which programs are found")
                call.touch(folder, "use")
                self.parts.report(replace(call.part(), stem=None))
            return
        values: list[Value] = []
        for expansion in self._expansions():
            values.append(value := expansion.value(given) if given else "")
            source = text_of(given) if given else ""
            word = Word.of(value) if isinstance(value, str) else Word(source, source, known=False)
            self.assign(name, word, expansion.cwd, exported=exported)
        if of is None and node.children[1].type == "=":
            self._scope.assign(name, either(values))
        # The variable is appended to, or set for one command, after which some shells keep it.
        else:
            self.forget(name)

    def _declaration(self, node: Node) -> None:
        words, text = nodes.words_of(node), text_of(node)
        if words[1:] in ((), ("-p",), ("-x",)):
            return self.parts.report(Part("command", "sensitive", text, "prints variables", words))
        self.parts.report(Part("command", "read_only", text, "sets variables", words))
        mark = self._scope.mark()
        for child in node.named_children:
            if words[0] != "export" or child.type != "variable_assignment":
                raise Unreadable(_CHANGES)
            # The shell expands all of these before it assigns any.
            if any(name in text_of(child.children[-1]) for name in self._scope.since(mark)):
                self._scope.widen(mark)
            self._assignment(child, exported=True)
        return None

    def _unset(self, node: Node) -> None:
        words, text = nodes.words_of(node), text_of(node)
        if any(variables.is_steering(name) or name in self._bound for name in words[1:]):
            return self.parts.report(replace(unreadable(text, _CHANGES), words=words))
        for name in words[1:]:
            self._scope.assign(name, "")
        return self.parts.report(Part("command", "execute", text, "removes variables", words))

    def _count(self, name: str, expression: str, source: str) -> None:
        for expansion in self._expansions():
            expansion.check_arithmetic(expression, source)
        self.assign(name, Word.of(SOME_NUMBER), self._folders[0], exported=False)
        self._scope.assign(name, SOME_NUMBER)

    def _redirected(
        self, body: Node | None, redirects: Sequence[Node], stdin: Source, start: int | None = None
    ) -> Source:
        """Walks a redirected statement.

        If it ends a pipeline, `start` indexes that one's first part.
        """
        if body and body.type in nodes.CHAINS and not nodes.has_alternative(redirects):
            return self._chain(body, redirects, stdin)
        extra = [argument for redirect in redirects for argument in nodes.arguments_in(redirect)]
        if extra and (body is None or body.type != "command"):
            raise Unreadable(AMBIGUOUS)
        start = len(self.parts.reported) if start is None else start
        mark, output = self._scope.mark(), no_value
        if body and body.type == "command":
            output = self._command(body, extra, self._input(redirects, stdin))
        elif body and body.type in nodes.CHAINS:
            with self._perhaps():
                self._statement(body)
        elif body:
            self._statement(body, (), self._input(redirects, stdin))
        # The shell opens the files before the statement can change any variable.
        if any(name in text_of(each) for name in self._scope.since(mark) for each in redirects):
            self._scope.widen(mark)
        feeding = self.parts.reported[start:]
        for redirect in redirects:
            self._redirect(redirect, feeding[-1:] if body and body.type == "list" else feeding)
        only_errors = all(re.fullmatch(r"2> *[\w./]+", text_of(each)) for each in redirects)
        return output if only_errors or nodes.inputs_among(redirects) == redirects else no_value

    def _input(self, redirects: Sequence[Node], stdin: Source) -> Source:
        inputs = nodes.inputs_among(redirects)
        if not inputs:
            return stdin
        if len(inputs) > 1 or not text_of(inputs[0]).startswith("<"):
            return no_value
        given = (redirections.text_given(inputs[0], each) for each in self._expansions())
        return functools.cache(lambda: either(list(given)))

    def _redirect(self, node: Node, feeding: Sequence[Part] | None = None) -> None:
        if node.type != "heredoc_redirect":
            for expansion in self._expansions():
                for part in redirections.file_parts(node, expansion, feeding):
                    self.parts.report(part)
            return
        for expansion in self._expansions():
            redirections.text_given(node, expansion)
        arguments = node.children_by_field_name("argument")
        for child in node.named_children:
            if child.type.endswith("_redirect"):
                self._redirect(child)
            elif not re.match("heredoc_|file_descriptor", child.type) and child not in arguments:
                with self._perhaps():
                    self._statement(child)  # The rest of the line: `<<END | sh`.

    def _loop(self, node: Node, stdin: Source) -> None:
        folders = self._folders
        if node.type == "for_statement":
            given = node.children_by_field_name("value")
            values = [word for e in self._expansions() for each in given for word in e.words(each)]
            values = values or [Word("$@", None, known=False)]
            self._repeat(lambda: self._each(text_of(node.children[1]), values, node.children[-1]))
        elif node.type == "c_style_for_statement":
            if not (counting := _COUNTING.match(text_of(node))):
                raise Unreadable("its effect cannot be read")
            self._scope.assign(counting[1], SOME_NUMBER)
            self._repeat(lambda: self._counted(counting, node.children[-1]))
        elif (name := nodes.line_variable(node)) and (lines := fields_of(stdin(), splits=False)):
            if any("\\" in line.text for line in lines):
                raise Unreadable(AMBIGUOUS)
            self._statement(node.children[1])
            self._repeat(lambda: self._each(name, lines, node.children[-1]))
        else:
            if name:
                self._scope.assign(name, None)
            self._repeat(lambda: self._sequence(node))
        if self._folders != folders:
            raise Unreadable("it changes folder in a loop")

    def _repeat(self, turn: Callable[[], object]) -> None:
        """Walks a loop's body again until the variables' values cover every iteration."""
        before = None
        while before != self._scope.values:
            before = dict(self._scope.values)
            self.places.budget.spend(1 + len(before) // 8)
            with self._perhaps():
                turn()

    def _counted(self, counting: re.Match[str], body: Node) -> None:
        self._count(counting[1], counting[2], counting[0])
        self._statement(body)

    def _each(self, name: str, values: Sequence[Word], body: Node) -> None:
        outer = self._bound
        self.forget(name)
        for value in values:
            self.assign(name, value, self._folders[0], exported=False)
            self._bound = {**outer, name: value}
            try:
                with self._perhaps():
                    self._statement(body)
            finally:
                self._bound = outer


def _test_words(test: Node, expansion: Expansion) -> list[Word]:
    words, pending = [], [test]
    while pending:
        node = pending.pop()
        if node is test or re.fullmatch(r"(unary|binary|parenthesized)_expression", node.type):
            pending += reversed(node.children)
        elif not node.is_named and test.children[0].type == "[[":
            words.append(Word.of(node.type))
        else:  # In `[`, a `>` or an `&&` is the shell's, and is refused as a word.
            words += expansion.words(node)
    return words
