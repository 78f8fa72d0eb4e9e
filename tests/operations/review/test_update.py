"""Bringing the target's commits into a session, on real repositories."""

import pytest

from nucleic.api import NucleicError
from nucleic.core.transcript import events as e
from nucleic.worktrees.git import Git
from tests.support.files import numbered, write
from tests.support.repositories import commit_files, git, make_repository

pytestmark = pytest.mark.long

STRATEGIES = pytest.mark.parametrize("strategy", ["merge", "rebase"])


class Killed(BaseException):
    """No handler of errors runs for this, as none would after SIGKILL."""


def at_work(reviews):
    """The session has committed, staged, edited and new files, and the target has moved twice."""
    tree = reviews.started("one")
    commit_files(tree, {"committed": "c\n"}, "The agent's")
    write(tree, {"staged": "first\n", "forced.log": "wanted\n"})
    git(tree, "add", "--force", "staged", "forced.log")
    reviews.turn("one", {"a.txt": numbered(l2="ours"), "staged": "second\n", "new": "n\n"})
    commit_files(reviews.repo, {"a.txt": numbered(l19="theirs"), "theirs": "t\n"})
    git(reviews.repo, "rm", "--quiet", "dir/b.txt")
    git(reviews.repo, "commit", "--quiet", "--message", "Remove b")
    return tree


@STRATEGIES
def test_uncommitted_work_stays_as_it_was_and_every_later_command_is_right(reviews, strategy):
    tree = at_work(reviews)
    own, status = reviews.changed("one"), git(tree, "status", "--short")
    assert reviews.listed("one").behind == 2

    result = reviews.update("one", strategy=strategy)

    assert (result.commits, result.files) == (2, ["a.txt", "dir/b.txt", "theirs"])
    assert (tree / "a.txt").read_text() == numbered(l2="ours", l19="theirs")
    assert (git(tree, "status", "--short"), git(tree, "show", ":staged")) == (status, "first")
    assert bool(git(tree, "rev-list", "--merges", "HEAD")) == (strategy == "merge")
    assert reviews.changed("one") == reviews.changed("one", turn=1) == own
    assert reviews.listed("one").behind == 0
    reviews.update("one", "up_to_date", strategy=strategy)
    [event] = reviews.events("one", "base_updated")
    assert (event.commit, event.files_changed) == (git(reviews.repo, "rev-parse", "HEAD"), len(own))

    reviews.turn("one", {"later": "l\n"})
    assert reviews.changed("one", turn=2) == {"later": (1, 0)}
    reviews.client.rewind("one", 0)
    assert (reviews.changed("one"), (tree / "a.txt").read_text()) == ({}, numbered(l19="theirs"))
    reviews.client.undo_rewind("one")
    assert reviews.client.rewind("one", 1).files == ["later"]
    assert reviews.merge("one").files == sorted(own)


@STRATEGIES
def test_landed_work_is_neither_behind_nor_a_conflict(reviews, strategy):
    tree = reviews.started("one")
    reviews.turn("one", {"a.txt": numbered(l2="first")})
    reviews.merge("one")
    assert reviews.listed("one").behind == 0
    git(reviews.repo, "commit", "--quiet", "--amend", "--message", "Reworded")
    reviews.update("one", "up_to_date")
    reviews.turn("one", {"a.txt": numbered(l2="second")})
    commit_files(reviews.repo, {"theirs": "t\n"})
    assert reviews.listed("one").behind == 1

    assert reviews.update("one", strategy=strategy).files == ["theirs"]

    assert reviews.changed("one") == {"a.txt": (1, 1)}
    reviews.turn("one", {"later": "l\n"})
    assert reviews.client.rewind("one", 2).files == ["later"]
    assert reviews.merge("one", strategy="rebase").files == ["a.txt"]
    assert (reviews.repo / "a.txt").read_text() == (tree / "a.txt").read_text()


def test_a_conflict_changes_nothing_until_it_is_handed_over(reviews):
    tree = reviews.started("one")
    reviews.turn("one", {"a.txt": numbered(l2="ours")})
    commit_files(reviews.repo, {"a.txt": numbered(l2="theirs"), "theirs": "t\n"})
    before = reviews.everything("one"), git(tree, "for-each-ref")
    for strategy in ("rebase", "merge"):
        refused = reviews.update("one", "conflict", strategy=strategy)
        assert (refused.exit_code, refused.files) == (5, ["a.txt"])
        assert (reviews.everything("one"), git(tree, "for-each-ref")) == before
    assert refused.fix == "hand it to the agent with: nucleic update one --fix"
    listed = reviews.listed("one")
    assert (listed.needs, listed.conflicts) == ("conflict", ["trunk"])
    reviews.update("one", "conflict")
    assert reviews.listed("one").needs_since == listed.needs_since

    assert reviews.update("one", "conflict", fix=True).handed_over
    assert "> a.txt" in reviews.events("one", "prompt_queued")[-1].text
    assert reviews.events("one", "base_updated")[-1].conflicts == ("a.txt",)
    reviews.turn("one")
    reviews.update("one", "unresolved")
    reviews.turn("one", {"a.txt": numbered(l2="both")})
    assert list(reviews.changed("one", turn=3)) == list(reviews.changed("one")) == ["a.txt"]
    assert (reviews.listed("one").behind, reviews.listed("one").needs) == (0, "review")

    commit_files(reviews.repo, {"newer": "n\n"})
    assert reviews.update("one").files == ["newer"]
    with pytest.raises(NucleicError, match="was not rewound"):
        reviews.client.rewind("one", 1)
    assert reviews.merge("one").files == ["a.txt"]
    assert "conflicts" not in git(reviews.repo, "log", "-1", "--format=%B")


def test_a_rebase_that_only_one_commit_blocks_is_left_to_the_agent(reviews):
    tree = reviews.started("one")
    commit_files(tree, {"a.txt": numbered(l2="tried")})
    commit_files(tree, {"a.txt": numbered(l10="kept")})
    commit_files(reviews.repo, {"a.txt": numbered(l2="theirs")})
    before = reviews.everything("one")

    assert reviews.update("one", "conflict", strategy="rebase").fix.startswith(
        "use --strategy merge"
    )
    assert reviews.update("one", "conflict", strategy="rebase", fix=True).handed_over

    assert "> git rebase trunk" in reviews.events("one", "prompt_queued")[-1].text
    assert (reviews.everything("one"), reviews.events("one", "base_updated")) == (before, [])


def test_a_conflict_that_uncommitted_edits_resolve_is_no_conflict(reviews):
    tree = reviews.started("one")
    commit_files(tree, {"a.txt": numbered(l2="tried")})
    reviews.turn("one", {"a.txt": numbered(l10="kept")})
    commit_files(reviews.repo, {"a.txt": numbered(l2="theirs")})

    reviews.update("one")

    assert (tree / "a.txt").read_text() == numbered(l2="theirs", l10="kept")
    assert reviews.notices == ["The work of one had to be committed first."]
    assert reviews.changed("one") == {"a.txt": (1, 1)}


def test_an_amended_target_is_not_the_sessions_work(reviews):
    tree = reviews.started("one")
    reviews.turn("one", {"new": "n\n"})
    commit_files(reviews.repo, {"theirs": "draft\n", "mistake": "m\n"})
    other = reviews.started("two")
    reviews.turn("two", {"own": "o\n"})
    git(reviews.repo, "rm", "--quiet", "mistake")
    git(reviews.repo, "commit", "--quiet", "--all", "--amend", "--no-edit")

    assert [result.outcome for result in reviews.client.update("one", "two")] == ["updated"] * 2

    assert git(tree, "rev-parse", "HEAD") == git(reviews.repo, "rev-parse", "HEAD")
    assert not (other / "mistake").exists()
    assert list(reviews.changed("two")) == reviews.merge("two").files == ["own"]


def test_a_base_from_another_branch_is_kept_and_is_still_not_the_sessions_work(reviews):
    git(reviews.repo, "switch", "--quiet", "--create", "feature")
    commit_files(reviews.repo, {"feature": "f\n"})
    tree = reviews.started("one")
    place = reviews.state("one").setup.place.model_copy(update={"base": "feature"})
    reviews.record("one", e.RepositoryMoved(place=place))
    reviews.turn("one", {"own": "o\n"})
    git(reviews.repo, "switch", "--quiet", "trunk")
    commit_files(reviews.repo, {"theirs": "t\n"})

    reviews.update("one", "foreign_commits", strategy="rebase")
    assert reviews.update("one").files == ["theirs"]

    assert (tree / "feature").exists()
    reviews.turn("one", {"later": "l\n"})
    assert reviews.client.rewind("one", 1).files == ["later"]
    assert list(reviews.changed("one")) == reviews.merge("one").files == ["own"]


def test_what_would_be_lost_or_is_in_use_is_refused(reviews):
    tree = reviews.started("one")
    write(tree, {"run.log": "the only copy\n"})
    write(reviews.repo, {"run.log": "theirs\n"})
    git(reviews.repo, "add", "--force", "run.log")
    git(reviews.repo, "commit", "--quiet", "--message", "Track a log")
    before = reviews.everything("one")

    assert reviews.update("one", "ignored_in_the_way").files == ["run.log"]
    reviews.record("one", e.TurnStarted())
    assert reviews.update("one", "session_busy").exit_code == 5
    with pytest.raises(NucleicError, match="no strategy"):
        reviews.client.update("one", strategy="squash")
    assert reviews.everything("one") == before


def test_a_submodule_follows_the_target(reviews):
    library = make_repository(reviews.root / "library")
    from_files = ("-c", "protocol.file.allow=always", "submodule", "--quiet")
    git(reviews.repo, *from_files, "add", str(library), "lib")
    git(reviews.repo, "commit", "--quiet", "--message", "Add lib")
    tree = reviews.started("one")
    git(tree, *from_files, "update", "--init")
    newer = commit_files(reviews.repo / "lib", {"more": "m\n"})
    git(reviews.repo, "commit", "--quiet", "--all", "--message", "Move lib")

    reviews.update("one")

    assert (git(tree / "lib", "rev-parse", "HEAD"), reviews.changed("one")) == (newer, {})


def kill_after(monkeypatch, number):
    """Ends the command after that many of the git calls that change a file, the index or a ref."""
    attempt, calls = Git.attempt, []

    def counted(self, *args, **options):
        finished = attempt(self, *args, **options)
        calls.extend(verb for verb in args[:1] if verb in ("read-tree", "update-ref"))
        if len(calls) == number:
            monkeypatch.setattr(Git, "attempt", attempt)
            raise Killed
        return finished

    monkeypatch.setattr(Git, "attempt", counted)


@pytest.mark.parametrize("step", range(1, 9))
def test_an_update_that_is_killed_at_any_step_is_finished_by_the_next(reviews, monkeypatch, step):
    tree = at_work(reviews)
    status = git(tree, "status", "--short")
    kill_after(monkeypatch, step)
    with pytest.raises(Killed):
        reviews.client.update("one")
    if step == 3:  # Git was killed too, as it wrote this file.
        assert "theirs" in (tree / "a.txt").read_text()
        write(tree, {"a.txt": numbered(l2="ours")[:30]})
    commit_files(reviews.repo, {"theirs": "changed again\n"})

    reviews.update("one")

    assert git(tree, "status", "--short") == status
    assert (tree / "a.txt").read_text() == numbered(l2="ours", l19="theirs")
    assert (tree / "theirs").read_text() == "changed again\n"
    assert sum(event.commits for event in reviews.events("one", "base_updated")) == 3
    assert "updating" not in git(tree, "for-each-ref")
