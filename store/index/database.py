"""Opens the index. No call here ever waits for another process.

A database that is locked, missing or damaged raises `Unavailable`, and the caller then reads the
files that the index mirrors. The database uses a rollback journal, because in WAL mode a reader
may retry for ten seconds behind a stopped process, and needs free disk space.

Writes are not synced. A power cut could therefore damage the database in ways that SQLite does
not notice, so an index is only used during the boot in which it was made.
"""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from nucleic.processes.system import boot_id
from nucleic.store.home import Home

_SCHEMA_VERSION = 1
_SCHEMA = (
    "CREATE TABLE stamps (source TEXT PRIMARY KEY, stamp TEXT) WITHOUT ROWID",
    "CREATE TABLE sessions (id TEXT PRIMARY KEY, name TEXT NOT NULL, port INTEGER,"
    " worktree TEXT, branch TEXT, is_archived INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE INDEX sessions_by_name ON sessions (is_archived, name)",
    "CREATE TABLE usage (day TEXT, session TEXT, stamp TEXT, share BLOB NOT NULL,"
    " PRIMARY KEY (day, session)) WITHOUT ROWID",
)
_ORIGIN = "origin"  # The source under which the schema version and the boot are recorded.


class Unavailable(Exception):
    """The index cannot answer or be changed at the moment."""


class Locked(Unavailable):
    """Another connection is using the database."""


class Invalid(Unavailable):
    """The database is missing or damaged, or was made by another version or in another boot."""


@contextlib.contextmanager
def reading(home: Home) -> Iterator[sqlite3.Connection]:
    """Opens a read transaction. Keep it short, because the index cannot be changed meanwhile."""
    with _transaction(home, "ro") as database:
        _check(home, database)
        yield database


@contextlib.contextmanager
def writing(home: Home) -> Iterator[sqlite3.Connection]:
    with _transaction(home, "rw") as database:
        _check(home, database)
        yield database


def verify(home: Home) -> None:
    """Check every page, after rolling back any write that a killed process left unfinished."""
    with writing(home) as database:
        if database.execute("PRAGMA quick_check").fetchall() != [("ok",)]:
            raise Invalid


def recreate(home: Home) -> None:
    """Start an empty index. Locks on the old file do not apply to the new one."""
    discard(home)
    os.close(os.open(home.index, os.O_WRONLY | os.O_CREAT, 0o600))
    with _transaction(home, "rw") as database:
        for statement in _SCHEMA:
            database.execute(statement)
        store_stamp(database, _ORIGIN, _origin())


def discard(home: Home) -> None:
    for path in (str(home.index), f"{home.index}-journal"):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)


def ends_within_a_page(database: sqlite3.Connection, path: Path) -> bool:
    """SQLite reads the missing end of a last page as zeros, and may then give wrong rows.

    Call it after a first read, which undoes any write that a killed process left unfinished.
    """
    try:
        return bool(path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0])
    except OSError:
        return False


def stored_stamp(database: sqlite3.Connection, source: str) -> str | None:
    """Returns the stamp that a source of rows had when it was last copied into the index."""
    row = database.execute("SELECT stamp FROM stamps WHERE source = ?", (source,)).fetchone()
    return row[0] if row else None


def store_stamp(database: sqlite3.Connection, source: str, stamp: str | None) -> None:
    database.execute("REPLACE INTO stamps VALUES (?, ?)", (source, stamp))


@contextlib.contextmanager
def _transaction(home: Home, mode: str) -> Iterator[sqlite3.Connection]:
    path = str(home.index).replace("%", "%25").replace("?", "%3F").replace("#", "%23")
    uri = f"file:{path}?mode={mode}"
    try:
        database = sqlite3.connect(uri, timeout=0, isolation_level=None, uri=True)
        with contextlib.closing(database):
            if mode == "rw":
                database.execute("PRAGMA synchronous = OFF")
                database.execute("PRAGMA secure_delete = ON")  # A purge must leave no name behind.
            database.execute("BEGIN")
            yield database
            database.execute("COMMIT")
    except (sqlite3.Error, UnicodeError) as error:
        raise _classified(error) from None


def _classified(error: Exception) -> Unavailable:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if primary_code == sqlite3.SQLITE_BUSY:
        return Locked()
    return Unavailable() if primary_code == sqlite3.SQLITE_FULL else Invalid()


def _origin() -> str:
    return f"{_SCHEMA_VERSION} {boot_id()}"


def _check(home: Home, database: sqlite3.Connection) -> None:
    if stored_stamp(database, _ORIGIN) != _origin() or ends_within_a_page(database, home.index):
        raise Invalid
