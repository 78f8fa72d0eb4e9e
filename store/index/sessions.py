"""Queries about sessions. Each raises `Unavailable` unless the index is up to date.

The rows mirror the folders `sessions` and `archived`. They hold only what a worker never changes,
so they stay correct whichever release the workers run. A status is always read from the session.
"""

import contextlib
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from nucleic.store.home import Home
from nucleic.store.index.database import Unavailable, reading, stored_stamp
from nucleic.store.index.stamps import stamp_of


class Entry(NamedTuple):
    """What a session reserves for itself until it has been removed."""

    id: str
    name: str
    port: int | None = None
    worktree: str | None = None
    branch: str | None = None


def current_ids(home: Home) -> list[str]:
    """The ids of the sessions that are not known to be archived, in order."""
    with _up_to_date(home) as database:
        rows = database.execute("SELECT id FROM sessions WHERE is_archived = 0").fetchall()
    return sorted(session_id for (session_id,) in rows)


def current_entries(home: Home) -> list[Entry]:
    query = "SELECT id, name, port, worktree, branch FROM sessions WHERE is_archived = 0"
    with _up_to_date(home) as database:
        rows = database.execute(query).fetchall()
    return list(map(Entry._make, rows))


def current_ids_named(home: Home, name: str) -> list[str]:
    query = "SELECT id FROM sessions WHERE is_archived = 0 AND name = ?"
    with _up_to_date(home) as database:
        return [session_id for (session_id,) in database.execute(query, (name,))]


def archived_names(home: Home) -> dict[str, str]:
    """The name of each archived session, by its id."""
    with _up_to_date(home) as database:
        return dict(database.execute("SELECT id, name FROM sessions WHERE is_archived = 1"))


def folder_stamps(home: Home) -> dict[str, str]:
    return {folder.name: stamp_of(folder) for folder in (home.sessions, home.archived)}


def has_stamps(database: sqlite3.Connection, stamps: dict[str, str]) -> bool:
    return all(stored_stamp(database, source) == stamp for source, stamp in stamps.items())


@contextlib.contextmanager
def _up_to_date(home: Home) -> Iterator[sqlite3.Connection]:
    stamps = folder_stamps(home)
    with reading(home) as database:
        if not has_stamps(database, stamps):
            raise Unavailable
        yield database
