"""The counts on disk: a page for each session, and one total for the sessions that are gone.

A page is kept outside its session's folder, so it outlasts the transcript however that is lost.
"""

import contextlib
import fnmatch
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from nucleic.core.errors import NucleicError
from nucleic.core.limits import MIB
from nucleic.core.version import VERSION
from nucleic.diagnostics.metrics import archive_total
from nucleic.diagnostics.metrics.archive_total import ArchiveTotal, Summary, add_up
from nucleic.diagnostics.metrics.counting import BackendOf, Tally
from nucleic.diagnostics.metrics.series import Counts
from nucleic.store.files import read_file, remove_temporary_files, replace_file
from nucleic.store.home import TRANSCRIPT, Home, SessionFolder
from nucleic.store.locks import Lock
from nucleic.store.sessions import listing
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
    # This is set only while the transcript ends at `position` and the session is archived. Nothing
    # else about the session then needs to be read.
    archived: Summary | None = None


@dataclass(frozen=True)
class Retired:
    counts: Counts
    tokens: list[str]  # Pages that are in `counts`, and that a crash may have left on disk.


_PAGE, _RETIRED = TypeAdapter(Page), TypeAdapter(Retired)


def collect(home: Home, backend_of: BackendOf) -> tuple[Counts, dict[str, Page], ArchiveTotal]:
    """Returns the total counts of all sessions, even purged ones, and what is known of each.

    A session that exists is either in the archive's total or has its page returned.
    """
    if not home.sessions.exists():
        return Counter(), {}, ArchiveTotal()
    with _locked(home):
        ids = home.session_ids()
        total = _retire_all_but(home, ids)
        stamps = archive_total.stamps(home, ids)
        archive = archive_total.read(home, stamps)
        others = sorted(ids - archive.sessions.keys())
        pages = {id: _saved_page(home, home.session(id), backend_of) for id in others}
        if newly_archived := {
            id: (stamps[id], page.tally.backend, page.archived)
            for id, page in pages.items()
            if page.archived and id in stamps
        }:
            archive.sessions |= newly_archived
            add_up(archive.counts, [pages.pop(id).tally.counts for id in newly_archived])
            archive_total.save(home, archive)
    add_up(total, [archive.counts, *(page.tally.counts for page in pages.values())])
    return total, pages, archive


def count_archived(home: Home, folder: SessionFolder, backend_of: BackendOf) -> None:
    """Counts a session that has just been archived, so that no backlog builds up for `metrics`."""
    with contextlib.suppress(OSError, NucleicError), _locked(home, wait_s=0):
        _saved_page(home, folder, backend_of)


def peek(home: Home, backend_of: BackendOf) -> list[Tally]:
    """Returns the tallies of at least the unarchived sessions, without writing anything."""
    folders = listing.current_folders(home)
    return [_current_page(home, folder, backend_of)[0].tally for folder in folders]


@contextlib.contextmanager
def retiring(home: Home, folder: SessionFolder, backend_of: BackendOf) -> Iterator[None]:
    """Keeps a session's counts while its folder is removed.

    A failure here never stops the removal, which may be what frees the disk.
    """
    with contextlib.suppress(OSError, NucleicError), _locked(home):
        _save(home, folder, _current_page(home, folder, backend_of)[0], durable=True)
    yield
    with contextlib.suppress(OSError, NucleicError), _locked(home):
        archive_total.discard(home)  # It may name the session.
        _retire_all_but(home, home.session_ids())


def _locked(home: Home, wait_s: float = _LOCK_WAIT_S) -> Lock:
    home.metrics.mkdir(0o700, exist_ok=True)
    lock = Lock.acquire(home.metrics / "lock", "metrics", wait_s)
    if lock is None:
        raise NucleicError(
            "metrics_busy", "Another command is still counting.", "try again once it has ended"
        )
    return lock


def _saved_page(home: Home, folder: SessionFolder, backend_of: BackendOf) -> Page:
    page, has_changed = _current_page(home, folder, backend_of)
    if has_changed:
        with contextlib.suppress(OSError):  # The next call reads those rows again.
            _save(home, folder, page, durable=False)
    return page


def _current_page(home: Home, folder: SessionFolder, backend_of: BackendOf) -> tuple[Page, bool]:
    page = _read(f"{home.metrics}/{_file_name(folder.id)}") or Page()
    beyond = _bytes_beyond(folder, page.position)
    if beyond == b"" and page.archived is not None and page.archived.version == VERSION:
        return page, False
    start = Position() if beyond is None else page.position
    reader = Reader(folder, start.seq, start.offset)
    with contextlib.suppress(Damaged):  # What lies beyond the damage counts once it is fixed.
        for record in reader.read():
            # A restored transcript is read from its start, and what was counted is passed over.
            if record.seq > page.counted_seq or record.time > page.counted_time:
                page.tally.count(record, backend_of)
                page.counted_seq, page.counted_time = record.seq, record.time
    if line := reader.last_line:
        page.position = Position(reader.seq, reader.offset or 0, len(line), row_hash(line))
    before, page.archived = page.archived, None
    if page.tally.is_archived:
        session = listing.session(home, folder)
        if session.status == "archived" and session.seq == page.position.seq:
            page.archived = Summary.of(session)
    return page, bool(line) or page.archived != before


def _bytes_beyond(folder: SessionFolder, at: Position) -> bytes | None:
    """Returns the byte after that row, if there is one, or None if the row is no longer there."""
    if not 0 < at.row_bytes <= _ROW_BYTES_MAX:
        return None
    try:
        data = read_file(folder.file(TRANSCRIPT), at.offset - at.row_bytes, at.row_bytes + 1)
    except (OSError, OverflowError):
        return None
    return data[at.row_bytes :] if row_hash(data[: at.row_bytes]) == at.row_hash else None


def _retire_all_but(home: Home, session_ids: set[str]) -> Counts:
    """Adds the pages of sessions not in `session_ids` to the retired total, and returns that total.

    The pages are deleted only after the total is saved.
    """
    retired, kept = _read_retired(home), set(map(_file_name, session_ids))
    counts, spent = Counter(retired.counts), {}
    for name in fnmatch.filter(os.listdir(home.metrics), _file_name("*")):
        # A page whose token is in the total is already counted, so it is deleted even if a new
        # session has the same id.
        if (name not in kept or retired.tokens) and (page := _read(file := home.metrics / name)):
            if page.token in retired.tokens:
                spent[file] = page.token
            elif name not in kept:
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


def _file_name(session_id: str) -> str:
    return f"session-{session_id}.json"


def _read(file: str | Path) -> Page | None:
    try:
        return _PAGE.validate_json(read_file(file))
    except (OSError, ValueError):
        return None


def _save(home: Home, folder: SessionFolder, page: Page, *, durable: bool) -> None:
    replace_file(home.metrics / _file_name(folder.id), _PAGE.dump_json(page), durable=durable)
