import errno
import fcntl
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from nucleic.approvals.ledger import files as ledger_files
from nucleic.approvals.ledger.recovery import catch_up
from nucleic.core.errors import NucleicError
from nucleic.core.transcript import events as e
from nucleic.store.transcript.writer import TranscriptWriter
from tests.support.stored_decisions import SECRET, Stored, asked, ledger_rows, ledger_text, resolved

DAY, NEXT_DAY = "2020-03-01", "2020-03-02"
NOON = f"{DAY}T12:00:00Z"


@pytest.fixture
def s(tmp_path):
    return Stored(tmp_path)


def caught_up(s):
    catch_up(s.home, s.folder)
    return ledger_rows(s.home.root)


def seqs(s):
    return [row["seq"] for row in caught_up(s)]


def test_a_decision_becomes_one_private_row_on_its_day_in_utc(s):
    s.add(f"{DAY}T23:59:59Z", asked())
    assert caught_up(s) == []
    s.add(f"{NEXT_DAY}T00:00:01.25Z", resolved(by="rule:r7", input={"command": SECRET}))
    assert caught_up(s) == [
        {
            "format": 1,
            "time": "2020-03-02T00:00:01.250000Z",
            "session": "s1",
            "seq": 3,
            "approval": "a-1",
            "agent": "puppet",
            "kind": "tool",
            "tool": "Bash",
            "risk": "execute",
            "classifier": "shell",
            "decision": "allow",
            "input_changed": True,
            "by": "rule:r7",
            "latency_ms": 2250,
        }
    ]
    assert (s.home.ledger / NEXT_DAY / "s1.ndjson").is_file()
    for path in (s.home.ledger, *s.home.ledger.rglob("*"), s.folder.ledger_cursor):
        assert path.stat().st_mode & 0o077 == 0


def test_no_field_carries_content(s):
    odd = f"cat /home/{SECRET}"
    s.add(NOON, asked(odd, tool=odd, risk=odd, classifier=odd, plan=odd, reason=odd))
    s.add(NOON, asked("a-2"), asked("a-3"), asked("a-4"))
    caught_up(s)
    assert SECRET not in s.folder.ledger_cursor.read_text()
    s.add(
        NOON,
        resolved(odd, by=odd, message=odd, answers=(odd,)),
        resolved("a-2", decision="abandoned", by=f"rule:{SECRET}"),
        resolved("a-3", decision="abandoned", by="the agent withdrew it"),
        resolved("a-4", by=f"mode:{SECRET}"),
    )
    assert [row["by"] for row in caught_up(s)] == ["other", "nucleic", "agent", "other"]
    assert SECRET not in ledger_text(s.home.root)


@pytest.mark.parametrize(
    ("tool", "kept"),
    [(tool, tool) for tool in ("WebFetch", "apply_patch", "mcp__my-server__find")]
    + [(tool, "other") for tool in ("id_rsa.pub", "sk-ant-1", "ghp_a1b2c3", "=A1", "Bash\n", "")],
)
def test_only_a_plain_tool_name_is_kept(s, tool, kept):
    s.add(NOON, asked(tool=tool), resolved())
    assert caught_up(s)[0]["tool"] == kept


def test_a_tool_input_that_looks_like_a_decision_is_none(s):
    forged = {"session": "s1", "seq": 9, "time": NOON} | resolved().model_dump()
    s.add(NOON, e.ToolStarted(tool_id="t", tool="Bash", summary="", input=forged))
    assert caught_up(s) == []


def test_rows_that_were_cut_for_size_still_count(s):
    huge = {"text": "x" * 400_000}
    with TranscriptWriter(s.folder) as journal:
        journal.record([asked(input=huge), resolved(input=huge)])
    [row] = caught_up(s)
    assert (row["tool"], row["input_changed"]) == ("Bash", True)


def test_a_crash_in_the_middle_of_a_write_loses_and_doubles_nothing(s):
    s.decide(DAY), s.decide(DAY)
    caught_up(s)
    file = s.home.ledger / DAY / "s1.ndjson"
    whole = file.read_bytes()
    line = whole.index(b"\n")
    for size in (0, 1, 70, line, line + 1, line + 70, len(whole) - 1, len(whole)):
        file.write_bytes(whole[:size])
        s.folder.ledger_cursor.write_bytes(s.folder.ledger_cursor.read_bytes()[:-9])
        caught_up(s)
        assert file.read_bytes() == whole


def test_a_full_disk_is_reported_and_its_rows_come_later(s, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    expected = [s.decide(DAY), s.decide(NEXT_DAY)]
    with monkeypatch.context() as patch:
        patch.setattr(ledger_files, "sync_data", full)
        with pytest.raises(NucleicError, match="No space left"):
            caught_up(s)
    assert seqs(s) == expected


def test_a_pipe_in_place_of_a_file_is_an_error_and_no_hang(s):
    s.decide(DAY)
    (s.home.ledger / DAY).mkdir(parents=True)
    os.mkfifo(s.home.ledger / DAY / "s1.ndjson")
    with pytest.raises(NucleicError, match="Not a regular file"):
        catch_up(s.home, s.folder)


def test_only_what_is_new_in_a_transcript_is_read(s, monkeypatch):
    s.add(NOON, asked(), *[e.TextDelta(text="x" * 10_000)] * 300, e.TextDelta(text="end"))
    caught_up(s)
    s.add(NOON, resolved())
    read, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda *args: read.append(pread(*args)) or read[-1])
    assert [row["tool"] for row in caught_up(s)] == ["Bash"]
    assert 0 < sum(map(len, read)) < 2000


def test_an_unfinished_row_waits_and_a_damaged_one_hides_no_other(s):
    s.add(NOON, asked(), resolved())
    whole = s.folder.transcript.read_bytes().replace(b'"summary"', b"\0" * 9)
    s.folder.transcript.write_bytes(whole[:-1])
    assert caught_up(s) == []
    s.folder.transcript.write_bytes(whole)
    [row] = caught_up(s)
    assert (row["decision"], row["tool"], row["latency_ms"]) == ("allow", None, None)


def test_a_cursor_past_what_a_power_cut_left_is_not_trusted(s):
    first = s.decide(DAY)
    survives, last_seq = s.folder.transcript.read_bytes(), s.seq
    s.add(NOON, e.TextDelta(text="x" * 600))
    caught_up(s)
    s.folder.transcript.write_bytes(survives)
    s.seq = last_seq
    later = [s.decide(DAY) for _ in range(3)]
    assert seqs(s) == [first, *later]


def test_purged_rows_never_come_back_even_those_that_were_missed(s):
    s.decide(DAY)
    caught_up(s)
    s.decide(DAY)
    kept = s.decide(NEXT_DAY)
    assert ledger_files.purge(s.home, NEXT_DAY).days == [DAY]
    ledger_files.purge(s.home, "2019-01-01")  # An earlier date does not lower the mark.
    s.folder.ledger_cursor.unlink()
    assert seqs(s) == [kept]


def test_purging_today_keeps_the_decisions_of_the_rest_of_today(s):
    now = datetime.now(UTC)
    s.add(now.isoformat(), asked(), resolved())
    caught_up(s)
    assert ledger_files.purge(s.home, str(now.date() + timedelta(days=1))).rows == 1
    s.add((datetime.now(UTC) + timedelta(seconds=1)).isoformat(), asked(), resolved())
    s.folder.ledger_cursor.unlink()
    assert seqs(s) == [s.seq]


def test_nothing_is_recovered_while_the_date_of_a_purge_is_lost(s):
    s.decide(DAY)
    ledger_files.purge(s.home, NEXT_DAY)
    (s.home.ledger / "purged-before").write_bytes(b"\xff")
    with pytest.raises(NucleicError, match="last purge"):
        caught_up(s)
    ledger_files.purge(s.home, NEXT_DAY)
    assert caught_up(s) == []


def test_a_purge_and_an_append_exclude_each_other_for_a_bounded_time(s):
    s.decide(DAY)
    s.home.ledger.mkdir()
    lock = s.home.ledger / "lock"
    with ledger_files.locked(lock, fcntl.LOCK_EX, 0), pytest.raises(NucleicError, match="busy"):
        catch_up(s.home, s.folder, wait_s=0)
    with ledger_files.locked(lock, fcntl.LOCK_SH, 0):
        assert len(caught_up(s)) == 1  # Another session's append holds nobody up.
        with pytest.raises(NucleicError, match="busy"):
            ledger_files.purge(s.home, NEXT_DAY, wait_s=0)


def test_racing_recoveries_and_purges_leave_each_kept_row_once(s):
    start, expected = threading.Barrier(5), []

    def race(number):
        start.wait()
        if number:
            catch_up(s.home, s.folder, wait_s=60)
        else:
            ledger_files.purge(s.home, NEXT_DAY, wait_s=60)

    with ThreadPoolExecutor(5) as pool:
        for _ in range(10):
            shutil.rmtree(s.home.ledger, ignore_errors=True)
            s.folder.ledger_cursor.unlink(missing_ok=True)
            for _ in range(10):
                s.decide(DAY)
                expected.append(s.decide(NEXT_DAY))
            list(pool.map(race, range(5)))
            assert [row["seq"] for row in ledger_rows(s.home.root)] == expected
