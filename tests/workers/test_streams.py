"""Whatever an agent prints, however much, and whether or not the disk has room for it."""

import errno
import os
import resource
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from nucleic.api import NucleicError
from nucleic.core.limits import LINE_BYTES_MAX, MIB, STDERR_TAIL_BYTES
from tests.support.checked_feeds import checked_follower
from tests.support.waiting import until


def test_noise_on_stdout_is_kept_as_raw_and_reaches_no_terminal(nucleic, agent):
    lines = [
        r"Welcome! \x1b]0;title\x07\x1b[2J",
        "[]",
        '{"type": "novel", "method": "novel"}',
        r'{"type": "novel", "method": "novel", "text": "\\ud83d \xff \xe2\x80\xa8"}',
        "[" * 5000,
    ]
    session = nucleic.run("".join(f"EMIT: {line}\n" for line in lines) + "STDERR: 1000000", agent)
    assert nucleic.settle(session).last_message == "done"
    raws = [row["text"] for row in nucleic.events(session, "raw")]
    assert len(raws) == len(lines)
    assert "\ufffd \u2028" in raws[3]
    assert "\x1b" not in nucleic.cli("logs", session.name).stdout


@pytest.mark.long
def test_a_huge_line_is_a_blob_and_one_past_the_bound_is_a_marked_cut(nucleic, agent):
    session = nucleic.run(f"BIG: {20 * MIB}\nBIG: {LINE_BYTES_MAX + 1}", agent)
    assert nucleic.settle(session).last_message == "done"
    folder = nucleic.folder(session)
    assert (folder / "transcript.ndjson").stat().st_size < MIB
    assert max(blob.stat().st_size for blob in folder.glob("blobs/*")) > 20 * MIB
    assert len(nucleic.events(session, "tool_finished")[0]["output"]) >= 20 * MIB
    [overlong] = nucleic.events(session, "raw")
    assert overlong["text"].endswith("bytes in all]")


def test_only_a_tail_of_stderr_is_kept_for_the_error(nucleic):
    nucleic.configure("[recovery]\nmax_restarts = 0")
    failed = nucleic.settle(nucleic.run("STDERR: 1000000\nEXIT: 7"), "failed")
    assert "exited with code 7. Its last error output: " in failed.reason
    assert len(failed.reason) < STDERR_TAIL_BYTES


@pytest.mark.long
def test_a_flood_leaves_memory_flat_and_a_stalled_follower_delays_nobody(nucleic):
    session = nucleic.settle(nucleic.run("STREAM: 5000 0"))
    watched = [session.worker_pid, nucleic.client.service_status().broker_pid]
    before = [psutil.Process(pid).memory_info().rss for pid in watched]
    with nucleic.client.follow(session.id) as stalled:
        seqs = [record.seq for record in stalled.poll(0)]
        nucleic.client.send(session.id, "STREAM: 150000 0")  # About 40 MB.
        last = nucleic.settle(session).seq
        after = [psutil.Process(pid).memory_info().rss for pid in watched]
        while seqs[-1] < last:
            seqs += [record.seq for record in stalled.poll(1)]
    assert seqs == list(range(1, last + 1))
    assert last > 155_000
    assert all(now - then < 16 * MIB for then, now in zip(before, after, strict=True))


@pytest.mark.skipif(sys.platform != "linux", reason="it sets another process's limit")
def test_a_write_that_fails_pauses_the_agent_and_allows_nothing(nucleic):
    gate = nucleic.gate()
    session = nucleic.run(f"RUN: touch made\nHOLD: {gate}\nSTREAM: 20000 0\nHOLD: {gate}.end")
    request = nucleic.approval(session)
    worker = psutil.Process(nucleic.show(session).worker_pid)
    usual = worker.rlimit(resource.RLIMIT_FSIZE)

    def leave_room(size):
        used = (nucleic.folder(session) / "transcript.ndjson").stat().st_size
        worker.rlimit(resource.RLIMIT_FSIZE, (used + size, usual[1]))

    with checked_follower(nucleic, session):
        leave_room(10)
        with pytest.raises(NucleicError, match="disk"):
            nucleic.client.approve(request.id)
        assert nucleic.acts("decision") == []
        leave_room(20_000)
        nucleic.client.approve(request.id)
        gate.touch()
        nucleic.until(session, lambda now: now.health == "disk_full")
        nucleic.cli("wait", session.name, code=4)
        assert len(nucleic.acts("holding")) == 1, "the agent was not slowed"
        worker.rlimit(resource.RLIMIT_FSIZE, usual)
        Path(f"{gate}.end").touch()
        nucleic.until(session, lambda now: now.health == "ok")
        assert nucleic.settle(session).restarts == 0
    streamed = "".join(row["text"] for row in nucleic.events(session, "text_delta"))
    assert streamed.startswith("".join(f"w{number} " for number in range(20000)))
    assert "disk_full" in nucleic.notice_codes(session)


@pytest.fixture
def small_disk(unstarted):
    if os.geteuid() != 0 or os.environ.get("NUCLEIC_TEST_ISOLATED") != "1":
        pytest.skip("mounting a small disk needs root under scripts/isolated")
    options = ["-t", "tmpfs", "-o", "size=8m,mode=700"]
    subprocess.run(["/bin/mount", *options, "small", unstarted.home], check=True)
    yield unstarted
    faults = unstarted.close()
    subprocess.run(["/bin/umount", "--lazy", unstarted.home], check=True)
    assert not faults


@pytest.mark.long
def test_on_a_full_disk_sessions_pause_recover_and_can_be_killed(small_disk):
    nucleic, gate = small_disk, small_disk.gate()
    paused, crashed, killed = (nucleic.run(f"HOLD: {gate}\nSTREAM: 2000 0") for _ in range(3))
    until(lambda: len(nucleic.acts("holding")) == 3)
    filler = nucleic.home / "filler"
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        filler.write_bytes(b"\0" * 9 * MIB)
    gate.touch()
    for session in (paused, crashed, killed):
        nucleic.until(session, lambda now: now.health == "disk_full")
    with pytest.raises(NucleicError, match="disk"):
        nucleic.run("one more")
    assert nucleic.client.kill(killed.id).status == "stopped"
    old = nucleic.show(crashed).worker_pid
    nucleic.signal(old)
    nucleic.until(crashed, lambda now: now.health == "disk_full" and now.worker_pid != old)

    filler.unlink()
    for session in (paused, crashed):
        nucleic.until(session, lambda now: now.status == "idle")
    assert nucleic.show(paused).restarts == 0
    assert nucleic.show(killed).status == "stopped"
    assert len(nucleic.client.sessions()) == 3
