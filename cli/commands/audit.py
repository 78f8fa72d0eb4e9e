"""`nucleic audit`."""

from collections.abc import Callable
from typing import Any

import click

from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.placed_sessions import say_left_out
from nucleic.cli.views import audit as views

EXAMPLES = {
    "audit": ("nucleic audit summary --since 2026-12-01", "nucleic audit export --format csv")
}

_FILTERS = (
    click.option("--since", metavar="DATE", help="The first day to include: YYYY-MM-DD, in UTC."),
    click.option("--until", metavar="DATE", help="The last day to include."),
    click.option(
        "--session",
        metavar="SESSION",
        help="Include only this session. Use its id if it was removed.",
    ),
    click.option("--partial", is_flag=True, help="Continue even if rows are missing or damaged."),
)


def _filtered(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_FILTERS):
        command = option(command)
    return command


@click.group()
def audit() -> None:
    """Summarise, export or purge the record of who allowed what.

    The record has one row for each decision, and holds no commands or paths. Days are in UTC.
    """


@audit.command()
@_filtered
@json_option
@click.pass_obj
def summary(call: Invocation, /, **filters: Any) -> None:
    """Count the decisions of each day."""
    days = call.client.audit_summary(**filters)
    if call.as_json:
        call.out.json([day.to_dict() for day in days])
    elif days:
        call.out.line(views.summary(call.out, days))
    else:
        call.tell("No decision matches." if any(filters.values()) else "No decisions are recorded.")
    if filters["session"] is None:
        say_left_out(call, "audit summary")


@audit.command()
@click.option(
    "--format", "form", type=click.Choice(["json", "csv"]), help="The output format. Default: json."
)
@_filtered
@json_option
@click.pass_obj
def export(call: Invocation, /, form: str | None, **filters: Any) -> None:
    """Print the decisions, oldest first."""
    if form == "csv" and call.as_json:
        click.get_current_context().fail("Give --json or --format csv, not both.")
    render = views.as_csv if form == "csv" else views.as_json
    for piece in render(call.client.audit_export(**filters)):
        call.out.write(piece)
        if call.out.is_closed:
            return
    if filters["session"] is None:
        say_left_out(call, "audit export")


@audit.command()
@click.option(
    "--before", metavar="DATE", required=True, help="The first day to keep: YYYY-MM-DD, in UTC."
)
@json_option
@click.pass_obj
def purge(call: Invocation, before: str) -> None:
    """Permanently delete the decisions before a date."""
    removed = call.client.audit_purge(before=before)
    if call.as_json:
        call.out.json(removed.to_dict())
    else:
        call.out.line(call.out.paint(views.purged(removed)))
