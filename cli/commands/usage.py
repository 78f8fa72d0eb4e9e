"""`nucleic usage`."""

import click

from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.placed_sessions import say_left_out
from nucleic.cli.views import usage as views

EXAMPLES = {"usage": ("nucleic usage --since 2026-12-01",)}


@click.command()
@click.option(
    "--since", metavar="DATE", help="The first day to include: YYYY-MM-DD, in local time."
)
@click.option("--until", metavar="DATE", help="The last day to include.")
@json_option
@click.pass_obj
def usage(call: Invocation, since: str | None, until: str | None) -> None:
    """Show tokens and cost by day, repository and agent."""
    totals = call.client.usage(since=since, until=until)
    if call.as_json:
        call.out.json(totals.to_dict())
    elif totals.days:
        call.out.line(views.report(call.out, totals))
    else:
        call.tell("Nothing was spent on those days." if since or until else "Nothing is spent yet.")
    say_left_out(call, "usage")
