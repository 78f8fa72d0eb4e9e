"""JSON messages of any size over a wire, and a heartbeat that tells a quiet peer from a lost one.

A frame's first byte says whether it is part of a message, the last part, or a heartbeat.
"""

import asyncio
import contextlib
import json
from collections.abc import Callable

from nucleic.core.errors import NucleicError, error_from_wire, error_to_wire
from nucleic.core.model import Json
from nucleic.sync.transport.cipher import PLAIN_BYTES_MAX
from nucleic.sync.transport.limits import Limits, Pace
from nucleic.sync.transport.wires import Closed, Garbled, Wire

_MORE, _LAST, _HEARTBEAT = b"\0", b"\1", b"\2"
_PART_BYTES = PLAIN_BYTES_MAX - 1
_HEARTBEATS_PER_SILENCE = 4


def encode(message: Json, default: Callable[[object], object] | None = None) -> bytes:
    """Encodes a message as JSON, escaping the lone surrogates that stand for non-UTF-8 bytes."""
    text = json.dumps(message, ensure_ascii=False, separators=(",", ":"), default=default)
    return text.encode(errors="backslashreplace")


def failure(error: NucleicError) -> Json:
    return {"error": error_to_wire(error)}


def error_in(message: Json) -> NucleicError | None:
    return error_from_wire(message.get("error"))


class Link:
    def __init__(
        self, wire: Wire, limits: Limits, on_frame: Callable[[], None] = lambda: None
    ) -> None:
        self.wire = wire
        self._silence_s = limits.silence_s
        self._pace = Pace(limits)
        self._on_frame = on_frame
        self._sending = asyncio.Lock()

    async def send(self, data: bytes) -> None:
        async with self._sending:
            try:
                for start in range(0, len(data), _PART_BYTES):
                    end = start + _PART_BYTES
                    await self.wire.send((_LAST if end >= len(data) else _MORE) + data[start:end])
                    self._on_frame()
                    if end < len(data):
                        # With a fast reader, sending alone would never yield to other tasks.
                        await asyncio.sleep(0)
            except BaseException:
                self.wire.cut()  # After half a message the link is unusable.
                raise

    async def receive(self, bytes_max: int) -> Json:
        data, kind = bytearray(), _MORE
        while kind != _LAST:
            try:
                async with asyncio.timeout(self._silence_s):
                    frame = await self.wire.receive()
            except TimeoutError:
                raise Closed from None
            await self._pace.keep(frame)
            if (kind := frame[:1]) != _HEARTBEAT:
                self._on_frame()
                data += frame[1:]
            if kind not in (_MORE, _LAST, _HEARTBEAT) or len(data) > bytes_max:
                raise Garbled
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(data), dict):
                return message
        raise Garbled

    async def send_heartbeats(self) -> None:
        """Sends heartbeats until the wire closes or the task is cancelled."""
        with contextlib.suppress(Closed):
            while True:
                await asyncio.sleep(self._silence_s / _HEARTBEATS_PER_SILENCE)
                async with self._sending:
                    await self.wire.send(_HEARTBEAT)
