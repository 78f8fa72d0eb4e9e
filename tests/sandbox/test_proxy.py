"""The proxy alone, between real sockets. No test here looks a name up."""

import contextlib
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from websockets.sync.client import connect as connect_websocket
from websockets.sync.server import serve as serve_websockets

from nucleic.core.destinations import Destination, HostList
from nucleic.core.limits import PROXY_HEAD_BYTES_MAX
from nucleic.processes.sandbox import proxy as proxy_module
from nucleic.processes.sandbox.proxy import Proxy
from nucleic.processes.sandbox.proxy_addresses import sort_out
from nucleic.processes.sandbox.proxy_heads import Failure
from nucleic.processes.sandbox.proxy_upstream import upstream_for
from nucleic.worktrees.sandboxed.confinement import ListedHosts
from tests.sandbox.servers import LOGIN, company_proxy, read_all, read_head, respond
from tests.support.proxies import serving
from tests.support.waiting import PATIENCE_S, until


class Running:
    """A proxy whose resolver leads the names under .test to loopback, and knows no others."""

    def __init__(self, *hosts, env=None):
        self.looked_up, self.refused, self._clients = [], [], contextlib.ExitStack()
        gate = ListedHosts(HostList(hosts), lambda place, _: self.refused.append(place.authority))
        self.proxy = Proxy(gate, env or {}, self._resolve)
        listener = socket.create_server(("127.0.0.1", 0))
        self.address = listener.getsockname()
        self.proxy.serve(listener)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._clients.close()
        self.proxy.close()

    def _resolve(self, name):
        self.looked_up.append(name)
        if not name.endswith(".test"):
            raise socket.gaierror
        return ["::ffff:127.0.0.1"]

    def send(self, request):
        client = self._clients.enter_context(socket.create_connection(self.address, PATIENCE_S))
        client.sendall(request.encode())
        return client

    def answer(self, request):
        with self.send(request) as client:
            return read_all(client).decode()

    def tunnel(self, authority, early=""):
        client = self.send(f"CONNECT {authority} HTTP/1.0\r\n\r\n{early}")
        assert read_head(client).startswith(b"HTTP/1.1 200")
        return client


def get(url):
    return f"GET {url} HTTP/1.1\r\nHost: other.example\r\n\r\n"


def proxy_threads():
    return [thread for thread in threading.enumerate() if thread.name == "proxy"]


def test_every_spelling_of_a_host_comes_to_one_and_the_unreadable_are_refused():
    loopback = ["2130706433", "0x7f.1", "0177.0.0.1", "0.0.0.0", "0", "[::ffff:127.0.0.1]"]
    spellings = dict.fromkeys([*loopback, "127.1.", "\uff11\uff12\uff17.0.0.1"], "127.0.0.1")
    spellings |= {"[::]": "::1", "[0:0::1]": "::1", "Example.ORG.": "example.org"}
    spellings |= {"Bücher.example": "xn--bcher-kva.example", "[2001:DB8::1]": "2001:db8::1"}
    assert {each: Destination.parse(f"{each}:80").host for each in spellings} == spellings
    hosts = ["", "a..b", "a.b..", "me@a.b", "a b", "a/b", "a%2eb", "*.a", "a\n", "a" * 64, "::1"]
    hosts += ["1.2.3.256", "1.2.3.4.5", "09.1", "a.1", "4294967296", "[fe80::1%eth0]", "[1.2.3.4]"]
    for authority in (*(f"{host}:80" for host in hosts), "a.b", "a.b:0", "a.b:65536"):
        with pytest.raises(ValueError):  # noqa: PT011 - The proxy shows its own words.
            Destination.parse(authority)
    for host in ("0.0.0.0", "a.localhost"):
        assert not HostList(["*"]).allows(Destination.parse(f"{host}:80"))


def test_only_an_exact_entry_opens_this_machine_or_a_link_local_address():
    own, elsewhere = {"192.0.2.7"}, ["10.1.2.3", "192.168.0.9", "fd12::1", "198.51.100.1"]
    closed = ["127.0.0.9", "0.0.0.0", "::", "192.0.2.7", "::ffff:192.0.2.7", "169.254.7.7"]
    closed += ["::ffff:169.254.7.7", "fe80::1%eth0", "fd00:ec2::254"]
    wide = HostList(["*", "*:80", "192.0.2.7", "169.254.7.7:81"])
    assert sort_out([*closed, *elsewhere], 80, own, wide.names)[0] == elsewhere
    exact = HostList(["192.0.2.7:80", "[fe80::1]:80"])
    assert sort_out(closed, 80, own, exact.names)[0] == ["192.0.2.7", "192.0.2.7", "fe80::1"]


def test_a_name_is_judged_before_it_is_looked_up_and_its_address_afterwards():
    reached = []
    with serving(reached.append) as port, Running("*.test", "gone.example") as running:
        for request in (
            "CONNECT Secret.Example.:443 HTTP/1.1\r\n\r\n",
            get("http://secret.example"),
        ):
            answer = running.answer(request)
            assert answer.startswith("HTTP/1.1 403 The sandbox does not allow secret.example\r\n")
            assert answer.endswith('config.toml allows it: hosts = ["secret.example"]\n')
        assert running.looked_up == []
        for host in ("rebound.test", "2130706433"):
            assert f'hosts = ["127.0.0.1:{port}"]' in running.answer(get(f"http://{host}:{port}/"))
        assert running.refused[2:] == [f"127.0.0.1:{port}"] * 2
        assert running.answer(get("http://gone.example/")).startswith("HTTP/1.1 502")
        both_lengths = "\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"
        bad = [get(url) for url in ("/", "https://a.test/", "http://a.test@b.example/")]
        bad += ["CONNECT a.test HTTP/1.1\r\n\r\n", "\x16\x03\r\n\r\n"]
        bad += [get("http://a.test/").replace("GET", "TRACE")]
        for request in (*bad, get("http://a.test/").replace("\r\n\r\n", both_lengths)):
            assert running.answer(request).startswith("HTTP/1.1 400"), request
        long = get("http://a.test/" + "x" * PROXY_HEAD_BYTES_MAX)
        assert running.answer(long).startswith("HTTP/1.1 431")
    assert reached == []


def test_plain_http_carries_one_request_so_a_connection_cannot_switch_host():
    received = []

    def keep_alive(near):
        head = read_head(near)
        near.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        received.append(head + read_all(near))
        near.sendall(b"HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nContent-Length: 2\r\n\r\nok")

    with serving(keep_alive) as port, Running("a.test", f"127.0.0.1:{port}") as running:
        client = running.send(
            f"POST http://A.test:{port}?q HTTP/1.1\r\nHost: other.example\r\n"
            "Proxy-Authorization: x\r\nTransfer-Encoding: chunked\r\n\r\n"
        )
        assert read_head(client).startswith(b"HTTP/1.1 100")
        client.sendall(b"4\r\nbody\r\n0\r\n\r\n" + get("http://other.example/").encode())
        client.shutdown(socket.SHUT_WR)
        assert read_all(client).endswith(b"OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok")
    head = f"POST /?q HTTP/1.1\r\nHost: a.test:{port}\r\nTransfer-Encoding: chunked\r\n"
    assert received == [f"{head}Connection: close\r\n\r\n4\r\nbody\r\n0\r\n\r\n".encode()]


def test_a_tunnel_carries_bulk_both_ways_and_either_way_may_close_first():
    data, heard = os.urandom(8 << 20), []

    def speak_then_listen(near):
        near.sendall(data)
        near.shutdown(socket.SHUT_WR)
        heard.append(read_all(near))

    with (
        serving(lambda near: near.sendall(read_all(near))) as echo,
        serving(speak_then_listen) as speaker,
        Running(f"localhost:{echo}", f"localhost:{speaker}") as running,
    ):
        client = running.tunnel(f"localhost:{echo}", early="early")
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        assert read_all(client) == b"early" + data
        client = running.tunnel(f"localhost:{speaker}")
        assert read_all(client) == data
        client.sendall(b"late")
        client.close()
        assert until(lambda: heard) == [b"late"]


def test_a_websocket_works_through_a_tunnel():
    def echo(websocket):
        for message in websocket:
            websocket.send(message)

    with serve_websockets(echo, "127.0.0.1", 0) as server, ThreadPoolExecutor() as pool:
        pool.submit(server.serve_forever)
        with contextlib.ExitStack() as stack:
            stack.callback(server.shutdown)
            authority = f"127.0.0.1:{server.socket.getsockname()[1]}"
            tunnel = stack.enter_context(Running(authority)).tunnel(authority)
            websocket = stack.enter_context(connect_websocket(f"ws://{authority}", sock=tunnel))
            for message in ("one", os.urandom(300_000), "three"):
                websocket.send(message)
                assert websocket.recv(PATIENCE_S) == message


def test_connections_are_bounded_and_close_leaves_no_thread_or_descriptor(monkeypatch):
    monkeypatch.setattr(proxy_module, "PROXY_CONNECTIONS_MAX", 4)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        authority = f"127.0.0.1:{silent.getsockname()[1]}"
        threads, descriptors = proxy_threads(), psutil.Process().num_fds()
        with Running(authority) as running:
            clients = [running.tunnel(authority), running.tunnel(authority)]
            clients += [running.send(get(f"http://{authority}/")), running.send("CONNECT unfini")]
            clients[0].setblocking(False)
            with contextlib.suppress(BlockingIOError):
                while True:  # Nobody reads this, so the proxy ends up waiting to write.
                    clients[0].send(bytes(1 << 20))
            assert "at most 4 connections" in running.answer("")
            running.proxy.close()
            assert set(proxy_threads()) <= set(threads)
            assert psutil.Process().num_fds() <= descriptors + len(clients)
            assert read_all(clients[1]) == b""


def test_the_users_own_proxy_is_used_and_its_login_is_never_shown():
    with company_proxy({"/page": b"hello"}) as (env, served):
        with Running("*.example", "*.test", env=env) as running:
            assert running.answer(get("http://a.example/page")).endswith("hello")
            tunnel = running.tunnel("b.example:443", early=get("/page"))
            assert read_all(tunnel).endswith(b"hello")
            assert served == ["a.example/page", "other.example/page"]
            missing = running.answer(get("http://a.example/missing"))
            assert missing.startswith("HTTP/1.1 404")
            assert LOGIN.decode() not in missing
            for host in ("unlisted.invalid", "leads-to-loopback.test"):
                assert running.answer(get(f"http://{host}/page")).startswith("HTTP/1.1 403")
        wrong = {name: address.replace("s3cret", "wrong") for name, address in env.items()}
        with Running("*.example", env=wrong) as running:
            for request in (get("http://a.example/"), "CONNECT a.example:1 HTTP/1.1\r\n\r\n"):
                assert running.answer(request).endswith("answered with the status 407.\n")
        with (
            serving(lambda near: respond(near, read_head(near))) as port,
            Running("a.test", f"localhost:{port}", env=env | {"NO_PROXY": ".test"}) as running,
        ):
            for host in ("a.test", "localhost"):
                direct = running.answer(get(f"http://{host}:{port}/page"))
                assert "GET /page" in direct
                assert "Basic" not in direct


def test_no_proxy_is_read_as_other_programs_read_it_and_an_unusable_proxy_is_not_skipped():
    env = {"HTTPS_PROXY": "proxy.example:3128"}
    env["no_proxy"] = "corp.example, *.wild.example,port.example:8443,10.0.0.0/8,[fd00::1]:443"
    direct = ["corp.example", "a.corp.example", "a.wild.example", "port.example:8443"]
    direct += ["10.9.9.9", "[fd00::1]"]
    for host in (*direct, "xcorp.example", "port.example", "11.0.0.1"):
        upstream = upstream_for(Destination.parse(host, 443), "https", env)
        assert (upstream is None) == (host in direct), host
    for address in ("socks5://ann:s3cret@proxy.example:1", "https://proxy.example", "http://"):
        with pytest.raises(Failure) as raised:
            upstream_for(Destination("a.example", 443), "https", {"HTTPS_PROXY": address})
        assert b"HTTPS_PROXY should be like" in raised.value.response
        assert b"s3cret" not in raised.value.response
