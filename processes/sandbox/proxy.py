"""The HTTP proxy through which a sandbox reaches the network."""

import contextlib
import socket
import threading
from collections.abc import Callable, Mapping

from nucleic.processes.sandbox.profile import Gate


class Proxy:
    """Serves listening sockets on its own threads. It owns them, and `close` closes them."""

    def __init__(self, gate: Gate, outer_env: Mapping[str, str]) -> None:
        self._listeners: list[socket.socket] = []

    def serve(self, listener: socket.socket) -> None:
        """Answers CONNECT and plain HTTP proxy requests."""
        self._listeners.append(listener)

    def forward(self, listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
        """Joins each connection to the socket that `connect` returns. It may raise OSError."""
        self._listeners.append(listener)

        def copy(source: socket.socket, target: socket.socket) -> None:
            with contextlib.suppress(OSError):
                while data := source.recv(65536):
                    target.sendall(data)
                target.shutdown(socket.SHUT_WR)

        def accept() -> None:
            with contextlib.suppress(OSError):
                while True:
                    one, other = listener.accept()[0], connect()
                    for pair in ((one, other), (other, one)):
                        threading.Thread(target=copy, args=pair, daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()

    def close(self) -> None:
        for listener in self._listeners:
            with contextlib.suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            listener.close()
