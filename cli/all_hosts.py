"""`--all-hosts`, for `ls` and `approvals`. Each host is shown as soon as it answers."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import click

from nucleic.api import Approval, Client, NucleicError, Session
from nucleic.cli.invocation import Invocation
from nucleic.cli.placed_sessions import last_seen, node_hosts
from nucleic.cli.views import sessions
from nucleic.sync import Remotes
from nucleic.sync.pairing.hosts import LOCAL

PATIENCE_S = 6.0

Row = TypeVar("Row", Session, Approval)
Look = Callable[[Client], list[Row]]
Answer = tuple[str, list[Row] | NucleicError]


def list_everywhere(call: Invocation, look: Look[Session]) -> None:
    def table(found: list[Session], _host: str | None) -> str:
        return sessions.listing(call.out, found)

    show_everywhere(call, look, table, "No sessions.")


def show_everywhere(
    call: Invocation, look: Look[Row], view: Callable[[list[Row], str | None], str], if_none: str
) -> None:
    """`view` gets a host's rows and its name, which is None for this machine."""
    if call.host is not None:
        raise click.UsageError("Give --host or --all-hosts, not both.")
    rows, paint = [], call.out.paint
    for number, (host, found) in enumerate(_without_repeats(call, _answers(call, look))):
        heading = "\n" * bool(number) + paint(host, "bold cyan")
        if isinstance(found, NucleicError) and call.as_json:
            call.err.json({"error": found.to_dict() | {"host": host}})
        elif isinstance(found, NucleicError):
            mark = "unreachable" if found.code == "host_unreachable" else "failed"
            call.out.line(f"{heading}  {paint(mark, 'red')}\n{paint(found.message, 'dim')}")
        elif call.as_json:
            rows += [row.to_dict() | {"host": _host_of(call, row, host)} for row in found]
        else:
            body = view(found, None if host == LOCAL else host) if found else paint(if_none, "dim")
            call.out.line(f"{heading}\n{body}")
    if call.as_json:
        call.out.json(sorted(rows, key=lambda row: (row["host"] != LOCAL, row["host"])))


def _without_repeats(call: Invocation, answers: Iterator[Answer[Row]]) -> Iterator[Answer[Row]]:
    """This machine lists what it has placed, so a node is shown only if it has anything else."""
    nodes = node_hosts()
    for host, found in answers:
        if host not in nodes or isinstance(found, NucleicError):
            yield host, found
        elif others := [row for row in found if not _is_listed_here(call, row)]:
            yield host, others


def _is_listed_here(call: Invocation, row: Session | Approval) -> bool:
    """One that `rm --force` forgot while its node was lost is listed only by that node."""
    seen = last_seen(call, _session_id(row))
    is_removed_there = isinstance(row, Session) and row.status == "archived"
    return seen is not None and (seen.status != "archived" or is_removed_there)


def _host_of(call: Invocation, row: Session | Approval, asked: str) -> str:
    seen = last_seen(call, _session_id(row)) if asked == LOCAL else None
    return (seen and seen.host) or asked


def _session_id(row: Session | Approval) -> str:
    return row.id if isinstance(row, Session) else row.session


def _answers(call: Invocation, look: Look[Row]) -> Iterator[Answer[Row]]:
    remotes = Remotes(on_notice=call.tell)
    answers: queue.SimpleQueue[Answer[Row]] = queue.SimpleQueue()

    def ask(host: str) -> None:
        try:
            client = call.at_exit.enter_context(remotes.connect(host, patience_s=0))
            answers.put((host, look(client)))
        except NucleicError as error:
            answers.put((host, error))

    awaited, deadline = [host.name for host in remotes.hosts()], time.monotonic() + PATIENCE_S
    for host in awaited:
        threading.Thread(target=ask, args=[host], daemon=True).start()
    yield LOCAL, look(call.client)
    while awaited:
        try:
            answer = answers.get(timeout=max(0, deadline - time.monotonic()))
        except queue.Empty:
            message = f"{awaited[0]} did not answer within {PATIENCE_S:g} s."
            fix = f"nucleic --host {awaited[0]} ls"
            answer = awaited[0], NucleicError("host_unreachable", message, fix)
        if answer[0] in awaited:
            awaited.remove(answer[0])
            yield answer
