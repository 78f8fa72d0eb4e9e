"""`nucleic capture`."""

import click

from nucleic.cli.invocation import Invocation, json_option

EXAMPLES = {
    "capture": ("nucleic capture parser on", "nucleic capture parser export --output fixture")
}


@click.command()
@click.argument("session")
@click.argument("action", type=click.Choice(["on", "off", "export"]))
@click.option("--output", metavar="DIR", help="Where to export. Default: the session's folder.")
@json_option
@click.pass_obj
def capture(call: Invocation, session: str, action: str, output: str | None) -> None:
    """Record an agent's raw traffic, or export it as a test fixture.

    A capture holds the whole conversation. An export has that content removed.
    """
    if output is not None and action != "export":
        raise click.UsageError("--output goes with export only.")
    session = call.resolve(session)
    if action == "export":
        _export(call, session, output)
        return
    now = call.client.set_capture(session, action == "on")
    if call.as_json:
        call.out.json(now.to_dict())
    elif action == "on":
        call.tell(f"{now.name} is captured from its next turn, with all that is said in it.")
    else:
        call.tell(f"{now.name} is no longer captured. What was captured is kept.")


def _export(call: Invocation, session: str, output: str | None) -> None:
    exported = call.client.export_capture(session, output)
    if call.as_json:
        call.out.json([fixture.to_dict() for fixture in exported])
        return
    for fixture in exported:
        call.out.line(call.out.paint(fixture.path))
        for warning in fixture.warnings:
            call.tell(f"  {warning}")
