"""Keeps an agent from widening its own rights by running `nucleic`.

A guard against accidents only: the agent runs as the same user, and could edit the files itself.
"""

import os
from collections.abc import Iterator

import psutil

from nucleic.core.errors import Exit, NucleicError
from nucleic.operations.caller import Caller
from nucleic.processes import daemons
from nucleic.processes.system import variable
from nucleic.processes.tree import MARKER
from nucleic.store.runtime import agent_marker
from nucleic.store.sessions import listing


def surrounding_session(caller: Caller) -> str | None:
    """The id of this home's session whose agent this process descends from."""
    prefix = agent_marker(caller.home, "")
    for marker in _markers(caller):
        if marker is not None and marker.startswith(prefix):
            return marker.removeprefix(prefix)
    return None


def refuse_inside_agent(caller: Caller, action: str) -> None:
    if surrounding_session(caller) is not None:
        raise refusal(action)


def refusal(action: str) -> NucleicError:
    return NucleicError(
        "inside_agent",
        f"An agent may not {action}, and this command comes from inside one.",
        "ask the user to run it in their own terminal",
        Exit.REFUSED,
    )


def _markers(caller: Caller) -> Iterator[str | None]:
    yield caller.env.get(MARKER)
    yield os.environ.get(MARKER)
    for ancestor in psutil.Process().parents():
        yield variable(ancestor.pid, MARKER)
        if daemons.is_ours(
            ancestor.pid
        ):  # A daemon with no environment is still its worker's child.
            workers = {
                session.worker_pid: session.id for session in listing.current_sessions(caller.home)
            }
            if ancestor.pid in workers:
                yield agent_marker(caller.home, workers[ancestor.pid])
            return
