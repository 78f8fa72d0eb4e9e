"""The host's side of a relay: stays registered there, and answers each device that calls."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Mapping

from nucleic.sync.relay.server import PRESENT
from nucleic.sync.transport import sockets
from nucleic.sync.transport.limits import Limits
from nucleic.sync.transport.wires import Closed, WebSocketWire, Wire

_TICKET = re.compile(rb"[0-9a-f]{32}")
_FIRST_RETRY_S = 0.1
_RETRY_S_MAX = 5.0
_SOURCE = "relay"


class RelayRegistration:
    def __init__(
        self,
        url: str,
        token: str,
        env: Callable[[], Mapping[str, str]],
        limits: Limits,
        admit: Callable[[Wire], Awaitable[None]],
    ) -> None:
        self._url, self._token, self._env = url.rstrip("/"), token, env
        self._limits, self._admit = limits, admit
        self._listener = sockets.Listener(limits)
        self._calls: set[asyncio.Task[None]] = set()
        self.is_present = False
        self.problem: str | None = None

    async def run(self) -> None:
        retry_s = _FIRST_RETRY_S
        while True:
            try:
                await self._stay_registered()
            except sockets.Unreachable as cause:
                self.problem = f"The relay cannot be reached: {cause}."
            except (Closed, TimeoutError):
                self.problem = "The connection to the relay broke."
            retry_s = _FIRST_RETRY_S if self.is_present else min(2 * retry_s, _RETRY_S_MAX)
            self.is_present = False
            await asyncio.sleep(retry_s)

    async def _stay_registered(self) -> None:
        headers = {"Authorization": f"Bearer {self._token}"}
        wire = await self._dial("host", additional_headers=headers)
        heartbeats = asyncio.create_task(self._send_heartbeats(wire))
        try:
            while True:
                async with asyncio.timeout(self._limits.silence_s):
                    frame = await wire.receive()
                if frame == PRESENT:
                    self.is_present, self.problem = True, None
                elif _TICKET.fullmatch(frame) and self._listener.enter(_SOURCE):
                    call = asyncio.create_task(self._answer(frame.decode()))
                    self._calls.add(call)
                    call.add_done_callback(self._calls.discard)
        finally:
            heartbeats.cancel()
            wire.cut()

    async def _send_heartbeats(self, wire: Wire) -> None:
        with contextlib.suppress(Closed):
            while True:
                await asyncio.sleep(self._limits.silence_s / 4)
                await wire.send(PRESENT)

    async def _answer(self, ticket: str) -> None:
        try:
            with contextlib.suppress(sockets.Unreachable):
                await self._admit(await self._dial(f"answer/{ticket}"))
        finally:
            self._listener.leave(_SOURCE)

    async def _dial(self, path: str, **options: object) -> Wire:
        env = await asyncio.to_thread(self._env)
        url, timeout_s = f"{self._url}/{path}", self._limits.handshake_s
        return WebSocketWire(await sockets.dial(url, env, timeout_s, **options))
