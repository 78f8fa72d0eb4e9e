"""A Python with no root certificates of its own can still open a wss:// link."""

import asyncio

import certifi
from websockets.asyncio.server import serve

from nucleic.sync.transport.sockets import dial
from tests.support.proxies import tls_proxy


def test_certifi_is_trusted_where_openssl_finds_no_roots(tmp_path, monkeypatch):
    bundle = tmp_path / "bundle.pem"
    monkeypatch.setattr(certifi, "where", lambda: str(bundle))
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "missing"))

    async def hear_greeting():
        async with serve(lambda peer: peer.send("hello"), "127.0.0.1", 0) as server:
            with tls_proxy(server.sockets[0].getsockname()[1], "localhost", bundle) as port:
                connection = await dial(f"wss://localhost:{port}", {}, 30)
                greeting = await connection.recv()
                await connection.close()
                return greeting

    assert asyncio.run(hear_greeting()) == "hello"
