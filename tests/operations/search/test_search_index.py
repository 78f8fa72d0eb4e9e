"""The search index is a cache that catches up, repairs itself and forgets."""

import contextlib
import fcntl
import random
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from nucleic.api import Client, NucleicError
from nucleic.core.transcript import events as e
from nucleic.operations.search import searching
from nucleic.store.index.stamps import settled_stamp_of
from nucleic.store.search import catching_up, forgetting, shards
from nucleic.store.sessions import archive
from tests.support.sample_events import PLACE
from tests.support.waiting import until

KILLED_WHILE_WRITING = """
import os, sys
from nucleic.api import Client
from nucleic.store.search import catching_up

def die(database, _survey):
    database.execute("PRAGMA cache_size = 1")
    database.execute("CREATE TABLE spilled AS SELECT randomblob(100000)")
    os._exit(9)

catching_up._store = die
Client(sys.argv[1]).search("word")
"""


@pytest.fixture
def small_steps(monkeypatch):
    """Each session takes a transaction, and a shard holds only a few sessions."""
    monkeypatch.setattr(shards, "WEIGHT_MAX", 20_000)
    monkeypatch.setattr(catching_up, "_TRANSACTION_S", 0)


def settle(stored):
    """After this, a search looks only at unarchived sessions, until a folder changes."""
    until(lambda: all(map(settled_stamp_of, (stored.home.sessions, stored.home.archived))))
    stored.client.search("anything")


@contextlib.contextmanager
def locked(stored):
    with stored.home.search_index.with_suffix(".lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def test_it_catches_up_with_each_change(stored):
    assert stored.found("word") == [] and not stored.home.root.exists()
    stored.session("a", "word")
    settle(stored)
    stored.append("a", e.TextDelta(text="word"), "another word")
    assert stored.found("word") == [("a", 2), ("a", 4)]
    stored.session("b", "word")
    assert stored.found("word") == [("a", 2), ("a", 4), ("b", 2)]
    assert {file.stat().st_mode & 0o777 for file in stored.home.root.glob("search.*")} == {0o600}


def test_a_session_is_described_as_it_stands_now(stored):
    stored.session("a", "word")
    stored.archive("a")
    settle(stored)
    assert [(hit.name, hit.archived) for hit in stored.client.search("word")] == [("a", True)]

    archive.unmark(stored.home, "a")
    moved = PLACE.model_copy(update={"repo": "/moved"})
    stored.append("a", e.SessionRestored(name="a-2", place=moved))
    [hit] = stored.client.search("word", repo="/moved")
    assert (hit.name, hit.repo, hit.archived) == ("a-2", "/moved", False)
    assert stored.found("word", repo="/repo") == []

    codex = e.AgentSpec(name="codex", protocol="codex", command=("codex",))
    stored.append("a", e.AgentChanged(agent=codex, previous="claude"), "word")
    assert [hit.agent for hit in stored.client.search("word", agent="codex")] == ["codex"] * 2
    assert stored.found("word", agent="claude") == []


def test_work_between_two_removals_is_found(stored):
    stored.session("a")
    stored.archive("a")
    assert stored.home.archived_ids() == {"a"}
    settle(stored)
    archive.unmark(stored.home, "a")
    stored.append("a", e.SessionRestored(name="a", place=PLACE), "word")
    stored.archive("a")
    assert stored.found("word") == [("a", 5)]


def test_an_unfinished_line_waits_and_a_replaced_one_is_read_again(stored):
    transcript = stored.session("a", "first", "second").transcript
    whole = transcript.read_bytes()
    transcript.write_bytes(whole[:-5])
    assert (stored.found("first"), stored.found("second")) == ([("a", 2)], [])
    transcript.write_bytes(whole)
    assert stored.found("second") == [("a", 3)]
    transcript.write_bytes(whole.replace(b"second", b"replacement"))
    assert (stored.found("first"), stored.found("replacement")) == ([("a", 2)], [("a", 3)])
    assert b"second" not in stored.index_bytes()


def test_damaged_transcripts_do_not_stop_the_rest(stored):
    transcript = stored.session("a", "word", "broken word", "word").transcript
    whole = transcript.read_bytes()
    transcript.write_bytes(whole.replace(b'"broken word"', b'"broken word\xff'))
    stored.session("b", "word").transcript.write_bytes(b"\0" * 3_000_000 + b'\n[]\n{"kind":1}\n')
    stored.session("c", "word").transcript.unlink()
    (stored.home.sessions / "d").touch()
    stored.session("e", "word")
    assert stored.found("word") == [("a", 2), ("a", 4), ("e", 2)]
    transcript.write_bytes(whole + b"{")
    assert stored.found("word") == [("a", 2), ("a", 3), ("a", 4), ("e", 2)]


def test_it_is_rebuilt_when_absent_or_damaged(stored):
    stored.session("a", *["word"] * 50)
    expected, index = stored.found("word", limit=50), stored.home.search_index
    whole = index.read_bytes()
    pages = range(0, len(whole), 4096)
    for damaged in (
        b"",
        b"not a database" * 1000,
        whole[: len(whole) // 2],
        whole.replace(b"Zmessage", b"?message"),  # Only the times are damaged.
        *(whole[:start] + b"\xa5" * 4096 + whole[start + 4096 :] for start in pages),
    ):
        index.write_bytes(damaged)
        assert stored.found("word", limit=50) == expected
    for missing in range(1, 4096, 500):  # SQLite itself takes a part of a page for all of it.
        index.write_bytes(whole[:-missing])
        assert stored.found("word", limit=50) == expected
        assert index.stat().st_size % 4096 == 0
    with contextlib.closing(sqlite3.connect(index)) as database:
        database.executescript("DELETE FROM entries_1; PRAGMA user_version = 99")
    assert stored.found("word", limit=50) == expected
    index.unlink()
    assert stored.found("word", limit=50) == expected and len(expected) == 50


def test_a_search_that_was_killed_leaves_nothing_twice(stored):
    stored.session("a", "word")
    stored.found("word")
    stored.session("b", "word")
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, stored.home.root])
    [journal] = stored.home.root.glob("search.db-journal")
    assert (killed.returncode, journal.stat().st_mode & 0o777) == (9, 0o600)
    assert stored.found("word") == [("a", 2), ("b", 2)]


def test_searches_at_once_give_each_hit_once(stored, small_steps):
    ids = [f"s{number:02}" for number in range(20)]
    for id in ids:
        stored.session(id, "word", *["filler"] * 50)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: stored.found("word", limit=100), range(4)))
    assert results == [[(id, 2) for id in ids]] * 4
    assert "Indexing 19 more sessions" in " ".join(stored.notices)


def test_an_index_that_is_deleted_during_a_build_is_built_whole(stored, small_steps):
    for id in "abc":
        stored.session(id, "word")
    client = Client(stored.home.root, env={}, on_notice=lambda _: stored.home.search_index.unlink())
    assert sorted(hit.session for hit in client.search("word")) == ["a", "b", "c"]


def test_deleted_sessions_leave_no_word_in_the_files(stored, small_steps):
    """The sessions take turns, so that they share pages and shards."""
    chance = random.Random(1)
    secrets = {f"s{n}": "".join(chance.choices("bcdfghjklmnpqrstvwxz", k=12)) for n in range(8)}
    for id, secret in secrets.items():
        stored.session(id, name=secret, worktree=f"/{secret}")
    for _ in range(3):
        for id, secret in secrets.items():
            stored.append(id, *(f"word {secret} " * chance.choice((1, 9, 400)) for _ in range(4)))
        stored.found("word")
    while secrets:
        id, secret = secrets.popitem()
        # FTS5 stores a word without the start that it shares with the word before it.
        assert secret[3:].encode() in stored.index_bytes()
        shutil.rmtree(stored.home.session(id).path)
        if len(secrets) % 2:
            forgetting.forget_deleted(stored.home)
        else:
            assert stored.found(secret) == []
        assert secret[3:].encode() not in stored.index_bytes()
        assert len(stored.found("word", limit=1000)) == 12 * len(secrets)


def test_a_suspended_search_holds_up_nothing_for_ever(stored, monkeypatch):
    monkeypatch.setattr(searching, "PATIENCE_S", 0.05)
    monkeypatch.setattr(forgetting, "_PATIENCE_S", 0.05)
    stored.session("a", "heliotrope")
    stored.session("b", "word")
    stored.found("word")
    with locked(stored):
        with pytest.raises(NucleicError, match="locked the search index"):
            stored.found("word")
        shutil.rmtree(stored.home.session("a").path)
        forgetting.forget_deleted(stored.home)
        assert b"heliotrope" not in stored.index_bytes()
    assert stored.found("word") == [("b", 2)]


def test_an_index_that_cannot_be_written_is_explained(stored):
    stored.session("a", "word")
    stored.home.search_index.mkdir()
    with pytest.raises(NucleicError, match="cannot be brought up to date") as failure:
        stored.found("word")
    assert failure.value.code == "search_failed"
