"""The HTTP proxy through which a sandbox reaches the network.

Each connection has a thread, and a second one while bytes flow both ways. A connection leads to
one destination for its whole life, so that destination is judged only once.
"""

import contextlib
import resource
import select
import socket
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial

from nucleic.core.destinations import Destination
from nucleic.core.limits import PROXY_CONNECTIONS_MAX
from nucleic.processes.sandbox import proxy_addresses, proxy_heads, proxy_streams
from nucleic.processes.sandbox.profile import Gate
from nucleic.processes.sandbox.proxy_addresses import Resolver
from nucleic.processes.sandbox.proxy_heads import Failure
from nucleic.processes.sandbox.proxy_upstream import Upstream, upstream_for

_CLOSE_WAIT_S = 5.0
_ACCEPT_RETRY_S = 0.1
_UPSTREAM_WAIT_S = 60.0
# Each connection takes two descriptors, and the rest of the process needs some too.
_DESCRIPTORS_PER_CONNECTION = 3


class Proxy:
    """Serves listening sockets on its own threads. It owns them, and `close` closes them."""

    def __init__(
        self, gate: Gate, outer_env: Mapping[str, str], resolve: Resolver = proxy_addresses.resolve
    ) -> None:
        self._gate = gate
        self._outer_env = outer_env
        self._resolve = resolve
        self._sockets = proxy_streams.OpenSockets()
        self._accepting: list[threading.Thread] = []
        self._answering: set[threading.Thread] = set()
        self._lock = threading.Lock()
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        room = descriptors // _DESCRIPTORS_PER_CONNECTION
        self._connections_max = room if 0 < room < PROXY_CONNECTIONS_MAX else PROXY_CONNECTIONS_MAX

    def serve(self, listener: socket.socket) -> None:
        """Answers CONNECT and plain HTTP proxy requests."""
        text = f"The sandbox may have at most {self._connections_max} connections at once."
        self._listen(listener, self._answer, Failure(503, text).response)

    def forward(self, listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
        """Joins each connection to the socket that `connect` returns. It may raise OSError."""

        def join(near: socket.socket) -> None:
            with self._sockets.holding(connect()) as far:
                proxy_streams.join(near, far)

        self._listen(listener, join, b"")

    def close(self) -> None:
        """Ends every connection.

        A thread that waits for the gate or for a name cannot be woken. It is waited for briefly,
        and it connects to nothing when it returns.
        """
        self._sockets.shut_down()
        for thread in self._accepting:
            thread.join()
        deadline = time.monotonic() + _CLOSE_WAIT_S
        for thread in self._answering:
            thread.join(max(0.0, deadline - time.monotonic()))
        self._sockets.close()

    def _listen(
        self, listener: socket.socket, handle: Callable[[socket.socket], None], when_full: bytes
    ) -> None:
        def accept_all() -> None:
            with listener:
                listener.setblocking(False)
                while self._sockets.wait(listener, select.POLLIN):
                    try:
                        near = listener.accept()[0]
                    except OSError:  # The client has left, or there are no descriptors for now.
                        time.sleep(_ACCEPT_RETRY_S)
                        continue
                    if not self._start(partial(self._handle, handle, near)):
                        proxy_streams.turn_away(near, when_full)

        self._accepting.append(threading.Thread(target=accept_all, name="proxy", daemon=True))
        self._accepting[-1].start()

    def _start(self, work: Callable[[], None]) -> bool:
        with self._lock:
            self._answering = {thread for thread in self._answering if thread.is_alive()}
            if len(self._answering) >= self._connections_max:
                return False
            thread = threading.Thread(target=work, name="proxy", daemon=True)
            try:
                thread.start()
            except RuntimeError:  # The system has no more threads to give.
                return False
            self._answering.add(thread)
        return True

    def _handle(self, handle: Callable[[socket.socket], None], near: socket.socket) -> None:
        with contextlib.suppress(OSError), self._sockets.holding(near):
            handle(near)

    def _answer(self, near: socket.socket) -> None:
        try:
            head, rest = proxy_heads.read_request(near)
            if head.startswith(b"CONNECT "):
                self._tunnel(near, proxy_heads.tunnel_destination(head), rest)
            else:
                self._exchange(near, head + rest)
        except Failure as failure:
            proxy_streams.say_last(near, failure.response)

    def _tunnel(self, near: socket.socket, destination: Destination, sent_early: bytes) -> None:
        far, upstream = self._reach(destination, "https")
        with self._sockets.holding(far):
            greeting = upstream.tunnel(far, destination, _UPSTREAM_WAIT_S) if upstream else b""
            near.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n" + greeting)
            far.sendall(sent_early)
            proxy_streams.join(near, far)

    def _exchange(self, near: socket.socket, received: bytes) -> None:
        # Most sessions use only CONNECT, so h11 is imported only when it is needed.
        from nucleic.processes.sandbox.proxy_plain_http import Exchange

        exchange = Exchange(near, received)
        far, upstream = self._reach(exchange.destination, "http")
        with self._sockets.holding(far):
            exchange.carry_out(far, upstream)

    def _reach(self, wanted: Destination, scheme: str) -> tuple[socket.socket, Upstream | None]:
        """Judges the destination, and connects to it or to the user's own proxy."""
        if wanted.is_address and not wanted.is_loopback:
            self._permitted(wanted, [wanted.host])  # Nobody should be asked in vain.
        # This comes before any look-up, because a name can carry data out through DNS.
        if not self._gate.allows(wanted):
            raise Failure.forbidden(wanted, "it is not an allowed host", wanted.entry)
        self._sockets.require_open()
        if wanted.is_loopback:
            addresses = [wanted.host] if wanted.is_address else ["127.0.0.1", "::1"]
            return self._connect(addresses, wanted.port, wanted.authority), None
        if (upstream := upstream_for(wanted, scheme, self._outer_env)) is None:
            addresses = self._permitted(wanted, self._addresses(wanted, wanted.host))
            return self._connect(addresses, wanted.port, wanted.authority), None
        addresses = self._addresses(upstream.place, "the user's own proxy")
        if any(map(proxy_addresses.is_this_machine, addresses)):
            self._check_for_local_upstream(wanted)
        return self._connect(addresses, upstream.place.port, "the user's own proxy"), upstream

    def _check_for_local_upstream(self, wanted: Destination) -> None:
        """A proxy on this machine can reach its services too. It may know names that we do not."""
        try:
            addresses = self._addresses(wanted, wanted.host)
        except Failure:
            return
        for address in addresses:  # It may choose any of them.
            self._permitted(wanted, [address])

    def _addresses(self, destination: Destination, shown: str) -> list[str]:
        if destination.is_address:
            return [destination.host]
        with contextlib.suppress(OSError):
            if addresses := self._resolve(destination.host):
                return addresses
        raise Failure(502, f"The address of {shown} cannot be found.")

    def _permitted(self, wanted: Destination, addresses: list[str]) -> list[str]:
        own = proxy_addresses.own_addresses()
        permitted, closed = proxy_addresses.sort_out(addresses, wanted.port, own, self._gate.names)
        if permitted:
            return permitted
        place, what = closed[0]
        reason = f"it is {what}" + ("" if wanted.is_address else f", to which {wanted.host} leads")
        self._gate.refused(place, reason)
        raise Failure.forbidden(place, reason, place.authority)

    def _connect(self, addresses: list[str], port: int, shown: str) -> socket.socket:
        try:
            return self._sockets.connect(addresses, port)
        except OSError as error:
            raise Failure(502, f"Cannot connect to {shown}: {error.strerror}.") from None
