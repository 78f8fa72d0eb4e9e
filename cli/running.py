"""Runs one command. Every failure ends here, as a message and an exit code."""

import os
import sys
from collections.abc import Sequence
from itertools import takewhile

import click

from nucleic.cli import ctrl_c
from nucleic.cli.arguments.parsing import read_command_line
from nucleic.cli.arguments.suggestions import wrong_usage
from nucleic.cli.group import nucleic
from nucleic.cli.invocation import Invocation
from nucleic.cli.output.screen import Screen
from nucleic.cli.thin_client import COMPLETION_VARIABLE
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.text.display import one_line


def run_command_or_complete(arguments: Sequence[str]) -> int:
    """Prints what the Tab key offers if a shell has asked for that, and else runs the command."""
    if instruction := os.environ.get(COMPLETION_VARIABLE):
        with ctrl_c.unmasked():
            from nucleic.cli.arguments.completion import complete

            return complete(nucleic, instruction)
    return run_command(arguments)


def report_lost_server(arguments: Sequence[str]) -> int:
    return _invocation(arguments).report(
        NucleicError(
            "outcome_unknown",
            "The process that ran this command was killed, so it is not known how far it got.",
            "before you repeat a command that changes something, look with: nucleic ls",
        )
    )


def run_command(arguments: Sequence[str]) -> int:
    call = _invocation(arguments)
    try:
        with ctrl_c.unmasked(), call.at_exit:
            return _parse_and_run(call, arguments)
    except NucleicError as error:
        return call.report(error)
    except KeyboardInterrupt as interrupt:
        return call.report_interrupt(interrupt)
    except BrokenPipeError:  # From click, which prints help by itself.
        call.out.abandon()
        return Exit.DONE
    except Exception as error:
        if os.environ.get("NUCLEIC_DEBUG") == "1":
            raise
        return call.report(_internal(error))


def _invocation(arguments: Sequence[str]) -> Invocation:
    # This first guess holds until the command line has been parsed.
    as_json = "--json" in takewhile(lambda argument: argument != "--", arguments)
    err = Screen.of(sys.stderr)
    return Invocation(Screen.of(sys.stdout, beside=err), err, as_json)


def _parse_and_run(call: Invocation, arguments: Sequence[str]) -> int:
    if arguments and arguments[0] == "help":  # As with git: `nucleic help run`.
        arguments = [*takewhile(lambda word: not word.startswith("-"), arguments[1:]), "--help"]
    line = read_command_line(nucleic, arguments)
    call.as_json = line.wants_json
    for warning in line.warnings:
        call.warn(warning)
    try:
        with nucleic.make_context("nucleic", line.arguments, obj=call) as context:
            return int(nucleic.invoke(context) or Exit.DONE)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.UsageError as error:
        raise wrong_usage(error) from None


def _internal(error: Exception) -> NucleicError:
    return NucleicError(
        "internal",
        f"Nucleic met an internal error: {type(error).__name__}: {one_line(str(error))}",
        "run the command again with NUCLEIC_DEBUG=1, and report the traceback",
    )
