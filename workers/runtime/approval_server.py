"""A small HTTP server on loopback, for one agent process that asks for approvals by MCP.

It passes request and response bodies on without reading them, and takes one POST per connection.
It uses h11 because `http.server` limits neither the connections nor the time a request may take.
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

import h11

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
        self._free_slots = threading.Semaphore(MCP_CONNECTIONS_MAX)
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
                if self._free_slots.acquire(blocking=False):
                    start_thread("approve-call", partial(self._serve, connection))
                else:
                    connection.close()

    def _serve(self, connection: socket.socket) -> None:
        http = h11.Connection(h11.SERVER, max_incomplete_event_size=MCP_HEAD_BYTES_MAX - 1)
        with connection, contextlib.suppress(OSError):
            try:
                answer = self._await_answer(connection, self._read_body(connection, http))
                _respond(connection, http, HTTPStatus.OK if answer else HTTPStatus.ACCEPTED, answer)
            except _Refused as refusal:
                _respond(connection, http, refusal.status, b"")
                _discard_rest(connection)
        self._free_slots.release()

    def _read_body(self, connection: socket.socket, http: h11.Connection) -> bytes:
        deadline, body = time.monotonic() + _TRANSFER_S, bytearray()
        while True:
            match _next_event(connection, http, deadline):
                case h11.Request() as request:
                    self._check(request)
                case h11.Data(data=data):
                    body += data
                case _:
                    return bytes(body)

    def _check(self, request: h11.Request) -> None:
        """Checks a request's headers, so that no body is read from a caller without the token."""
        headers = dict(request.headers)
        expected = f"Bearer {self.endpoint.token}".encode()
        if not hmac.compare_digest(headers.get(b"authorization", b""), expected):
            raise _Refused(HTTPStatus.UNAUTHORIZED)
        if request.target != _PATH.encode():
            raise _Refused(HTTPStatus.NOT_FOUND)
        if request.method != b"POST":
            raise _Refused(HTTPStatus.METHOD_NOT_ALLOWED)
        if b"content-length" not in headers or b"transfer-encoding" in headers:
            raise _Refused(HTTPStatus.LENGTH_REQUIRED)
        if int(headers[b"content-length"]) > MCP_BODY_BYTES_MAX:
            raise _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)

    def _await_answer(self, connection: socket.socket, body: bytes) -> bytes:
        number = next(self._numbers)
        answers = self._answers[number] = SimpleQueue()
        try:
            self._report(number, body)
            while not self._is_closed and not _has_hung_up(connection):
                with contextlib.suppress(Empty):
                    return answers.get(timeout=_POLL_S)
            self._report(number, None)
            raise ConnectionAbortedError
        finally:
            del self._answers[number]

    def _report(self, number: int, body: bytes | None) -> None:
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


def _next_event(connection: socket.socket, http: h11.Connection, deadline: float) -> object:
    try:
        while (event := http.next_event()) is h11.NEED_DATA:
            # h11 accepts headers of any size if they arrive at once, so never read past the limit.
            room = MCP_HEAD_BYTES_MAX - len(http.trailing_data[0])
            http.receive_data(_receive(connection, deadline, room))
    except h11.RemoteProtocolError as error:
        raise _Refused(HTTPStatus(error.error_status_hint)) from None
    return event


def _receive(connection: socket.socket, deadline: float, size: int = 64 * KIB) -> bytes:
    if (left_s := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    connection.settimeout(left_s)
    if not (chunk := connection.recv(size)):
        raise ConnectionAbortedError
    return chunk


def _respond(
    connection: socket.socket, http: h11.Connection, status: HTTPStatus, body: bytes
) -> None:
    headers = [
        ("Content-Type", "application/json"),
        ("Content-Length", str(len(body))),
        ("Connection", "close"),
    ]
    head = h11.Response(status_code=status.value, reason=status.phrase, headers=headers)
    connection.settimeout(_TRANSFER_S)
    connection.sendall(http.send(head) + http.send(h11.Data(body)))


def _discard_rest(connection: socket.socket) -> None:
    """Reads the rest of a request.

    Closing with bytes unread would reset the connection, and the caller might not get the refusal.
    """
    connection.shutdown(socket.SHUT_WR)
    deadline = time.monotonic() + _TRANSFER_S
    while True:
        _receive(connection, deadline)
