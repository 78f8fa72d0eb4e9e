"""Reads the heads of HTTP messages for the proxy, and words the proxy's own answers."""

import re
import socket
import time

from nucleic.core.destinations import Destination, refusal_text
from nucleic.core.limits import PROXY_HEAD_BYTES_MAX

_REQUEST_WAIT_S = 60.0
_END_OF_HEAD = re.compile(rb"\r?\n\r?\n")
_CONNECT = re.compile(rb"CONNECT (\S+) HTTP/1\.[01]\r?\n")
_STATUS = re.compile(rb"HTTP/1\.[01] ([1-9][0-9]{2})\b")
_PHRASES = {
    400: "Bad Request",
    431: "Request Header Fields Too Large",
    502: "Bad Gateway",
    503: "Service Unavailable",
}


class Failure(Exception):
    """The proxy answers the request by itself, with this status and text."""

    def __init__(self, status: int, text: str, phrase: str | None = None) -> None:
        body = f"{text}\n".encode()
        self.response = (
            f"HTTP/1.1 {status} {phrase or _PHRASES.get(status, 'Error')}\r\n"
            "Content-Type: text/plain; charset=utf-8\r\n"
            f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
        ).encode() + body

    @classmethod
    def forbidden(cls, destination: Destination, reason: str, entry: str) -> "Failure":
        # Of a refused CONNECT, most programs show only the first line.
        phrase = f"The sandbox does not allow {destination.subject}"
        return cls(403, refusal_text(destination, reason, entry), phrase)


class HeadTooLarge(OSError):
    pass


def read_head(
    source: socket.socket, wait_s: float | None, data: bytes = b""
) -> tuple[bytes, bytes]:
    """Returns a message's head, and whatever came after it. `data` has been read already."""
    deadline = None if wait_s is None else time.monotonic() + wait_s
    while not (end := _END_OF_HEAD.search(data, 0, PROXY_HEAD_BYTES_MAX)):
        if len(data) >= PROXY_HEAD_BYTES_MAX:
            raise HeadTooLarge
        if deadline is not None:
            source.settimeout(max(deadline - time.monotonic(), 0.001))
        if not (more := source.recv(PROXY_HEAD_BYTES_MAX)):
            raise ConnectionResetError
        data += more
    if deadline is not None:
        source.settimeout(None)
    return data[: end.end()], data[end.end() :]


def read_request(client: socket.socket) -> tuple[bytes, bytes]:
    try:
        return read_head(client, _REQUEST_WAIT_S)
    except HeadTooLarge:
        text = f"The request's headers are over the limit of {PROXY_HEAD_BYTES_MAX:,} bytes."
        raise Failure(431, text) from None


def read_response(
    server: socket.socket, wait_s: float | None, data: bytes = b""
) -> tuple[int, bytes, bytes]:
    """Returns a response's status, its head, and whatever came after that."""
    try:
        head, rest = read_head(server, wait_s, data)
    except OSError:
        head = rest = b""
    if (status := _STATUS.match(head)) is None:
        raise Failure(502, "The other side gave no answer that could be read.")
    return int(status[1]), head, rest


def tunnel_destination(head: bytes) -> Destination:
    found = _CONNECT.match(head)
    return destination_of(found[1] if found else b"", None)


def destination_of(authority: bytes, default_port: int | None) -> Destination:
    try:
        return Destination.parse(authority.decode(), default_port)
    except ValueError:
        text = "The request names no readable host and port, such as example.org:443."
        raise Failure(400, text) from None
