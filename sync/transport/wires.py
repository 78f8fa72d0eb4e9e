"""Transports that carry whole frames: a WebSocket, or a pair of pipes."""

import asyncio
import contextlib
from collections.abc import Callable
from enum import IntEnum
from typing import IO, Protocol

from websockets.asyncio.connection import Connection
from websockets.exceptions import ConnectionClosed

_CLOSE_WAIT_S = 1.0


class Hint(IntEnum):
    """Why the other end hung up. It can be forged, so it is used only to word an error."""

    NONE = 1000
    BAD_HANDSHAKE = 4401
    NO_INVITATION = 4403
    HOST_ABSENT = 4404


class Closed(Exception):
    def __init__(self, hint: int = Hint.NONE) -> None:
        self.hint = Hint(hint) if hint in list(Hint) else Hint.NONE


class Garbled(Closed):
    """The data received was forged, altered, repeated, out of order or too large."""


class Wire(Protocol):
    async def send(self, frame: bytes) -> None: ...

    async def receive(self) -> bytes: ...

    async def hang_up(self, hint: Hint = Hint.NONE) -> None:
        """Closes the wire, first flushing what was sent if that is quick."""

    def cut(self) -> None: ...


class WebSocketWire:
    def __init__(self, socket: Connection) -> None:
        self._socket = socket

    async def send(self, frame: bytes) -> None:
        try:
            await self._socket.send(frame)
        except ConnectionClosed as closed:
            raise Closed(closed.rcvd.code if closed.rcvd else Hint.NONE) from None

    async def receive(self) -> bytes:
        try:
            return await self._socket.recv(decode=False)
        except ConnectionClosed as closed:
            raise Closed(closed.rcvd.code if closed.rcvd else Hint.NONE) from None

    async def hang_up(self, hint: Hint = Hint.NONE) -> None:
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_CLOSE_WAIT_S):
                    await self._socket.close(hint)
        finally:
            self.cut()

    def cut(self) -> None:
        self._socket.transport.abort()


class PipeWire:
    """A wire over two pipes. Each frame is preceded by its length, in two bytes."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, end: Callable[[], None]
    ) -> None:
        self._reader, self._writer, self._end = reader, writer, end

    async def send(self, frame: bytes) -> None:
        if self._writer.is_closing():
            raise Closed
        try:
            self._writer.write(len(frame).to_bytes(2) + frame)
            await self._writer.drain()
        except OSError:
            raise Closed from None

    async def receive(self) -> bytes:
        try:
            return await self._reader.readexactly(int.from_bytes(await self._reader.readexactly(2)))
        except (asyncio.IncompleteReadError, OSError):
            raise Closed from None

    async def hang_up(self, hint: Hint = Hint.NONE) -> None:
        self.cut()

    def cut(self) -> None:
        self._end()


async def reader_of(pipe: IO[bytes], ending: contextlib.ExitStack) -> asyncio.StreamReader:
    reader, loop = asyncio.StreamReader(2**20), asyncio.get_running_loop()
    transport, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
    ending.callback(transport.close)
    return reader


async def writer_to(pipe: IO[bytes], ending: contextlib.ExitStack) -> asyncio.StreamWriter:
    loop = asyncio.get_running_loop()
    transport, flow = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, pipe)
    # The transport closes by itself when its reader leaves, and aborting it then would raise.
    ending.callback(lambda: None if transport.is_closing() else transport.abort())
    return asyncio.StreamWriter(transport, flow, None, loop)
