"""Sends a device's calls to one host, and reconnects when the link breaks.

A call that has no answer is sent again under the same id, and the host applies it once.
"""

import asyncio
import contextlib
import threading
import time
import uuid
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.model import Json
from nucleic.sync import calls
from nucleic.sync.device.connecting import UNREACHABLE, Opened
from nucleic.sync.transport.limits import REPLY_BYTES_MAX, REQUEST_BYTES_MAX
from nucleic.sync.transport.link import encode
from nucleic.sync.transport.threads import Loop
from nucleic.sync.transport.wires import Closed

_FIRST_RETRY_S = 0.05
_RETRY_S_MAX = 2.0
_STEADY_S = 2.0  # If a link lasts this long, the retry delay and the patience start afresh.


@dataclass
class _Call:
    id: str
    data: bytes
    changes: bool
    on_note: Callable[[Json], None]
    was_sent: bool = False
    answer: asyncio.Future[Json | None] | None = None  # Its result is None if the link broke.


class Connection:
    """A connection to one host, with an event loop on its own thread.

    `start`, `open` and `close` may be called from any thread.
    """

    def __init__(self, name: str, dial: Callable[[], Awaitable[Opened]], patience_s: float) -> None:
        self._name, self._dial, self._patience_s = name, dial, patience_s
        self._calls: dict[str, _Call] = {}
        self._opening: asyncio.Task[Opened] | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._has_connected = False
        self._is_closed = False
        self._lock = threading.Lock()
        self._loop = Loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name=name, daemon=True)
        self._thread.start()

    def start(
        self, op: str, args: Json, on_note: Callable[[Json], None] = lambda _: None
    ) -> Future[Json]:
        id = uuid.uuid4().hex[:20]
        data = encode({"id": id, "op": op, "args": args}, calls.plain)
        if len(data) > REQUEST_BYTES_MAX:
            message = f"Nothing was sent, because the request is over {REQUEST_BYTES_MAX:,} bytes."
            raise NucleicError("too_large", message, "put long text in a file on the host")
        operation = calls.FORWARDED.get(op)
        call = _Call(id, data, operation is not None and operation.retry != "reads", on_note)
        with self._lock:
            if self._is_closed:
                raise closed_error(self._name)
            return asyncio.run_coroutine_threadsafe(self._call_with_retries(call), self._loop)

    def open(self) -> Future[Opened]:
        return asyncio.run_coroutine_threadsafe(self._opened(), self._loop)

    def close(self) -> None:
        with self._lock:
            was_closed, self._is_closed = self._is_closed, True
        if not was_closed:
            asyncio.run_coroutine_threadsafe(settle(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _call_with_retries(self, call: _Call) -> Json:
        lost_at, retry_s = None, _FIRST_RETRY_S
        while True:
            try:
                opened = await self._opened()
                began = time.monotonic()
                if (answer := await self._ask(opened, call)) is not None:
                    return answer
                if time.monotonic() - began > _STEADY_S:
                    lost_at, retry_s = None, _FIRST_RETRY_S
                cause = NucleicError(UNREACHABLE, f"The link to {self._name} broke.", "try again")
            except NucleicError as error:
                if error.code != UNREACHABLE or not self._has_connected:
                    raise self._given_up(call, error) from None
                cause = error
            lost_at = lost_at or time.monotonic()
            if time.monotonic() - lost_at >= self._patience_s:
                raise self._given_up(call, cause)
            await asyncio.sleep(retry_s)
            retry_s = min(2 * retry_s, _RETRY_S_MAX)

    async def _ask(self, opened: Opened, call: _Call) -> Json | None:
        call.answer, call.was_sent = self._loop.create_future(), True
        self._calls[call.id] = call
        self._keep(self._send(opened, call))
        try:
            return await call.answer
        finally:
            del self._calls[call.id]

    async def _send(self, opened: Opened, call: _Call) -> None:
        """Sends a call, as a task of its own.

        Cancelling a caller in mid-message would otherwise cut the link that all calls share.
        """
        answer = call.answer
        try:
            await opened.link.send(call.data)
        except Closed:
            if answer is not None and not answer.done():
                answer.set_result(None)

    async def _opened(self) -> Opened:
        if self._opening is None:
            self._opening = self._loop.create_task(self._open())
            self._opening.add_done_callback(lambda task: task.cancelled() or task.exception())
        return await asyncio.shield(self._opening)

    async def _open(self) -> Opened:
        try:
            opened = await self._dial()
        except BaseException:
            self._opening = None
            raise
        self._has_connected = True
        # The wire is cut here and not in `_listen`, since a task that is cancelled before its first
        # step runs nothing.
        self._keep(self._listen(opened)).add_done_callback(lambda _: opened.link.wire.cut())
        return opened

    async def _listen(self, opened: Opened) -> None:
        heartbeats = self._keep(opened.link.send_heartbeats())
        try:
            with contextlib.suppress(Closed):
                while True:
                    self._take(await opened.link.receive(REPLY_BYTES_MAX))
        finally:
            heartbeats.cancel()
            self._opening = None
            for call in self._calls.values():
                if call.answer is not None and not call.answer.done():
                    call.answer.set_result(None)

    def _take(self, message: Json) -> None:
        call = self._calls.get(str(message.get("id")))
        if call is not None and "note" in message:
            call.on_note(message)
        elif call is not None and call.answer is not None and not call.answer.done():
            call.answer.set_result(message)

    def _keep(self, work: Awaitable[None]) -> asyncio.Task[None]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _given_up(self, call: _Call, cause: NucleicError) -> NucleicError:
        if not (call.changes and call.was_sent):
            return NucleicError(cause.code, cause.message, cause.fix, cause.exit_code)
        message = f"No answer came, so the command may or may not have run. {cause.message}"
        return NucleicError(
            "no_answer", message, Advice("once it is back, see with: ", NextCommand("ls"))
        )


def closed_error(name: str) -> NucleicError:
    return NucleicError("closed", f"The client of {name} has been closed.", "connect again")


async def settle() -> None:
    """Ends every other task of this loop, and lets their sockets and children close."""
    while others := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in others:
            task.cancel()
        await asyncio.wait(others)
    await asyncio.sleep(0.01)
