"""A host and a device that meet at a relay."""

import asyncio
import base64
import contextlib
import threading
from urllib.parse import urlsplit

import pytest

from nucleic.api import NucleicError
from nucleic.sync import Remotes
from nucleic.sync.device.connection import settle
from nucleic.sync.relay.server import Relay
from nucleic.sync.transport import sockets
from nucleic.sync.transport.limits import Limits
from tests.support.proxies import connect_proxy, tls_proxy
from tests.support.remote import Laptop, free_port
from tests.support.waiting import until

SECRET = "zebrafinch-4471"


class RecordingRelay(Relay):
    """Keeps all that it is given: request lines, headers and frames."""

    def __init__(self):
        super().__init__(Limits())
        self.held = []
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(self.listen(("127.0.0.1", 0)))
        self.url = f"ws://127.0.0.1:{sockets.bound_address(self._server)[1]}/behind/a/proxy"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    async def _handle(self, socket):
        async def recording(**options):
            self.held.append(await receive(**options))
            return self.held[-1]

        self.held.append(socket.request.serialize())
        receive, socket.recv = socket.recv, recording
        await super()._handle(socket)

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)
        asyncio.run_coroutine_threadsafe(self._server.wait_closed(), self._loop).result()
        asyncio.run_coroutine_threadsafe(settle(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


@pytest.fixture
def relay(closing):
    return closing.enter_context(contextlib.closing(RecordingRelay()))


def test_a_recording_relay_never_holds_a_planted_secret(nucleic, relay, closing):
    host, laptop = nucleic, Laptop(nucleic, closing)
    host.configure(f'[sync]\nrelay = "{relay.url}"')
    remote = laptop.pair(name="heron-9902")
    session = remote.run(f"WRITE: {SECRET}.txt {SECRET}\nSAY: {SECRET}", repo=host.repo)
    remote.wait(session.id)
    remote.approve(remote.approvals()[0].id)
    remote.wait(session.id)
    assert SECRET in remote.reply(session.id) and SECRET in remote.diff(session.id).patch
    carried = sum(len(record.line) for record in remote.events(session.id))
    assert remote.metrics().total("sync_relay_present") == 1

    held = b"".join(relay.held)
    assert len(held) > carried
    keys = [
        (host.home / "sync/host.key").read_bytes(),
        (laptop.home / "sync/device.key").read_bytes(),
    ]
    for planted in (SECRET.encode(), session.id.encode(), bytes(host.repo), b"heron-9902", *keys):
        for form in (planted, planted.hex().encode(), base64.b64encode(planted)[:-4]):
            assert form not in held
    assert SECRET not in host.logs()


def test_a_device_falls_back_on_the_relay_and_is_told_when_the_host_has_left_it(
    nucleic, relay, closing
):
    host, laptop = nucleic, Laptop(nucleic, closing)
    elsewhere = f"ws://127.0.0.1:{free_port()}"
    host.configure(f'[sync]\naddress = "{elsewhere}"\nrelay = "{relay.url}"')
    assert laptop.pair().sessions() == []
    host.client.stop_service()

    def complaint():
        with pytest.raises(NucleicError) as raised:
            laptop.connect().sessions()
        return raised.value.message

    until(lambda: "the host is not at its relay" in complaint(), complaint)
    assert "nothing listens there" in complaint()


@pytest.mark.long
def test_both_ends_reach_a_relay_behind_tls_through_a_proxy(nucleic, relay, closing):
    host, asked, certificate = nucleic, [], nucleic.root / "relay.pem"
    port = closing.enter_context(tls_proxy(urlsplit(relay.url).port, "relay.test", certificate))
    proxy = f"127.0.0.1:{closing.enter_context(connect_proxy(asked, base64.b64encode(b'me:pw')))}"
    host.env |= {"https_proxy": f"http://me:pw@{proxy}", "SSL_CERT_FILE": str(certificate)}
    host.configure(f'[sync]\nrelay = "wss://relay.test:{port}/nucleic"')
    laptop = Laptop(host, closing)
    assert laptop.pair().sessions() == []
    assert asked == [f"relay.test:{port}"] * 5  # The host stays, and each end dials twice.

    def problem(**changes):
        [tried] = Remotes(env=laptop.env | changes).hosts(probe=True)
        return tried.problem

    assert "certificate is not trusted" in problem(SSL_CERT_FILE="")
    assert "SSL_CERT_FILE names no file" in problem(SSL_CERT_FILE="/nowhere")
    assert "the proxy, it answered with HTTP status 407" in problem(https_proxy=proxy)
    assert "the proxy, nothing listens" in problem(https_proxy=f"127.0.0.1:{free_port()}")
    assert "the proxy, which must be given as http://" in problem(https_proxy=f"ftp://{proxy}")
    host.client.stop_service()
