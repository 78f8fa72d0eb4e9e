"""Serves the delegation tools to one agent process, on loopback and outside any sandbox.

Each tool call runs in a process of its own, which is told the session by this worker and never by
the agent. So the worker loads none of the operations, and an idle session costs no extra process.
"""

import contextlib
import os
import sys
from functools import partial

from nucleic.adapters import delegation_protocol as protocol
from nucleic.core.errors import NucleicError
from nucleic.core.limits import DELEGATION_CALLS_MAX
from nucleic.processes import children
from nucleic.processes.actors import start_thread
from nucleic.store.home import Home
from nucleic.telemetry.log import Private, log
from nucleic.workers.runtime.approval_server import LoopbackServer

_MODULE = "nucleic.operations.delegation"
_FAILED = NucleicError(
    "no_answer",
    "The call ended without an answer, so it may or may not have taken effect.",
    "see what exists with the tool `list`",
)


class _Running:
    """A call under way. Its process stops waiting once the pipe is closed, or the worker dies."""

    def __init__(self, call_id: object) -> None:
        self.id = call_id
        self.read_end, write_end = os.pipe()
        self.pipe = os.fdopen(write_end, "wb", buffering=0)


class DelegationServer:
    def __init__(self, home: Home, session_id: str) -> None:
        place = (str(home.root), str(home.config_file), session_id)
        self._command = [sys.executable, "-P", "-X", "utf8", "-m", _MODULE, *place]
        self._running: dict[int, _Running] = {}
        self._server = LoopbackServer(self._on_call)
        self.endpoint = self._server.endpoint

    def close(self) -> None:
        self._server.close()
        for running in list(self._running.values()):
            running.pipe.close()

    def _on_call(self, number: int, body: bytes | None) -> None:
        """The HTTP server calls this for one request at a time."""
        if body is None:
            if (running := self._running.get(number)) is not None:
                running.pipe.close()
            return
        match message := protocol.read(body):
            case protocol.Answer():
                self._server.answer(number, message.line)
            case protocol.Cancel():
                for running in list(self._running.values()):
                    if running.id == message.id:
                        running.pipe.close()
                self._server.answer(number, b"")
            case protocol.Call() if len(self._running) >= DELEGATION_CALLS_MAX:
                self._server.answer(number, protocol.refusal(message.id, protocol.TOO_MANY_CALLS))
            case protocol.Call():
                self._running[number] = _Running(message.id)
                start_thread("delegate", partial(self._perform, number, message, body))

    def _perform(self, number: int, call: protocol.Call, body: bytes) -> None:
        running, answer = self._running[number], b""
        with contextlib.suppress(OSError), running.pipe, open(running.read_end, "rb"):
            command = [*self._command, str(running.read_end)]
            child = children.start(command, "/", os.environ, descriptors=[running.read_end])
            try:
                answer, stderr = child.communicate(body)
            finally:
                children.dismiss(child)
            if not answer:
                said = stderr.decode(errors="replace")
                log("delegation_call_failed", code=child.returncode, stderr=Private(said))
        del self._running[number]
        self._server.answer(number, answer or protocol.refusal(call.id, _FAILED))
