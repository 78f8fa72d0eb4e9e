"""`nucleic fetch`."""

import click

from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.output.spinner import timed
from nucleic.cli.views import merges

EXAMPLES = {"fetch": ("nucleic fetch parser",)}


@click.command()
@click.argument("session")
@json_option
@click.pass_obj
def fetch(call: Invocation, session: str) -> None:
    """Bring a session's work from another machine, as a branch.

    It is for a session on the cluster, or with --host for one whose code was sent from here. The
    branch is nucleic/NAME, in the repository that the code came from. Nothing is merged.
    """
    session = call.resolve(session)
    with timed(call.err, "Fetching"):
        fetched = call.client.fetch(session)
    if call.as_json:
        call.out.json(fetched.to_dict())
        return
    call.out.line(call.out.paint(merges.fetched_text(fetched), "green"))
    call.tell(f"See it with: {merges.command_to_see(fetched)}")
    call.tell(f"Land it with: nucleic merge {fetched.name}")
