"""`nucleic show` and `nucleic path`."""

import os

import click

from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.looking import note_finish_shown
from nucleic.cli.placed_sessions import require_files_here
from nucleic.cli.views import sessions
from nucleic.core.errors import Exit, NucleicError

EXAMPLES = {
    "show": ("nucleic show fix-flaky-test",),
    "path": ('cd "$(nucleic path fix-flaky-test)"',),
}


@click.command()
@click.argument("session")
@json_option
@click.pass_obj
def show(call: Invocation, session: str) -> None:
    """Show one session in full."""
    found = call.client.session(call.resolve(session))
    if call.as_json:
        call.out.json(found.to_dict())
    else:
        call.out.line(sessions.details(call.out, found))
    note_finish_shown(call, found)


@click.command()
@click.argument("session")
@json_option
@click.pass_obj
def path(call: Invocation, session: str) -> None:
    """Print the path of a session's worktree."""
    worktree = worktree_of(call, call.resolve(session))
    if call.as_json:
        call.out.json({"path": worktree})
    elif call.out.is_terminal:
        call.out.line(call.out.paint(worktree))
    else:
        call.out.write(os.fsencode(worktree) + b"\n")  # `cd` needs the very bytes.


def worktree_of(call: Invocation, session: str) -> str:
    found = call.client.session(session, brief=True)
    if found.status == "archived":  # A new session may have that folder by now.
        message = f"{found.name} has no worktree, because it was removed."
        raise NucleicError("archived", message, f"nucleic show {found.id}", Exit.HALTED)
    require_files_here(found)
    if not found.worktree:
        message = f"The worktree of {found.name} is not known. {found.reason or ''}"
        raise NucleicError("no_worktree", message, f"nucleic show {found.name}", Exit.HALTED)
    return found.worktree
