"""`nucleic open`."""

import contextlib
import sys
import termios
from collections.abc import Iterator

import click

from nucleic.cli.invocation import Invocation
from nucleic.cli.output.screen import Screen
from nucleic.cli.placed_sessions import last_seen, require_files_here
from nucleic.cli.views.sessions import status_line
from nucleic.core.errors import Exit, NucleicError

EXAMPLES = {"open": ("nucleic open parser",)}

# Cursor on; mouse, focus and paste reports off; keys as usual; no colour; the main screen.
_PLAIN_TERMINAL = "\x1b[?25h\x1b[?1000;1002;1003;1006;1004;2004l\x1b[<u\x1b[0m\x1b[?1047l"


@click.command()
@click.argument("session")
@click.pass_obj
def open(call: Invocation, session: str) -> None:
    """Continue a session in the agent's own terminal interface.

    It is the same conversation, in the same worktree. The agent's own settings decide what it asks
    there, and neither Nucleic's rules nor its budgets apply. When it exits, the session takes a
    checkpoint.
    """
    if not call.can_ask:
        message = "`open` needs a terminal, because it hands that over to the agent."
        raise NucleicError("no_terminal", message, f"nucleic send {session} TEXT", Exit.USAGE)
    session = call.resolve(session)
    if placed := last_seen(call, session):
        require_files_here(placed, fix=f"talk to it with: nucleic attach {placed.name}")
    with terminal_restored(call.out):
        after = call.client.open(session)
    call.out.line(status_line(call.out, after))


@contextlib.contextmanager
def terminal_restored(screen: Screen) -> Iterator[None]:
    """An agent that is killed leaves the terminal raw."""
    before = termios.tcgetattr(sys.stdin)
    try:
        yield
    finally:
        with contextlib.suppress(termios.error):
            if termios.tcgetattr(sys.stdin) != before:
                termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)
                screen.write(_PLAIN_TERMINAL)
