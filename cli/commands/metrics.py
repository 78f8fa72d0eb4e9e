"""`nucleic metrics`."""

import click

from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.views import metrics as views

EXAMPLES = {"metrics": ("nucleic metrics --prometheus",)}


@click.command()
@click.option("--prometheus", is_flag=True, help="Print Prometheus's text format.")
@json_option
@click.pass_obj
def metrics(call: Invocation, prometheus: bool) -> None:
    """Show counts, durations, disk use and each session's spending.

    The metrics hold no prompts, paths or code. This command works without the service.
    """
    if prometheus and call.as_json:
        click.get_current_context().fail("Give --json or --prometheus, not both.")
    found = call.client.metrics()
    if call.as_json:
        call.out.json(found.to_dict())
    elif prometheus:
        call.out.write(views.prometheus(found))
    else:
        call.out.line(views.tables(call.out, found))
