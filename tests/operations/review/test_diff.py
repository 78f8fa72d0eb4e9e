"""`diff`, and the snapshots and history under it, on real repositories."""

import io
import os
import subprocess

import pytest

from nucleic.api import NucleicError
from nucleic.cli.output.screen import Screen
from nucleic.cli.views import diffs
from nucleic.core.transcript import events as e
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.snapshots.capture import snapshot
from tests.operations.offline_sessions import OfflineSessions
from tests.support.files import files_of, make_executable, numbered, write
from tests.support.repositories import GIT_ENV, commit_files, git


@pytest.fixture
def offline(tmp_path):
    return OfflineSessions(tmp_path)


def test_the_patch_rebuilds_the_files_whatever_the_users_settings(offline):
    odd = {"é x.md": "é\r\n", 'q"t.md': b"\xff no end", "new\nline\t": "\n", "bin": b"\0\1\2"}
    tree = offline.session("one", odd | {"a.txt": numbered(l9="nine")})
    (tree / "dir/b.txt").rename(tree / "moved.txt")
    make_executable(tree / "bin")
    settings = {"diff.noprefix": "true", "diff.external": "false", "diff.context": "0"}
    for key, value in (settings | {"color.ui": "always", "diff.renames": "false"}).items():
        git(offline.repo, "config", key, value)
    found = offline.client.diff("one")
    by_path = {file.path: file for file in found.files}
    assert set(by_path) == {*odd, "a.txt", "moved.txt"}
    assert (by_path["moved.txt"].status, by_path["moved.txt"].old_path) == ("renamed", "dir/b.txt")
    assert (by_path["bin"].lines_added, found.lines_added, found.lines_removed) == (None, 4, 1)

    copy = offline.session("copy")
    patch = os.fsencode(found.patch)
    subprocess.run(["git", "apply"], input=patch, cwd=copy, env=GIT_ENV, check=True)
    assert files_of(copy) == files_of(tree)
    assert offline.changed("one", "copy") == {}
    screen = Screen(io.StringIO())
    for shown in (diffs.stat(screen, found), diffs.patch(screen, found.patch)):
        assert all(name in shown for name in ("é x.md", 'q"t.md', "new\\nline\\t"))


def test_it_follows_the_real_head_and_leaves_out_what_came_from_the_target(offline):
    tree = offline.session("one")
    commit_files(offline.repo, {"theirs": "x\n"})
    git(tree, "switch", "--quiet", "--detach")
    commit_files(tree, {"mine": "x\n"})
    git(tree, "merge", "--quiet", "--no-commit", "trunk")
    assert offline.changed("one") == {"mine": (1, 0)}
    git(tree, "commit", "--quiet", "--no-edit")
    assert offline.changed("one") == {"mine": (1, 0)}


def test_after_a_squash_only_new_work_shows_until_the_landing_is_taken_back(offline):
    tree = offline.session("one", {"a.txt": numbered(l1="first")})
    commit_files(offline.repo, {"theirs": "x\n"})
    offline.squash("one")
    assert offline.changed("one") == {}
    write(tree, {"a.txt": numbered(l1="second"), "more": "x\n"})
    assert "-first\n+second\n" in offline.client.diff("one").patch
    assert offline.conflicts() == {}
    git(offline.repo, "reset", "--quiet", "--hard", "HEAD^")
    assert "-line 1\n+second\n" in offline.client.diff("one").patch


def test_a_session_that_landed_and_then_took_in_its_target_starts_from_there(offline):
    tree = offline.session("one", {"a.txt": numbered(l1="first")})
    offline.squash("one")
    commit_files(offline.repo, {"a.txt": numbered(l1="second"), "theirs": "x\n"})
    git(tree, "merge", "--quiet", "--no-edit", "--strategy-option", "theirs", "trunk")
    assert offline.changed("one") == {}
    write(tree, {"a.txt": numbered(l1="third")})
    assert offline.conflicts() == {}


def test_an_edit_that_git_would_overlook_is_seen(offline):
    tree = offline.session("one")
    git(offline.repo, "config", "core.trustctime", "false")
    index, moment = offline.repo / ".git/worktrees/one/index", (10**9, 10**9)
    os.utime(tree / "dir/b.txt", moment)
    git(tree, "update-index", "--refresh")
    git(tree, "update-index", "--assume-unchanged", "a.txt")
    write(tree, {"a.txt": numbered(l1="hidden"), "dir/b.txt": "c\n"})
    for path in (tree / "dir/b.txt", index):  # The same size, in the same second as the index.
        os.utime(path, moment)
    assert offline.changed("one") == {"a.txt": (1, 1), "dir/b.txt": (1, 1)}


def test_looking_neither_needs_nor_changes_the_agents_index(offline):
    tree = offline.session("one", {"staged": "x\n", "loose": "x\n"})
    git(tree, "add", "staged")
    os.utime(tree / "a.txt", (1, 1))  # This tempts git to refresh the index.
    admin = offline.repo / ".git/worktrees/one"
    before = files_of(admin)
    assert (set(offline.changed("one")), offline.conflicts()) == ({"staged", "loose"}, {})
    assert files_of(admin) == before
    (admin / "index.lock").touch()
    assert set(offline.changed("one")) == {"staged", "loose"}


def test_an_agent_that_commits_while_it_is_polled_never_meets_a_lock(offline):
    tree = offline.session("one")
    script = "set -e; for n in $(seq 25); do echo $n > f$n; git add -A; git commit -qm $n; done"
    with subprocess.Popen(["sh", "-c", script], cwd=tree, env=GIT_ENV) as agent:
        while agent.poll() is None:
            offline.changed("one")
    assert (agent.returncode, len(offline.changed("one"))) == (0, 25)


def test_a_removed_session_shows_its_rescue_ref_and_bad_requests_are_explained(offline):
    rescue = Refs("one").rescue
    ending = (e.SessionStopped(), e.SessionArchived(rescue_ref=rescue))
    tree = offline.session("one", {"saved": "x\n"}, events=ending)
    work = snapshot(offline.git("one"))
    git(offline.repo, "worktree", "remove", "--force", tree)
    with pytest.raises(NucleicError, match="it was removed"):
        offline.changed("one")
    git(offline.repo, "update-ref", rescue, work.commit)
    assert offline.changed("one") == {"saved": (1, 0)}
    with pytest.raises(NucleicError, match="has no turn 3"):
        offline.changed("one", turn=3)
    with pytest.raises(NucleicError, match="cannot go with a second"):
        offline.changed("one", "one", turn=0)


def test_the_pager_is_the_one_that_git_diff_would_use(offline):
    offline.session("one")
    steps = [("core.pager", "a", "a"), ("pager.diff", "b -R", "b -R"), ("pager.diff", "no", None)]
    for key, value, chosen in steps:
        git(offline.repo, "config", key, value)
        assert offline.client.pager("one") == chosen
