"""The server behind the `approve` tool, on real sockets."""

import socket
import subprocess
import sys
from contextlib import ExitStack
from queue import SimpleQueue
from urllib.parse import urlsplit

import pytest

from nucleic.core.limits import MCP_BODY_BYTES_MAX, MCP_CONNECTIONS_MAX, MCP_HEAD_BYTES_MAX
from nucleic.workers.runtime.approval_server import LoopbackServer
from tests.support.waiting import PATIENCE_S, until

GOOD = (
    "POST /mcp HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer TOKEN\r\nContent-Length: 2\r\n\r\n{}"
)


@pytest.fixture
def calls():
    return SimpleQueue()


@pytest.fixture
def server(calls):
    server = LoopbackServer(lambda *call: calls.put(call))
    yield server
    server.close()


def send(server, request):
    connection = socket.create_connection(("127.0.0.1", urlsplit(server.endpoint.url).port))
    connection.settimeout(PATIENCE_S)
    connection.sendall(request.replace("TOKEN", server.endpoint.token).encode())
    return connection


def reply(connection):
    with connection, connection.makefile("rb") as stream:
        try:
            return stream.read()
        except ConnectionResetError:
            return b""


def test_a_call_gets_its_answer_and_a_caller_that_leaves_is_reported(server, calls):
    staying = send(server, GOOD)
    assert calls.get(timeout=PATIENCE_S) == (1, b"{}")
    send(server, GOOD).close()
    assert [calls.get(timeout=PATIENCE_S) for _ in range(2)] == [(2, b"{}"), (2, None)]
    server.answer(1, b"[1]")
    assert reply(staying) == (
        b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
        b"Content-Length: 3\r\nConnection: close\r\n\r\n[1]"
    )


@pytest.mark.parametrize(
    ("good", "bad", "status"),
    [
        ("TOKEN", "wrong", 401),
        ("TOKEN", "é", 401),
        ("Authorization", "Other", 401),
        ("/mcp", "/", 404),
        ("POST", "GET", 405),
        (": 2", ": -2", 400),
        ("Host: here", "not a header", 400),
        ("Content-Length: 2", "Content-Length: 2\r\nContent-Length: 1", 400),
        ("Content-Length", "Other", 411),
        ("Content-Length: 2", "Transfer-Encoding: chunked", 411),
        ("POST", "HEAD", 405),
        (": 2", f": {MCP_BODY_BYTES_MAX + 1}", 413),
        (": 2", ": " + "9" * 5000, 400),
        ("/mcp", "/" * MCP_HEAD_BYTES_MAX, 431),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_request_is_refused_and_reaches_nobody(server, calls, good, bad, status):
    assert reply(send(server, GOOD.replace(good, bad))).startswith(b"HTTP/1.1 %d " % status)
    assert calls.empty()


def test_a_body_that_takes_many_reads_arrives_whole(server, calls):
    body = "x" * (10 * MCP_HEAD_BYTES_MAX)
    with send(server, GOOD.replace(": 2", f": {len(body)}").replace("{}", body)):
        assert calls.get(timeout=PATIENCE_S) == (1, body.encode())


@pytest.mark.long
def test_a_worker_does_not_load_the_http_parser_until_it_serves():
    code = "import sys, nucleic.workers.runtime.worker; print('h11' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", code]) == b"False\n"


def test_connections_past_the_bound_are_closed_until_there_is_room(server, calls):
    with ExitStack() as stack:
        for _ in range(MCP_CONNECTIONS_MAX):
            stack.enter_context(send(server, GOOD))
            calls.get(timeout=PATIENCE_S)
        assert reply(send(server, "")) == b""
    until(lambda: b" 405 " in reply(send(server, GOOD.replace("POST", "GET"))), "room")
