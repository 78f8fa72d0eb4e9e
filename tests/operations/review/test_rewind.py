"""Rewinding, on real repositories. Telling the agent needs the service, and is tested with it."""

import shutil

import pytest

from nucleic.api import NucleicError
from nucleic.operations.review import rewinds
from nucleic.worktrees.snapshots import restore
from tests.operations.offline_sessions import OfflineSessions
from tests.support.files import files_of, make_executable, write
from tests.support.repositories import commit_files, git, make_repository


@pytest.fixture
def offline(tmp_path, monkeypatch):
    monkeypatch.setattr(rewinds, "note", lambda *_: None)
    return OfflineSessions(tmp_path)


def started(offline, files=None):
    tree = offline.session("one", files)
    offline.checkpoint("one")
    return tree


def test_only_files_change_and_undoing_brings_back_every_one(offline):
    tree = started(offline, {"loose": "x"})
    at_start = files_of(tree)
    with pytest.raises(NucleicError, match="nothing to undo"):
        offline.client.undo_rewind("one")
    commit_files(tree, {"committed": "x"})
    shutil.rmtree(tree / "dir")
    (tree / "loose").unlink()
    write(tree, {"dir": "a file now", 'loose/é q"t': b"\0", "a.txt": "staged", "run.log": "kept"})
    git(tree, "add", "a.txt")
    make_executable(tree / "a.txt")
    before, agents = files_of(tree), files_of(offline.repo / ".git/worktrees/one")
    head = git(tree, "rev-parse", "HEAD")

    offline.client.rewind("one", 0)
    assert files_of(tree) == at_start | {"run.log": before["run.log"]}
    assert files_of(offline.repo / ".git/worktrees/one") == agents
    assert git(tree, "rev-parse", "HEAD") == head
    assert offline.client.rewind("one", 0).files == []
    offline.client.undo_rewind("one")
    assert files_of(tree) == before
    offline.client.undo_rewind("one")
    assert not (tree / "committed").exists()


@pytest.mark.parametrize(
    ("then", "now"), [("out", "out"), ("out", "out/deep/file"), ("out/file", "out")]
)
def test_it_refuses_rather_than_overwrite_an_ignored_file(offline, then, now):
    tree = started(offline, {then: "old"})
    shutil.rmtree(tree / "out") if "/" in then else (tree / "out").unlink()
    write(tree, {".gitignore": "out\n", now: "precious"})
    before = files_of(tree)
    with pytest.raises(NucleicError, match=f"no copy of: {now}$") as refusal:
        offline.client.rewind("one", 0)
    assert (refusal.value.exit_code, files_of(tree)) == (5, before)


def test_a_file_that_is_ignored_on_one_side_only_survives_both_ways(offline):
    tree = started(offline, {"same": "x"})
    write(tree, {".gitignore": "*.env\nsame\nbuild/\n", ":a.env": "secret", "build/x": "made"})
    before = files_of(tree)
    offline.client.rewind("one", 0)
    assert offline.notices[-1].endswith(":a.env, build/x")
    offline.client.undo_rewind("one")
    assert files_of(tree) == before


@pytest.mark.parametrize("tries_again", [False, True])
def test_a_rewind_that_was_cut_off_half_way_can_be_undone(offline, monkeypatch, tries_again):
    tree = started(offline)
    write(tree, {"first": "1", "second": "2"})
    before = files_of(tree)

    def die_half_way(_git, _plan, prepare):
        prepare()
        (tree / "first").unlink()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(restore, "carry_out", die_half_way)
        with pytest.raises(KeyboardInterrupt):
            offline.client.rewind("one", 0)
    if tries_again:
        assert offline.client.rewind("one", 0).files == ["second"]
    offline.client.undo_rewind("one")
    assert files_of(tree) == before


def test_a_file_that_is_written_meanwhile_stops_it_and_leaves_no_trace(offline, monkeypatch):
    tree = started(offline)
    write(tree, {"first": "1"})
    refs = git(tree, "for-each-ref")
    monkeypatch.setattr(rewinds, "_require_no_overwrite", lambda *_: write(tree, {"late": "2"}))
    with pytest.raises(NucleicError, match="still writing"):
        offline.client.rewind("one", 0)
    assert ({"first", "late"} <= set(files_of(tree)), git(tree, "for-each-ref")) == (True, refs)


def test_nested_repositories_and_a_sparse_checkout_are_left_as_they_are(offline):
    tree = offline.session("one")
    git(tree, "sparse-checkout", "set", "other")
    offline.checkpoint("one")
    write(make_repository(tree / "nested"), {"unsaved": "x"})
    write(tree, {"outside/new": "x"})
    assert set(offline.changed("one")) == {"nested", "outside/new"}
    assert offline.client.rewind("one", 0).files == ["outside/new"]
    present = [(tree / name).exists() for name in ("nested/unsaved", "dir", "outside")]
    assert present == [True, False, False]
    offline.client.undo_rewind("one")
    assert ((tree / "outside/new").exists(), (tree / "dir").exists()) == (True, False)
