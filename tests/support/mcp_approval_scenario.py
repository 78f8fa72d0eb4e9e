"""What the MCP approval route promises, for the stand-in and the real Claude Code alike."""

import json
from pathlib import Path

import psutil

BY_MCP = '[agents.claude]\napprovals = "mcp"'


def listening(pid):
    return [each.laddr for each in psutil.Process(pid).net_connections() if each.status == "LISTEN"]


def check_every_decision(nucleic):
    session = nucleic.run("RUN: touch allowed\nRUN: touch original\nRUN: touch denied")
    nucleic.client.approve(nucleic.approval(session).id)
    changed = json.dumps({"command": "touch changed"})
    nucleic.cli("approve", nucleic.approval(session).id, "--input", changed)
    nucleic.client.deny(nucleic.approval(session).id, message="Not that.")
    [(host, _)] = listening(nucleic.settle(session).worker_pid)
    assert host == "127.0.0.1"

    nucleic.client.send(session.id, "RUN: touch stopped\nRUN: touch later")
    nucleic.client.deny(nucleic.approval(session).id, stop=True)
    assert nucleic.until_event(session, "turn_finished", 2)["outcome"] == "interrupted"

    nucleic.client.send(session.id, "RUN: touch interrupted")
    nucleic.approval(session)
    nucleic.client.interrupt(session.id)
    assert nucleic.until_event(session, "turn_finished", 3)["outcome"] == "interrupted"
    assert nucleic.client.approvals(session.id) == []

    nucleic.client.send(session.id, "RUN: touch orphaned")
    nucleic.approval(session)
    nucleic.signal(nucleic.show(session).worker_pid)
    nucleic.until_event(session, "agent_ready", 2)
    nucleic.settle(session)
    nucleic.client.send(session.id, "RUN: touch recovered")
    nucleic.client.approve(nucleic.approval(session).id)
    nucleic.settle(session)

    made = {path.name for path in Path(session.worktree).iterdir() if path.stat().st_size == 0}
    assert made == {"allowed", "changed", "recovered"}
    decisions = [row["decision"] for row in nucleic.events(session, "approval_resolved")]
    assert decisions == ["allow", "allow", "deny", "deny", "abandoned", "abandoned", "allow"]
    assert nucleic.events(session, "raw") == []
    assert not {"ungated", "agent_crashed"} & set(nucleic.notice_codes(session))
    return session
