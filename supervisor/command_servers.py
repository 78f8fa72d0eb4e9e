"""Keeps command servers ready, and hands each connection from a thin client to a free one.

A client that is turned away runs its command itself, so nothing ever waits for a server.
"""

import contextlib
import os
import selectors
import signal
import socket
import subprocess
import threading
from dataclasses import dataclass

from nucleic.processes import daemons
from nucleic.store.home import Home
from nucleic.store.runtime import Runtime

SERVERS_MAX = 4
FREE_SERVERS_MAX = 2


@dataclass
class _Server:
    process: subprocess.Popen[bytes]
    link: socket.socket
    is_starting: bool = True
    # This is held until the command ends, since macOS may close a socket that is only in transit.
    client: socket.socket | None = None

    @property
    def is_free(self) -> bool:
        return not self.is_starting and self.client is None

    def drop_client(self) -> None:
        if self.client is not None:
            self.client.close()
        self.client = None


class CommandServers:
    def __init__(self, home: Home, runtime: Runtime) -> None:
        self._home = home
        self._servers: list[_Server] = []
        self._mutex = threading.Lock()
        self._is_closed = False
        runtime.command_server_socket.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(os.fspath(runtime.command_server_socket))
        self._listener.listen()
        self._listener.setblocking(False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)

    def run(self) -> None:
        while True:
            ready = [key.data for key, _ in self._selector.select()]
            with self._mutex:
                if self._is_closed:
                    return
                for server in filter(None, ready):
                    self._hear(server)
                if None in ready:
                    with contextlib.suppress(OSError):
                        self._accept()

    def close(self) -> None:
        """A server that is running a command, such as `wait`, finishes it and then exits."""
        with self._mutex:
            self._is_closed = True
            self._listener.close()
            for server in list(self._servers):
                if server.client is None:
                    self._end(server)
                else:
                    server.process.send_signal(signal.SIGCONT)

    def _accept(self) -> None:
        client, _ = self._listener.accept()
        client.setblocking(True)
        if server := next((each for each in self._servers if each.is_free), None):
            server.client = client
            socket.send_fds(server.link, [b"1"], [client.fileno()])
            return
        client.close()
        if len(self._servers) < SERVERS_MAX and not any(s.is_starting for s in self._servers):
            self._start()

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            arguments, stderr = self._home.as_arguments(), self._home.stderr_log
            process = daemons.start("nucleic.cli.server", arguments, stderr, stdin=theirs.fileno())
        self._servers.append(server := _Server(process, ours))
        self._selector.register(ours, selectors.EVENT_READ, server)

    def _hear(self, server: _Server) -> None:
        try:
            is_free = bool(server.link.recv(1))
        except OSError:
            is_free = False
        if is_free and sum(each.is_free for each in self._servers) < FREE_SERVERS_MAX:
            server.is_starting = False
            server.drop_client()
        else:
            self._end(server)

    def _end(self, server: _Server) -> None:
        self._servers.remove(server)
        self._selector.unregister(server.link)
        server.link.close()
        server.process.kill()
        server.process.wait()
        server.drop_client()
