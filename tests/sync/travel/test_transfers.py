"""What is sent, and what a transfer or a merge that is cut off leaves behind."""

import os
import random
import signal
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from nucleic.core.limits import MIB
from nucleic.operations.caller import Principal
from nucleic.sync.host import code_requests
from nucleic.sync.travel import transfers
from tests.support.repositories import commit_files, git
from tests.sync.travel.hosts import landed, state_of, write


def noise(size):
    return random.Random(size).randbytes(size)


def commit_noise(repo, size):
    (repo / f"{size}.dat").write_bytes(noise(size))
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--message", "Noise")


def break_link(_answer):
    raise NucleicError("host_unreachable", "The link broke.", "")


def test_only_what_the_other_end_lacks_is_sent_and_small_fetches_add_no_pack(host, repo):
    def sent():
        return host.sent_by(lambda: host.begin(repo))

    commit_noise(repo, 100_000)
    assert (sent() > 100_000, sent()) == (True, 0)
    git(repo, "commit", "--quiet", "--amend", "--message", "Rewritten")
    assert 0 < sent() < 2_000
    git(repo, "switch", "--quiet", "--create", "other")
    commit_files(repo, {"a": "a"})
    assert 0 < sent() < 2_000

    session = host.begin(repo, {"large": noise(50_000)})
    assert 50_000 < host.sent_by(lambda: host.fetch(session.id)) < 55_000
    assert host.sent_by(lambda: host.fetch(session.id)) == 0
    write(session, {"small": "more"})
    assert 0 < host.sent_by(lambda: host.fetch(session.id)) < 2_000
    assert not list((repo / ".git/objects/pack").iterdir()) and host.transfers() == []
    git(repo, "fsck", "--strict")


def test_a_large_history_goes_in_pieces_with_progress(host, repo, monkeypatch):
    host.fetch(host.begin(repo).id)  # So that no module is loaded while memory is traced.
    for module in (transfers, code_requests.m):
        monkeypatch.setattr(module, "CHUNK_BYTES", MIB // 8)
    git(repo, "config", "core.compression", "0")
    commit_noise(repo, 9 * MIB)
    work = noise(5 * MIB)
    tracemalloc.start()
    try:
        session = host.begin(repo, {"large": work})
        host.fetch(session.id)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * MIB  # This counts both ends.
    assert {"Sending the code to work: 0 of 9 MB.", "Fetching the work from work: 5 of 5 MB."} <= {
        *host.notices
    }
    assert git(repo, "cat-file", "-s", f"nucleic/{session.name}:large") == str(len(work))


def test_a_broken_link_loses_nothing_lands_nothing_twice_and_leaves_no_file(host, repo):
    host.tamper = {"upload": break_link}
    before = state_of(repo)
    with pytest.raises(NucleicError, match="link broke"):
        host.begin(repo)
    [partial] = host.transfers()
    os.utime(partial, (0, 0))
    host.tamper = {}
    session = host.begin(repo, {"a": "one"})
    assert host.transfers() == []

    host.tamper = {"download": break_link}
    assert host.merge(session.id)[0].code == "host_unreachable" and state_of(repo) == before
    host.tamper = {"update_mirror": break_link}  # It lands, and the host is not told.
    landed(host, session)
    assert "does not know of this landing" in host.notices[-1]
    assert not host.session(session.id).landed
    host.tamper = {}
    assert host.merge(session.id)[0].outcome == "up_to_date" and host.session(session.id).landed
    write(session, {"a": "two"})  # The file that has landed is changed again.
    landed(host, session)
    assert (git(repo, "rev-list", "--count", "trunk"), (repo / "a").read_text()) == ("3", "two")


@pytest.mark.long
def test_what_a_killed_merge_leaves_is_deleted_by_the_next_command(host, repo):
    session = host.begin(repo, {"a": "one"})
    script = f"""
import os, pathlib, signal
from nucleic.operations.merge import queue
from nucleic.worktrees.scratch import scratch_folder
from tests.sync.travel import hosts
host = hosts.Host(pathlib.Path({str(host.root)!r}))
queue.merge = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
store = pathlib.Path({str(repo / ".git/objects")!r})
with host._travel().peer.scratch_file() as file, scratch_folder(store) as folder:
    file.touch(), (folder / "part").touch()
    host.merge({session.id!r})
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[3])
    assert done.returncode == -signal.SIGKILL
    assert "fetched" in git(repo, "branch") and len(host.transfers()) == 1
    host.fetch(session.id)
    assert git(repo, "branch", "--format=%(refname:short)").split() == ["nucleic/s0", "trunk"]
    assert "\n" not in git(repo, "worktree", "list") and host.transfers() == []
    assert not list(repo.glob(".git/objects/tmp_*"))
    assert landed(host, session).files == ["a"]


@pytest.mark.parametrize("scope", ["view", "approve"])
def test_a_device_without_control_can_neither_send_nor_fetch(host, repo, scope):
    session = host.begin(repo)
    host.there = replace(host.there, principal=Principal("phone", scope))
    for name in code_requests.NAMES:
        with pytest.raises(NucleicError, match="control"):
            code_requests.answer(host.there, name, {})
    with pytest.raises(NucleicError, match="control"):
        host.fetch(session.id)


def test_a_host_that_cannot_take_code_says_that_the_versions_differ(host, repo, monkeypatch):
    monkeypatch.setattr(code_requests, "NAMES", ())
    with pytest.raises(NucleicError, match="versions differ") as raised:
        host.begin(repo)
    assert "upgrade" in raised.value.fix
