"""Stores the ledger: a file for each day and session, and the cut-off time of the last purge.

Appending takes the folder's lock shared, and purging takes it exclusively, so no row slips in
between a purge's writing its cut-off (the mark) and its removals. Reading takes no lock: an
unfinished last line is not a row yet.
"""

import contextlib
import errno
import fcntl
import itertools
import os
import re
import shutil
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter

from nucleic.approvals.ledger.results import LEDGER_FORMAT, AuditPurge, AuditRow
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.limits import KIB
from nucleic.core.text import jsonlines
from nucleic.core.transcript.records import epoch_s, timestamp
from nucleic.processes.system import sync_data
from nucleic.store.files import remove_temporary_files, replace_file, sync_folder
from nucleic.store.home import Home
from nucleic.store.locks import try_flock

LOCK_WAIT_S = 5.0

_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_KEY = re.compile(rb'\{"format":\d+,"time":"([^"]+)","session":"\w+","seq":(\d+),.*\}\n')
_LINE_BYTES_MAX = 4 * KIB
_RETRY_S = 0.005
_ROW = TypeAdapter(AuditRow)

OnFault = Callable[[NucleicError], None]


def open_file(path: Path, flags: int) -> BinaryIO:
    """Opens a regular file, without blocking if it is a pipe. A new file is private to the user."""
    descriptor = os.open(path, flags | os.O_NONBLOCK, 0o600)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    return open(descriptor, "r+b" if flags & os.O_RDWR else "rb")


@contextlib.contextmanager
def locked(path: Path, mode: int, wait_s: float) -> Iterator[BinaryIO]:
    with open_file(path, os.O_RDWR | os.O_CREAT) as file:
        deadline = time.monotonic() + wait_s
        while not try_flock(file.fileno(), mode):
            if time.monotonic() >= deadline:
                raise NucleicError(
                    "ledger_busy",
                    f"The audit ledger is busy: another process holds {path}.",
                    Advice(
                        "try again; if it lasts, look for an unresponsive session with: ",
                        NextCommand("ls"),
                    ),
                )
            time.sleep(_RETRY_S)
        yield file


@contextlib.contextmanager
def explained(home: Home, doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NucleicError(
            "ledger_unusable",
            f"Cannot {doing} the audit ledger: {error.strerror} ({error.filename or home.ledger}).",
            f"check that {home.ledger} is a folder of yours, on a disk with room",
        ) from None


def append(home: Home, rows: Sequence[AuditRow], wait_s: float) -> None:
    """Durably appends the rows that are neither stored nor purged.

    The caller must hold their session's cursor lock.
    """
    with _holding(home, fcntl.LOCK_SH, wait_s):
        mark = purged_before(home)
        kept = (row for row in rows if row.time >= mark)
        for (day, session), group in itertools.groupby(kept, lambda row: (row.day, row.session)):
            (home.ledger / day).mkdir(0o700, exist_ok=True)
            _append_new(home.ledger / day / f"{session}.ndjson", list(group))
            for folder in (home.ledger / day, home.ledger, home.root):
                sync_folder(folder)


def days(home: Home) -> list[str]:
    try:
        return sorted(name for name in os.listdir(home.ledger) if _DAY.fullmatch(name))
    except FileNotFoundError:
        return []


def files_of(home: Home, day: str, session: str | None = None) -> list[Path]:
    try:
        names = os.listdir(home.ledger / day)
    except FileNotFoundError:  # Purged since it was listed.
        return []
    paths = (home.ledger / day / name for name in names if name.endswith(".ndjson"))
    return [path for path in paths if session in (None, path.stem)]


def read(path: Path, on_fault: OnFault) -> Iterator[AuditRow]:
    with contextlib.suppress(FileNotFoundError), open_file(path, os.O_RDONLY) as file:
        for number, line in enumerate(_lines(file), 1):
            try:
                row = _ROW.validate_json(line)
            except ValueError:
                row = None
            if row is not None and row.format <= LEDGER_FORMAT:
                yield row
            else:
                on_fault(_unreadable(path, number))


def purged_before(home: Home) -> str:
    """Returns the time before which all rows were purged, or "".

    Raises if it is unreadable, because recovery could then bring purged rows back.
    """
    try:
        with open_file(_mark(home), os.O_RDONLY) as file:
            return timestamp(epoch_s(file.read(KIB).decode().strip()))
    except FileNotFoundError:
        return ""
    except ValueError:
        raise NucleicError(
            "ledger_damaged",
            f"The date of the audit ledger's last purge cannot be read from {_mark(home)}.",
            Advice("repeat that purge: ", NextCommand("audit", "purge", "--before", "DATE")),
        ) from None


def purge(home: Home, before: str, wait_s: float = LOCK_WAIT_S) -> AuditPurge:
    """Removes the days before `before`. The mark goes first, so a crash brings no row back."""
    with explained(home, "purge"), _holding(home, fcntl.LOCK_EX, wait_s):
        old_mark = ""
        with contextlib.suppress(NucleicError):
            old_mark = purged_before(home)
        expired = [day for day in days(home) if day < max(before, old_mark[:10])]
        paths = [path for day in expired for path in files_of(home, day)]
        count, latest = 0, time.time()
        for row in (row for path in paths for row in read(path, lambda _fault: None)):
            count += 1
            with contextlib.suppress(ValueError):  # The clock may have been set back since.
                latest = max(latest, epoch_s(row.time) + 0.001)
        # If today is purged too, the decisions made later today must still be kept.
        mark = max(old_mark, min(f"{before}T00:00:00.000000Z", timestamp(latest)))
        remove_temporary_files(home.ledger)
        replace_file(_mark(home), f"{mark}\n".encode(), durable=True)
        for day in expired:
            shutil.rmtree(home.ledger / day)
        sync_folder(home.ledger)
    return AuditPurge(
        before=before, rows=count, sessions=len({p.stem for p in paths}), days=expired
    )


def _mark(home: Home) -> Path:
    return home.ledger / "purged-before"


@contextlib.contextmanager
def _holding(home: Home, mode: int, wait_s: float) -> Iterator[None]:
    home.ledger.mkdir(0o700, exist_ok=True)
    with locked(home.ledger / "lock", mode, wait_s):
        yield


def _append_new(path: Path, rows: Sequence[AuditRow]) -> None:
    """Appends the rows that the file lacks.

    The file itself is checked, since a writer can die after appending and before saving its cursor.
    """
    missing = {(row.time.encode(), str(row.seq).encode()): row for row in rows}
    with open_file(path, os.O_RDWR | os.O_CREAT) as file:
        end = 0
        for line in _lines(file):
            end = file.tell()
            if key := _KEY.fullmatch(line):
                missing.pop((key[1], key[2]), None)
        file.seek(end)
        file.truncate()  # A torn last line is the start of a row that is written again now.
        file.write(b"".join(jsonlines.encode(row.to_dict()) for row in missing.values()))
        file.flush()
        sync_data(file.fileno())


def _lines(file: BinaryIO) -> Iterator[bytes]:
    """Yields whole lines. For a line too long to be a row, it yields only the end."""
    while piece := file.readline(_LINE_BYTES_MAX):
        if piece.endswith(b"\n"):
            yield piece
        elif len(piece) < _LINE_BYTES_MAX:
            return


def _unreadable(path: Path, number: int) -> NucleicError:
    return NucleicError(
        "ledger_damaged",
        f"Line {number} of {path} is damaged, or a newer version of Nucleic wrote it.",
        "upgrade Nucleic, or correct or remove that line",
    )
