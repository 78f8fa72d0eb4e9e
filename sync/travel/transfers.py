"""Moves a file to or from a host in pieces, so that neither end holds it in memory."""

import base64
import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.model import Json, Model
from nucleic.operations.caller import Caller
from nucleic.sync import calls
from nucleic.sync.pairing import keystore
from nucleic.sync.travel.messages import CHUNK_BYTES, Chunk
from nucleic.worktrees.scratch import scratch_folder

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

    def upload(self, transfer: str, file: Path) -> None:
        report = self._progress(f"Sending the code to {self.name}", file.stat().st_size)
        with file.open("rb") as source:
            while data := source.read(CHUNK_BYTES):
                offset, text = source.tell() - len(data), base64.b64encode(data).decode()
                self.tell("upload", Chunk(transfer=transfer, offset=offset, base64=text))
                report(source.tell())

    def download(self, transfer: str, size: int, file: Path) -> None:
        report = self._progress(f"Fetching the work from {self.name}", size)
        with file.open("wb") as sink:
            while sink.tell() < size:
                text = self.ask("download", Chunk(transfer=transfer, offset=sink.tell()), str)
                try:
                    data = base64.b64decode(text)
                except ValueError:
                    data = b""
                if len(data) != min(CHUNK_BYTES, size - sink.tell()):
                    raise bad_answer("the work is not of the size that it announced")
                sink.write(data)
                report(sink.tell())

    @contextlib.contextmanager
    def ended_on_failure(self, transfer: str | None) -> Iterator[None]:
        """Has the host delete its file. One that cannot be told deletes it by itself, later."""
        try:
            yield
        except (NucleicError, OSError) as error:
            if not is_link_failure(error):
                with contextlib.suppress(NucleicError):
                    self.end(transfer)
            raise

    def end(self, transfer: str | None) -> None:
        if transfer is not None:
            self.tell("end_transfer", Chunk(transfer=transfer, offset=0))

    @contextlib.contextmanager
    def scratch_file(self) -> Iterator[Path]:
        """It is in the home, because the temporary folder may be held in memory."""
        with scratch_folder(keystore.folder(self.caller.home, "transfers")) as folder:
            yield folder / "bundle"

    def _progress(self, doing: str, size: int) -> Callable[[int], None]:
        told_at = -_REPORT_S

        def report(done: int) -> None:
            nonlocal told_at
            if size > CHUNK_BYTES and (done == size or time.monotonic() > told_at + _REPORT_S):
                self.caller.notify(f"{doing}: {done / 1e6:,.0f} of {size / 1e6:,.0f} MB.")
                told_at = time.monotonic()

        return report


def is_link_failure(error: Exception) -> bool:
    return isinstance(error, NucleicError) and error.code.startswith(("host_", "no_answer"))


def bad_answer(cause: str) -> NucleicError:
    message = f"The host's answer was refused, because {cause}."
    fix = "no branch was changed; do not trust that host until you know why"
    return NucleicError("bad_answer", message, fix, Exit.REFUSED)
