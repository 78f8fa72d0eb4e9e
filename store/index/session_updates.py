"""Copies sessions into the index, and removes them from it."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator

from nucleic.core.session.info import Session
from nucleic.store.home import Home
from nucleic.store.index.database import Unavailable, discard, reading, store_stamp, writing
from nucleic.store.index.sessions import Entry, folder_stamps, has_stamps
from nucleic.store.index.stamps import settled_stamp_of, stamp_of
from nucleic.store.sessions import archive, listing


def entry_of(session: Session) -> Entry:
    return Entry(session.id, session.name, session.port, session.worktree, session.branch)


def update(home: Home, *, force: bool = False) -> None:
    """Make the rows match the files. `force` reads the sessions even if no folder has changed."""
    with reading(home) as database:
        if not force and has_stamps(database, folder_stamps(home)):
            return
        was_archived = dict(database.execute("SELECT id, is_archived FROM sessions"))
    # The stamps are taken first, so that a change during the reading leaves the index out of date.
    stamps = {folder.name: settled_stamp_of(folder) for folder in (home.sessions, home.archived)}
    ids = home.session_ids()
    archived_ids = ids & home.archived_ids()
    current = [entry_of(listing.session(home, home.session(id))) for id in ids - archived_ids]
    newly_archived = [
        Entry(id, archive.name_of(home, id)) for id in archived_ids if not was_archived.get(id)
    ]
    with writing(home) as database:
        _delete(database, was_archived.keys() - ids)
        _store(database, current, is_archived=False)
        _store(database, newly_archived, is_archived=True)
        for source, stamp in stamps.items():
            store_stamp(database, source, stamp)


@contextlib.contextmanager
def adding(home: Home, entry: Entry) -> Iterator[None]:
    """Keeps the index up to date while the block creates a session's folder.

    Only the supervisor creates sessions, and one at a time, so the new stamp hides no other new
    session. If the index was out of date already, or is locked, the next `update` adds the row.
    """
    before = folder_stamps(home)
    yield
    with contextlib.suppress(Unavailable), writing(home) as database:
        if has_stamps(database, before):
            _store(database, [entry], is_archived=False)
            store_stamp(database, home.sessions.name, stamp_of(home.sessions))


def forget(home: Home, session_id: str) -> None:
    """Remove a purged session's row. If that fails, delete the index, which is then rebuilt."""
    try:
        with writing(home) as database:
            _delete(database, [session_id])
    except Unavailable:
        discard(home)


def _store(database: sqlite3.Connection, entries: Iterable[Entry], *, is_archived: bool) -> None:
    rows = ((*entry, is_archived) for entry in entries)
    database.executemany("REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?)", rows)


def _delete(database: sqlite3.Connection, ids: Iterable[str]) -> None:
    database.executemany("DELETE FROM sessions WHERE id = ?", ((id,) for id in ids))
