"""Tells the user of the workflows that a reboot or a stop of the service interrupted."""

import contextlib

from nucleic.api import NucleicError
from nucleic.cli.invocation import Invocation


def name_interrupted_workflows(call: Invocation) -> None:
    """Resuming their sessions does not resume them."""
    with contextlib.suppress(NucleicError):  # An older host has no workflows.
        for workflow in call.client.workflows():
            if workflow.status == "interrupted":
                call.tell(f"The workflow {workflow.name} is interrupted. Go on: {workflow.fix}")
