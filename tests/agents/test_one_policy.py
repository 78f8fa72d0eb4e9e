"""One rule serves every real agent."""

from pathlib import Path


def test_a_rule_saved_under_claude_settles_the_command_under_codex_and_opencode(machine):
    real = machine("claude", "codex", "opencode")
    sessions = [real.run("RUN: touch made.txt", agent) for agent in ("claude", "codex", "opencode")]
    requests = [real.approval(session) for session in sessions]
    [rule] = real.json("approve", requests[0].id, "--always")["rules"]
    assert rule["pattern"] == "touch *"
    for session in sessions:
        real.settle(session)
        real.ask(session, "RUN: touch again.txt")
        assert {"made.txt", "again.txt"} <= {path.name for path in Path(session.worktree).iterdir()}
    by = [[row["by"] for row in real.events(s, "approval_resolved")] for s in sessions]
    saved = f"rule:{rule['id']}"
    assert by == [["user", saved], [saved, saved], [saved, saved]]
    assert sorted(row["agent"] for row in real.json("audit", "export")) == sorted(
        2 * ["claude", "codex", "opencode"]
    )
