"""`nucleic set`."""

from typing import Any

import click

from nucleic.cli.arguments.options import approve_option, on_ask_option
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.views.sessions import status_line

EXAMPLES = {
    "set": ("nucleic set parser --approve auto", "nucleic set parser --approve all  # in a sandbox")
}


@click.command("set")
@click.argument("session")
@approve_option
@on_ask_option
@click.option("--model", metavar="MODEL", help="The model to use, starting with the next turn.")
@click.option(
    "--verbose",
    type=click.Choice(["on", "off"]),
    callback=lambda _context, _option, value: None if value is None else value == "on",
    help="Whether to write prompts, paths and output to the log.",
)
@json_option
@click.pass_obj
def set(call: Invocation, /, session: str, **changes: Any) -> None:
    """Change a session's approval mode, model or logging."""
    if all(value is None for value in changes.values()):
        raise click.UsageError("Give --approve, --on-ask, --model or --verbose.")
    after = call.client.configure(call.resolve(session), **changes)
    if call.as_json:
        call.out.json(after.to_dict())
    else:
        settings = (
            f"approve {after.approve}, on ask {after.on_ask}, model {after.model or 'default'}"
        ) + (", verbose log" if after.verbose else "")
        call.out.line(f"{status_line(call.out, after)}  {call.out.paint(settings, 'dim')}")
