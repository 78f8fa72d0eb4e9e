"""Says what a mistyped command line probably meant."""

import shlex
from collections.abc import Iterable

import click

from nucleic.core.errors import Exit, NucleicError

# What other tools call it, and what Nucleic does.
_OTHER_WORDS = {
    **dict.fromkeys(("list", "ps", "sessions", "status"), "ls"),
    **dict.fromkeys(("create", "new", "start"), "run"),
    **dict.fromkeys(("archive", "delete", "remove"), "rm"),
    **dict.fromkeys(("allow", "accept"), "approve"),
    **dict.fromkeys(("cost", "budget"), "usage"),
    "stop": "kill",
    "cancel": "interrupt",
    "continue": "resume",
    "reject": "deny",
    "inbox": "approvals",
    "land": "merge",
    "unarchive": "restore",
    "version": "--version",
}
_LISTED_BY = {"session": "ls", "sessions": "ls", "removed": "ls --all"}


def unknown_command(word: str, commands: Iterable[str]) -> NucleicError:
    import difflib

    message, fix = f"There is no command {word!r}.", "nucleic --help"
    if " " in word.strip():
        message, fix = f"{message} Is it a task?", f"nucleic run {shlex.quote(word)}"
    elif word in ("dashboard", "tui", "ui"):
        message, fix = f"{message} With no command, Nucleic opens the dashboard.", "nucleic"
    elif meant := _OTHER_WORDS.get(word) or "".join(difflib.get_close_matches(word, commands, 1)):
        message += f" Did you mean {meant!r}?"
    return NucleicError("usage", message, fix, Exit.USAGE)


def wrong_usage(error: click.UsageError) -> NucleicError:
    message = error.format_message()
    command = error.ctx.command if error.ctx else None
    fix = f"{error.ctx.command_path if error.ctx else 'nucleic'} --help"
    match error:
        case click.exceptions.NoArgsIsHelpError() if isinstance(command, click.Group):
            message = f"Name what to do: {', '.join(command.commands)}."
        case click.MissingParameter(param=click.Argument(name=str(name))) if name in _LISTED_BY:
            fix = f"nucleic {_LISTED_BY[name]}, to find it; or: {fix}"
        case click.NoSuchOption() if command and command.name == "run":
            message += " The agent's own flags go last, after --."
        case click.NoSuchOption() if command and command.name == "pr":
            message += " The flags for gh go last, after --."
        case click.NoSuchOption() if command and command.name in ("send", "answer"):
            message += " If that is your text, put -- before it."
        case click.MissingParameter() if command and command.name == "run":
            message += " To give one that looks like an option, pipe it to: nucleic run -"
        case _ if message.startswith("Got unexpected extra argument"):
            message += ". If that is part of one text, put the whole of it in quotes."
    return NucleicError("usage", message, fix, Exit.USAGE)
