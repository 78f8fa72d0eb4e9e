"""The `nucleic` command. Every failure ends here, as a message and an exit code."""

import os
import sys
from collections.abc import Sequence
from itertools import takewhile
from typing import NoReturn

from nucleic.cli.invocation import INTERRUPTED, Invocation
from nucleic.cli.listing import print_sessions
from nucleic.cli.screen import Screen
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.text import one_line

# Prompts and status bars run these all day, and loading the parser would add a third to their time.
_PLAIN_LISTINGS = (["ls"], ["ls", "--json"])


def main() -> NoReturn:
    if instruction := os.environ.get("_NUCLEIC_COMPLETE"):
        from nucleic.cli.completing import complete
        from nucleic.cli.group import nucleic

        sys.exit(complete(nucleic, instruction))
    code = run(sys.argv[1:])
    if sys.argv[1:] in _PLAIN_LISTINGS:
        os._exit(code)  # All is flushed, and taking the interpreter apart would add a tenth.
    sys.exit(code)


def run(arguments: Sequence[str]) -> int:
    # Looked for by hand, so that arguments which do not parse are reported as JSON too.
    as_json = "--json" in takewhile(lambda argument: argument != "--", arguments)
    call = Invocation(Screen.of(sys.stdout), Screen.of(sys.stderr), as_json)
    try:
        if list(arguments) in _PLAIN_LISTINGS:
            print_sessions(call, call.client.sessions())
            return Exit.DONE
        with call.at_exit:
            return _parse_and_run(call, arguments)
    except NucleicError as error:
        return call.report(error)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # From click, which prints help by itself.
        call.out.abandon()
        return Exit.DONE
    except Exception as error:
        if os.environ.get("NUCLEIC_DEBUG") == "1":
            raise
        return call.report(_internal(error))


def _parse_and_run(call: Invocation, arguments: Sequence[str]) -> int:
    import click

    from nucleic.cli.group import nucleic
    from nucleic.cli.mistakes import wrong_usage

    try:
        with nucleic.make_context("nucleic", list(arguments), obj=call) as context:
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
