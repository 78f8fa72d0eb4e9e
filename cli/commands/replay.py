"""`nucleic replay`."""

import json
import time
from collections.abc import Iterator
from datetime import datetime

import click

from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.views import labels
from nucleic.cli.views.conversation import Conversation
from nucleic.cli.views.sessions import footer
from nucleic.core.transcript.records import Record

EXAMPLES = {"replay": ("nucleic replay parser --speed 10",)}

_PAUSE_S_MAX = 2.0


@click.command()
@click.argument("session")
@click.option(
    "--until",
    type=click.IntRange(min=1),
    metavar="SEQ",
    help="Stop after the event with this number.",
)
@click.option(
    "--speed",
    type=click.FloatRange(min=0, min_open=True),
    metavar="X",
    help="Play at X times the real pace. Default: at once.",
)
@click.option("--raw", is_flag=True, help="Print the rows as stored, including private fields.")
@json_option
@click.pass_obj
def replay(
    call: Invocation, session: str, until: int | None, speed: float | None, raw: bool
) -> None:
    """Play back a session's transcript, and show its state at the end."""
    session = call.resolve(session)
    then = call.client.session_at(session, until)
    records = _paced(call.client.replay(session, until=then.seq, raw=raw), speed)
    conversation = Conversation(call.out, session, call.for_host)
    for record in records:
        if call.out.is_closed:
            return
        if raw or call.as_json:
            call.out.json(json.loads(record.line))  # As ASCII, since a private part holds escapes.
        else:
            call.out.write(
                conversation.feed(record.event) + (conversation.catch_up() if speed else "")
            )
    if not (raw or call.as_json):
        call.out.write(conversation.end_reply())
        state = labels.joined(f"At event {then.seq}", footer(then), then.reason)
        call.out.line("\n" + call.out.paint(state, "bold"))


def _paced(records: Iterator[Record], speed: float | None) -> Iterator[Record]:
    previous = None
    for record in records:
        if speed is not None:
            moment = datetime.fromisoformat(record.time).timestamp()
            time.sleep(min(_PAUSE_S_MAX, max(0.0, (moment - (previous or moment)) / speed)))
            previous = moment
        yield record
