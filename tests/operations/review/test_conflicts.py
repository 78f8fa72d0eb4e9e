"""Trial merges, and the marks that they leave, on real repositories."""

import shutil

import pytest

from nucleic.api import NucleicError
from nucleic.core.transcript import events as e
from nucleic.store import locks
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.review import footprints
from tests.operations.offline_sessions import OfflineSessions
from tests.support.files import numbered, write
from tests.support.repositories import commit_files, git, make_repository


@pytest.fixture
def offline(tmp_path):
    return OfflineSessions(tmp_path)


def test_only_edits_that_really_collide_are_reported_and_never_between_rivals(offline):
    offline.session("one", {"a.txt": numbered(l1="one"), 'é q"t': "1"}, group="g")
    offline.session("rival", {"a.txt": numbered(l1="rival")}, group="g")
    offline.session("far", {"a.txt": numbered(l20="far")})
    offline.session("odd", {'é q"t': "2"})
    git(offline.repo, "branch", "release")
    offline.session("elsewhere", {"a.txt": numbered(l1="else")}, target="release")
    assert offline.conflicts() == {("one", "odd"): ['é q"t']}
    assert offline.marks() == {"one": ["odd"], "odd": ["one"]}
    assert len(offline.client.conflicts(repo=offline.root / "far")) == 1
    assert offline.client.conflicts(repo=make_repository(offline.root / "other")) == []
    with pytest.raises(NucleicError, match="not in a git repository"):
        offline.client.conflicts(repo=offline.root / "missing")


def test_a_conflict_with_the_target_is_not_blamed_on_a_sibling(offline):
    offline.session("old", {"a.txt": numbered(l1="old"), "new": "1"})
    commit_files(offline.repo, {"a.txt": numbered(l1="trunk")})
    offline.session("young", {"a.txt": numbered(l1="trunk", l20="young")})
    offline.session("third", {"new": "2"})
    assert offline.conflicts() == {("old", "trunk"): ["a.txt"], ("old", "third"): ["new"]}
    assert offline.client.session("old").conflicts == ["trunk", "third"]


def test_conflicts_over_folders_are_found_though_no_file_name_is_shared(offline):
    offline.session("file", {"x": "1"})
    offline.session("folder", {"x/y": "2"})
    mover = offline.session("mover")
    (mover / "dir").rename(mover / "lib")
    offline.session("adder", {"dir/c.txt": "c\n"})
    assert offline.conflicts() == {("file", "folder"): ["x"], ("mover", "adder"): ["lib/c.txt"]}


def test_sessions_with_no_target_are_tried_against_one_another(offline):
    for name in ("one", "two"):
        offline.session(name, {"a.txt": numbered(l1=name)}, target=None)
    assert offline.conflicts() == {("one", "two"): ["a.txt"]}


def test_a_session_that_is_unreadable_or_removed_hides_no_other(offline):
    for name in ("lost", "torn", "one", "two"):
        offline.session(name, {"x": name})
    offline.session("gone", {"x": "gone"}, events=(e.SessionStopped(), e.SessionArchived()))
    offline.checkpoint("one")
    offline.checkpoint("gone")
    assert offline.marks() == {}
    shutil.rmtree(offline.root / "lost")
    offline.home.session("torn").transcript.write_text("nonsense\n")
    assert offline.conflicts() == {("one", "two"): ["x"]}
    assert sorted(notice.split(":")[0].split()[-1] for notice in offline.notices) == [
        "lost",
        "torn",
    ]


def test_a_checkpoint_sets_and_clears_both_marks_and_merges_no_unrelated_pair(offline, monkeypatch):
    offline.session("one", {"x": "1"})
    two = offline.session("two", {"x": "2"})
    offline.checkpoint("one")
    offline.checkpoint("two")
    assert offline.marks() == {"one": ["two"], "two": ["one"]}
    offline.checkpoint("one")
    (two / "x").rename(two / "y")
    merges, real = [], history.trial_merge
    monkeypatch.setattr(history, "trial_merge", lambda *args: merges.append(args) or real(*args))
    offline.checkpoint("two")
    assert (offline.marks(), len(merges)) == ({}, 1)  # The one onto its target.
    offline.home.session("one").marks.write_text("[")
    offline.home.session("one").footprint.write_text("[")
    offline.checkpoint("two")
    assert offline.marks() == {}


def test_a_checkpoint_follows_a_rename_that_the_target_made_meanwhile(offline):
    offline.session("one", {"a.txt": numbered(l1="one")})
    offline.checkpoint("one")
    git(offline.repo, "mv", "a.txt", "z.txt")
    git(offline.repo, "commit", "--quiet", "--message", "Move")
    write(offline.session("two"), {"z.txt": numbered(l1="two")})
    offline.checkpoint("two")
    assert offline.marks() == {"one": ["two"], "two": ["one"]}


def test_once_one_lands_the_other_conflicts_with_the_target_instead(offline):
    for name in ("one", "two"):
        offline.session(name, {"x": name})
        offline.checkpoint(name)
    offline.squash("one")
    assert offline.conflicts() == {("two", "trunk"): ["x"]}
    assert offline.marks() == {"two": ["trunk"]}


def test_each_way_of_changing_a_file_is_seen_without_a_trial_merge(offline):
    ways = ("staged", "committed", "assumed", "deleted", "same", "moved/old")
    commit_files(offline.repo, dict.fromkeys(ways, "base"))
    git(offline.session("staged", {"staged": "1"}), "add", "staged")
    commit_files(offline.session("committed"), {"committed": "1"})
    assumed = offline.session("assumed", {"assumed": "1"})
    git(assumed, "update-index", "--assume-unchanged", "assumed")
    (offline.session("deleted") / "deleted").unlink()
    offline.session("same", {"same": "2"})
    offline.session("adder", {"moved/new": "1"})
    git(offline.repo, "mv", "moved", "elsewhere")
    commit_files(offline.repo, dict.fromkeys(ways[:5], "2"))
    expected = {(name, "trunk"): [name] for name in ways[:4]}
    assert offline.conflicts() == expected | {("adder", "trunk"): ["elsewhere/new"]}


def test_a_session_that_touches_nothing_of_anothers_costs_one_git_command(offline, monkeypatch):
    offline.session("one", {"dir/one": "1", "a.txt": numbered(l1="one")})
    offline.session("two", {"dir/two": "2"})
    commit_files(offline.repo, {"dir/trunk": "3"})
    offline.conflicts()  # This also counts how far each is behind.
    folders, real = [], Git.attempt
    monkeypatch.setattr(
        Git, "attempt", lambda g, *a, **k: folders.append(g.cwd) or real(g, *a, **k)
    )
    assert offline.conflicts() == {}
    assert [folders.count(str(offline.root / name)) for name in ("one", "two")] == [1, 1]


def test_a_checkpoint_reads_only_the_footprints_that_may_touch_its_own(offline, monkeypatch):
    monkeypatch.setattr(footprints, "_KEYS_MAX", 2)
    others = {"far": ["dir/far"], "inside": ["x/y"], "wide": ["p", "q", "r"], "left": ["x"]}
    for name, paths in others.items():
        offline.session(name, dict.fromkeys(paths, name))
        offline.checkpoint(name)
    (offline.root / "left/x").rename(offline.root / "left/z")
    offline.checkpoint("left")
    offline.session("own", {"x": "own"})
    read, real = set(), footprints.published
    monkeypatch.setattr(footprints, "published", lambda f: read.add(f.id) or real(f))
    offline.checkpoint("own")
    assert read == {"own", "inside", "wide"}
    assert offline.marks() == {"own": ["inside"], "inside": ["own"]}


def test_footprints_without_labels_are_found_and_withdrawing_leaves_no_label(offline):
    for name in ("one", "two"):
        offline.session(name, {"x": name})
    offline.checkpoint("one")
    shutil.rmtree(offline.home.changed_paths)
    offline.checkpoint("two")
    assert offline.marks() == {"one": ["two"], "two": ["one"]}
    footprints.withdraw(offline.home, offline.home.session("one"))
    left = {path.name for path in offline.home.changed_paths.rglob("*") if path.is_file()}
    assert left == {"two", "complete"}


def test_a_worker_of_an_older_version_is_seen_though_it_writes_no_labels(offline, monkeypatch):
    offline.session("old", {"x": "old"})
    new = offline.session("new", {"y": "new"})
    with monkeypatch.context() as older:
        older.setattr(locks, "VERSION", "0.1.0")
        lock = locks.Lock.acquire(offline.home.session("old").lock, "worker", 1)
    with lock:
        offline.checkpoint("new")
        with monkeypatch.context() as older:
            older.setattr(footprints, "_labels", lambda _work: set())
            offline.checkpoint("old")
        write(new, {"x": "new"})
        offline.checkpoint("new")
        assert offline.marks() == {"old": ["new"], "new": ["old"]}


def test_a_worktree_that_is_half_made_hides_no_conflict(offline):
    for name in ("one", "two"):
        offline.session(name, {"x": name})
    git(offline.repo, "worktree", "add", "--detach", str(offline.root / "half"))
    (offline.repo / ".git/worktrees/half/commondir").write_text("")
    assert offline.conflicts() == {("one", "two"): ["x"]}
