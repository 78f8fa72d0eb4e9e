"""Only the session's own work lands, and only checked, whatever has happened to the history."""

import pytest

from nucleic.api import NucleicError
from nucleic.operations.pull_requests import creation
from nucleic.operations.removal import removing
from nucleic.operations.review import rewinds
from nucleic.worktrees.removal import ignored_files
from tests.operations.merge.offline_merges import OfflineMerges
from tests.support.files import files_of, numbered, write
from tests.support.repositories import commit_files, git, make_repository


@pytest.fixture
def offline(tmp_path, monkeypatch):
    monkeypatch.setattr(rewinds, "note", lambda *_: None)
    monkeypatch.setattr(creation, "_open", lambda _caller, _repo, pushed, *_: pushed)
    return OfflineMerges(tmp_path, monkeypatch)


def with_remote(offline):
    git(offline.root, "init", "--quiet", "--bare", "remote")
    git(offline.repo, "remote", "add", "origin", offline.root / "remote")
    return offline.root / "remote"


def landed(offline):
    return [session.name for session in removing.landed(offline.client._caller)]


def test_a_rewind_does_not_cross_a_merge_of_the_target(offline):
    tree = offline.session("one", {"a.txt": numbered(l1="mine")})
    offline.checkpoint("one")
    commit_files(offline.repo, {"a.txt": numbered(l1="theirs"), "users": "x"})
    offline.merge("one", "conflict", fix=True)
    with pytest.raises(NucleicError) as refusal:
        offline.client.rewind("one", 0)
    assert refusal.value.exit_code == 5 and refusal.value.fix.endswith("merge --abort")
    git(tree, "merge", "--abort")
    write(tree, {"later": "x"})
    assert offline.client.rewind("one", 0).files == ["later"]
    git(tree, "merge", "--quiet", "-Xours", "trunk")
    before = files_of(tree)
    for back in (
        lambda: offline.client.rewind("one", 0),
        lambda: offline.client.undo_rewind("one"),
    ):
        with pytest.raises(NucleicError, match=r"a\.txt, users"):
            back()
    assert files_of(tree) == before


def test_a_check_that_has_gone_from_the_checkout_is_not_skipped(offline):
    git(offline.repo, "branch", "old")
    commit_files(offline.repo, {".nucleic.toml": 'check = "true"'})
    offline.client.trust(offline.client.repo_settings(repo=offline.repo))
    (offline.session("one") / ".nucleic.toml").unlink()
    offline.session("two", {"new": "x"})
    git(offline.repo, "switch", "--quiet", "old")
    offline.refused("two", "check_missing")
    offline.configure(check="true")
    assert offline.merge("two", "would_land", dry_run=True).checked
    offline.configure()
    git(offline.repo, "switch", "--quiet", "trunk")
    assert [result.code for result in offline.client.merge("one", "two")] == [None, "check_missing"]


def test_landed_work_is_undone_only_on_purpose(offline):
    tree = offline.session("one", {"first": "1", "extra": "x"})
    offline.merge("one")
    write(tree, {"first": "amended"})
    git(tree, "commit", "--quiet", "--all", "--amend", "--no-edit")
    assert offline.merge("one").files == ["first"]
    (tree / "extra").unlink()
    assert offline.merge("one").files == ["extra"]
    git(tree, "switch", "--quiet", "--create", "second", "HEAD~2")
    write(tree, {"second": "2"})
    assert offline.refused("one", "undoes_landed_work").files == ["first"]
    git(tree, "merge", "--quiet", "trunk")
    assert offline.merge("one").files == ["second"]


@pytest.mark.parametrize("strategy", ["squash", "rebase"])
def test_what_was_amended_out_of_the_base_stays_out(offline, strategy):
    commit_files(offline.repo, {"secret": "x", "ok": "y"}, "Mine")
    tree = offline.session("one", {"new": "1"})
    git(offline.repo, "rm", "--quiet", "secret")
    git(offline.repo, "commit", "--quiet", "--amend", "--no-edit")
    assert "secret" in offline.refused("one", "foreign_commits", strategy="merge").files
    assert offline.merge("one", strategy=strategy).files == ["new"]
    assert git(offline.repo, "log", "--format=%s").split("\n").count("Mine") == 1
    write(tree, {"new": "2"})
    assert offline.merge("one", strategy=strategy).files == ["new"]


def test_another_branch_gets_nothing_of_the_sessions_own_target(offline):
    git(offline.repo, "branch", "release")
    commit_files(offline.repo, {"unreleased": "x"})
    tree = offline.session("one", {"new": "1"})
    assert offline.merge("one", into="release").files == ["new"]
    commit_files(offline.repo, {"later": "x"})
    git(tree, "merge", "--quiet", "trunk")
    assert "later" in offline.refused("one", "foreign_commits", into="release").files


def test_files_that_were_ignored_at_set_up_neither_land_nor_are_pushed(offline):
    remote, tree = with_remote(offline), offline.session("one", {"key.log": "secret"})
    ignored_files.remember(offline.git("one"), offline.home.session("one").ignored)
    write(tree, {".gitignore": "other\n"})
    assert offline.refused("one", "ignored_files_added").files == ["key.log"]
    commit_files(tree, {"key.log": "secret"})
    (tree / "key.log").unlink()
    with pytest.raises(NucleicError, match=r"adds key\.log"):
        offline.client.pull_request("one")
    assert git(remote, "for-each-ref") == ""
    assert offline.merge("one").files == [".gitignore"]


def test_a_cloned_repository_is_refused(offline):
    git(
        offline.session("one"),
        "clone",
        "--quiet",
        make_repository(offline.root / "lib"),
        "vendor/lib",
    )
    assert offline.refused("one", "nested_repository").files == ["vendor/lib"]


def test_a_landing_still_counts_once_it_is_reworded(offline):
    tree = offline.session("one", {"debug": "x", "new": "1"})
    offline.merge("one")
    git(offline.repo, "commit", "--quiet", "--amend", "--message", "Better words")
    (tree / "debug").unlink()
    assert landed(offline) == []
    assert offline.merge("one").files == ["debug"]


@pytest.mark.long
def test_another_sessions_branch_counts_only_if_the_work_landed_there(offline):
    offline.session("one", {"new": "1"})
    offline.merge("one")
    offline.session("two")
    git(offline.repo, "reset", "--quiet", "--hard", "HEAD^")
    assert "one" not in landed(offline)
    git(offline.repo, "branch", "nucleic/three")
    offline.merge("one", into="nucleic/three", message="Elsewhere")
    assert "one" in landed(offline)


def test_rewritten_work_is_pushed_after_its_remote_branch_was_deleted(offline):
    remote, tree = with_remote(offline), offline.session("one", {"new": "1"})
    offline.client.pull_request("one")
    git(remote, "branch", "-D", "nucleic/one")
    git(tree, "commit", "--quiet", "--amend", "--message", "Rewritten")
    assert offline.client.pull_request("one").commit == git(remote, "rev-parse", "nucleic/one")


def test_a_conflict_handed_to_the_agent_does_not_bring_back_the_old_base(offline):
    commit_files(offline.repo, {"secret": "x", "ok": "y"}, "Mine")
    tree = offline.session("one", {"a.txt": "mine"})
    git(offline.repo, "rm", "--quiet", "secret")
    git(offline.repo, "commit", "--quiet", "--amend", "--no-edit")
    commit_files(offline.repo, {"a.txt": "theirs"})
    offline.merge("one", "conflict", fix=True)
    write(tree, {"a.txt": "both"})
    assert offline.merge("one").files == ["a.txt"]
