"""Forks and hand-offs with the stand-in agents, which have no fork of their own."""

import subprocess
from pathlib import Path

import pytest

from nucleic.api import NucleicError, Upload
from tests.support.images import png
from tests.support.remote import Laptop, listening
from tests.support.repositories import commit_files, git

pytestmark = pytest.mark.long


def refusal(call, *args, **options):
    with pytest.raises(NucleicError) as raised:
        call(*args, **options)
    return raised.value.code


def test_a_fork_has_the_files_and_a_summary_as_of_its_turn_and_is_independent(nucleic):
    image = Upload.of("a.png", png())
    script = (
        "heliotrope\nWRITE: one.txt 1\nRUN: git add . && git commit -qm one\nWRITE: draft.txt d"
    )
    parent = nucleic.run(script, approve="auto", name="parent", attachments=[image])
    nucleic.settle(parent)
    nucleic.ask(parent, "quince\nWRITE: two.txt 2\nRUN: rm one.txt")
    Path(parent.worktree, "by-hand.txt").write_text("mine")

    early = nucleic.client.fork("parent", turn=1, agent="codex")
    assert "codex is given a summary" in nucleic.notices[-1]
    assert (early.name, early.status, early.turns, early.parent) == (
        "parent-fork",
        "idle",
        1,
        parent.id,
    )
    assert git(early.worktree, "status", "--porcelain") == "?? draft.txt"
    assert git(early.worktree, "log", "-1", "--format=%s") == "one"
    assert nucleic.client.attachment(early.id, 2) == image
    nucleic.ask(early, "WRITE: three.txt 3")
    [given] = nucleic.prompts_received(early)
    assert "> heliotrope" in given and "+++ b/draft.txt" in given and early.worktree in given
    assert "quince" not in given and "two.txt" not in given
    assert [each.path for each in nucleic.client.diff(early.id, turn=2).files] == ["three.txt"]
    assert not Path(parent.worktree, "three.txt").exists()

    now = nucleic.client.fork("parent")
    assert git(now.worktree, "status", "--porcelain") == git(
        parent.worktree, "status", "--porcelain"
    )
    refs = git(nucleic.repo, "for-each-ref", "refs/nucleic")
    assert refusal(nucleic.client.fork, "parent", turn=3) == "unknown_turn"
    assert refusal(nucleic.client.fork, "parent", name="parent") == "name_in_use"
    assert git(nucleic.repo, "for-each-ref", "refs/nucleic") == refs
    assert list((nucleic.home / "incoming").iterdir()) == []

    nucleic.client.remove("parent", force=True, purge=True)
    git(nucleic.repo, "gc", "--quiet", "--prune=now")
    nucleic.client.rewind(now.id, 1)
    assert git(now.worktree, "status", "--porcelain") == "?? draft.txt"


def test_a_fork_of_a_running_session_that_has_landed_work_starts_from_its_last_turn(nucleic):
    parent, gate = nucleic.run("WRITE: landed.txt 1", approve="auto"), nucleic.gate()
    nucleic.settle(parent)
    nucleic.client.merge(parent.id)
    nucleic.ask(parent, "WRITE: later.txt 2")
    nucleic.client.send(parent.id, f"WRITE: half.txt 3\nHOLD: {gate}")
    nucleic.until_holding(gate)
    fork = nucleic.client.fork(parent.id)
    assert [each.path for each in nucleic.client.diff(fork.id).files] == ["later.txt"]
    assert refusal(nucleic.client.handoff, parent.id, "codex") == "session_busy"
    gate.touch()


def test_another_account_takes_over_from_a_device_with_only_its_own_variables(unstarted, closing):
    nucleic = unstarted
    accounts = "".join(
        f'[agents.{name}]\nprotocol = "claude"\ncommand = ["claude"]\nenv.{name.upper()} = "on"\n'
        for name in ("work", "private")
    )
    listening(nucleic, accounts)
    laptop = Laptop(nucleic, closing)
    laptop.pair()
    session = nucleic.run("Plant it.\nWRITE: bed.txt dug", "work", approve="edits", name="s")
    nucleic.settle(session)
    nucleic.client.send("s", "Water it too.\nRUN: ls\nLIMIT: 3600")
    nucleic.settle(session, "limited")
    assert refusal(nucleic.client.handoff, "s", "work") == "same_agent"
    assert refusal(nucleic.client.handoff, "s", "wrok") == "unknown_agent"

    script = "RUN: echo $WORK-$PRIVATE > account.txt"
    assert (
        laptop.json("--host", "work", "handoff", "s", "--agent", "private", script)["agent"]
        == "private"
    )
    nucleic.client.approve(nucleic.approval(session).id)
    nucleic.settle(session)
    assert Path(session.worktree, "account.txt").read_text() == "-on\n"
    given = nucleic.prompts_received(session)[-1]
    for expected in (
        "The task:\n> Plant it.",
        "> Water it too.",
        "> Bash: ls",
        "> +dug",
        "limited",
    ):
        assert expected in given
    assert given.endswith(script)

    (nucleic.root / "big.png").write_bytes(big := png(1800))
    laptop.cli("--host", "work", "send", "s", "Look.", "--attach", nucleic.root / "big.png")
    nucleic.settle(session)
    assert nucleic.acts("prompt", session)[-1]["attachments"] == [Upload.of("", big).base64]

    nucleic.client.remove("s", force=True)
    assert list(nucleic.runtime_base.glob(f"*/env-{session.id}*")) == []


def test_a_brief_carries_decisions_and_attachments_and_costs_stay_with_their_agents(nucleic):
    nucleic.configure("[prices.codex]\ninput = 1\noutput = 1")
    files = [image := Upload.of("a.png", png()), Upload.of("spec.txt", b"It must be blue.")]
    session = nucleic.run("ASK: Which store? | files | SQLite\nRUN: touch x", attachments=files)
    nucleic.client.answer(nucleic.approval(session).id, "SQLite")
    nucleic.client.deny(nucleic.approval(session).id, message="Leave x alone.")
    nucleic.settle(session)
    nucleic.client.handoff(session.id, "codex", "Go on.")
    nucleic.settle(session)
    fork = nucleic.client.fork(session.id, "Go on.", turn=1, agent="claude")
    assert "held by" not in nucleic.notices[-1]
    nucleic.settle(fork)
    for given in (nucleic.acts("prompt", each)[-1] for each in (session, fork)):
        for expected in ("the user answered: SQLite", "> Leave x alone.", "It must be blue."):
            assert expected in given["text"]
        assert given["attachments"] == [image.base64]
    estimated = {total.key: total.cost_is_estimate for total in nucleic.client.usage().agents}
    assert estimated == {"claude": False, "codex": True}


def test_the_task_goes_before_the_prompt_of_a_hand_off_if_it_was_never_begun(nucleic):
    broken = '[agents.broken]\nprotocol = "acp"\ncommand = ["false"]'
    nucleic.configure(f"{broken}\n[recovery]\nmax_restarts = 0")
    session = nucleic.settle(nucleic.run("the task", "broken"), "failed")
    nucleic.client.handoff(session.id, "codex", "an instruction")
    nucleic.settle(session)
    assert nucleic.prompts_received(session) == ["the task", "an instruction"]


def test_a_fork_follows_an_update_but_not_from_the_middle_of_its_merge(nucleic):
    session = nucleic.settle(nucleic.run("WRITE: one.txt 1", approve="edits"))
    nucleic.ask(session, "WRITE: two.txt 2")
    commit_files(nucleic.repo, {"base.txt": "moved"})
    nucleic.client.update(session.id)
    fork = nucleic.client.fork(session.id)
    assert nucleic.client.rewind(fork.id, 1).files == ["two.txt"]

    commit_files(nucleic.repo, {"one.txt": "another"})
    nucleic.client.update(session.id, fix=True)
    nucleic.settle(session)
    for turn in (None, 3):
        assert refusal(nucleic.client.fork, session.id, turn=turn) == "merge_under_way"


def test_merge_says_how_to_set_aside_the_uncommitted_files_that_were_copied(nucleic):
    (nucleic.repo / "my work.txt").write_text("half")
    session = nucleic.settle(nucleic.run("Look.", worktree=False))
    fork = nucleic.client.fork(session.id)
    Path(fork.worktree, "my work.txt").write_text("whole")
    [refused] = nucleic.client.merge(fork.id)
    command = refused.fix.partition("merge again: ")[2]
    subprocess.run(["sh", "-c", command], env=nucleic.env, check=True, capture_output=True)
    assert nucleic.client.merge(fork.id)[0].outcome == "landed"
    assert (nucleic.repo / "my work.txt").read_text() == "whole"
    assert git(nucleic.repo, "show", "stash^3:my work.txt") == "half"
