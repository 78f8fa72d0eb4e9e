"""Receives commands from the bus and sends the replies, for a worker or the supervisor."""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

import zmq

from nucleic.broker.messages import Reply, Request, pack, unpack
from nucleic.broker.sockets import connected, try_send
from nucleic.core.errors import NucleicError
from nucleic.core.limits import INBOX_COMMANDS_MAX
from nucleic.core.session import commands
from nucleic.core.session.commands import Command
from nucleic.core.version import BUS_PROTOCOL
from nucleic.store.runtime import Runtime

_FLUSH_MS = 200


@dataclass(frozen=True)
class Incoming:
    id: str
    session: str
    deadline: float
    command: Command
    _finish: Callable[[Reply | None], None]

    def serve(self, apply: Callable[[], bool]) -> None:
        """Call once, from any thread. If `apply` returns False, the client is left to retry."""
        reply = None
        try:
            if time.monotonic() < self.deadline and apply():
                reply = Reply(self.id)
        except NucleicError as error:
            reply = Reply.refusal(self.id, error)
        self._finish(reply)

    def answer(self, result: dict[str, Any]) -> None:
        """Call this instead of `serve` for a command that returns a result."""
        self._finish(Reply(self.id, result=result))


class Endpoint:
    """Only the thread that calls `run` uses the socket. Other threads queue their replies."""

    def __init__(self, runtime: Runtime, address: bytes) -> None:
        self._socket = connected(zmq.DEALER, runtime.commands_socket, address)
        self._finished: SimpleQueue[tuple[bytes, Request, Reply | None]] = SimpleQueue()
        self._woken, self._waker = os.pipe()
        os.set_blocking(self._waker, False)
        self._open: dict[str, set[tuple[bytes, str]]] = {}
        self._stopping = threading.Event()

    def run(self, on_command: Callable[[Incoming], None]) -> None:
        poller = zmq.Poller()
        poller.register(self._socket, zmq.POLLIN)
        poller.register(self._woken, zmq.POLLIN)
        while not self._stopping.is_set():
            ready = dict(poller.poll())
            if self._woken in ready:
                os.read(self._woken, 4096)
                self._send_replies()
            if self._socket in ready:
                self._receive(self._socket.recv_multipart(), on_command)
        self._send_replies()
        self._socket.close(linger=_FLUSH_MS)

    def stop(self) -> None:
        self._stopping.set()
        self._wake()

    def _receive(self, frames: list[bytes], on_command: Callable[[Incoming], None]) -> None:
        sender, request = frames[0], unpack(Request, frames[-1])
        if request is None or (sender, request.id) in self._open.get(request.session, ()):
            return  # It is malformed, or a retry of a command that is still being handled.
        try:
            command = self._accept(request)
        except NucleicError as error:
            try_send(self._socket, [sender, pack(Reply.refusal(request.id, error))])
            return

        def finish(reply: Reply | None) -> None:
            self._finished.put((sender, request, reply))
            self._wake()

        self._open.setdefault(request.session, set()).add((sender, request.id))
        on_command(Incoming(request.id, request.session, request.deadline, command, finish))

    def _accept(self, request: Request) -> Command:
        if request.protocol > BUS_PROTOCOL:
            raise commands.not_understood()
        if len(self._open.get(request.session, ())) >= INBOX_COMMANDS_MAX:
            raise NucleicError(
                "busy",
                f"The command was refused, because {INBOX_COMMANDS_MAX} others are waiting.",
                "try again in a moment",
            )
        return commands.decode(request.command)

    def _send_replies(self) -> None:
        while not self._finished.empty():
            sender, request, reply = self._finished.get()
            self._open[request.session].discard((sender, request.id))
            if not self._open[request.session]:
                del self._open[request.session]
            if reply is not None:
                try_send(self._socket, [sender, pack(reply)])

    def _wake(self) -> None:
        with contextlib.suppress(BlockingIOError):  # A full pipe already wakes the poller.
            os.write(self._waker, b".")
