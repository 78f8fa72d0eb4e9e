"""`nucleic report`."""

import click

from nucleic.cli.invocation import Invocation, json_option
from nucleic.core.text.display import counted

EXAMPLES = {"report": ("nucleic report parser",)}


@click.command()
@click.argument("session", required=False)
@json_option
@click.pass_obj
def report(call: Invocation, session: str | None) -> None:
    """Write a local file for a bug report, and print its path.

    It holds stacks, versions and each session's last kind of event, and no content. Nothing is
    sent anywhere.
    """
    made = call.client.report(None if session is None else call.resolve(session))
    if call.as_json:
        call.out.json(made.to_dict())
        return
    call.tell(
        f"Wrote {counted(len(made.sessions), 'session')}, "
        f"{counted(len(made.failures), 'logged failure')} and "
        f"{counted(len(made.crashes), 'crash report')}. Nothing was sent."
    )
    call.out.line(call.out.paint(made.path))
