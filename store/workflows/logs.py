"""A workflow's log: one file of JSON lines, which the engine and clients append to under a lock."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter

from nucleic.core.errors import NucleicError
from nucleic.core.transcript.records import timestamp
from nucleic.core.workflows import entries as e
from nucleic.core.workflows import fold
from nucleic.core.workflows.state import WorkflowState
from nucleic.core.workflows.watch.entries import AnyWatchEntry
from nucleic.processes.system import sync_data
from nucleic.store.files import DiskFull, is_out_of_room, replace_file
from nucleic.store.home import SESSION_ID, Home
from nucleic.store.workflows import markers

_ENTRY: TypeAdapter[e.Entry] = TypeAdapter(
    Annotated[e.AnyEntry | AnyWatchEntry, Field(discriminator="kind")]
)
_SUFFIX = ".ndjson"


class WorkflowLog:
    """`read` remembers its place, so only one thread may call it. Any thread may `append`."""

    def __init__(self, home: Home, workflow: str) -> None:
        self.id = workflow
        self.path = home.workflows / f"{os.path.basename(workflow)}{_SUFFIX}"
        self._state: WorkflowState | None = None
        self._offset = 0

    def create(self, entries: Sequence[e.Entry]) -> None:
        with _explained(self.path):
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            replace_file(self.path, _lines(entries), durable=True)

    def append(self, *entries: e.Entry) -> None:
        with (
            _explained(self.path),
            open(os.open(self.path, os.O_RDWR | os.O_APPEND), "ab", 0) as file,
        ):
            fcntl.flock(file, fcntl.LOCK_EX)
            size = os.fstat(file.fileno()).st_size
            # A write that was cut off stays as a line of its own, which readers skip.
            is_torn = os.pread(file.fileno(), 1, max(size - 1, 0)) != b"\n"
            data = b"\n" * is_torn + _lines(entries)
            if file.write(data) != len(data):
                raise DiskFull
            sync_data(file.fileno())

    def read(self) -> WorkflowState:
        with _explained(self.path), self.path.open("rb") as file:
            file.seek(self._offset)
            whole, newline, _ = file.read().rpartition(b"\n")
        entries = _entries(whole.split(b"\n"))
        state = self._state or fold.begin(self._checked(next(entries, None)))
        self._state = fold.fold(state, entries)
        self._offset += len(whole) + len(newline)
        return self._state

    def started(self) -> e.Started:
        """Reads only the first entry."""
        with _explained(self.path), self.path.open("rb") as file:
            return self._checked(next(_entries([file.readline()]), None))

    def _checked(self, first: e.Entry | None) -> e.Started:
        if not isinstance(first, e.Started) or first.id != self.id:
            raise _unusable(self.path, "its first line is damaged", "move that file away")
        if first.format > e.FORMAT:
            raise _unusable(self.path, "a newer version of Nucleic wrote it", "upgrade Nucleic")
        return first


def all_logs(home: Home) -> list[WorkflowLog]:
    ids = (path.name.removesuffix(_SUFFIX) for path in home.workflows.glob(f"*{_SUFFIX}"))
    return [WorkflowLog(home, id) for id in sorted(ids) if SESSION_ID.fullmatch(id)]


def pause_all(home: Home) -> None:
    """Makes each running workflow wait for `resume`. The engine must have ended."""
    for workflow in markers.awake(home):
        with contextlib.suppress(NucleicError):
            log = WorkflowLog(home, workflow)
            if (state := log.read()).can_pause and not (state.paused or state.rested):
                log.append(e.Paused(by="shutdown"))


def _lines(entries: Sequence[e.Entry]) -> bytes:
    now = {"time": timestamp(time.time())}
    return b"".join(
        each.model_copy(update=now).model_dump_json().encode() + b"\n" for each in entries
    )


def _entries(lines: Sequence[bytes]) -> Iterator[e.Entry]:
    for line in filter(None, lines):
        with contextlib.suppress(ValueError):  # It was cut off, or a newer version wrote it.
            yield _ENTRY.validate_json(line)


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_out_of_room(error):
            raise DiskFull from None
        raise _unusable(path, error.strerror or "", "correct its permissions") from None


def _unusable(path: Path, cause: str, fix: str) -> NucleicError:
    return NucleicError("workflow_damaged", f"Cannot use the workflow's log {path}: {cause}.", fix)
