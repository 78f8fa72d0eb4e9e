"""Starts a session and reports it, as `run`, `fork` and `import` do."""

import uuid
from collections.abc import Callable
from functools import partial

from nucleic.cli import interruptions
from nucleic.cli.invocation import Invocation
from nucleic.cli.output.spinner import spinning
from nucleic.cli.turns import see_through
from nucleic.cli.views.sessions import start_text
from nucleic.core.errors import Exit
from nucleic.core.names import session_id
from nucleic.core.session.info import Session


def start_session(
    call: Invocation,
    start: Callable[..., Session],
    *,
    follows: bool,
    is_sent: bool = False,
    is_made_by_node: bool = False,
) -> int:
    """`start` is the client's method, which needs only a `command_id` more.

    `is_sent` says that its code goes from this machine to the host.
    """
    command_id = uuid.uuid4().hex[:20]  # It decides the session's id, which Ctrl-C has to look up.
    call.standing = partial(interruptions.of_run, call, session_id(command_id))
    if is_made_by_node:
        call.standing = interruptions.SESSION_MAY_BE_MADE
    with spinning(call.err, lambda: "Starting the session"):
        session = start(command_id=command_id)
    call.standing = interruptions.of_running_session(session.name)
    call.tell(start_text(session))
    if is_sent:
        call.tell(f"Its code was sent to {call.host}. {_how_to_get_work(session.name)}")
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


def _how_to_get_work(name: str) -> str:
    return f"Land its work here with: nucleic merge {name}; or get it with: nucleic fetch {name}"
