"""Reviewing, rewinding and early warning, through the command."""

from pathlib import Path

import pytest

from tests.support.repositories import git
from tests.support.terminal import Terminal


@pytest.mark.long
def test_a_session_is_reviewed_warned_about_and_rewound(nucleic):
    one = nucleic.settle(nucleic.run("WRITE: é.txt first", name="one", approve="edits"))
    nucleic.ask(one, "WRITE: README.md \x1b]0;title\x07mine")
    two = nucleic.settle(nucleic.run("WRITE: README.md theirs", name="two", approve="edits"))
    nucleic.until_marked(one)
    nucleic.until_marked(two)
    rows = [line.split() for line in nucleic.cli("ls").stdout.splitlines()]
    assert [row[:3] + row[4:7] for row in rows[1:]] == [  # The fourth word is an age.
        ["one", "idle", "review", "+2", "-1", "two"],
        ["two", "idle", "review", "+1", "-1", "one"],
    ]
    [conflict] = nucleic.json("conflicts")
    assert (conflict["sessions"], conflict["files"]) == (["one", "two"], ["README.md"])

    paged = nucleic.root / "paged"
    git(nucleic.repo, "config", "core.pager", f"cat > {paged}")
    terminal = Terminal(nucleic.argv("diff", "one"), nucleic.env | {"TERM": "xterm"}, nucleic.repo)
    assert terminal.exit_code() == 0
    terminal.close()
    assert "\x1b[32m+\\x1b]0;title\\x07mine\x1b[0m\n" in paged.read_text()
    piped = nucleic.cli("diff", "one", "--turn", "2").stdout
    assert "\n+\x1b]0;title\x07mine\n" in piped
    assert "é.txt" not in piped

    assert "nucleic rewind one --undo" in nucleic.cli("rewind", "one", "--turn", "1").stdout
    assert Path(one.worktree, "README.md").read_text() == "A repository.\n"
    assert [(s.lines_added, s.conflicts) for s in nucleic.client.sessions()] == [(1, []), (1, [])]
    nucleic.ask(one, "hello")
    assert "turn 1" in nucleic.prompts_received(one)[-1]
    assert nucleic.client.undo_rewind("one").files == ["README.md"]
    assert nucleic.show(one).conflicts == ["two"]


@pytest.mark.long
def test_a_turn_that_is_running_or_was_killed_can_be_seen_and_is_kept_by_a_rewind(nucleic):
    gate = nucleic.gate()
    session = nucleic.run(f"WRITE: half.txt done\nHOLD: {gate}", approve="edits")
    nucleic.until_holding(gate)

    def of_turn_one():
        return [file.path for file in nucleic.client.diff(session.id, turn=1).files]

    assert of_turn_one() == ["half.txt"]
    assert "is running" in nucleic.cli("rewind", session.id, "--turn", "0", code=5).stderr
    nucleic.client.kill(session.id)
    assert nucleic.client.rewind(session.id, 0).files == ["half.txt"]
    gate.touch()
    nucleic.client.resume(session.id)
    nucleic.settle(session)
    assert of_turn_one() == ["half.txt"]
