"""`nucleic logs`."""

import itertools
from collections.abc import Iterable, Iterator

import click

from nucleic.cli.history import start_of_last
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.views.conversation import Conversation
from nucleic.core.records import Record

_BATCH_RECORDS = 64
_POLL_S = 0.25


@click.command()
@click.argument("session")
@click.option("-f", "--follow", is_flag=True, help="Go on printing until Ctrl-C.")
@click.option(
    "--since", type=click.IntRange(min=0), default=0, metavar="SEQ", help="Start after this event."
)
@click.option(
    "-n",
    "last",
    type=click.IntRange(min=0),
    metavar="N",
    help="Only the last N entries; with --json, events.",
)
@click.option("--coalesce", is_flag=True, help="With -f --json, join the deltas of a text.")
@json_option
@click.pass_obj
def logs(
    call: Invocation, session: str, follow: bool, since: int, last: int | None, coalesce: bool
) -> None:
    """Print a session's conversation, or with --json its events."""
    session = call.resolve(session)
    if last is not None and not call.as_json:
        since, last = start_of_last(call.client, session, last, since), None
    if follow:
        batches = _followed(call, session, since, last, coalesce or not call.as_json)
    else:
        batches = _batched(call.client.events(session, since=since, last=last))
    wanted = itertools.takewhile(lambda _: not call.out.is_closed, batches)
    if call.as_json:
        for batch in wanted:
            call.out.write(b"".join(record.line + b"\n" for record in batch))
    else:
        live_from = (call.client.session(session, brief=True).seq or 0) if follow else None
        _print_conversation(call, wanted, live_from)


def _batched(records: Iterator[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    for record in records:
        batch.append(record)
        if len(batch) == _BATCH_RECORDS or record.blob is not None:  # A blob may be huge.
            yield batch
            batch = []
    yield batch


def _followed(
    call: Invocation, session: str, since: int, last: int | None, coalesced: bool
) -> Iterator[list[Record]]:
    with call.client.follow(session, since=since, last=last, coalesced=coalesced) as follower:
        while True:
            yield follower.poll(_POLL_S)


def _print_conversation(
    call: Invocation, batches: Iterable[list[Record]], live_from: int | None
) -> None:
    conversation = Conversation(call.out)
    try:
        for batch in filter(None, batches):
            call.out.write("".join(conversation.feed(record.event) for record in batch))
            if live_from is not None and batch[-1].seq >= live_from:
                call.out.write(conversation.catch_up())
                if call.out.is_terminal:
                    call.out.transient(conversation.draft())
    finally:
        call.out.write(conversation.end_reply())
