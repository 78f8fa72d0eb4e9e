"""Prints a list of sessions. A plain `ls` comes straight here, so mind what it imports."""

import contextlib

from nucleic.api import NucleicError, Session
from nucleic.cli.invocation import Invocation


def print_sessions(call: Invocation, found: list[Session], *, is_filtered: bool = False) -> None:
    if call.as_json:
        call.out.json([session.to_dict() for session in found])
    elif found:
        from nucleic.cli.views import sessions

        call.out.line(sessions.listing(call.out, found))
    elif is_filtered:
        call.tell("No session matches. See them all with: nucleic ls")
    else:
        call.tell('No sessions yet. In a git repository, start one with: nucleic run "your task"')
        call.tell("Or watch stand-in agents at work with: nucleic demo")


def name_interrupted_workflows(call: Invocation) -> None:
    """Resuming their sessions does not resume them."""
    with contextlib.suppress(NucleicError):  # An older host has no workflows.
        for workflow in call.client.workflows():
            if workflow.status == "interrupted":
                call.tell(f"The workflow {workflow.name} is interrupted. Go on: {workflow.fix}")
