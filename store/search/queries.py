"""Looks entries up in the search index."""

import os
import sqlite3
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from nucleic.store.search.shards import label

START_CHARS = 2_000


class Filters(NamedTuple):
    repos: Collection[str] | None
    agent: str | None
    since: str  # A time as transcripts write it, or "" for no limit.
    first_shard: int = 0


class Found(NamedTuple):
    shard: int
    id: int
    session: str
    seq: int
    time: str
    kind: str
    tool: str | None
    start: str  # The first `START_CHARS` characters of its text.


class SessionFacts(NamedTuple):
    name: str
    agent: str | None
    repo: str | None
    is_archived: bool


def newest_matches(
    database: sqlite3.Connection, phrases: Sequence[Sequence[str]], filters: Filters, count: int
) -> list[Found]:
    """The last `count` entries that hold every phrase. A phrase is `words` that stand in a row."""
    if filters.repos is not None and not filters.repos:
        return []
    expression = _expression(phrases, filters)
    shards = "SELECT number FROM shards WHERE last_time >= ? AND number >= ? ORDER BY number DESC"
    found: list[Found] = []
    for (number,) in database.execute(shards, (filters.since, filters.first_shard)).fetchall():
        # FTS5 finds a phrase a quarter faster forwards than backwards, so it is not asked to sort.
        rows = database.execute(
            f"SELECT {number}, id, session, seq, time, kind, tool, substr(text, 1, {START_CHARS})"
            f" FROM entries_{number} WHERE id IN (SELECT rowid FROM words_{number}(?))"
            " AND time >= ? ORDER BY id DESC LIMIT ?",
            (expression, filters.since, count - len(found)),
        )
        found += map(Found._make, rows)
        if len(found) == count:
            break
    return found


def text_of(database: sqlite3.Connection, found: Found) -> str:
    query = f"SELECT text FROM entries_{found.shard} WHERE id = ?"
    return str(database.execute(query, (found.id,)).fetchone()[0])


def facts_of(database: sqlite3.Connection, session: str) -> SessionFacts:
    query = "SELECT name, agent, repo, is_archived FROM sessions WHERE id = ?"
    name, agent, repo, is_archived = database.execute(query, (session,)).fetchone()
    return SessionFacts(name, agent, repo, bool(is_archived))


def repositories_at(database: sqlite3.Connection, folder: Path) -> set[str]:
    """The repositories that hold the folder, in their checkout or in a session's worktree."""
    around = {str(path) for path in (folder, *folder.parents)}
    is_bare_layout = os.path.isfile(folder / ".git")
    return {
        repo
        for repo, worktree in database.execute(
            "SELECT repo, worktree FROM sessions WHERE repo > ''"
        )
        if repo in around
        or worktree in around
        or (is_bare_layout and repo.rpartition("/")[0] == str(folder))
    }


def _expression(phrases: Sequence[Sequence[str]], filters: Filters) -> str:
    """Words and labels hold no quotes, so nothing that was typed can act as query syntax."""
    required = [f'"{" ".join(phrase)}"' for phrase in phrases]
    if filters.agent is not None:
        required.append(f'"{label("agent", filters.agent)}"')
    if filters.repos is not None:
        required.append("(" + " OR ".join(f'"{label("repo", r)}"' for r in filters.repos) + ")")
    return " AND ".join(required)
