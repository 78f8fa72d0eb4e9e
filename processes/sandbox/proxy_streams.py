"""Opens the proxy's sockets, moves bytes between them, and can end them all at once."""

import contextlib
import errno
import fcntl
import os
import select
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from nucleic.core.limits import KIB, MIB

_READ_BYTES = 64 * KIB
_BULK_BYTES = 1 * MIB
_BULK_IDLE_MS = 1000
_CONNECT_WAIT_S = 30.0
_NEXT_ADDRESS_AFTER_S = 4.0
_LAST_WORDS_WAIT_S = 2.0
# Linux shrinks all of a user's new pipes once their pipes hold 64 MiB, so few streams get one.
_bulk_streams = threading.Semaphore(4)


class OpenSockets:
    """Only the thread that uses a socket closes it, so a reused descriptor is never touched."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: set[socket.socket] = set()
        self._is_shut = False
        self._woken, self._waker = socket.socketpair()

    @contextlib.contextmanager
    def holding(self, connection: socket.socket) -> Iterator[socket.socket]:
        with connection:
            with self._lock:
                self.require_open()
                self._held.add(connection)
            try:
                connection.setblocking(True)
                with contextlib.suppress(OSError):
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                yield connection
            finally:
                with self._lock:
                    self._held.remove(connection)

    def require_open(self) -> None:
        if self._is_shut:
            raise ConnectionAbortedError(errno.ECONNABORTED, "The sandbox has ended")

    def wait(self, waited_for: socket.socket, event: int, wait_s: float | None = None) -> bool:
        """Returns False if the time is up, or once `shut_down` has been called."""
        poller = select.poll()
        with self._lock:
            if self._is_shut:
                return False
            poller.register(self._woken, select.POLLIN)
        poller.register(waited_for, event)
        return bool(poller.poll(None if wait_s is None else wait_s * 1000)) and not self._is_shut

    def connect(self, addresses: Sequence[str], port: int) -> socket.socket:
        for address in addresses[:-1]:
            with contextlib.suppress(OSError):
                return self._connect(address, port, _NEXT_ADDRESS_AFTER_S)
        return self._connect(addresses[-1], port, _CONNECT_WAIT_S)

    def shut_down(self) -> None:
        with self._lock:
            self._is_shut = True
            self._waker.close()
            _shut(*self._held)

    def close(self) -> None:
        self._woken.close()

    def _connect(self, address: str, port: int, wait_s: float) -> socket.socket:
        self.require_open()
        with contextlib.ExitStack() as on_failure:
            made = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
            on_failure.enter_context(made).setblocking(False)
            if (code := made.connect_ex((address, port))) == errno.EINPROGRESS:
                code = errno.ETIMEDOUT
                if self.wait(made, select.POLLOUT, wait_s):
                    code = made.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            if code:
                raise OSError(code, os.strerror(code))
            on_failure.pop_all()
        return made


def join(one: socket.socket, other: socket.socket) -> None:
    """Copies both ways until both have ended. Either way may end long before the other."""
    with alongside(lambda: copy(one, other), one, other, wait_s=None):
        copy(other, one)


@contextlib.contextmanager
def alongside(
    work: Callable[[], None], *used: socket.socket, wait_s: float | None = _LAST_WORDS_WAIT_S
) -> Iterator[None]:
    """Runs `work` on a thread. It gets `wait_s` more after the block, and then its sockets end."""
    thread = threading.Thread(target=work, name="proxy", daemon=True)
    try:
        thread.start()
    except RuntimeError:
        raise OSError(errno.EAGAIN, "There are too many threads") from None
    try:
        yield
        thread.join(wait_s)
    finally:
        _shut(*used)
        thread.join()


def copy(source: socket.socket, target: socket.socket) -> None:
    """Copies until the source ends or either side fails, and then passes the end on."""
    with contextlib.suppress(OSError):
        while data := source.recv(_READ_BYTES):
            target.sendall(data)
            if len(data) == _READ_BYTES and _bulk_streams.acquire(blocking=False):
                try:
                    _copy_in_bulk(source, target)
                finally:
                    _bulk_streams.release()
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def say_last(client: socket.socket, response: bytes) -> None:
    """Closing with input unread would reset the connection, and the response could be lost."""
    deadline = time.monotonic() + _LAST_WORDS_WAIT_S
    client.settimeout(_LAST_WORDS_WAIT_S)
    client.sendall(response)
    client.shutdown(socket.SHUT_WR)
    while client.recv(_READ_BYTES) and time.monotonic() < deadline:
        pass


def turn_away(client: socket.socket, response: bytes) -> None:
    """Like `say_last`, but it never waits."""
    with client, contextlib.suppress(OSError):
        client.setblocking(False)
        client.send(response)
        client.recv(_READ_BYTES)


def _shut(*connections: socket.socket) -> None:
    for connection in connections:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


def _has_more_soon(source: socket.socket) -> bool:
    poller = select.poll()
    poller.register(source, select.POLLIN)
    return bool(poller.poll(_BULK_IDLE_MS))


if sys.platform == "linux":

    def _copy_in_bulk(source: socket.socket, target: socket.socket) -> None:
        """Copies within the kernel, until the source ends or pauses."""
        reading, writing = os.pipe()
        with open(reading, "rb", 0), open(writing, "wb", 0):
            with contextlib.suppress(OSError):
                fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _BULK_BYTES)
            while _has_more_soon(source) and (
                left := os.splice(source.fileno(), writing, _BULK_BYTES)
            ):
                while left:
                    left -= os.splice(reading, target.fileno(), left)

else:

    def _copy_in_bulk(source: socket.socket, target: socket.socket) -> None:
        """Copies through a large buffer, until the source ends or pauses."""
        buffer = memoryview(bytearray(_BULK_BYTES))
        while _has_more_soon(source) and (count := source.recv_into(buffer)):
            target.sendall(buffer[:count])
