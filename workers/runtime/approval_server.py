"""A small HTTP server on loopback, for one agent process that asks for approvals by MCP.

It carries bodies and knows nothing of them. Each connection has one POST. `http.server` would add
its imports to every worker, and bounds neither connections nor the time that a request may take.
"""

import contextlib
import hmac
import itertools
import secrets
import select
import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from queue import Empty, SimpleQueue

from nucleic.adapters.base import Endpoint
from nucleic.core.limits import KIB, MCP_BODY_BYTES_MAX, MCP_CONNECTIONS_MAX, MCP_HEAD_BYTES_MAX
from nucleic.processes.actors import start_thread

_PATH = "/mcp"
_TRANSFER_S = 10.0
_POLL_S = 0.25


class _Refused(Exception):
    def __init__(self, status: HTTPStatus) -> None:
        self.status = status


class LoopbackServer:
    """`on_call` gets a call's number with its body, and later with None if the caller hangs up."""

    def __init__(self, on_call: Callable[[int, bytes | None], None]) -> None:
        self._on_call = on_call
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=MCP_CONNECTIONS_MAX)
        self._listener.setblocking(False)
        url = f"http://127.0.0.1:{self._listener.getsockname()[1]}{_PATH}"
        self.endpoint = Endpoint(url, secrets.token_urlsafe(32))
        self._room = threading.Semaphore(MCP_CONNECTIONS_MAX)
        self._numbers = itertools.count(1)
        self._answers: dict[int, SimpleQueue[bytes]] = {}
        self._lock = threading.Lock()
        self._is_closed = False
        start_thread("approve", self._accept)

    def answer(self, number: int, body: bytes) -> None:
        if (answers := self._answers.get(number)) is not None:
            answers.put(body)

    def close(self) -> None:
        """Once this returns, `on_call` is not called again."""
        with self._lock:
            self._is_closed = True

    def _accept(self) -> None:
        with self._listener:
            while not self._is_closed:
                if not _is_readable(self._listener, _POLL_S):
                    continue
                try:
                    connection, _ = self._listener.accept()
                except OSError:  # The caller has left, or descriptors have run out.
                    time.sleep(_POLL_S)
                    continue
                if self._room.acquire(blocking=False):
                    start_thread("approve-call", partial(self._serve, connection))
                else:
                    connection.close()

    def _serve(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError):
            try:
                answer = self._await_answer(connection, self._read(connection))
                _respond(connection, HTTPStatus.OK if answer else HTTPStatus.ACCEPTED, answer)
            except _Refused as refusal:
                _respond(connection, refusal.status, b"")
                _discard_rest(connection)
        self._room.release()

    def _read(self, connection: socket.socket) -> bytes:
        deadline, data = time.monotonic() + _TRANSFER_S, bytearray()
        while (end := data.find(b"\r\n\r\n", 0, MCP_HEAD_BYTES_MAX)) < 0:
            if len(data) >= MCP_HEAD_BYTES_MAX:
                raise _Refused(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)
            data += _receive(connection, deadline)
        length = self._admit(bytes(data[:end]))
        del data[: end + 4]
        while len(data) < length:
            data += _receive(connection, deadline)
        return bytes(data[:length])

    def _admit(self, head: bytes) -> int:
        """The length of the body, none of which is kept for a caller without the token."""
        request, *lines = head.split(b"\r\n")
        pairs = (line.partition(b":") for line in lines)
        headers = {name.lower(): value.strip() for name, _, value in pairs}
        expected = f"Bearer {self.endpoint.token}".encode()
        if not hmac.compare_digest(headers.get(b"authorization", b""), expected):
            raise _Refused(HTTPStatus.UNAUTHORIZED)
        method, _, target = request.partition(b" ")
        if target.partition(b" ")[0] != _PATH.encode():
            raise _Refused(HTTPStatus.NOT_FOUND)
        if method != b"POST":
            raise _Refused(HTTPStatus.METHOD_NOT_ALLOWED)
        length = headers.get(b"content-length", b"")
        if not length.isdigit() or b"transfer-encoding" in headers:
            raise _Refused(HTTPStatus.LENGTH_REQUIRED)
        if len(length) > 18 or int(length) > MCP_BODY_BYTES_MAX:
            raise _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        return int(length)

    def _await_answer(self, connection: socket.socket, body: bytes) -> bytes:
        number = next(self._numbers)
        answers = self._answers[number] = SimpleQueue()
        try:
            self._tell(number, body)
            while not self._is_closed and not _has_hung_up(connection):
                with contextlib.suppress(Empty):
                    return answers.get(timeout=_POLL_S)
            self._tell(number, None)
            raise ConnectionAbortedError
        finally:
            del self._answers[number]

    def _tell(self, number: int, body: bytes | None) -> None:
        with self._lock:
            if not self._is_closed:
                self._on_call(number, body)


def _is_readable(source: socket.socket, timeout_s: float) -> bool:
    poller = select.poll()
    poller.register(source, select.POLLIN)
    return bool(poller.poll(timeout_s * 1000))


def _has_hung_up(connection: socket.socket) -> bool:
    try:
        return _is_readable(connection, 0) and not connection.recv(64 * KIB)
    except OSError:
        return True


def _receive(connection: socket.socket, deadline: float) -> bytes:
    if (left_s := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    connection.settimeout(left_s)
    if not (chunk := connection.recv(64 * KIB)):
        raise ConnectionAbortedError
    return chunk


def _respond(connection: socket.socket, status: HTTPStatus, body: bytes) -> None:
    head = (
        f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    )
    connection.settimeout(_TRANSFER_S)
    connection.sendall(head.encode() + body)


def _discard_rest(connection: socket.socket) -> None:
    """Closing with bytes unread would reset the connection, and the refusal could be lost."""
    connection.shutdown(socket.SHUT_WR)
    deadline = time.monotonic() + _TRANSFER_S
    while True:
        _receive(connection, deadline)
