"""Stores entries in shards, each of which is a table of texts and an FTS5 index of their words.

Deleting rows leaves their words in an FTS5 index, and can leave copies of them in the unused part
of a page. Only dropping a table erases it for certain. A shard is small enough to be dropped and
written again when a session is forgotten, however large the whole index is.

Entries are appended to the last shard, so later shards and rows hold more recent events.
"""

import itertools
import sqlite3
from collections.abc import Collection, Iterable, Sequence

from nucleic.store.search.entries import Entry
from nucleic.store.search.words import indexed_form
from nucleic.store.transcript.snapshot import row_hash

# A weight measures the work of writing a shard again. It counts characters.
WEIGHT_MAX = 4_000_000
_WEIGHT_OF_A_ROW = 100
_ENTRIES_AT_ONCE = 200


def label(name: str, value: str | None) -> str:
    """A word that no text gives. Each entry has those of its session, which makes filters quick."""
    return "§" + row_hash(f"{name} {value!a}".encode())


def append(database: sqlite3.Connection, session: str, entries: Iterable[Entry]) -> None:
    """The session's row must be up to date, as its labels come from there."""
    remaining = iter(entries)
    while batch := list(itertools.islice(remaining, _ENTRIES_AT_ONCE)):
        _insert(database, _shard_with_room(database), session, batch)


def rewrite(database: sqlite3.Connection, sessions: Collection[str], *, keep: bool) -> None:
    """Writes the sessions' shards again. With `keep` their entries stay, and get new labels."""
    holding = "SELECT shard FROM holdings WHERE session = ?"
    numbers = {number for id in sessions for (number,) in database.execute(holding, (id,))}
    database.executemany("DELETE FROM holdings WHERE session = ?", ((id,) for id in sessions))
    for number in numbers:
        rows = database.execute(f"SELECT * FROM entries_{number} ORDER BY id").fetchall()
        database.execute(f"DROP TABLE entries_{number}")
        database.execute(f"DROP TABLE words_{number}")
        _create(database, number)
        for session, its_rows in itertools.groupby(rows, lambda row: row[1]):
            if keep or session not in sessions:
                _insert(database, number, session, [Entry._make(row[2:]) for row in its_rows])


def _shard_with_room(database: sqlite3.Connection) -> int:
    last = database.execute("SELECT number, weight FROM shards ORDER BY number DESC LIMIT 1")
    number, weight = last.fetchone() or (0, WEIGHT_MAX)
    if weight < WEIGHT_MAX:
        return int(number)
    if number:
        database.execute(f"INSERT INTO words_{number} (words_{number}) VALUES ('optimize')")
    _create(database, number + 1)
    return int(number + 1)


def _create(database: sqlite3.Connection, number: int) -> None:
    database.execute(
        f"CREATE TABLE entries_{number}"
        " (id INTEGER PRIMARY KEY, session, seq, time, kind, tool, text)"
    )
    database.execute(
        f"CREATE VIRTUAL TABLE words_{number}"
        " USING fts5(words, content='', columnsize=0, tokenize='ascii')"
    )
    database.execute("REPLACE INTO shards VALUES (?, 0, '')", (number,))


def _insert(
    database: sqlite3.Connection, number: int, session: str, entries: Sequence[Entry]
) -> None:
    facts = database.execute("SELECT agent, repo FROM sessions WHERE id = ?", (session,))
    agent, repo = facts.fetchone()
    labels = f"{label('agent', agent)} {label('repo', repo)}"
    (last_id,) = database.execute(f"SELECT coalesce(max(id), 0) FROM entries_{number}").fetchone()
    numbered = list(enumerate(entries, last_id + 1))
    database.executemany(
        f"INSERT INTO entries_{number} VALUES (?, ?, ?, ?, ?, ?, ?)",
        ((id, session, *entry) for id, entry in numbered),
    )
    database.executemany(
        f"INSERT INTO words_{number} (rowid, words) VALUES (?, ?)",
        ((id, f"{indexed_form(entry.text)} {labels}") for id, entry in numbered),
    )
    weight = sum(_WEIGHT_OF_A_ROW + len(entry.text) for entry in entries)
    database.execute(
        "UPDATE shards SET weight = weight + ?, last_time = max(last_time, ?) WHERE number = ?",
        (weight, max(entry.time for entry in entries), number),
    )
    database.execute("INSERT OR IGNORE INTO holdings VALUES (?, ?)", (session, number))
