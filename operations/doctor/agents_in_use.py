"""Tells the agents that the user relies on from those that merely happen to be known."""

import contextlib
from collections.abc import Iterable, Iterator

from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.doctor.findings import Verdict, ok
from nucleic.operations.sessions import agents
from nucleic.store.config.user_config import Config
from nucleic.store.sessions import listing


def names(caller: Caller, config: Config) -> set[str]:
    """The default agent, the configured ones, and those of sessions that are not removed."""
    used = set(config.agents)
    with contextlib.suppress(NucleicError):  # The check of the home reports it.
        used.update(session.agent or "" for session in listing.current_sessions(caller.home))
    with contextlib.suppress(NucleicError):  # No agent is installed.
        used.add(agents.choose(config, None, caller.env)[0])
    return used


def as_remarks(verdicts: Iterable[Verdict]) -> Iterator[Verdict]:
    """For an agent that is not in use, whose faults need no action."""
    for level, message, fix in verdicts:
        yield ok(message if level == "ok" else f"{message} It is not in use.", fix)
