"""Sends a command over the bus, and waits for its reply."""

import os
import time
from collections.abc import Callable

import zmq

from nucleic.broker.messages import Reply, Request, pack, unpack
from nucleic.broker.sockets import connected, try_send
from nucleic.core.errors import NucleicError
from nucleic.core.limits import MESSAGE_BYTES_MAX
from nucleic.store.runtime import Runtime

_FIRST_RETRY_S = 0.015  # A new worker takes about this long to connect.
_RETRY_S_MAX = 0.5


def call(
    runtime: Runtime, receiver: bytes, request: Request, before_retry: Callable[[], None]
) -> Reply | None:
    """Sends the same request until it is answered. Returns None once its deadline has passed."""
    payload = pack(request)
    if len(payload) > MESSAGE_BYTES_MAX:
        raise NucleicError(
            "message_too_large",
            f"The command was not sent: it is over the limit of {MESSAGE_BYTES_MAX:,} bytes.",
            "give a shorter text or input",
        )
    address = b"client:" + os.urandom(8).hex().encode()
    with connected(zmq.DEALER, runtime.commands_socket, address) as socket:
        patience_s = _FIRST_RETRY_S
        while time.monotonic() < request.deadline:
            if socket.poll(int(patience_s * 1000), zmq.POLLOUT):
                try_send(socket, [receiver, payload])
                if socket.poll(int(patience_s * 1000)):
                    reply = unpack(Reply, socket.recv_multipart()[-1])
                    if reply is not None and reply.id == request.id:
                        return reply
            before_retry()
            patience_s = min(patience_s * 1.4, _RETRY_S_MAX)
    return None
