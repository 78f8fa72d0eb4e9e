"""Creates ZeroMQ sockets with the options that the bus needs."""

from pathlib import Path

import zmq

from nucleic.core.limits import BUS_QUEUE_MESSAGES_MAX, MESSAGE_BYTES_MAX

Socket = zmq.Socket[bytes]

_MORE, _LAST = int(zmq.NOBLOCK | zmq.SNDMORE), int(zmq.NOBLOCK)


def bound(kind: zmq.SocketType, path: Path) -> Socket:
    socket = _socket(kind)
    # Only the bound side has this limit: a connecting socket that exceeds it never reconnects.
    socket.setsockopt(zmq.MAXMSGSIZE, MESSAGE_BYTES_MAX)
    if kind == zmq.ROUTER:
        socket.setsockopt(zmq.ROUTER_MANDATORY, 1)
        socket.setsockopt(zmq.ROUTER_HANDOVER, 1)  # A restarted worker takes over its address.
    socket.bind(f"ipc://{path}")
    return socket


def connected(kind: zmq.SocketType, path: Path, address: bytes | None = None) -> Socket:
    socket = _socket(kind)
    socket.setsockopt(zmq.RECONNECT_IVL, 10)
    socket.setsockopt(zmq.RECONNECT_IVL_MAX, 250)
    if address is not None:
        socket.setsockopt(zmq.ROUTING_ID, address)
        socket.setsockopt(zmq.IMMEDIATE, 1)  # Do not queue messages while no broker is there.
    socket.connect(f"ipc://{path}")
    return socket


def try_send(socket: Socket, frames: list[bytes]) -> bool:
    """Sends a message, or drops it if sending would block.

    That is safe, because senders retry and followers read the file.
    """
    try:
        # This is quicker than `send_multipart`, which is slow to handle its flags.
        for frame in frames[:-1]:
            socket.send(frame, _MORE)
        socket.send(frames[-1], _LAST)
    except zmq.ZMQError as error:
        if error.errno not in (zmq.EAGAIN, zmq.EHOSTUNREACH):
            raise
        return False
    return True


def _socket(kind: zmq.SocketType) -> Socket:
    socket: Socket = zmq.Context.instance().socket(kind)
    socket.setsockopt(zmq.LINGER, 0)
    socket.setsockopt(zmq.SNDHWM, BUS_QUEUE_MESSAGES_MAX)
    socket.setsockopt(zmq.RCVHWM, BUS_QUEUE_MESSAGES_MAX)
    return socket
