"""Remembers where Nomad is, for the follower, for devices and for shells that were not told."""

from collections.abc import Mapping

from nucleic.cluster.nomad import Nomad
from nucleic.operations.caller import Caller
from nucleic.operations.sessions.environment import save_environment
from nucleic.store.runtime import CLUSTER, Runtime


def nomad_for(caller: Caller) -> Nomad:
    saved = (
        None
        if _names_nomad(caller.env)
        else Runtime.of(caller.home, caller.env).load_environment(CLUSTER)
    )
    return Nomad(saved or caller.env)


def remember_environment(caller: Caller) -> None:
    """Like a session's, it is kept in the runtime folder, so a reboot forgets it."""
    is_missing = not Runtime.of(caller.home, caller.env).environment_file(CLUSTER).exists()
    if is_missing or _names_nomad(caller.env):
        save_environment(caller, CLUSTER, caller.env)


def forget_environment(caller: Caller) -> None:
    Runtime.of(caller.home, caller.env).delete_environments(CLUSTER)


def _names_nomad(env: Mapping[str, str]) -> bool:
    return bool(env.get("NOMAD_ADDR") or env.get("NOMAD_TOKEN"))
