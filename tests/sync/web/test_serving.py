"""The page over HTTP, and who gets a WebSocket, at a real gateway."""

import gzip
import os
import socket
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import InvalidMessage, InvalidStatus
from websockets.sync.client import connect

from nucleic.sync.transport.limits import Limits
from tests.support.pages import FILES, INDEX, fetch, small_page
from tests.support.remote import (
    Laptop,
    RelayProcess,
    free_port,
    until_failures,
    until_gateway,
)
from tests.support.waiting import PATIENCE_S


@pytest.fixture
def gateway(nucleic):
    def start(sync="", web=""):
        place = f"127.0.0.1:{free_port()}"
        nucleic.configure(f'[sync]\nlisten = "{place}"\n{sync}\n{small_page(nucleic)}{web}')
        until_gateway(nucleic)
        return f"http://{place}"

    return start


def dial(url, closing):
    parts = urlsplit(url)
    return closing.enter_context(socket.create_connection((parts.hostname, parts.port), PATIENCE_S))


def gets_websocket(url, closing, origin, host=None):
    target = f"ws://{host or urlsplit(url).netloc}"
    try:
        with connect(target, sock=dial(url, closing), origin=origin, proxy=None):
            return True
    except InvalidStatus as refused:
        answer = refused.response
    assert (answer.status_code, b"url under [web]" in answer.body) == (403, True)
    return False


def test_each_file_has_its_type_its_caching_and_the_guards(gateway):
    url = gateway()
    types = {name: fetch(url, f"/{name}").headers.get_content_type() for name in FILES}
    assert types == {
        "index.html": "text/html",
        "sw.js": "text/javascript",
        "manifest.webmanifest": "application/manifest+json",
        "icon.svg": "image/svg+xml",
        "icon.png": "image/png",
        "assets/app-1a.js": "text/javascript",
        "assets/app-2b.css": "text/css",
    }
    for name, content in FILES.items():
        got = fetch(url, f"/{name}?v=1")
        assert got.body == content
        caching = got.headers["Cache-Control"]
        assert "immutable" in caching if name.startswith("assets/") else caching == "no-cache"
    for headers in (fetch(url).headers, fetch(url, "/missing.js").headers):
        policy = headers["Content-Security-Policy"].split("; ")
        assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} < set(policy)
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Referrer-Policy"] == "no-referrer"
        assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
        assert headers["Cross-Origin-Opener-Policy"] == "same-origin"
        assert "camera=(self)" in headers["Permissions-Policy"]
    head = fetch(url, method="HEAD")
    assert (head.status, head.headers["Content-Length"]) == (200, str(len(INDEX)))
    assert fetch(url, method="DELETE").status == 405


def test_a_file_is_compressed_on_request_and_sent_again_only_once_it_changes(gateway, nucleic):
    url, name = gateway(), "assets/app-1a.js"
    packed = fetch(url, f"/{name}", Accept_Encoding="br, gzip;q=0.8")
    assert packed.headers["Content-Encoding"] == "gzip"
    assert gzip.decompress(packed.body) == FILES[name]
    assert fetch(url, f"/{name}", Accept_Encoding="gzip;q=0.0, br").body == FILES[name]
    tag = fetch(url).headers["ETag"]
    assert fetch(url, If_None_Match=tag).status == 304
    (nucleic.root / "page" / "index.html").write_text("A newer page")
    assert fetch(url, If_None_Match=tag).body == b"A newer page"


def test_nothing_outside_the_page_is_served(gateway, nucleic):
    url, page, outside = gateway(), nucleic.root / "page", nucleic.root / "private.json"
    for path in (outside, page / ".hidden.json", page / "notes.toml"):
        path.write_text("planted")
    (page / "link.json").symlink_to(outside)
    paths = ["/../private.json", "/assets/../../private.json", "/%2e%2e/private.json"]
    paths += [f"/{outside}", "/..\\private.json", "/link.json", "/.hidden.json", "/notes.toml"]
    paths += ["/assets", "/assets/", "/index.html/x.js", f"/{'a' * 5000}.js", "/%00.js"]
    assert {path: fetch(url, path).status for path in paths} == dict.fromkeys(paths, 404)


def test_a_prefix_works_whether_or_not_the_proxy_strips_it(gateway):
    url = gateway('address = "wss://box.example.org/tools/nucleic"')

    def through_proxy(path):
        return fetch(url, path, Host="box.example.org")

    for prefix in ("/tools/nucleic", "", "/"):
        assert through_proxy(f"{prefix}/sw.js").body == FILES["sw.js"]
        assert "immutable" in through_proxy(f"{prefix}/assets/app-1a.js").headers["Cache-Control"]
    assert through_proxy("/tools/nucleic/").body == INDEX
    assert through_proxy("/tools/nucleic").headers["Location"] == "/tools/nucleic/"
    assert b'src="/tools/nucleic/add-slash.js"' in through_proxy("/").body
    assert b"location.replace" in through_proxy("/add-slash.js").body
    assert through_proxy("/other/sw.js").status == 404


def test_an_unknown_name_gets_a_sentence_and_no_page(gateway):
    url = gateway('address = "wss://box.example.org"')
    for host in ("localhost:9", "[::1]:9", socket.gethostname(), "BOX.example.org:443"):
        assert fetch(url, Host=host).body == INDEX
    for host in ("rebound.example", "box.example.org.evil.example", "127.0.0.1.evil.example", ""):
        refused = fetch(url, Host=host)
        assert (refused.status, refused.headers.get_content_type()) == (403, "text/plain")
        assert b"address under [sync]" in refused.body


def test_only_the_gateways_own_origins_get_a_websocket(gateway, nucleic, closing):
    url = gateway('address = "wss://box.example.org/n"', 'url = "https://static.example:8443/n/"')
    port = urlsplit(url).port
    own = [url, f"http://localhost:{port}", f"http://{socket.gethostname()}:{port}"]
    own += ["https://box.example.org", "https://static.example:8443"]
    assert [origin for origin in own if not gets_websocket(url, closing, origin)] == []
    assert gets_websocket(url, closing, "http://localhost:9", host="localhost:9")  # A tunnel.
    foreign = ["https://evil.example", "null", "http://localhost:3000", "http://box.example.org"]
    foreign += ["https://static.example", "https://box.example.org.evil.example", "http://["]
    assert [origin for origin in foreign if gets_websocket(url, closing, origin)] == []
    rebound = f"rebound.example:{port}"
    assert not gets_websocket(url, closing, f"http://{rebound}", host=rebound)
    until_failures(nucleic, "foreign_origin", len(foreign) + 1)
    assert gets_websocket(url, closing, None, host=rebound)


def test_a_missing_page_is_said_plainly_and_devices_still_work(gateway, nucleic, closing):
    url = gateway()
    (nucleic.root / "page" / "index.html").unlink()
    answer = fetch(url)
    assert (answer.status, answer.body.startswith(b"There is no page")) == (503, True)
    assert Laptop(nucleic, closing).pair().sessions() == []


def test_the_relay_serves_no_page(nucleic, closing):
    nucleic.configure(small_page(nucleic))
    relay = RelayProcess(nucleic)
    closing.callback(relay.close)
    assert {fetch(relay.url, path).status for path in ("/", "/index.html")} == {426}


def test_a_burst_of_requests_from_one_proxy_is_served_and_leaves_room_for_websockets(
    gateway, closing
):
    url = gateway()
    burst = [dial(url, closing) for _ in range(3 * Limits.connections_from_one)]
    assert gets_websocket(url, closing, url)
    for each in burst:
        each.sendall(b"GET /sw.js HTTP/1.1\r\nHost: localhost\r\n\r\n")
    for each in burst:
        with each.makefile("rb") as answer:
            assert answer.read().endswith(FILES["sw.js"])


def test_websockets_keep_their_own_limit(gateway, closing):
    target = gateway().replace("http", "ws")
    for _ in range(Limits.connections_from_one):
        closing.enter_context(connect(target, proxy=None, close_timeout=0))
    with pytest.raises((InvalidMessage, ConnectionError)):
        closing.enter_context(connect(target, proxy=None))


def test_a_file_larger_than_the_sockets_buffers_arrives_whole(gateway, nucleic):
    url, content = gateway(), os.urandom(12_000_000)
    (nucleic.root / "page" / "large.png").write_bytes(content)
    assert fetch(url, "/large.png").body == content
