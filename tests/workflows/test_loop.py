"""The loop of one session: `run` with --verify, --check, --review, --land and --after."""

from pathlib import Path

import pytest

from nucleic.api import NucleicError
from nucleic.core.workflows import prompts, reviews
from tests.support.reboots import reboot
from tests.support.repositories import git
from tests.support.waiting import until
from tests.support.workflows import APPROVE, reject, with_scripts


def run(nucleic, script, **options):
    return nucleic.run(script, **{"approve": "auto"} | options)


def test_a_failed_check_goes_back_until_it_passes_and_later_turns_are_checked_too(nucleic):
    with_scripts(nucleic, {prompts.FEEDBACK_OPENING: "WRITE: a.txt good"})
    session = run(nucleic, "WRITE: a.txt bad", check="echo looked; grep -q good a.txt")
    done = nucleic.settle(session)
    assert (done.rounds, done.turns, done.verdict, done.landed) == (2, 2, "passed", False)
    feedback = nucleic.prompts_received(session)[1]
    assert "round 2 of at most 3" in feedback and "> looked" in feedback

    nucleic.client.send(session.id, "WRITE: a.txt worse")
    done = nucleic.settle(session)
    assert (done.rounds, done.turns, done.verdict) == (4, 4, "passed")
    Path(session.worktree, "a.txt").write_text("edited by hand")
    assert nucleic.show(session).verdict is None
    assert nucleic.client.check(session.id).verdict == "failed"  # It keeps its own check.


@pytest.mark.long
def test_the_loop_stops_at_its_cap_or_when_a_round_changes_nothing(nucleic):
    with_scripts(nucleic, {"of at most 2": "WRITE: a.txt again"})
    capped = run(nucleic, "WRITE: a.txt one", check="false", rounds=2)
    stuck = run(nucleic, "WRITE: tests/test_a.py one", check="test -e ../../mended", rounds=5)
    capped, stuck = nucleic.settle(capped, "failed"), nucleic.settle(stuck, "failed")
    assert (capped.rounds, capped.turns) == (2, 2) and "did not pass in 2 rounds" in capped.reason
    assert (stuck.rounds, stuck.turns) == (2, 2) and "Round 2 changed nothing" in stuck.reason
    assert stuck.tests_changed == ["tests/test_a.py (added)"] and stuck.exit_code == 4

    (nucleic.home / "merges" / "mended").touch()  # The cause was outside the work.
    nucleic.client.resume(stuck.id)
    assert nucleic.settle(stuck).turns == 2


@pytest.mark.long
def test_a_reviewer_is_fresh_cannot_write_and_its_rejection_goes_back(nucleic):
    writes = "WRITE: a.txt spoiled\nRUN: touch made\nRUN: cat a.txt"
    gate = nucleic.gate()
    scripts = {reviews.OPENING: f"{writes}\n{reject('Say hello.')}"}
    with_scripts(nucleic, scripts | {prompts.FEEDBACK_OPENING: f"WRITE: a.txt hello\nHOLD: {gate}"})
    nucleic.client.add_rule("allow", "touch *", everywhere=True)
    session = run(nucleic, "WRITE: a.txt hi", check="true", review="codex", land=True)
    nucleic.until_holding(gate)
    with_scripts(nucleic, {reviews.OPENING: APPROVE})
    gate.touch()
    done = nucleic.settle(session)
    assert (done.landed, done.rounds, done.review) == (True, 2, "approved")
    assert (nucleic.repo / "a.txt").read_text() == "hello\n"
    assert git(nucleic.repo, "log", "-1", "--format=%s") == "WRITE: a.txt hi"
    assert "a.txt:1: Say hello." in nucleic.prompts_received(session)[1]

    first, second = (
        nucleic.client.session(e["reviewer"]) for e in nucleic.events(session, "reviewed")
    )
    assert first.id != second.id and first.parent == session.id and first.is_child
    assert [row["detail"] for row in nucleic.acts("ran", first)] == ["cat a.txt"]
    assert "> +hi" in nucleic.prompts_received(first)[0]
    nucleic.until(second, lambda now: now.status == "archived")


@pytest.mark.long
def test_a_verdict_that_cannot_be_read_is_no_pass(nucleic):
    session = run(nucleic, "WRITE: a.txt hi", review="codex", land=True)
    done = nucleic.settle(session, "failed")
    assert "twice gave no verdict" in done.reason and not done.landed and done.turns == 1


@pytest.mark.long
def test_files_that_change_under_review_are_reviewed_again_before_they_land(nucleic):
    gate = nucleic.gate()
    with_scripts(nucleic, {reviews.OPENING: f"HOLD: {gate}\n{APPROVE}"})
    session = run(nucleic, "WRITE: a.txt seen", review="codex", land=True)
    nucleic.until_holding(gate)
    assert (nucleic.show(session).status, nucleic.show(session).stage) == ("running", "review")
    Path(session.worktree, "a.txt").write_text("unseen\n")
    gate.touch()
    assert nucleic.settle(session).landed
    asked = [row["text"] for row in nucleic.acts("prompt") if reviews.OPENING in row["text"]]
    assert ["> +unseen" in text for text in asked] == [False, True]


@pytest.mark.long
def test_a_conflict_and_a_failure_on_the_merged_result_go_back_as_rounds(nucleic):
    gate = nucleic.gate()
    fixes = {"These files conflict": "WRITE: a.txt both", "round 3": "WRITE: b.txt ok"}
    with_scripts(nucleic, fixes)
    nucleic.configure(f'[repos."{nucleic.repo}"]\ncheck = "test ! -e b.txt || grep -q ok b.txt"')
    session = run(nucleic, f"WRITE: a.txt ours\nHOLD: {gate}", land=True, check="true")
    nucleic.until_holding(gate)
    for name in ("a.txt", "b.txt"):
        (nucleic.repo / name).write_text("theirs\n")
    git(nucleic.repo, "add", ".")
    git(nucleic.repo, "commit", "-m", "Theirs")
    gate.touch()
    done = nucleic.settle(session)
    assert (done.landed, done.rounds, done.verdict) == (True, 3, "passed")
    assert [(nucleic.repo / n).read_text() for n in ("a.txt", "b.txt")] == ["both\n", "ok\n"]


@pytest.mark.long
def test_after_waits_for_a_landing_and_then_starts_from_the_base_as_it_stands(nucleic):
    first, doomed = run(nucleic, "WRITE: a.txt one", name="first"), run(nucleic, "WRITE: c.txt x")
    second = run(nucleic, "RUN: cp a.txt b.txt", after=["first"], land=True)
    orphan = run(nucleic, "SAY: never", after=[doomed.id])
    assert (second.status, second.stage, second.after) == ("queued", "dependencies", ["first"])
    nucleic.settle(first), nucleic.settle(doomed)
    assert not Path(second.worktree).exists() and nucleic.show(second).worker_pid is None

    nucleic.client.remove(second.id)
    until(lambda: '"ended"' in (nucleic.home / f"workflows/{second.workflow}.ndjson").read_text())
    nucleic.client.restore(second.id)
    assert nucleic.client.send(second.id, "RUN: cp a.txt b.txt").status == "queued"
    nucleic.client.merge("first")
    assert nucleic.settle(second).landed and (nucleic.repo / "b.txt").read_text() == "one\n"
    nucleic.client.remove(doomed.id, force=True)
    assert "was removed before it landed" in nucleic.settle(orphan, "failed").reason
    assert nucleic.prompts_received(orphan) == []


def test_wrong_flags_are_refused_before_anything_is_made(nucleic):
    wrong = [
        ({"verify": True}, "no_check"),
        ({"rounds": 2}, "usage"),
        ({"check": "true", "rounds": 0}, "usage"),
        ({"check": " "}, "usage"),
        ({"check": "true", "worktree": False}, "usage"),
        ({"review": "nobody"}, "unknown_agent"),
        ({"after": ["nothing"]}, "unknown_session"),
        ({"check": "true", "base": "nowhere"}, "unknown_base"),
    ]
    for options, code in wrong:
        with pytest.raises(NucleicError) as refused:
            run(nucleic, "SAY: hi", **options)
        assert refused.value.code == code, options
    assert nucleic.client.sessions() == [] and not list(nucleic.home.glob("workflows/*.ndjson"))


@pytest.mark.long
def test_after_a_reboot_a_check_that_was_cut_off_waits_for_resume(nucleic):
    gate, checks = nucleic.gate(), nucleic.root / "checks"
    check = f"echo >> {checks}; until test -e {gate}; do sleep 0.05; done"
    first = run(nucleic, "WRITE: a.txt one", check=check, land=True)
    second = run(nucleic, "RUN: cp a.txt b.txt", after=[first.id])
    until(checks.exists, "the check")
    reboot(nucleic)
    nucleic.client.start_service()
    gate.touch()
    until(lambda: not any((nucleic.home / "workflows" / "awake").iterdir()), "the engine")
    assert [nucleic.show(each).status for each in (first, second)] == ["interrupted"] * 2
    assert checks.read_text() == "\n"

    for each in (second, first):
        nucleic.client.resume(each.id)
    assert (nucleic.settle(first).landed, nucleic.show(first).turns) == (True, 1)
    assert nucleic.settle(second).lines_added == 1
