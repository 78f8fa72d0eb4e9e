"""Asks the running service about its logins and folder access. It never starts the service."""

import time
from collections.abc import Iterable, Mapping

import psutil

from nucleic.broker.calling import call
from nucleic.broker.messages import SUPERVISOR, Request
from nucleic.core.model import Json
from nucleic.core.session.commands import Probe
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.events import AgentSpec
from nucleic.operations.caller import Caller
from nucleic.operations.sessions.environment import save_environment
from nucleic.operations.submission import new_command_id
from nucleic.store.runtime import Runtime
from nucleic.supervisor import control

_ANSWER_WAIT_S = 15.0  # Longer than the time limit of an agent's login check.


def can_be_asked(caller: Caller) -> bool:
    state = control.status(caller.home)
    pids = (state.supervisor_pid, state.broker_pid)
    return None not in pids and not any(map(is_suspended, pids))


def is_suspended(pid: int | None) -> bool:
    try:
        return pid is not None and psutil.Process(pid).status() == psutil.STATUS_STOPPED
    except psutil.Error:
        return False


def is_logged_in_there(
    caller: Caller, spec: AgentSpec, cwd: str, env: Mapping[str, str]
) -> bool | None:
    """Whether the agent is logged in when the service runs it. None if that cannot be learned."""
    if not can_be_asked(caller):
        return None
    probe_id = new_command_id()
    save_environment(caller, probe_id, env)
    try:
        result = _ask(caller, probe_id, Probe(agent=spec, cwd=well_formed(cwd)))
    finally:
        Runtime.of(caller.home, caller.env).environment_file(probe_id).unlink(missing_ok=True)
    return None if result is None else result["logged_in"]


def refused_folders(caller: Caller, folders: Iterable[str]) -> list[str] | None:
    """Returns the folders that the service may not read, or None if it does not answer."""
    result = _ask(caller, new_command_id(), Probe(folders=tuple(map(well_formed, folders))))
    return None if result is None else result["refused"]


def _ask(caller: Caller, probe_id: str, probe: Probe) -> Json | None:
    """Returns the service's answer, or None if it gives none or is too old to know probes."""
    body = probe.model_dump_json().encode()
    request = Request(probe_id, probe_id, time.monotonic() + _ANSWER_WAIT_S, body)
    reply = call(Runtime.of(caller.home, caller.env), SUPERVISOR, request, lambda: None)
    return reply.result if reply else None
