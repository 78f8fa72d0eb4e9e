"""Erases sessions from the search index, so that its files no longer hold their words."""

import sqlite3
from collections.abc import Collection

from nucleic.store.home import Home
from nucleic.store.search import shards
from nucleic.store.search.database import SESSIONS_TABLE, Busy, Damaged, discard, transaction

_PATIENCE_S = 5.0


def forget_deleted(home: Home) -> None:
    """Erases every session whose folder is gone. If that fails, it deletes the whole index."""
    if not home.search_index.exists():
        return
    try:
        with transaction(home, _PATIENCE_S) as database:
            indexed = {id for (id,) in database.execute("SELECT id FROM sessions")}
            erase(database, indexed - home.session_ids())
    except Damaged:
        return
    except (Busy, OSError):
        discard(home)


def erase(database: sqlite3.Connection, sessions: Collection[str]) -> None:
    if not sessions:
        return
    shards.rewrite(database, sessions, keep=False)
    # A name is made from a prompt, so this table is dropped for the same reason as a shard.
    kept = [row for row in database.execute("SELECT * FROM sessions") if row[0] not in sessions]
    database.execute("DROP TABLE sessions")
    database.execute(SESSIONS_TABLE)
    if kept:
        places = ", ".join("?" * len(kept[0]))
        database.executemany(f"INSERT INTO sessions VALUES ({places})", kept)
    database.execute("DELETE FROM surveys")
