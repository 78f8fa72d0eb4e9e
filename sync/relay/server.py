"""The relay, where a host and its devices meet. It forwards frames, and reads and stores none.

A host keeps a socket open at `/host`, with a secret token whose hash is its room. When a device
comes to `/room/ROOM`, the host is sent a ticket and answers at `/answer/TICKET`.
"""

import asyncio
import contextlib
import hashlib
import secrets
import signal
from collections.abc import Callable

from websockets.asyncio.server import Server, ServerConnection

from nucleic.core.errors import NucleicError
from nucleic.sync.transport import sockets
from nucleic.sync.transport.limits import Limits, Pace
from nucleic.sync.transport.wires import Closed, Hint, WebSocketWire

PRESENT = b"present"


def room_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()[:32]


class Relay:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._hosts: dict[str, WebSocketWire] = {}
        self._tickets: dict[str, asyncio.Future[ServerConnection]] = {}

    async def listen(self, address: tuple[str, int]) -> Server:
        return await sockets.listen(address, self._handle, self._limits)

    async def _handle(self, socket: ServerConnection) -> None:
        assert socket.request is not None
        wire, hint = WebSocketWire(socket), Hint.NONE
        try:
            match socket.request.path.split("/"), socket.request.headers.get_all("Authorization"):
                case [*_, "host"], [token]:
                    await self._keep_host(room_of(token.removeprefix("Bearer ")), wire)
                case [*_, "room", room], _:
                    await self._join(wire, await self._call_host(room))
                case [*_, "answer", ticket], _ if awaited := self._tickets.pop(ticket, None):
                    if not awaited.done():
                        awaited.set_result(socket)
                        await socket.wait_closed()
        except Closed as closed:
            hint = closed.hint
        finally:
            await wire.hang_up(hint)

    async def _keep_host(self, room: str, wire: WebSocketWire) -> None:
        if earlier := self._hosts.get(room):
            earlier.cut()  # A connection that broke may look alive for a while yet.
        self._hosts[room] = wire
        try:
            await wire.send(PRESENT)
            # Echo the host's heartbeat, so that it knows the relay is up.
            await self._copy(wire, wire)
        finally:
            if self._hosts.get(room) is wire:
                del self._hosts[room]

    async def _call_host(self, room: str) -> WebSocketWire:
        if room not in self._hosts:
            raise Closed(Hint.HOST_ABSENT)
        ticket = secrets.token_hex(16)
        self._tickets[ticket] = answer = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(self._limits.handshake_s):
                await self._hosts[room].send(ticket.encode())
                return WebSocketWire(await answer)
        except (TimeoutError, Closed):
            raise Closed(Hint.HOST_ABSENT) from None
        finally:
            self._tickets.pop(ticket, None)

    async def _join(self, device: WebSocketWire, host: WebSocketWire) -> None:
        async def one_way(source: WebSocketWire, sink: WebSocketWire) -> None:
            try:
                await self._copy(source, sink)
            except Closed as closed:
                await asyncio.gather(sink.hang_up(closed.hint), source.hang_up(closed.hint))

        await asyncio.gather(one_way(device, host), one_way(host, device))

    async def _copy(self, source: WebSocketWire, sink: WebSocketWire) -> None:
        """Forwards frames until either side closes or the source falls silent.

        A slow sink slows only its own source.
        """
        pace = Pace(self._limits)
        while True:
            try:
                async with asyncio.timeout(self._limits.silence_s):
                    frame = await source.receive()
            except TimeoutError:
                raise Closed from None
            await pace.keep(frame)
            try:
                async with asyncio.timeout(3 * self._limits.silence_s):
                    await sink.send(frame)
            except TimeoutError:
                raise Closed from None


def serve(address: tuple[str, int], on_ready: Callable[[tuple[str, int]], None]) -> None:
    """Runs a relay until TERM or Ctrl-C."""

    async def run() -> None:
        ended = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, ended.set)
        try:
            server = await Relay(Limits()).listen(address)
        except OSError as error:
            message = f"The relay cannot listen there: {error.strerror}."
            raise NucleicError("cannot_listen", message, "give another --listen") from None
        with contextlib.closing(server):
            on_ready(sockets.bound_address(server))
            await ended.wait()

    asyncio.run(run())
