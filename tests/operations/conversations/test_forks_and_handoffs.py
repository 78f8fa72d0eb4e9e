"""Forks and hand-offs with the stand-in agents, which have no fork of their own."""

from pathlib import Path

import pytest

from nucleic.api import NucleicError, Upload
from tests.support.images import png
from tests.support.remote import Laptop, listening
from tests.support.repositories import git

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
