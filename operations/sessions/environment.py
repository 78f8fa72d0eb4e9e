"""Hands the caller's environment to a session, through a private file and never over the bus."""

from collections.abc import Mapping

from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.store.runtime import Runtime


def save_environment(caller: Caller, session_id: str, env: Mapping[str, str]) -> None:
    runtime = Runtime.of(caller.home, caller.env)
    try:
        runtime.save_environment(session_id, env)
    except OSError as error:
        raise NucleicError(
            "runtime_unusable",
            f"Nothing was changed, because {runtime.path} cannot be written: {error.strerror}.",
            "free some space there, or correct its permissions",
        ) from None
