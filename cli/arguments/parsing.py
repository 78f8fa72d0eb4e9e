"""Reads a command line before click does, to tell text from options and to find repeated options.

Click takes every word that starts with a dash for an option, and a prompt may well start with one.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import click

from nucleic.core.text.display import one_line

# The arguments that take free text, by the names that the commands give them.
_TEXT_ARGUMENTS = frozenset({"prompt", "goal", "text", "answers", "command"})
_OPTION_SHAPE = re.compile(r"(--[A-Za-z0-9]|-[A-Za-z])[A-Za-z0-9_-]*(=\S*)?")
_HOST_OPTION = re.compile(r"--host(=\S*)?")
_STARTS_LIKE_OPTION = re.compile(r"--?[A-Za-z]")
_VALUE_CHARS_MAX = 40


@dataclass
class Words:
    """One command's words, sorted by their part in it."""

    options: list[str] = field(default_factory=list)  # With their values, as they were typed.
    operands: list[str] = field(default_factory=list)
    rest: list[str] = field(default_factory=list)  # What follows `--`, or a group's subcommand.
    values: dict[click.Option, list[str]] = field(default_factory=dict)
    flags: set[str] = field(default_factory=set)
    lacks_value: bool = False
    # Each --host with its value, where the command itself has no such option.
    host_options: list[str] = field(default_factory=list)
    as_typed: list[str] = field(default_factory=list)  # All the other words, in their order.

    def for_click(self) -> list[str]:
        if self.lacks_value:  # The last option would take the `--` for its value.
            return self.options
        operands = [*self.operands, *self.rest]
        return [*self.options, "--", *operands] if operands else self.options


@dataclass(frozen=True)
class CommandLine:
    arguments: list[str]  # In a form that click cannot misread.
    warnings: list[str]
    wants_json: bool
    host_options: list[str]  # These were typed after the command's name, and belong before it.


class ValueIsOptional(click.Option):
    """An option that gives an empty value when another option, or nothing, follows it."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        settings.update(is_flag=False, flag_value="")
        super().__init__(*args, **settings)


class PassesArgumentsOn(click.Command):
    """Only what follows `--` is the agent's, so that a prompt without quotes is an error."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = sort_words(self, args)
        passed_on, words.rest = words.rest, []
        if not words.operands and passed_on and not _OPTION_SHAPE.fullmatch(passed_on[0]):
            words.operands.append(passed_on.pop(0))  # As in: run -- "the prompt"
            if passed_on[:1] == ["--"]:
                del passed_on[0]
            elif passed_on and not passed_on[0].startswith("-"):
                words.operands += passed_on
        ctx.allow_extra_args = True
        if super().parse_args(ctx, words.for_click()) and not ctx.resilient_parsing:
            ctx.fail("The prompt must be one argument: put it in quotes.")
        ctx.params["agent_args"] = passed_on
        return []

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- AGENT_ARGS...]"]


def read_command_line(command: click.Command, arguments: Sequence[str]) -> CommandLine:
    """Goes down through the groups to the command that is named."""
    words = sort_words(command, arguments)
    warnings, wants_json = [], "--json" in words.flags
    if isinstance(command, click.Group) and words.rest:
        name, *its_arguments = words.rest
        if subcommand := command.get_command(click.Context(command), name):
            inner = read_command_line(subcommand, its_arguments)
            words.rest = [name, *inner.arguments]
            warnings += inner.warnings
            wants_json |= inner.wants_json
            if inner.host_options:
                moved = [*words.host_options, *words.options, *inner.host_options]
                rest, words = words.rest, sort_words(command, moved)
                words.rest = rest
        else:
            wants_json |= "--json" in its_arguments
    sorts_its_own = isinstance(command, PassesArgumentsOn)
    for_click = words.as_typed if sorts_its_own else words.for_click()
    return CommandLine(for_click, [*_repetitions(words), *warnings], wants_json, words.host_options)


def sort_words(command: click.Command, arguments: Sequence[str]) -> Words:
    words, remaining, for_root = Words(), iter(enumerate(arguments)), set()
    for place, word in remaining:
        option, value = _option_with_value(command, word)
        if word == "--":
            words.rest += (later for _, later in remaining)
        elif option is None and _HOST_OPTION.fullmatch(word):
            for_root |= {place, next(remaining, (place,))[0] if word == "--host" else place}
        elif option is not None:
            words.options.append(word)
            if isinstance(option, ValueIsOptional) and value is None:
                following = arguments[place + 1 : place + 2]
                value = "" if not following or following[0].startswith("-") else None
            if value is None and (value := next(remaining, (place, None))[1]) is not None:
                words.options.append(value)
            if value is None:
                words.lacks_value = True
            else:
                words.values.setdefault(option, []).append(value)
        elif _OPTION_SHAPE.fullmatch(word):
            words.options.append(word)
            words.flags.add(word)
        elif isinstance(command, click.Group):
            words.rest += [word, *(later for _, later in remaining)]
        else:
            words.operands.append(word)
    for place, word in enumerate(arguments):
        (words.host_options if place in for_root else words.as_typed).append(word)
    _return_mistyped_options(command, words)
    return words


def _option_with_value(command: click.Command, word: str) -> tuple[click.Option | None, str | None]:
    """The option that this word names, if it takes a value, and the value if it is attached."""
    options = {
        name: option
        for option in command.params
        if isinstance(option, click.Option)
        for name in option.opts
    }
    if word.startswith("--"):
        name, equals, value = word.partition("=")
        option = options.get(name)
        if option is not None and not option.is_flag:
            return option, value if equals else None
    elif word.startswith("-"):
        for end, letter in enumerate(word[1:], 2):  # Short flags may be joined, as in -fn5.
            if (option := options.get(f"-{letter}")) is None:
                break
            if not option.is_flag:
                return option, word[end:] or None
    return None, None


def _return_mistyped_options(command: click.Command, words: Words) -> None:
    """A word such as `--mesage=a b` is text only where the command has a place for that text."""
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    names = [argument.name for argument in arguments]
    if arguments and arguments[-1].nargs == -1:
        names += names[-1:] * len(words.operands)
    all_fit, kept = len(words.operands) <= len(names), []
    for place, word in enumerate(words.operands):
        if _STARTS_LIKE_OPTION.match(word) and not (all_fit and names[place] in _TEXT_ARGUMENTS):
            words.options.insert(0, word)
        else:
            kept.append(word)
    words.operands = kept


def _repetitions(words: Words) -> Iterator[str]:
    for option, values in words.values.items():
        if not option.multiple and len(set(values)) > 1:
            *earlier, last = (repr(one_line(value, _VALUE_CHARS_MAX)) for value in values)
            yield (
                f"{max(option.opts, key=len)} takes one value and was given {len(values)}, "
                f"so {last} is used and not {' or '.join(earlier)}."
            )
