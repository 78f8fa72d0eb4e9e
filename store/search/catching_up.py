"""Brings the search index up to date with the transcripts.

A session's row holds the stamp that its transcript had before it was last read. A transcript with
an archive marker does not change, so it is looked at only when a session or a marker has been
added, replaced or removed.
"""

import contextlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from nucleic.store.home import Home, SessionFolder
from nucleic.store.index.stamps import settled_stamp_of, stamp_of
from nucleic.store.search import shards
from nucleic.store.search.database import let_others_in, transaction
from nucleic.store.search.entries import EntryReader, Position, can_continue
from nucleic.store.search.forgetting import erase
from nucleic.store.sessions import listing
from nucleic.store.transcript import snapshot

# Work is committed this often, so that Ctrl-C loses little and a purge need not wait for long.
_TRANSACTION_S = 0.5


class _Survey(NamedTuple):
    """What a look at every session found. It holds for as long as the folders keep this stamp."""

    stamp: str | None
    ids: set[str]
    marked_ids: set[str]


@contextlib.contextmanager
def up_to_date(
    home: Home, patience_s: float, on_long_work: Callable[[int], None]
) -> Iterator[sqlite3.Connection]:
    """Opens the index once it holds everything that was stored before this call.

    If one transaction is not enough, `on_long_work` is told how many sessions are left.
    """
    with transaction(home, patience_s) as database:
        due, survey = _find_changes(home, database)
        if _work_through(home, database, due, survey):
            yield database
            return
        identity = _identity(database)
    on_long_work(len(due))
    while True:
        let_others_in()
        with transaction(home, patience_s) as database:
            if identity != (identity := _identity(database)):
                due, survey = _find_changes(home, database)
            if _work_through(home, database, due, survey):
                yield database
                return


def _identity(database: sqlite3.Connection) -> int:
    """It changes if the index is deleted and made again between two transactions."""
    return int(database.execute("SELECT number FROM identity").fetchone()[0])


def _find_changes(home: Home, database: sqlite3.Connection) -> tuple[list[str], _Survey | None]:
    """Erases deleted sessions, and returns those to read, with the most recently active first."""
    # The stamps are taken first, so that a change during the survey makes it out of date.
    stamps = [settled_stamp_of(folder) for folder in (home.sessions, home.archived)]
    stamp = None if None in stamps else str(stamps)
    last = database.execute("SELECT watched FROM surveys WHERE stamp = ?", (stamp,)).fetchone()
    if last is None:
        ids = home.session_ids()
        survey = _Survey(stamp, ids, home.archived_ids())
        known = dict(database.execute("SELECT id, stamp FROM sessions"))
        erase(database, known.keys() - ids)
    else:
        ids, survey = set(json.loads(last[0])), None
        listed = "SELECT id, stamp FROM sessions WHERE id IN (SELECT value FROM json_each(?))"
        known = dict(database.execute(listed, last))
    # Making a `Path` for each of 10,000 sessions would take longer than looking at them.
    root, name = str(home.sessions), SessionFolder("", home.sessions).transcript.name
    due = [id for id in ids if known.get(id) != stamp_of(f"{root}/{id}/{name}")]
    return sorted(due, key=lambda id: _last_active(home.session(id)), reverse=True), survey


def _last_active(folder: SessionFolder) -> str:
    return snapshot.remembered(folder, ("updated_at",)).get("updated_at", "")


def _work_through(
    home: Home, database: sqlite3.Connection, due: list[str], survey: _Survey | None
) -> bool:
    """Takes sessions from the end of `due` for a while, and returns whether none is left."""
    deadline = time.monotonic() + _TRANSACTION_S
    relabelled: set[str] = set()  # These are gathered, so that each shard is written only once.
    while due:
        _update(home, database, home.session(due.pop()), relabelled)
        if time.monotonic() > deadline:
            break
    shards.rewrite(database, relabelled, keep=True)
    if survey is not None and not due:
        _store(database, survey)
    return not due


def _store(database: sqlite3.Connection, survey: _Survey) -> None:
    """Each search looks at the watched sessions, which are those not both archived and read."""
    read = {id for (id,) in database.execute("SELECT id FROM sessions")}
    watched = json.dumps(list(survey.ids - (survey.marked_ids & read)))
    database.execute("DELETE FROM surveys")
    database.execute("INSERT INTO surveys VALUES (?, ?)", (survey.stamp, watched))


def _update(
    home: Home, database: sqlite3.Connection, folder: SessionFolder, relabelled: set[str]
) -> None:
    """Reads a session's new rows. If its agent or repository changed, it joins `relabelled`."""
    stamp = stamp_of(folder.transcript)
    row = database.execute(
        "SELECT stamp, agent, repo, offset, seq, row_bytes, row_hash, met_damage"
        " FROM sessions WHERE id = ?",
        (folder.id,),
    ).fetchone()
    if row is not None and row[0] == stamp:
        return  # Another search has read it meanwhile.
    try:
        file = folder.transcript.open("rb")
    except OSError:
        erase(database, [folder.id] if row else [])
        return
    with file:
        if row is not None and not can_continue(file, Position._make(row[3:])):
            erase(database, [folder.id])
            row = None
        now = listing.session(home, folder)
        database.execute(
            "REPLACE INTO sessions (id, stamp, name, agent, repo, worktree, is_archived)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                folder.id,
                stamp,
                now.name,
                now.agent,
                now.repo,
                now.worktree,
                now.status == "archived",
            ),
        )
        if row is not None and row[1:3] != (now.agent, now.repo):
            relabelled.add(folder.id)
        reader = EntryReader(folder, file, Position() if row is None else Position._make(row[3:]))
        shards.append(database, folder.id, reader.read())
    database.execute(
        "UPDATE sessions SET offset = ?, seq = ?, row_bytes = ?, row_hash = ?, met_damage = ?"
        " WHERE id = ?",
        (*reader.position, folder.id),
    )
