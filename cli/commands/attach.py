"""`nucleic attach`."""

import contextlib

import click

from nucleic.cli.invocation import Invocation
from nucleic.cli.looking import note_finish_shown
from nucleic.cli.turns import say_detached
from nucleic.core.errors import Exit, NucleicError

EXAMPLES = {"attach": ("nucleic attach fix-flaky-test",)}

_HISTORY_ENTRIES = 30


@click.command()
@click.argument("session")
@click.pass_obj
def attach(call: Invocation, session: str) -> None:
    """Join a session: watch, follow up and answer approvals.

    Enter sends a follow-up, and Alt-Enter starts a new line. Ctrl-C or Ctrl-D detaches.

    /help lists the commands that are answered here, such as /attach, /unsend and /rewind. Any other
    slash command goes to the agent, and so does one typed with two slashes.
    """
    from nucleic.cli.history import start_of_last
    from nucleic.cli.live.view import LiveView

    found = call.client.session(call.resolve(session))
    if not call.can_ask:
        raise NucleicError(
            "no_terminal",
            "Cannot attach, because stdin or stdout is not a terminal.",
            call.for_host(
                f"follow it with: nucleic logs -f {found.name}; "
                f'write to it with: nucleic send {found.name} "TEXT"'
            ),
            Exit.USAGE,
        )
    since = start_of_last(call.client, found.id, _HISTORY_ENTRIES)
    call.tell(f"Attached to {found.name}. The whole conversation: nucleic logs {found.name}")
    note_finish_shown(call, found)
    LiveView(call, found, since=since, stays=True).run()
    with contextlib.suppress(NucleicError):  # The session may have been purged meanwhile.
        note_finish_shown(call, call.client.session(found.id, brief=True))
    say_detached(call, found)
