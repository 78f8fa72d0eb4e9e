"""The counts on disk: a page for each session, and one total for the sessions that are gone.

A page is kept outside its session's folder, so it outlasts the transcript however that is lost.
"""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from nucleic.core.errors import NucleicError
from nucleic.core.limits import MIB
from nucleic.diagnostics.metrics.counting import BackendOf, Tally
from nucleic.diagnostics.metrics.series import Counts
from nucleic.store.files import remove_temporary_files, replace_file
from nucleic.store.home import Home, SessionFolder
from nucleic.store.locks import Lock
from nucleic.store.transcript.reader import Damaged, Reader
from nucleic.store.transcript.snapshot import row_hash

_LOCK_WAIT_S = 30.0
_ROW_BYTES_MAX = 1 * MIB


@dataclass(frozen=True)
class Position:
    """The last row that was read."""

    seq: int = 0
    offset: int = 0
    row_bytes: int = 0
    row_hash: str = ""


@dataclass
class Page:
    # Identifies the page, because a session id can be reused.
    token: str = field(default_factory=lambda: os.urandom(8).hex())
    position: Position = Position()
    counted_seq: int = 0
    counted_time: str = ""
    tally: Tally = field(default_factory=Tally)


@dataclass(frozen=True)
class Retired:
    counts: Counts
    tokens: list[str]  # Pages that are in `counts`, and that a crash may have left on disk.


_PAGE, _RETIRED = TypeAdapter(Page), TypeAdapter(Retired)


def collect(home: Home, backend_of: BackendOf) -> tuple[Counts, dict[str, Tally]]:
    """Returns the total counts of all sessions, even purged ones, and each existing one's tally."""
    if not home.sessions.exists():
        return Counter(), {}
    with _locked(home):
        folders = home.session_folders()
        total, tallies = _retire_all_but(home, folders), {}
        for folder in folders:
            page, has_changed = _current_page(home, folder, backend_of)
            if has_changed:
                with contextlib.suppress(OSError):  # The next call reads those rows again.
                    _save(home, folder, page, durable=False)
            tallies[folder.id] = page.tally
            total.update(page.tally.counts)
    return total, tallies


def peek(home: Home, backend_of: BackendOf) -> list[Tally]:
    """Returns the tallies of the existing sessions, without writing anything."""
    return [_current_page(home, each, backend_of)[0].tally for each in home.session_folders()]


@contextlib.contextmanager
def retiring(home: Home, folder: SessionFolder, backend_of: BackendOf) -> Iterator[None]:
    """Keeps a session's counts while its folder is removed.

    A failure here never stops the removal, which may be what frees the disk.
    """
    with contextlib.suppress(OSError, NucleicError), _locked(home):
        _save(home, folder, _current_page(home, folder, backend_of)[0], durable=True)
    yield
    with contextlib.suppress(OSError, NucleicError), _locked(home):
        _retire_all_but(home, home.session_folders())


def _locked(home: Home) -> Lock:
    home.metrics.mkdir(0o700, exist_ok=True)
    lock = Lock.acquire(home.metrics / "lock", "metrics", _LOCK_WAIT_S)
    if lock is None:
        raise NucleicError(
            "metrics_busy", "Another command is still counting.", "try again once it has ended"
        )
    return lock


def _current_page(home: Home, folder: SessionFolder, backend_of: BackendOf) -> tuple[Page, bool]:
    page = _read(_file(home, folder)) or Page()
    start = page.position if _still_holds(folder, page.position) else Position()
    reader = Reader(folder, start.seq, start.offset)
    with contextlib.suppress(Damaged):  # What lies beyond the damage counts once it is fixed.
        for record in reader.read():
            # A restored transcript is read from its start, and what was counted is passed over.
            if record.seq > page.counted_seq or record.time > page.counted_time:
                page.tally.count(record, backend_of)
                page.counted_seq, page.counted_time = record.seq, record.time
    if line := reader.last_line:
        page.position = Position(reader.seq, reader.offset or 0, len(line), row_hash(line))
    return page, bool(line)


def _still_holds(folder: SessionFolder, at: Position) -> bool:
    if not 0 < at.row_bytes <= _ROW_BYTES_MAX:
        return False
    try:
        with folder.transcript.open("rb", buffering=0) as file:
            row = os.pread(file.fileno(), at.row_bytes, at.offset - at.row_bytes)
    except (OSError, OverflowError):
        return False
    return row_hash(row) == at.row_hash


def _retire_all_but(home: Home, folders: list[SessionFolder]) -> Counts:
    """Adds the pages of sessions not in `folders` to the retired total, and returns that total.

    The pages are deleted only after the total is saved.
    """
    retired, kept = _read_retired(home), {_file(home, folder) for folder in folders}
    counts, spent = Counter(retired.counts), {}
    for file in home.metrics.glob("session-*.json"):
        # A page whose token is in the total is already counted, so it is deleted even if a new
        # session has the same id.
        if (file not in kept or retired.tokens) and (page := _read(file)):
            if page.token in retired.tokens:
                spent[file] = page.token
            elif file not in kept:
                spent[file] = page.token
                counts.update(page.tally.counts)
    if spent or retired.tokens:
        with contextlib.suppress(OSError):  # The pages stay, and are added up again next time.
            _save_retired(home, Retired(counts, list(spent.values())))
            for file in spent:
                file.unlink()
    remove_temporary_files(home.metrics)
    return counts


def _read_retired(home: Home) -> Retired:
    file = home.metrics / "retired.json"
    try:
        return _RETIRED.validate_json(file.read_bytes())
    except FileNotFoundError:
        return Retired(Counter(), [])
    except ValueError:
        raise NucleicError(
            "metrics_damaged",
            "The counts of purged sessions cannot be read.",
            f"restore {file}, or delete it to count without them",
        ) from None


def _save_retired(home: Home, retired: Retired) -> None:
    replace_file(home.metrics / "retired.json", _RETIRED.dump_json(retired), durable=True)


def _file(home: Home, folder: SessionFolder) -> Path:
    return home.metrics / f"session-{folder.id}.json"


def _read(file: Path) -> Page | None:
    try:
        return _PAGE.validate_json(file.read_bytes())
    except (OSError, ValueError):
        return None


def _save(home: Home, folder: SessionFolder, page: Page, *, durable: bool) -> None:
    replace_file(_file(home, folder), _PAGE.dump_json(page), durable=durable)
