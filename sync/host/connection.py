"""Serves the requests of one authenticated device."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Coroutine, Mapping

from pydantic import ValidationError

from nucleic.core.errors import NucleicError
from nucleic.core.version import VERSION
from nucleic.store.home import Home
from nucleic.sync.host.dispatch import AuthenticatedDevice, Dispatcher, Request, refusal
from nucleic.sync.transport.limits import CALLS_MAX, REQUEST_BYTES_MAX
from nucleic.sync.transport.link import Link, encode
from nucleic.sync.transport.threads import in_thread
from nucleic.sync.transport.wires import Closed, Garbled
from nucleic.telemetry.log import log_failure

_LOOK_S = 0.25
_TOO_MANY = NucleicError(
    "too_many_calls",
    f"Nothing was done, because this connection has {CALLS_MAX} calls under way already.",
    "wait for some to end",
)


class DeviceConnection:
    def __init__(
        self,
        home: Home,
        link: Link,
        device: AuthenticatedDevice,
        is_paired: Callable[[], bool],
        environment: Callable[[], Mapping[str, str]],
    ) -> None:
        """`is_paired` says whether the device is still paired.

        It is called before each request and each reply, and periodically between them.
        """
        self.device = device
        self._link = link
        self._is_paired = is_paired
        self._is_over = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._calls = 0
        self._dispatcher = Dispatcher(home, environment, lambda: self._is_over)
        self.lag = self._dispatcher.feeds.lag

    async def run(self) -> None:
        """Serves requests until the link ends, then raises Closed.

        Running commands still finish.
        """
        try:
            await self._link.send(encode({"version": VERSION, "scope": self.device.scope}))
            self._start(self._link.send_heartbeats())
            self._start(self._watch())
            while True:
                await self._take(await self._link.receive(REQUEST_BYTES_MAX))
        finally:
            self._is_over = True
            self._link.wire.cut()
            for task in self._tasks:
                task.cancel()
            threading.Thread(target=self._dispatcher.close, daemon=True).start()

    async def _take(self, message: object) -> None:
        try:
            request = Request.model_validate(message)
        except ValidationError:
            raise Garbled from None
        if not self._is_paired():
            raise Closed
        if self._calls >= CALLS_MAX:
            await self._link.send(refusal(request, _TOO_MANY))
        else:
            self._calls += 1
            self._start(self._answer(request))

    async def _answer(self, request: Request) -> None:
        loop = asyncio.get_running_loop()

        def on_note(data: bytes) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(lambda: self._start(self._send(data)))

        try:
            answer = await in_thread(lambda: self._dispatcher.answer(self.device, request, on_note))
            await self._send(answer)
        except Exception as error:
            log_failure(error)
            self._link.wire.cut()
        finally:
            self._calls -= 1

    async def _send(self, data: bytes) -> None:
        with contextlib.suppress(Closed):
            if self._is_paired():
                await self._link.send(data)

    async def _watch(self) -> None:
        while self._is_paired():
            await asyncio.sleep(_LOOK_S)
        self._link.wire.cut()

    def _start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
