"""`nucleic wait`."""

import contextlib

import click

from nucleic.api import Client, Session, Watcher
from nucleic.cli.arguments.options import timeout_option
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.output.spinner import spinning
from nucleic.cli.turns import say_why_not_idle
from nucleic.cli.views import labels
from nucleic.cli.views.sessions import status_line
from nucleic.operations.sessions.changes import apply_changes

EXAMPLES = {
    "wait": ("nucleic wait parser docs --any", "nucleic wait parser --until done --timeout 600")
}


@click.command()
@click.argument("sessions", nargs=-1, required=True, metavar="SESSION...")
@click.option("--any", "first", is_flag=True, help="Return as soon as any one of them does.")
@click.option(
    "--until", type=click.Choice(["done"]), help="Keep waiting while a session needs an approval."
)
@timeout_option
@json_option
@click.pass_obj
def wait(
    call: Invocation,
    sessions: tuple[str, ...],
    first: bool,
    until: str | None,
    timeout: float | None,
) -> int:
    """Wait until sessions need you or have ended.

    It exits with the highest of their codes: 0 if a session is idle, 3 if it is waiting for you,
    and 4 if it will not continue by itself.
    """
    ids = call.resolve_all(sessions)
    progress = _Progress(call.client, ids)
    with contextlib.closing(progress), spinning(call.err, progress.label):
        ended = call.client.wait(
            *ids, first=first, through_approvals=until == "done", timeout_s=timeout
        )
    if call.as_json:
        call.out.json([session.to_dict() for session in ended])
    else:
        for session in ended:
            call.out.line(status_line(call.out, session))
            say_why_not_idle(call, session)
    return max(session.exit_code for session in ended)


class _Progress:
    """Says what the sessions are doing. It opens its feed only if a spinner is shown."""

    def __init__(self, client: Client, ids: list[str]) -> None:
        self._client = client
        self._ids = ids
        self._watcher: Watcher | None = None
        self._sessions: dict[str, Session] = {}

    def label(self) -> str:
        self._watcher = self._watcher or self._client.watch()
        if (changes := self._watcher.poll(0)) is not None:
            self._sessions = apply_changes(self._sessions, changes)
        awaited = (session for session in self._sessions.values() if session.id in self._ids)
        return labels.joined(*(f"{s.name}: {labels.activity(s)}" for s in awaited))

    def close(self) -> None:
        if self._watcher is not None:
            self._watcher.close()
