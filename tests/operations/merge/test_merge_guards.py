"""Only the session's own work lands, and only checked, whatever has happened to the history."""

import pytest

from nucleic.api import NucleicError
from nucleic.operations.pull_requests import creation
from nucleic.operations.removal import removing
from nucleic.operations.review import rewinds
from nucleic.worktrees.removal import ignored_files
from tests.operations.merge.offline_merges import MergeBench
from tests.operations.offline_sessions import files_of, numbered, write
from tests.support.repositories import commit_files, git, make_repository


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(rewinds, "note", lambda *_: None)
    monkeypatch.setattr(creation, "_open", lambda _caller, _repo, pushed, *_: pushed)
    return MergeBench(tmp_path, monkeypatch)


def with_remote(bench):
    git(bench.root, "init", "--quiet", "--bare", "remote")
    git(bench.repo, "remote", "add", "origin", bench.root / "remote")
    return bench.root / "remote"


def landed(bench):
    return [session.name for session in removing.landed(bench.client._caller)]


def test_a_rewind_does_not_cross_a_merge_of_the_target(bench):
    tree = bench.session("one", {"a.txt": numbered(l1="mine")})
    bench.checkpoint("one")
    commit_files(bench.repo, {"a.txt": numbered(l1="theirs"), "users": "x"})
    bench.merge("one", "conflict", fix=True)
    with pytest.raises(NucleicError) as refusal:
        bench.client.rewind("one", 0)
    assert refusal.value.exit_code == 5 and refusal.value.fix.endswith("merge --abort")
    git(tree, "merge", "--abort")
    write(tree, {"later": "x"})
    assert bench.client.rewind("one", 0).files == ["later"]
    git(tree, "merge", "--quiet", "-Xours", "trunk")
    before = files_of(tree)
    for back in (lambda: bench.client.rewind("one", 0), lambda: bench.client.undo_rewind("one")):
        with pytest.raises(NucleicError, match=r"a\.txt, users"):
            back()
    assert files_of(tree) == before


def test_a_check_that_has_gone_from_the_checkout_is_not_skipped(bench):
    git(bench.repo, "branch", "old")
    commit_files(bench.repo, {".nucleic.toml": 'check = "true"'})
    bench.client.trust(bench.client.repo_settings(repo=bench.repo))
    (bench.session("one") / ".nucleic.toml").unlink()
    bench.session("two", {"new": "x"})
    git(bench.repo, "switch", "--quiet", "old")
    bench.refused("two", "check_missing")
    bench.configure(check="true")
    assert bench.merge("two", "would_land", dry_run=True).checked
    bench.configure()
    git(bench.repo, "switch", "--quiet", "trunk")
    assert [result.code for result in bench.client.merge("one", "two")] == [None, "check_missing"]


def test_landed_work_is_undone_only_on_purpose(bench):
    tree = bench.session("one", {"first": "1", "extra": "x"})
    bench.merge("one")
    write(tree, {"first": "amended"})
    git(tree, "commit", "--quiet", "--all", "--amend", "--no-edit")
    assert bench.merge("one").files == ["first"]
    (tree / "extra").unlink()
    assert bench.merge("one").files == ["extra"]
    git(tree, "switch", "--quiet", "--create", "second", "HEAD~2")
    write(tree, {"second": "2"})
    assert bench.refused("one", "undoes_landed_work").files == ["first"]
    git(tree, "merge", "--quiet", "trunk")
    assert bench.merge("one").files == ["second"]


@pytest.mark.parametrize("strategy", ["squash", "rebase"])
def test_what_was_amended_out_of_the_base_stays_out(bench, strategy):
    commit_files(bench.repo, {"secret": "x", "ok": "y"}, "Mine")
    tree = bench.session("one", {"new": "1"})
    git(bench.repo, "rm", "--quiet", "secret")
    git(bench.repo, "commit", "--quiet", "--amend", "--no-edit")
    assert "secret" in bench.refused("one", "foreign_commits", strategy="merge").files
    assert bench.merge("one", strategy=strategy).files == ["new"]
    assert git(bench.repo, "log", "--format=%s").split("\n").count("Mine") == 1
    write(tree, {"new": "2"})
    assert bench.merge("one", strategy=strategy).files == ["new"]


def test_another_branch_gets_nothing_of_the_sessions_own_target(bench):
    git(bench.repo, "branch", "release")
    commit_files(bench.repo, {"unreleased": "x"})
    tree = bench.session("one", {"new": "1"})
    assert bench.merge("one", into="release").files == ["new"]
    commit_files(bench.repo, {"later": "x"})
    git(tree, "merge", "--quiet", "trunk")
    assert "later" in bench.refused("one", "foreign_commits", into="release").files


def test_files_that_were_ignored_at_set_up_neither_land_nor_are_pushed(bench):
    remote, tree = with_remote(bench), bench.session("one", {"key.log": "secret"})
    ignored_files.remember(bench.git("one"), bench.home.session("one").ignored)
    write(tree, {".gitignore": "other\n"})
    assert bench.refused("one", "ignored_files_added").files == ["key.log"]
    commit_files(tree, {"key.log": "secret"})
    (tree / "key.log").unlink()
    with pytest.raises(NucleicError, match=r"adds key\.log"):
        bench.client.pull_request("one")
    assert git(remote, "for-each-ref") == ""
    assert bench.merge("one").files == [".gitignore"]


def test_a_cloned_repository_is_refused(bench):
    git(bench.session("one"), "clone", "--quiet", make_repository(bench.root / "lib"), "vendor/lib")
    assert bench.refused("one", "nested_repository").files == ["vendor/lib"]


def test_a_landing_still_counts_once_it_is_reworded(bench):
    tree = bench.session("one", {"debug": "x", "new": "1"})
    bench.merge("one")
    git(bench.repo, "commit", "--quiet", "--amend", "--message", "Better words")
    (tree / "debug").unlink()
    assert landed(bench) == []
    assert bench.merge("one").files == ["debug"]


@pytest.mark.long
def test_another_sessions_branch_counts_only_if_the_work_landed_there(bench):
    bench.session("one", {"new": "1"})
    bench.merge("one")
    bench.session("two")
    git(bench.repo, "reset", "--quiet", "--hard", "HEAD^")
    assert "one" not in landed(bench)
    git(bench.repo, "branch", "nucleic/three")
    bench.merge("one", into="nucleic/three", message="Elsewhere")
    assert "one" in landed(bench)


def test_rewritten_work_is_pushed_after_its_remote_branch_was_deleted(bench):
    remote, tree = with_remote(bench), bench.session("one", {"new": "1"})
    bench.client.pull_request("one")
    git(remote, "branch", "-D", "nucleic/one")
    git(tree, "commit", "--quiet", "--amend", "--message", "Rewritten")
    assert bench.client.pull_request("one").commit == git(remote, "rev-parse", "nucleic/one")


def test_a_conflict_handed_to_the_agent_does_not_bring_back_the_old_base(bench):
    commit_files(bench.repo, {"secret": "x", "ok": "y"}, "Mine")
    tree = bench.session("one", {"a.txt": "mine"})
    git(bench.repo, "rm", "--quiet", "secret")
    git(bench.repo, "commit", "--quiet", "--amend", "--no-edit")
    commit_files(bench.repo, {"a.txt": "theirs"})
    bench.merge("one", "conflict", fix=True)
    write(tree, {"a.txt": "both"})
    assert bench.merge("one").files == ["a.txt"]
