"""Connects one running sandbox to its proxy, and to the ports that are open in either direction."""

import contextlib
import errno
import os
import select
import socket
import threading
from collections.abc import Iterator
from functools import partial

from nucleic.processes.sandbox.profile import Network
from nucleic.processes.sandbox.proxy import Proxy
from nucleic.processes.system import exit_descriptor
from nucleic.telemetry.log import log

_LOOPBACKS = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}
_ANSWER_WAIT_S = 5.0
_LATE_ANSWERS_MAX = 64
_LABEL_BYTES = 16
_PORT_ATTEMPTS_MAX = 20
_PORT_RETRY_S = 0.1


class SeparateLoopback:
    """For Linux, where the sandbox has its own network. `first_process.py` is the other end."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._control, self.inner_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._asking = threading.Lock()

    def serve(self, pid: int) -> None:
        self.inner_end.close()
        try:
            _in_background(partial(self._serve_until, exit_descriptor(pid)))
        except ProcessLookupError:
            self.abandon()

    def abandon(self) -> None:
        self.inner_end.close()
        self._control.close()

    def _serve_until(self, exited: int) -> None:
        network = self._network
        proxy = Proxy(network.gate, network.outer_env)
        with open(exited, "rb", 0), self._control, contextlib.closing(proxy):
            # No program of the agent's runs before the end of this list, so it can be trusted.
            while (received := self._receive(None, exited)) is not None:
                port, listener = received
                if port == 0:
                    proxy.serve(listener)
                elif port == network.served_port:  # Forwarding it both ways would make a loop.
                    listener.close()
                else:
                    proxy.forward(listener, partial(_connect_on_host, port))
            self._control.setblocking(False)
            if (served := network.served_port) is not None:
                for listener in _listeners_on_host(served, exited):
                    proxy.forward(listener, partial(self._connect_inside, served))
            _readable([exited], None)

    def _receive(self, wait_s: float | None, *or_until: int) -> tuple[int, socket.socket] | None:
        """Returns a socket and its label, or None if anything else comes, or nothing."""
        control = self._control.fileno()
        if control < 0 or control not in _readable([control, *or_until], wait_s):
            return None
        try:
            label, descriptors, _, _ = socket.recv_fds(self._control, _LABEL_BYTES, 1)
        except OSError:
            return None
        try:
            if len(descriptors) == 1 and label.isdigit():
                os.set_inheritable(descriptors[0], False)
                return int(label), socket.socket(fileno=descriptors[0])
        except OSError:  # It is not a socket.
            pass
        for descriptor in descriptors:
            os.close(descriptor)
        return None

    def _connect_inside(self, port: int) -> socket.socket:
        for family, address in _LOOPBACKS.items():
            if (made := self._socket_inside(family)) is not None:
                made.settimeout(_ANSWER_WAIT_S)
                if made.connect_ex((address, port)) == 0:
                    return made
                made.close()
        raise ConnectionRefusedError(errno.ECONNREFUSED, "Nothing listens in the sandbox")

    def _socket_inside(self, family: socket.AddressFamily) -> socket.socket | None:
        """The agent can stop, kill or replace the process that answers, so nothing is assumed."""
        if not self._asking.acquire(timeout=_ANSWER_WAIT_S):
            return None
        try:
            for _ in range(_LATE_ANSWERS_MAX):
                if (late := self._receive(0)) is None:
                    break
                late[1].close()
            self._control.send(str(int(family)).encode())
            received = self._receive(_ANSWER_WAIT_S)
        finally:
            self._asking.release()
        if received is None:
            return None
        if (received[1].family, received[1].type) == (family, socket.SOCK_STREAM):
            return received[1]
        received[1].close()
        return None


class SharedLoopback:
    """For macOS, where the sandbox uses the host's loopback, and its policy names open ports."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.proxy_port: int = self._listener.getsockname()[1]

    def serve(self, pid: int) -> None:
        try:
            _in_background(partial(self._serve_until, exit_descriptor(pid)))
        except ProcessLookupError:
            self.abandon()

    def abandon(self) -> None:
        self._listener.close()

    def _serve_until(self, exited: int) -> None:
        proxy = Proxy(self._network.gate, self._network.outer_env)
        with open(exited, "rb", 0), contextlib.closing(proxy):
            proxy.serve(self._listener)
            _readable([exited], None)


def _in_background(work: partial[None]) -> None:
    threading.Thread(target=work, name="sandbox", daemon=True).start()


def _readable(descriptors: list[int], wait_s: float | None) -> list[int]:
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    return [ready for ready, _ in poller.poll(None if wait_s is None else wait_s * 1000)]


def _connect_on_host(port: int) -> socket.socket:
    try:
        return socket.create_connection(("127.0.0.1", port), _ANSWER_WAIT_S)
    except OSError:
        return socket.create_connection(("::1", port), _ANSWER_WAIT_S)


def _listeners_on_host(port: int, exited: int) -> Iterator[socket.socket]:
    """It tries for a moment, because the session's last sandbox may still be giving the port up."""
    for family, address in _LOOPBACKS.items():
        for _ in range(_PORT_ATTEMPTS_MAX):
            try:
                listener = socket.create_server((address, port), family=family)
            except OSError as error:
                if error.errno == errno.EADDRINUSE and not _readable([exited], _PORT_RETRY_S):
                    continue
            else:
                yield listener
            break
        else:
            log("sandbox_port_taken")
