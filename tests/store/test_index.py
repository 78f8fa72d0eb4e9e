"""The index saves reading files, and never changes an answer or makes anyone wait."""

import contextlib
import os
import signal
import sqlite3
import subprocess
import sys
from unittest import mock

import pytest

from nucleic.api import Client, NucleicError
from nucleic.core.transcript import events as e
from nucleic.store import usage
from nucleic.store.files import replace_file
from nucleic.store.home import Home
from nucleic.store.index import database, session_updates
from nucleic.store.index import sessions as session_index
from nucleic.store.index import usage as usage_index
from nucleic.store.index.stamps import settled_stamp_of
from nucleic.store.sessions import archive, listing
from tests.cli.test_cli import REPORT_MODULES
from tests.support.sample_events import stored_session
from tests.support.waiting import until

DAY = "2026-01-02"
HOLD_A_LOCK = """
import os, signal, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=45)
database.execute(sys.argv[2])
database.execute("SELECT * FROM sessions").fetchall()
os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home with no service, whose index knows two current sessions and an archived one."""
    monkeypatch.setattr(listing, "_LARGE_ARCHIVE_BYTES", 0)
    home = Home.at(tmp_path / "a ?#%41 home")
    for number, name in enumerate(("one", "two")):
        stored_session(home.root, session_id=f"s{number}", name=name)
        spend(home, f"s{number}", 1)
    removal = (e.SessionStopped(), e.SessionArchived())
    archive.mark(home, stored_session(home.root, *removal, session_id="s2", name="old"))
    until(lambda: all(map(settled_stamp_of, home.root.rglob("*"))), "the timestamps to age")
    database.recreate(home)
    session_updates.update(home)
    usage_index.update(home)
    return home


def spend(home, session_id, usd):
    """Saves a usage file as any release does, without a word to the index."""
    (home.usage / DAY).mkdir(parents=True, exist_ok=True)
    content = usage.Share(agent="claude", cost_usd=usd).model_dump_json().encode()
    replace_file(home.usage / DAY / f"{session_id}.json", content, durable=False)


def assert_true_answers(home):
    client = Client(home.root, env={})
    assert [session.name for session in client.sessions()] == ["one", "two"]
    assert [client.resolve(name) for name in ("two", "old")] == ["s1", "s2"]
    assert usage_index.spent_on(home, DAY).cost_usd == 2


def indexed_names(home):
    with contextlib.suppress(database.Unavailable):
        return sorted(entry.name for entry in session_index.current_entries(home))


@contextlib.contextmanager
def stopped_lock_holder(home, begin):
    holder = subprocess.Popen([sys.executable, "-c", HOLD_A_LOCK, home.index, begin])
    try:
        assert os.WIFSTOPPED(os.waitpid(holder.pid, os.WUNTRACED)[1])
        yield
    finally:
        holder.send_signal(signal.SIGKILL)
        holder.wait()


def test_a_lookup_by_name_reads_only_that_session_and_lists_no_folder(home):
    with (
        mock.patch.object(listing, "session", wraps=listing.session) as read,
        mock.patch.object(os, "listdir", wraps=os.listdir) as listdir,
    ):
        assert Client(home.root, env={}).resolve("two") == "s1"
        assert [folder.id for folder in listing.current_folders(home)] == ["s0", "s1"]
        assert usage_index.spent_on(home, DAY, but_for="s0").cost_usd == 1
    assert {call.args[1].id for call in read.call_args_list} == {"s1"}
    listdir.assert_not_called()


def test_ls_does_not_load_sqlite_in_a_home_with_a_small_archive(home):
    argv = [sys.executable, "-P", "-c", REPORT_MODULES, "ls"]
    env = {"NUCLEIC_HOME": str(home.root), "HOME": str(home.root)}
    done = subprocess.run(argv, env=env, capture_output=True, text=True, check=True)
    assert "two" in done.stdout and "sqlite3" not in done.stderr.split()


def test_a_full_disk_leaves_the_index_behind_and_the_answers_true(home):
    stored_session(home.root, session_id="s3", name="x" * 20_000)
    connect = sqlite3.connect

    def with_no_room_to_grow(*args, **options):
        connection = connect(*args, **options)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    with mock.patch.object(sqlite3, "connect", with_no_room_to_grow):
        with pytest.raises(database.Unavailable) as raised:
            session_updates.update(home)
        assert not isinstance(raised.value, database.Invalid)
        assert [session.id for session in listing.current_sessions(home)] == ["s0", "s1", "s3"]
    session_updates.update(home)
    assert usage_index.spent_on(home, DAY).cost_usd == 2


def test_changes_by_a_process_that_ignores_the_index_are_seen_at_once(home):
    stored_session(home.root, session_id="s3", name="new")
    spend(home, "s1", 5)
    spend(home, "s3", 3)
    assert [session.name for session in listing.current_sessions(home)] == ["one", "two", "new"]
    assert Client(home.root, env={}).resolve("new") == "s3"
    with mock.patch("builtins.open", wraps=open) as opened:
        assert usage_index.spent_on(home, DAY).cost_usd == 9
    names = {os.path.basename(call.args[0]) for call in opened.call_args_list}
    assert names == {"s1.json", "s3.json"}


@pytest.mark.parametrize("kept_bytes", [0, 50, 4096, 8192])
def test_a_damaged_index_changes_no_answer(home, kept_bytes):
    whole = home.index.read_bytes()
    home.index.write_bytes(whole[:kept_bytes].ljust(len(whole), b"x"))
    assert_true_answers(home)
    with pytest.raises(database.Invalid):
        database.verify(home)


def test_an_index_that_lacks_the_end_of_its_last_page_is_not_used(home):
    os.truncate(home.index, home.index.stat().st_size - 1)
    assert indexed_names(home) is None
    assert_true_answers(home)


def test_an_index_from_an_earlier_boot_is_not_used(home, monkeypatch):
    assert indexed_names(home) == ["one", "two"]
    monkeypatch.setattr(database, "boot_id", lambda: "another")
    assert indexed_names(home) is None
    assert_true_answers(home)


def test_a_stopped_writer_changes_no_answer_and_cannot_keep_a_purged_name(home):
    with stopped_lock_holder(home, "BEGIN EXCLUSIVE"):
        assert_true_answers(home)
        session_updates.forget(home, "s2")
    assert not home.index.exists()


@pytest.mark.long
@pytest.mark.parametrize("begin", ["BEGIN", "BEGIN EXCLUSIVE"])
def test_sessions_start_behind_a_stopped_process_and_the_index_is_replaced(nucleic, begin):
    home = Home.at(nucleic.home)
    nucleic.settle(nucleic.run("SAY: hi", name="one"))
    until(lambda: indexed_names(home) == ["one"], "the index")
    with stopped_lock_holder(home, begin):
        nucleic.settle(nucleic.run("SAY: hi", name="two"))
        with pytest.raises(NucleicError, match="is called 'two' already"):
            nucleic.run("SAY: hi", name="two")
        until(lambda: indexed_names(home) == ["one", "two"], "a new index")


def test_a_purge_forgets_the_session_and_a_rebuild_keeps_its_usage(nucleic):
    home = Home.at(nucleic.home)
    for name in ("heliotrope", "kept"):
        nucleic.settle(nucleic.run("SAY: hi", name=name))
    until(lambda: indexed_names(home) == ["heliotrope", "kept"], "the index")
    total = nucleic.client.usage().total
    assert total.sessions == 2 and home.index.stat().st_mode & 0o777 == 0o600

    nucleic.client.remove("heliotrope", purge=True)
    until(lambda: indexed_names(home) == ["kept"], "the index")
    assert b"heliotrope" not in home.index.read_bytes()
    home.index.write_bytes(b"not a database" * 1000)
    until(lambda: indexed_names(home) == ["kept"], "a new index")
    assert nucleic.client.usage().total == total
