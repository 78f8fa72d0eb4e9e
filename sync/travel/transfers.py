"""Moves a file to or from a host in pieces, so that neither end holds it in memory."""

import base64
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from nucleic.core.model import Json, Model
from nucleic.operations.caller import Caller
from nucleic.sync import calls
from nucleic.sync.travel.messages import CHUNK_BYTES, Chunk

_REPORT_S = 2.0

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Peer:
    """A host, as the code that sends and fetches sees it."""

    name: str
    caller: Caller
    send: Callable[[str, Json], Any]
    worded: Callable[[Any], Any]  # It adds `--host` to the advice in a result.

    def tell(self, request: str, message: Model) -> None:
        self.send(request, message.model_dump(mode="json"))

    def ask(self, request: str, message: Model, shape: type[Answer]) -> Answer:
        answer = self.send(request, message.model_dump(mode="json"))
        try:
            return TypeAdapter(shape).validate_python(answer)
        except ValidationError:
            raise calls.unsupported() from None

    def upload(self, file: Path) -> str:
        transfer, size = os.urandom(16).hex(), file.stat().st_size
        report = self._progress(f"Sending the code to {self.name}", size)
        with file.open("rb") as source:
            while data := source.read(CHUNK_BYTES):
                offset, text = source.tell() - len(data), base64.b64encode(data).decode()
                self.tell("upload", Chunk(transfer=transfer, offset=offset, base64=text))
                report(source.tell())
        return transfer

    def download(self, transfer: str, size: int, file: Path) -> None:
        report = self._progress(f"Fetching the work from {self.name}", size)
        with file.open("wb") as sink:
            while sink.tell() < size:
                text = self.ask("download", Chunk(transfer=transfer, offset=sink.tell()), str)
                try:
                    data = base64.b64decode(text)
                except ValueError:
                    data = b""
                if not 0 < len(data) <= size - sink.tell():
                    raise calls.unsupported()
                sink.write(data)
                report(sink.tell())
        self.tell("end_transfer", Chunk(transfer=transfer, offset=0))

    def _progress(self, doing: str, size: int) -> Callable[[int], None]:
        told_at = -_REPORT_S

        def report(done: int) -> None:
            nonlocal told_at
            if size > CHUNK_BYTES and (done == size or time.monotonic() > told_at + _REPORT_S):
                self.caller.notify(f"{doing}: {done / 1e6:,.0f} of {size / 1e6:,.0f} MB.")
                told_at = time.monotonic()

        return report
