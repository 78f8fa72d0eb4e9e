"""Runs one command. Every failure ends here, as a message and an exit code."""

import os
import sys
from collections.abc import Sequence
from itertools import takewhile

from nucleic.cli import ctrl_c
from nucleic.cli.invocation import Invocation
from nucleic.cli.listing import print_sessions
from nucleic.cli.output.screen import Screen
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.text.display import one_line

# Prompts and status bars run these all day, and loading the parser would add a third to their time.
PLAIN_LISTINGS = (["ls"], ["ls", "--json"])


def run_command(arguments: Sequence[str]) -> int:
    # This first guess holds until the parser is loaded.
    as_json = "--json" in takewhile(lambda argument: argument != "--", arguments)
    err = Screen.of(sys.stderr)
    call = Invocation(Screen.of(sys.stdout, beside=err), err, as_json)
    try:
        with ctrl_c.unmasked():
            if list(arguments) in PLAIN_LISTINGS:
                print_sessions(call, call.client.sessions())
                return Exit.DONE
            with call.at_exit:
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


def _parse_and_run(call: Invocation, arguments: Sequence[str]) -> int:
    import click

    from nucleic.cli.arguments.parsing import read_command_line
    from nucleic.cli.arguments.suggestions import wrong_usage
    from nucleic.cli.group import nucleic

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
