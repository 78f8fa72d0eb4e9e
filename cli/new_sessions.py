"""Starts a session and reports it, as `run`, `fork` and `import` do."""

import uuid
from collections.abc import Callable
from functools import partial

from nucleic.cli import interruptions
from nucleic.cli.invocation import Invocation
from nucleic.cli.output.spinner import spinning
from nucleic.cli.turns import see_through
from nucleic.core.errors import Exit
from nucleic.core.names import session_id
from nucleic.core.session.info import Session


def start_session(call: Invocation, start: Callable[..., Session], *, follows: bool) -> int:
    """`start` is the client's method, which needs only a `command_id` more."""
    command_id = uuid.uuid4().hex[:20]  # It decides the session's id, which Ctrl-C has to look up.
    call.standing = partial(interruptions.of_run, call, session_id(command_id))
    with spinning(call.err, lambda: "Starting the session"):
        session = start(command_id=command_id)
    call.standing = interruptions.of_running_session(session.name)
    where = f"in {session.worktree}" if session.in_place else f"on {session.branch}"
    agent = f"{session.agent} in a sandbox" if session.sandbox else session.agent
    call.tell(f"Started {session.name}: {agent} {where}, from {session.base}")
    if session.after:
        call.tell(f"It waits for {', '.join(session.after)} to land, and then starts from there.")
    if follows:
        return see_through(call, session)
    if call.as_json:
        call.out.json(call.client.session(session.id).to_dict())
    else:
        call.out.line(session.id)
    if not session.busy:
        call.tell(f"Go on with it by: nucleic attach {session.name}")
    return Exit.DONE
