"""Connects one running sandbox to its proxy, and to the ports that are open in either direction."""

import contextlib
import errno
import select
import socket
import threading
from functools import partial

from nucleic.processes.sandbox.profile import Network
from nucleic.processes.sandbox.proxy import Proxy
from nucleic.processes.system import exit_descriptor
from nucleic.telemetry.log import log

_LOOPBACKS = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}
_ANSWER_WAIT_S = 5.0


class SeparateLoopback:
    """For Linux, where the sandbox has its own network. `first_process.py` is the other end."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._control, self.inner_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._asking = threading.Lock()

    def serve(self, pid: int) -> None:
        self.inner_end.close()
        _in_background(partial(self._serve_until, exit_descriptor(pid)))

    def abandon(self) -> None:
        self.inner_end.close()
        self._control.close()

    def _serve_until(self, exited: int) -> None:
        network = self._network
        proxy = Proxy(network.gate, network.outer_env)
        with open(exited, "rb", 0), self._control, contextlib.closing(proxy):
            # No program of the agent's runs before the end of this list, so it can be trusted.
            while (received := self._receive()) is not None:
                port, listener = received
                if port == 0:
                    proxy.serve(listener)
                else:
                    proxy.forward(listener, partial(_connect_on_host, port))
            self._control.settimeout(_ANSWER_WAIT_S)
            if (served := network.served_port) is not None:
                for listener in _listeners_on_host(served):
                    proxy.forward(listener, partial(self._connect_inside, served))
            _wait_for(exited)

    def _receive(self) -> tuple[int, socket.socket] | None:
        label, descriptors, _, _ = socket.recv_fds(self._control, 16, 1)
        if not descriptors:
            return None
        received = socket.socket(fileno=descriptors[0])
        received.set_inheritable(False)
        return int(label) if label.isdigit() else 0, received

    def _connect_inside(self, port: int) -> socket.socket:
        for family, address in _LOOPBACKS.items():
            with self._asking:
                self._control.send(str(int(family)).encode())
                received = self._receive()
            if received is not None:
                made = received[1]
                if made.family == family and made.connect_ex((address, port)) == 0:
                    return made
                made.close()
        raise ConnectionRefusedError(errno.ECONNREFUSED, "Nothing listens in the sandbox")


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
            _wait_for(exited)


def _in_background(work: partial[None]) -> None:
    threading.Thread(target=work, name="sandbox", daemon=True).start()


def _wait_for(descriptor: int) -> None:
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    poller.poll()


def _connect_on_host(port: int) -> socket.socket:
    try:
        return socket.create_connection(("127.0.0.1", port))
    except OSError:
        return socket.create_connection(("::1", port))


def _listeners_on_host(port: int) -> list[socket.socket]:
    listeners = []
    for family, address in _LOOPBACKS.items():
        with contextlib.suppress(OSError):
            listeners.append(socket.create_server((address, port), family=family))
    if not listeners:
        log("sandbox_port_taken", port=port)
    return listeners
