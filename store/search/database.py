"""Opens the search index, for one process or thread at a time.

A file lock takes the place of SQLite's own locks, so that its holder may also delete a damaged
database. The database has a rollback journal, which is deleted at each commit, because a
write-ahead log would keep the words of a purged session.
"""

import contextlib
import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator

from nucleic.store.home import Home
from nucleic.store.index.database import ends_within_a_page
from nucleic.store.index.stamps import stamp_of
from nucleic.store.locks import try_flock

FORMAT = 1
SESSIONS_TABLE = (
    "CREATE TABLE sessions (id TEXT PRIMARY KEY, stamp TEXT, name TEXT, agent TEXT, repo TEXT,"
    " worktree TEXT, is_archived INTEGER, offset INTEGER, seq INTEGER, row_bytes INTEGER,"
    " row_hash TEXT, met_damage INTEGER) WITHOUT ROWID"
)
_SCHEMA = (
    SESSIONS_TABLE,
    "CREATE TABLE shards (number INTEGER PRIMARY KEY, weight INTEGER, last_time TEXT)",
    "CREATE TABLE holdings (session TEXT, shard INTEGER, PRIMARY KEY (session, shard))"
    " WITHOUT ROWID",
    "CREATE TABLE surveys (stamp TEXT, watched TEXT)",
    "CREATE TABLE identity AS SELECT random() AS number",
    f"PRAGMA user_version = {FORMAT}",
)
_RETRY_S = 0.002
# SQLite has no checksums, so some damage shows only as a value that makes no sense.
_SIGNS_OF_DAMAGE = (sqlite3.DatabaseError, OverflowError, TypeError, ValueError)
_TRANSIENT_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


class Busy(Exception):
    """Another process holds the lock, and has written nothing for as long as the caller waited."""


class Damaged(Exception):
    """The database was damaged, or in another format, and has been deleted."""


@contextlib.contextmanager
def transaction(home: Home, patience_s: float) -> Iterator[sqlite3.Connection]:
    """Creates the index if it is absent. A failure of the disk raises `OSError`."""
    with _locked(home, patience_s):
        _make_private_file(home)
        try:
            with contextlib.closing(sqlite3.connect(home.search_index, isolation_level=None)) as db:
                db.execute("PRAGMA secure_delete = ON")  # Pages are zeroed as they are freed.
                db.execute("PRAGMA temp_store = MEMORY")
                db.execute("BEGIN")
                _create_or_check(home, db)
                yield db
                db.execute("COMMIT")
        except _SIGNS_OF_DAMAGE as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:  # Some other program has opened the database.
                raise Busy from None
            if code in _TRANSIENT_CODES:
                raise OSError(None, str(error)) from None
            discard(home)
            raise Damaged from error


def let_others_in() -> None:
    """Called between two transactions, it gives a waiting process the time to take the lock."""
    time.sleep(3 * _RETRY_S)


def discard(home: Home) -> None:
    for path in (str(home.search_index), f"{home.search_index}-journal"):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)


@contextlib.contextmanager
def _locked(home: Home, patience_s: float) -> Iterator[None]:
    descriptor = os.open(home.search_index.with_suffix(".lock"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        stamp, deadline = None, 0.0
        while not try_flock(descriptor, fcntl.LOCK_EX):
            if stamp != (stamp := stamp_of(home.search_index)):
                deadline = time.monotonic() + patience_s
            if time.monotonic() >= deadline:
                raise Busy
            time.sleep(_RETRY_S)
        yield
    finally:
        os.close(descriptor)


def _make_private_file(home: Home) -> None:
    """SQLite gives the journal the mode of the database."""
    try:
        if home.search_index.stat().st_mode & 0o777 != 0o600:
            home.search_index.chmod(0o600)
    except FileNotFoundError:
        discard(home)  # A journal may have been left behind.
        home.search_index.touch(0o600)


def _create_or_check(home: Home, database: sqlite3.Connection) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if ends_within_a_page(database, home.search_index):
        raise sqlite3.DatabaseError("cut short")
    if version == 0:
        for statement in _SCHEMA:
            database.execute(statement)
    elif version != FORMAT:
        raise sqlite3.DatabaseError("another format")
