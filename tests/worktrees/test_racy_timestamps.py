"""Files whose timestamps cannot show an edit, as they are from the same second as the index."""

import os
import time

import pytest

from nucleic.worktrees.snapshots import index_copies
from nucleic.worktrees.snapshots.capture import snapshot
from tests.operations.offline_sessions import OfflineSessions
from tests.support.files import write
from tests.support.repositories import commit_files, git
from tests.support.sandboxes import require_sandbox

NAMES = [f"{number}.data" for number in range(6)]
LONG_AGO = 10**9


class Checkout:
    """A filter logs each file that git reads."""

    def __init__(self, root, is_sandboxed):
        self.offline = offline = OfflineSessions(root)
        offline.is_sandboxed = is_sandboxed
        files = dict.fromkeys(NAMES, "old\n") | {".gitattributes": "*.data filter=logged\n"}
        commit_files(offline.repo, files)
        git(offline.repo, "config", "filter.logged.clean", "echo %f >> read.log; cat")
        self.tree = offline.session("one")
        # A test cannot set a file's ctime, so git is told to ignore that.
        self.git = offline.git("one").configured({"core.trustctime": "false"})
        self.index = self.git.state_folder() / "index"
        self.stage_at(LONG_AGO)

    def stage_at(self, second, times=None):
        for name in NAMES:
            os.utime(self.tree / name, ((times or {}).get(name, second),) * 2)
        git(self.tree, "add", "--all")
        os.utime(self.index, (second, second))

    def edit_unnoticeably(self, name, text):
        before = (self.tree / name).stat()
        write(self.tree, {name: text})
        os.utime(self.tree / name, ns=(before.st_atime_ns, before.st_mtime_ns))

    def captured(self, name):
        return git(self.offline.repo, "show", f"{snapshot(self.git).tree}:{name}")

    def read_by_a_snapshot(self):
        write(self.tree, {"read.log": ""})
        snapshot(self.git)
        return sorted((self.tree / "read.log").read_text().split())


@pytest.fixture(params=["ordinary", "sandboxed"])
def checkout(request, tmp_path, monkeypatch):
    if is_sandboxed := request.param == "sandboxed":
        require_sandbox()
    monkeypatch.setattr(index_copies, "RACY_FILES_MAX", 1)
    return Checkout(tmp_path.resolve(), is_sandboxed)


def test_they_are_read_once_and_the_agents_index_is_left_alone(checkout):
    def index():
        status = checkout.index.stat()
        return checkout.index.read_bytes(), status.st_ino, status.st_mtime_ns, status.st_ctime_ns

    before = index()
    checkout.index.with_name("index.lock").touch()
    write(checkout.tree, {"new": "x\n"})
    assert checkout.read_by_a_snapshot() == NAMES
    assert checkout.read_by_a_snapshot() == []
    write(checkout.tree, {"0.data": "new\n"})
    assert checkout.captured("0.data") == "new"
    assert index() == before


def test_an_edit_in_that_second_is_in_every_snapshot(checkout):
    checkout.edit_unnoticeably("0.data", "new\n")
    assert [checkout.captured("0.data") for _ in range(2)] == ["new", "new"]


def test_a_check_of_one_index_says_nothing_about_the_next(checkout):
    assert checkout.captured("0.data") == "old"
    checkout.stage_at(LONG_AGO + 1)
    checkout.edit_unnoticeably("0.data", "new\n")
    assert checkout.captured("0.data") == "new"


def test_a_file_whose_second_had_not_passed_at_the_check_is_read_again(checkout):
    checkout.stage_at(LONG_AGO, {"0.data": int(time.time()) + 3600})
    assert checkout.captured("0.data") == "old"
    checkout.edit_unnoticeably("0.data", "new\n")
    assert checkout.captured("0.data") == "new"


def test_a_damaged_note_of_the_check_only_causes_another(checkout):
    snapshot(checkout.git)
    [note] = checkout.git.own_folder().glob("nucleic-*")
    note.write_bytes(b"\xff")
    assert checkout.read_by_a_snapshot() == NAMES
