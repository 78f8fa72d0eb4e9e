"""`nucleic logs`."""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from typing import get_args

import click

from nucleic.api import Session
from nucleic.cli.history import start_of_last, turns_until
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.looking import note_event_shown
from nucleic.cli.views.conversation import Conversation
from nucleic.core.transcript.events import TurnFinished
from nucleic.core.transcript.records import Record
from nucleic.operations.sessions.results import Script

EXAMPLES = {
    "logs": (
        "nucleic logs fix-flaky-test -n 20 -f",
        "nucleic logs docs --json --since 120",
        "nucleic logs docs --output check",
    )
}

_BATCH_RECORDS = 64
_POLL_S = 0.25


@click.command()
@click.argument("session")
@click.option("-f", "--follow", is_flag=True, help="Keep printing until Ctrl-C.")
@click.option(
    "--since",
    type=click.IntRange(min=0),
    default=0,
    metavar="SEQ",
    help="Start after the event with this number.",
)
@click.option(
    "-n",
    "last",
    type=click.IntRange(min=0),
    metavar="N",
    help="Print only the last N entries, or with --json the last N events.",
)
@click.option(
    "--coalesce", is_flag=True, help="With -f --json, join streamed text into fewer events."
)
@click.option(
    "--output",
    "script",
    type=click.Choice(get_args(Script)),
    help="Print the whole output of this repository command instead of the conversation.",
)
@json_option
@click.pass_obj
def logs(
    call: Invocation,
    session: str,
    follow: bool,
    since: int,
    last: int | None,
    coalesce: bool,
    script: Script | None,
) -> None:
    """Print a session's conversation, or with --json its events."""
    if script is not None and (follow or since or last is not None):
        raise click.UsageError(
            "--output prints the whole output, so it takes no -f, -n or --since."
        )
    session = call.resolve(session)
    if script is not None:
        _print_output(call, session, script)
        return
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
        now = call.client.session(session, brief=True)
        if now.stage == "placement":
            call.tell(f"{now.name} has not started on a node yet. {now.reason or ''}".rstrip())
        # The name of a removed session may have passed to another.
        name = now.id if now.status == "archived" else now.name
        turns_before = partial(turns_until, call.client, session, since)
        conversation = Conversation(call.out, name, call.for_host, turns_before)
        shown = _noting_finishes(call, now, wanted)
        _print_conversation(call, conversation, shown, (now.seq or 0) if follow else None)


def _print_output(call: Invocation, session: str, script: Script) -> None:
    offset: int | None = 0
    while offset is not None and not call.out.is_closed:
        page = call.client.script_output(session, script, offset=offset)
        if call.as_json:
            call.out.json(page.to_dict())
        elif page.text or offset:
            call.out.write(call.out.paint(page.text.replace("\r\n", "\n").replace("\r", "\n")))
        else:
            call.tell(f"The {script} command has not run for this session, or printed nothing.")
        offset = page.next_offset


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


def _noting_finishes(
    call: Invocation, before: Session, batches: Iterable[list[Record]]
) -> Iterator[list[Record]]:
    """Passes the batches on, and marks an unseen finish as seen once its batch has been printed."""
    first_unseen = (before.finished_seq or 0) + (not before.unseen)
    for batch in batches:
        yield batch
        finishes = [record.seq for record in batch if isinstance(record.event, TurnFinished)]
        if finishes and finishes[-1] >= first_unseen:
            note_event_shown(call, before.id, finishes[-1])


def _print_conversation(
    call: Invocation,
    conversation: Conversation,
    batches: Iterable[list[Record]],
    live_from: int | None,
) -> None:
    try:
        for batch in filter(None, batches):
            call.out.write("".join(conversation.feed(record.event) for record in batch))
            if live_from is not None and batch[-1].seq >= live_from:
                call.out.write(conversation.catch_up())
                if call.out.is_terminal:
                    call.out.transient(conversation.draft())
    finally:
        call.out.write(conversation.end_reply())
