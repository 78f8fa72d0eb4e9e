"""Sends a command, and keeps sending it until it is known to be stored."""

import time
import uuid

from nucleic.broker.calling import call
from nucleic.broker.messages import SUPERVISOR, Request, worker_address
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.session.commands import Command, Create, Kill, WakeEngine
from nucleic.operations.caller import Caller
from nucleic.operations.interruptions import InterruptedInFlight
from nucleic.store.locks import holder_of
from nucleic.store.runtime import Runtime
from nucleic.supervisor import control

DEADLINE_S = 30.0


def new_command_id() -> str:
    return uuid.uuid4().hex[:20]


def command_id_for(caller: Caller, given: str | None) -> str:
    return given or caller.command_id or new_command_id()


def submit(
    caller: Caller, session_id: str, command: Command, command_id: str | None = None
) -> None:
    def ensure_service() -> None:
        if holder_of(caller.home.supervisor_lock) is None:
            control.start(caller.home, caller.env)

    runtime = Runtime.of(caller.home, caller.env)
    ensure_service()
    # The supervisor handles create and kill, because the worker may not exist yet or may be hung.
    is_for_supervisor = isinstance(command, Create | Kill | WakeEngine)
    receiver = SUPERVISOR if is_for_supervisor else worker_address(session_id)
    body = command.model_dump_json().encode()
    request = Request(
        command_id_for(caller, command_id), session_id, time.monotonic() + DEADLINE_S, body
    )
    try:
        reply = call(runtime, receiver, request, ensure_service)
    except KeyboardInterrupt:
        raise InterruptedInFlight from None
    if reply is None:
        raise NucleicError(
            "no_answer",
            f"No answer came within {DEADLINE_S:.0f} s, so the command may or may not be stored.",
            Advice(
                "see with: ",
                NextCommand("logs", session_id, "-n", "5"),
                "; if it hangs: ",
                NextCommand("service", "restart"),
            ),
        )
    reply.raise_if_refused()
