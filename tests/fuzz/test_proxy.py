"""The sandbox's proxy, between a client and a server that both say odd things.

Whichever address the proxy dials is only noted. It is always joined to the test's own server.
"""

import contextlib
import re
import socket
import threading
from ipaddress import ip_address
from unittest import mock

import h11
import pytest

from nucleic.core.destinations import HostList
from nucleic.processes.sandbox.proxy import Proxy
from nucleic.processes.sandbox.proxy_streams import OpenSockets
from nucleic.worktrees.sandboxed.confinement import ListedHosts
from tests.fuzz.cases import fuzz
from tests.fuzz.dice import ODD_BYTES
from tests.support.waiting import PATIENCE_S

ALLOWED = ["allowed.test", "127.0.0.1:8080"]
SECOND = b"GET http://other.test:8080/second HTTP/1.1\r\nHost: other.test\r\n\r\n"
POST = b"POST http://allowed.test:8080/a?b HTTP/1.1\r\nHost: other.test\r\n"
REQUESTS = [
    b"CONNECT allowed.test:8080 HTTP/1.1\r\nHost: allowed.test\r\n\r\nearly bytes",
    b"GET http://127.0.0.1:8080 HTTP/1.0\r\nProxy-Authorization: Basic eA==\r\n\r\n" + SECOND,
    POST + b"Content-Length: 5\r\nConnection: keep-alive\r\n\r\nhello" + SECOND,
    POST
    + b"Transfer-Encoding: chunked\r\n\r\n2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nA: b\r\n\r\n"
    + SECOND,
]
RESPONSE = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: keep-alive\r\n\r\nbody"
WORDS = [*ODD_BYTES, b":", b"@", b"/", b"#", b"?", b".", b"[", b"]", b"\t", b"\r\n ", b"%2e", b"-1"]
WORDS += [b"other.test", b"localhost", b"8081", b"0", b"0x", b"9" * 30, b"HTTP/2.0", b"CONNECT"]
WORDS += [b"\r\nContent-Length: 60", b"\r\nTransfer-Encoding: chunked", b"\r\nHost: other.test"]
WORDS += [b"\r\nUpgrade: h2c", b"\r\nExpect: 100-continue", "。".encode(), "ß".encode()]


class SlowReader(socket.socket):
    """Takes its bytes in pieces of the given size, which TCP alone would not promise."""

    size = None

    def accept(self):
        accepted, address = super().accept()
        return self.around(accepted, self.size), address

    def recv(self, wanted):
        return super().recv(min(wanted, self.size))

    @classmethod
    def around(cls, plain, size):
        made = cls(fileno=plain.detach())
        made.size = size
        return made


def read_all(connection):
    data = b""
    with contextlib.suppress(ConnectionResetError):
        while more := connection.recv(1 << 16):
            data += more
    return data


def through_proxy(server, request, response, size):
    """Returns where the proxy dialled, what the server got, and what the client got."""
    dialled, got, serving = [], [], []

    def serve():
        with server.accept()[0] as connection, contextlib.suppress(OSError):
            got.append(read_all(connection))
            connection.sendall(response)

    def connect(_sockets, addresses, port):
        dialled.append((addresses[0], port))
        serving.append(threading.Thread(target=serve))
        serving[-1].start()
        return SlowReader.around(socket.create_connection(server.getsockname()), size)

    proxy = Proxy(ListedHosts(HostList(ALLOWED), lambda *_: None), {}, lambda _: ["127.0.0.1"])
    listener = SlowReader.around(socket.create_server(("127.0.0.1", 0)), size)
    with mock.patch.object(OpenSockets, "connect", connect), contextlib.closing(proxy):
        proxy.serve(listener)
        with socket.create_connection(listener.getsockname(), PATIENCE_S) as client:
            client.sendall(request)
            client.shutdown(socket.SHUT_WR)
            answer = read_all(client)
    for thread in serving:
        thread.join()
    return dialled, b"".join(got), answer


def request_in(data):
    """Returns the head and the body of the one request that a server may be sent."""
    reader, body = h11.Connection(h11.SERVER), b""
    reader.receive_data(data)
    head = reader.next_event()
    while isinstance(event := reader.next_event(), h11.Data):
        body += event.data
    assert not reader.trailing_data[0], "a second request reached the server"
    return head, body


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def test_only_one_request_reaches_only_an_allowed_server_however_the_bytes_arrive(
    server, monkeypatch
):
    failures = []
    monkeypatch.setattr(threading, "excepthook", lambda failed: failures.append(failed.exc_value))

    def outcome(request, response, size):
        dialled, got, answer = through_proxy(server, request, response, size)
        if failures:
            raise failures.pop()
        # An entry for one address of loopback opens that port on all of them.
        assert [(ip_address(host).is_loopback, port) for host, port in dialled] in ([], [(1, 8080)])
        if re.search(rb"\n\r?\n", request):
            assert re.match(rb"HTTP/1\.[01] [1-9][0-9][0-9]", answer)
        if not dialled or request.startswith(b"CONNECT "):
            assert request.endswith(got)
            return dialled, got, answer
        head, body = request_in(got)
        sent = [(name, value) for name, value in head.headers if name in (b"host", b"connection")]
        assert re.fullmatch(rb"(allowed\.test|127\.[.\d]+|([\w.-]+\.)?localhost):8080", sent[0][1])
        assert sent[1:] == [(b"connection", b"close")]
        assert not {b"proxy-authorization", b"upgrade"} & {name for name, _ in head.headers}
        return dialled, (head, body), answer

    def check(dice):
        request, response = dice.choice(REQUESTS), RESPONSE
        for _ in dice.few():
            if dice.random() < 0.8:
                request = dice.changed_bytes(request, WORDS)
            else:
                response = dice.changed_bytes(response, WORDS)
        whole = outcome(dice.show(request), dice.show(response), 1 << 16)
        assert outcome(request, response, dice.choice([1, 2, 7, 50])) == whole

    assert all(outcome(request, RESPONSE, 1 << 16)[2].endswith(b"body") for request in REQUESTS)
    fuzz(check, cases=60)
