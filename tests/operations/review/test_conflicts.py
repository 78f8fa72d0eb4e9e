"""Trial merges, and the marks that they leave, on real repositories."""

import shutil

import pytest

from nucleic.api import NucleicError
from nucleic.core.transcript import events as e
from nucleic.worktrees import history
from tests.operations.offline_sessions import Bench, numbered, write
from tests.support.repositories import commit_files, git, make_repository


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_only_edits_that_really_collide_are_reported_and_never_between_rivals(bench):
    bench.session("one", {"a.txt": numbered(l1="one"), 'é q"t': "1"}, group="g")
    bench.session("rival", {"a.txt": numbered(l1="rival")}, group="g")
    bench.session("far", {"a.txt": numbered(l20="far")})
    bench.session("odd", {'é q"t': "2"})
    git(bench.repo, "branch", "release")
    bench.session("elsewhere", {"a.txt": numbered(l1="else")}, target="release")
    assert bench.conflicts() == {("one", "odd"): ['é q"t']}
    assert bench.marks() == {"one": ["odd"], "odd": ["one"]}
    assert len(bench.client.conflicts(repo=bench.root / "far")) == 1
    assert bench.client.conflicts(repo=make_repository(bench.root / "other")) == []
    with pytest.raises(NucleicError, match="not in a git repository"):
        bench.client.conflicts(repo=bench.root / "missing")


def test_a_conflict_with_the_target_is_not_blamed_on_a_sibling(bench):
    bench.session("old", {"a.txt": numbered(l1="old"), "new": "1"})
    commit_files(bench.repo, {"a.txt": numbered(l1="trunk")})
    bench.session("young", {"a.txt": numbered(l1="trunk", l20="young")})
    bench.session("third", {"new": "2"})
    assert bench.conflicts() == {("old", "trunk"): ["a.txt"], ("old", "third"): ["new"]}
    assert bench.client.session("old").conflicts == ["trunk", "third"]


def test_conflicts_over_folders_are_found_though_no_file_name_is_shared(bench):
    bench.session("file", {"x": "1"})
    bench.session("folder", {"x/y": "2"})
    mover = bench.session("mover")
    (mover / "dir").rename(mover / "lib")
    bench.session("adder", {"dir/c.txt": "c\n"})
    assert bench.conflicts() == {("file", "folder"): ["x"], ("mover", "adder"): ["lib/c.txt"]}


def test_sessions_with_no_target_are_tried_against_one_another(bench):
    for name in ("one", "two"):
        bench.session(name, {"a.txt": numbered(l1=name)}, target=None)
    assert bench.conflicts() == {("one", "two"): ["a.txt"]}


def test_a_session_that_is_unreadable_or_removed_hides_no_other(bench):
    for name in ("lost", "torn", "one", "two"):
        bench.session(name, {"x": name})
    bench.session("gone", {"x": "gone"}, events=(e.SessionStopped(), e.SessionArchived()))
    bench.checkpoint("one")
    bench.checkpoint("gone")
    assert bench.marks() == {}
    shutil.rmtree(bench.root / "lost")
    bench.home.session("torn").transcript.write_text("nonsense\n")
    assert bench.conflicts() == {("one", "two"): ["x"]}
    assert sorted(notice.split(":")[0].split()[-1] for notice in bench.notices) == ["lost", "torn"]


def test_a_checkpoint_sets_and_clears_both_marks_and_merges_no_unrelated_pair(bench, monkeypatch):
    bench.session("one", {"x": "1"})
    two = bench.session("two", {"x": "2"})
    bench.checkpoint("one")
    bench.checkpoint("two")
    assert bench.marks() == {"one": ["two"], "two": ["one"]}
    bench.checkpoint("one")
    (two / "x").rename(two / "y")
    merges, real = [], history.trial_merge
    monkeypatch.setattr(history, "trial_merge", lambda *args: merges.append(args) or real(*args))
    bench.checkpoint("two")
    assert (bench.marks(), len(merges)) == ({}, 1)  # The one onto its target.
    bench.home.session("one").marks.write_text("[")
    bench.home.session("one").footprint.write_text("[")
    bench.checkpoint("two")
    assert bench.marks() == {}


def test_a_checkpoint_follows_a_rename_that_the_target_made_meanwhile(bench):
    bench.session("one", {"a.txt": numbered(l1="one")})
    bench.checkpoint("one")
    git(bench.repo, "mv", "a.txt", "z.txt")
    git(bench.repo, "commit", "--quiet", "--message", "Move")
    write(bench.session("two"), {"z.txt": numbered(l1="two")})
    bench.checkpoint("two")
    assert bench.marks() == {"one": ["two"], "two": ["one"]}


def test_once_one_lands_the_other_conflicts_with_the_target_instead(bench):
    for name in ("one", "two"):
        bench.session(name, {"x": name})
        bench.checkpoint(name)
    bench.squash("one")
    assert bench.conflicts() == {("two", "trunk"): ["x"]}
    assert bench.marks() == {"two": ["trunk"]}
