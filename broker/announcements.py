"""Lets the supervisor announce the rows that it writes for sessions that have no worker.

Its threads share one socket, which stays open. A socket made for a single message would drop it,
because a new publisher has not yet heard of any subscription.
"""

import threading

import zmq

from nucleic.broker.messages import state_topic
from nucleic.broker.sockets import Socket, connected, try_send
from nucleic.store.runtime import Runtime

_lock = threading.Lock()
_socket: Socket | None = None


def start_announcing(runtime: Runtime) -> None:
    """Call it once. The socket lasts as long as the process."""
    global _socket
    _socket = connected(zmq.PUB, runtime.publish_socket)


def announce_change(session_id: str) -> None:
    """Announces that a session has changed, if this process has called `start_announcing`.

    Otherwise it does nothing, and watchers find the change when they next check the files.
    """
    with _lock:
        if _socket is not None:
            try_send(_socket, [state_topic(session_id), b""])
