"""The commit message that a merge proposes is the one that it writes, and is fit to sign."""

import pytest

from nucleic.core.transcript import events as e
from tests.operations.merge.offline_merges import OfflineMerges
from tests.support.repositories import commit_files, git


@pytest.fixture
def offline(tmp_path, monkeypatch):
    return OfflineMerges(tmp_path, monkeypatch)


def turns(*prompts):
    for number, text in enumerate(prompts):
        yield e.PromptQueued(text=text)
        yield e.TurnStarted(prompt=3 + 3 * number)
        yield e.TurnFinished(outcome="completed")
    yield e.Checkpoint(turn=len(prompts))


def landed_message(offline, **options):
    offline.merge("one", **options)
    return git(offline.repo, "log", "-1", "--format=%B")


@pytest.mark.parametrize(
    ("prompts", "message"),
    [
        (
            ["Fix the parser.\nIt drops tabs.", "no, try again", "thanks, now run the tests"],
            "Fix the parser\n\nIt drops tabs.",
        ),
        (
            ["## Add a cache:\n\n- for reads\n- for writes"],
            "Add a cache\n\n- for reads\n- for writes",
        ),
        (["- fix the tests"], "fix the tests"),
        (["/compact", "ok, go ahead", "Rename it, e.g. to cart"], "Rename it, e.g. to cart"),
        (["```\nKeyError: 1\n```\nFix this crash"], "Fix this crash\n\n```\nKeyError: 1\n```"),
        (
            ["Make the importer accept files that begin with a byte\norder mark. Excel does."],
            "Make the importer accept files that begin with a byte order mark\n\nExcel does.",
        ),
        (
            ["Retry the upload when the server is busy, " + "and wait longer each time " * 3],
            "Retry the upload when the server is busy\n\n"
            + "and wait longer each time " * 2
            + "and wait longer each\ntime",
        ),
        (["word " * 20], "word " * 13 + "word…\n\n…" + "word " * 5 + "word"),
        (["Explain it\n" + "log\n" * 900], "Explain it\n\n" + "log\n" * 40 + "…"),
        (["???"], "Work from one"),
    ],
    ids=range(10),
)
def test_a_message_from_prompts_says_the_task_once(offline, prompts, message):
    offline.session("one", {"new": "x"}, events=turns(*prompts))
    assert landed_message(offline) == message


def test_several_commits_are_each_named_once_with_their_reasons_and_trailers(offline):
    worktree, trailer = offline.session("one"), "Co-authored-by: A <a@example.invalid>"
    said = [f"Add a cache\n\nReads were slow.\n\n{trailer}", "WIP", "fixup! Add a cache"]
    said += [f"Test it\n\nAlso when full.\n\n{trailer}", "Test it"]
    for number, message in enumerate(said):
        commit_files(worktree, {"new": str(number)}, message)
    expected = f"Add a cache\n\nReads were slow.\n\n- Test it\n  Also when full.\n\n{trailer}"
    assert landed_message(offline) == expected


@pytest.mark.parametrize("strategy", ["squash", "merge", "rebase"])
def test_the_proposal_and_the_dry_run_show_what_then_lands(offline, strategy):
    worktree = offline.session("one", {"new": "x"}, events=turns("Fix it\nIt is broken."))
    for _ in range(2):  # The second time, the first commit has landed and must not be named.
        before = offline.everything("one")
        proposal = offline.client.propose_merge("one", strategy=strategy)
        assert offline.everything("one") == before
        rehearsed = offline.merge("one", "would_land", strategy=strategy, dry_run=True)
        assert rehearsed.commit_message == (None if strategy == "rebase" else proposal.message)
        assert landed_message(offline, strategy=strategy) == proposal.message
        assert proposal.has_check is False
        if strategy == "rebase":
            break
        commit_files(worktree, {"more": proposal.message}, "Add more")
    offline.configure(check="true")
    assert offline.client.propose_merge("one").has_check
