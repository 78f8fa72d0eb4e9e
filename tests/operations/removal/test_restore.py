"""`restore` brings back a removed session as it was."""

import shutil
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from nucleic.operations import session_lock
from nucleic.operations.removal import removing, restore_intent, restoring
from nucleic.operations.sessions import steering
from nucleic.store.home import Home
from nucleic.store.index.database import Unavailable
from nucleic.store.index.sessions import current_ids_named
from nucleic.worktrees.git import Git
from nucleic.worktrees.removal import ignored_files, rescue
from tests.operations.removal.test_removal import OfflineRemovals, store
from tests.support.files import files_of, make_executable, write
from tests.support.repositories import GIT_ENV, commit_files, git, make_repository
from tests.support.waiting import until


class Killed(BaseException):
    """Nothing catches this, so it leaves what a kill would leave."""


@pytest.fixture
def offline(monkeypatch, tmp_path_factory):
    for module in (session_lock, steering):
        monkeypatch.setattr(module, "submit", store)
    return OfflineRemovals(tmp_path_factory.mktemp("restore").resolve())


def picture(worktree):
    """All that a person or an agent can see of a worktree."""
    questions = (("status", "--porcelain", "--ignored", "--branch"), ("diff", "--cached"))
    return files_of(worktree), git(worktree, "log"), [git(worktree, *q) for q in questions]


def with_every_kind_of_work(offline):
    worktree = offline.start()
    commit_files(worktree, {"committed": "1"})
    write(worktree, {"staged": "1", "new é": b"\0\xff", "notes.db": "ignored"})
    git(worktree, "add", "staged")
    write(worktree, {"staged": "2"})
    make_executable(worktree / "new é")
    (worktree / "old").unlink()
    return worktree


def refusal(client, session):
    with pytest.raises(NucleicError) as caught:
        client.restore(session)
    return caught.value


def test_every_kind_of_work_comes_back_and_a_second_removal_keeps_the_newer_state(offline):
    client, worktree = offline.client, with_every_kind_of_work(offline)
    before = picture(worktree)
    assert refusal(client, "task").code == "not_removed"
    client.remove("task", force=True)
    assert (client.restore("task").status, picture(worktree)) == ("idle", before)
    assert [session.name for session in client.sessions()] == ["task"]

    # Set-up runs again after a restore, and must not be credited with the rescued file.
    ignored_files.remember(Git(str(worktree), GIT_ENV), offline.home.session("task").ignored)
    assert "notes.db" in offline.refusal().message
    (worktree / "new é").unlink()
    before = picture(worktree)
    client.remove("task", force=True)
    client.restore("task")
    assert picture(worktree) == before

    client.remove("task", force=True)
    client.prune("task", force=True)
    assert (refusal(client, "task").code, worktree.exists()) == ("pruned", False)
    client.remove("task", purge=True)
    assert "--purge cannot be restored" in refusal(client, "task").message


def test_an_open_merge_and_commits_in_a_submodule_come_back(offline):
    library = make_repository(offline.root / "library")
    git(offline.repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    git(offline.repo, "commit", "--message", "Add a library")
    worktree = offline.start()
    theirs = commit_files(offline.repo, {"theirs": "1"})
    git(worktree, "merge", "--no-commit", "--no-ff", "trunk")
    inner = commit_files(worktree / "lib", {"inner": "1"})
    offline.client.remove("task", force=True)
    offline.client.restore("task")
    assert git(worktree, "rev-parse", "MERGE_HEAD") == theirs
    assert "A  theirs" in git(worktree, "status", "--porcelain")
    assert git(worktree / "lib", "rev-parse", "HEAD") == inner
    assert "submodules" in offline.refusal().message


def test_a_branch_and_a_folder_that_someone_else_has_taken_are_left_alone(offline):
    worktree = offline.start()
    own = commit_files(worktree, {"mine": "1"})
    offline.client.remove("task", force=True)
    git(offline.repo, "branch", "nucleic/task", "trunk")
    write(worktree, {"theirs": "1"})
    back = offline.client.restore("task")
    assert (back.name, back.branch, back.worktree) == ("task", "nucleic/task-2", f"{worktree}-2")
    assert git(offline.repo, "rev-parse", "nucleic/task", back.branch).split() == [
        git(offline.repo, "rev-parse", "trunk"),
        own,
    ]
    assert [path.name for path in worktree.iterdir()] == ["theirs"]


def test_a_port_that_has_been_taken_is_replaced(offline):
    offline.start(port=20_001)
    offline.client.remove("task")
    offline.start("other", port=20_001)
    assert offline.client.restore("task").port not in (None, 20_001)


@pytest.mark.parametrize("state", ["unreadable", "deleted"])
def test_a_worktree_that_could_not_be_checked_comes_back_with_its_commits(offline, state):
    worktree = offline.start()
    own = commit_files(worktree, {"mine": "1"})
    write(worktree, {"loose": "1"})
    (worktree / ".git").unlink() if state == "unreadable" else shutil.rmtree(worktree)
    offline.client.remove("task", force=True)
    assert offline.client.restore("task").health == "ok"
    assert git(worktree, "rev-parse", "HEAD") == own
    assert len(list(offline.home.rescued.glob("*/loose"))) == (state == "unreadable")


@pytest.mark.long
def test_a_kill_at_any_step_loses_nothing(offline, monkeypatch):
    client, worktree = offline.client, with_every_kind_of_work(offline)
    before, steps_left = picture(worktree), [-1]

    def step(function, counts=lambda *_: True):
        def counted(*args, **options):
            for moment in ("before", "after"):
                steps_left[0] -= counts(*args)
                if steps_left[0] == 0:
                    steps_left[0] = -1
                    raise Killed
                if moment == "before":
                    result = function(*args, **options)
            return result

        return counted

    writes = ("branch", "read-tree", "update-ref")
    changes = lambda _git, verb, *rest: verb in writes or rest[:1] == ("add",)  # noqa: E731
    monkeypatch.setattr(Git, "attempt", step(Git.attempt, changes))
    monkeypatch.setattr(restoring, "note", step(restoring.note))
    monkeypatch.setattr(restore_intent, "record", step(restore_intent.record))
    for number in range(1, 100):
        client.remove("task", force=True)
        steps_left[0] = number
        try:
            client.restore("task")
        except Killed:
            if number % 2:  # The user may just as well remove it again.
                client.remove("task", force=True)
            back = client.restore("task")
        else:
            break
        assert (back.worktree, picture(worktree)) == (str(worktree), before), number
        assert client.orphans() == []
    assert 12 < number < 99


def test_a_removal_that_was_cut_off_can_be_restored(offline, monkeypatch):
    worktree = with_every_kind_of_work(offline)
    before = picture(worktree)

    def die(*_args, **_options):
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(removing.deletion, "dispose", die)
        with pytest.raises(Killed):
            offline.client.remove("task", force=True)
    offline.client.restore("task")
    assert picture(worktree) == before


@pytest.mark.long
@pytest.mark.parametrize("lists_refs", [True, False], ids=["today", "removed by 0.1"])
def test_a_landed_session_goes_on_where_it_was(nucleic, monkeypatch, lists_refs):
    client = nucleic.client
    session = nucleic.settle(nucleic.run("WRITE: a one", name="task", approve="auto"))
    assert client.merge("task")[0].outcome == "landed"
    with monkeypatch.context() as patch:
        if not lists_refs:
            patch.setattr(rescue, "_other_refs", lambda *_: {})
        client.remove("task")
    back = client.restore("task")
    assert (back.worktree, back.branch, back.port) == (
        session.worktree,
        session.branch,
        session.port,
    )
    assert "WRITE: a one" in nucleic.ask(session, "WRITE: a two\nRECALL:")
    assert "-one\n+two" in client.diff("task").patch
    assert "+one" in client.diff("task", turn=1).patch
    assert client.merge("task")[0].outcome == "landed"
    assert (nucleic.repo / "a").read_text() == "two\n"


@pytest.mark.long
def test_a_group_is_removed_and_one_comes_back_beside_the_session_that_took_its_name(nucleic):
    client, home = nucleic.client, Home.at(nucleic.home)
    old = nucleic.settle(nucleic.run("WRITE: work old", name="task", group="g", approve="auto"))
    nucleic.settle(nucleic.run("SAY: hi", name="in-place", group="g", worktree=False))
    removed = nucleic.cli("rm", "--group", "g", "--force")
    assert "nucleic restore task" in removed.stdout and "nucleic restore in-place" in removed.stderr
    assert "no session is in the group" in nucleic.cli("rm", "--group", "g", code=1).stderr
    new = nucleic.settle(nucleic.run("WRITE: work new", name="task", approve="auto"))
    assert new.worktree == old.worktree

    assert "now has task-2" in nucleic.cli("restore", "task").stderr
    assert client.restore("in-place").worktree == str(nucleic.repo)
    back = client.session("task-2")
    assert (back.id, back.group, client.resolve("task")) == (old.id, "g", new.id)
    assert [Path(s.worktree, "work").read_text() for s in (back, new)] == ["old\n", "new\n"]

    def indexed():
        try:
            return current_ids_named(home, "task-2")
        except Unavailable:
            return None

    assert until(indexed, "the index") == [old.id]
    assert "WRITE: work old" in nucleic.ask(back, "RECALL:")
