"""The gateway's door and the relay on real sockets, with small limits."""

import asyncio
import contextlib
import time
from dataclasses import replace

import pytest
from websockets.exceptions import ConnectionClosed

from nucleic.store import gateway_status
from nucleic.store.home import Home
from nucleic.sync.host.authentication import Authenticator
from nucleic.sync.relay.server import Relay, room_of
from nucleic.sync.transport import sockets
from nucleic.sync.transport.limits import FRAME_BYTES_MAX, Limits
from nucleic.sync.transport.link import Link
from nucleic.sync.transport.wires import Closed, Garbled, Hint, WebSocketWire
from tests.support.waiting import PATIENCE_S

PATIENT = Limits(handshake_s=600, silence_s=600)  # So that only the limit on trial can end a test.


class Listener:
    def __init__(self, stack, home):
        self.stack, self.home = stack, home

    async def start(self, kind, **limits):
        limits, address = replace(PATIENT, **limits), ("127.0.0.1", 0)
        self.authenticator = Authenticator(self.home, limits, dict)
        if kind == "relay":
            server = await Relay(limits).listen(address)
        else:
            server = await sockets.listen(
                address, lambda s: self.authenticator.admit(WebSocketWire(s), bytes(32)), limits
            )
        self.stack.push_async_callback(server.wait_closed)
        self.stack.callback(server.close)
        self.address = sockets.bound_address(server)

    async def dial(self, path="host", token="t"):
        url, headers = f"ws://127.0.0.1:{self.address[1]}/{path}", {"Authorization": token}
        socket = await sockets.dial(url, {}, PATIENCE_S, additional_headers=headers, max_size=None)
        self.stack.callback(socket.transport.abort)
        return socket

    async def circuit(self):
        """Both ends of a connection through the relay."""
        host = await self.dial()
        await host.recv()
        device = await self.dial(f"room/{room_of('t')}")
        return device, await self.dial(f"answer/{(await host.recv()).decode()}")


@pytest.fixture
def play(tmp_path):
    async def run(scene):
        async with asyncio.timeout(PATIENCE_S), contextlib.AsyncExitStack() as stack:
            await scene(Listener(stack, Home.at(tmp_path)))

    return lambda scene: asyncio.run(run(scene))


async def close_code(socket):
    with contextlib.suppress(ConnectionClosed):
        while True:
            await socket.recv()
    return socket.close_code


both = pytest.mark.parametrize("kind", ["gateway", "relay"])


@both
def test_a_frame_over_the_limit_ends_its_connection(play, kind):
    async def scene(listener):
        await listener.start(kind)
        socket = await listener.dial()
        await socket.send(bytes(FRAME_BYTES_MAX + 1))
        assert await close_code(socket) in (1009, 1006)

    play(scene)


@both
@pytest.mark.parametrize("limit", ["connections", "connections_from_one"])
def test_a_connection_over_the_limit_is_turned_away_until_one_leaves(play, kind, limit):
    async def scene(listener):
        await listener.start(kind, arrivals_per_s=10**9, **{limit: 2})
        first, _ = await listener.dial(token="1"), await listener.dial(token="2")
        with pytest.raises(sockets.Unreachable):
            await listener.dial()
        await first.close()
        admitted = None
        while admitted is None:
            with contextlib.suppress(sockets.Unreachable):
                admitted = await listener.dial()

    play(scene)


@both
def test_arrivals_over_the_rate_are_turned_away(play, kind):
    async def scene(listener):
        await listener.start(kind, connections_from_one=3, arrivals_per_s=1e-6)
        for _ in range(3):
            await (await listener.dial()).close()
        with pytest.raises(sockets.Unreachable):
            await listener.dial()

    play(scene)


@both
def test_one_that_never_finishes_its_upgrade_is_dropped(play, kind):
    async def scene(listener):
        await listener.start(kind, handshake_s=0.05)
        reader, writer = await asyncio.open_connection(*listener.address)
        with contextlib.suppress(ConnectionError), contextlib.closing(writer):
            assert b" 101 " not in await reader.read()

    play(scene)


def test_one_that_never_shakes_hands_is_dropped_and_counted(play):
    async def scene(listener):
        await listener.start("gateway")
        listener.authenticator = Authenticator(
            listener.home, replace(PATIENT, handshake_s=0.05), dict
        )
        await close_code(await listener.dial())
        listener.authenticator.save_counts()
        assert gateway_status.counts(listener.home) == {"sync_failures_total timeout": 1}

    play(scene)


def test_the_relay_has_no_room_for_an_absent_host_or_a_guessed_ticket(play):
    async def scene(listener):
        await listener.start("relay")
        await (await listener.dial(token="another")).recv()
        assert await close_code(await listener.dial(f"room/{room_of('t')}")) == Hint.HOST_ABSENT
        assert await close_code(await listener.dial(f"answer/{'0' * 32}")) == Hint.NONE

    play(scene)


def test_the_relay_slows_a_flood_and_drops_none_of_it(play):
    async def scene(listener):
        await listener.start("relay", frames_per_s=100)
        device, host = await listener.circuit()
        began, frames = time.monotonic(), [b"%d" % number for number in range(131)]
        for frame in frames:
            await device.send(frame)
        assert [await host.recv() for _ in frames] == frames
        assert time.monotonic() - began >= 0.3  # A floor, which no slow machine can miss.

    play(scene)


def test_a_link_refuses_a_message_over_its_limit_and_gives_up_on_silence(play):
    async def scene(listener):
        await listener.start("relay")
        device, host = map(WebSocketWire, await listener.circuit())
        with pytest.raises(Closed):
            await Link(host, replace(PATIENT, silence_s=0.05)).receive(100)
        for size in (200_000, 200_001):
            await Link(device, PATIENT).send(b'{"a":"%s"}' % (b"x" * (size - 8)))
        assert await Link(host, PATIENT).receive(200_000) == {"a": "x" * 199_992}
        with pytest.raises(Garbled):
            await Link(host, PATIENT).receive(200_000)

    play(scene)
