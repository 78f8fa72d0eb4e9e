"""`nucleic trace`."""

import json
from pathlib import Path

import click

from nucleic.api import chrome_trace
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.views.traces import trace_text
from nucleic.core.errors import NucleicError

EXAMPLES = {"trace": ("nucleic trace parser --turn 2", "nucleic trace parser --export trace.json")}


@click.command()
@click.argument("session")
@click.option("--turn", type=click.IntRange(min=1), metavar="N", help="Show only this turn.")
@click.option("--export", metavar="FILE", help="Also write a file that Perfetto opens.")
@json_option
@click.pass_obj
def trace(call: Invocation, session: str, turn: int | None, export: str | None) -> None:
    """Show where a session's time went."""
    found = call.client.trace(call.resolve(session), turn=turn)
    if export is not None:
        try:
            Path(export).write_text(json.dumps(chrome_trace(found)) + "\n", encoding="ascii")
        except OSError as error:
            raise NucleicError(
                "cannot_write",
                f"Cannot write {export}: {error.strerror}.",
                "give --export a file in a folder that you can write to",
            ) from None
        call.tell(f"Wrote {export}. Open it in Perfetto.")
    if call.as_json:
        call.out.json(found.to_dict())
    else:
        call.out.line(trace_text(call.out, found))
