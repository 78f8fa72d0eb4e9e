"""The logs and crash reports of real sessions."""

import json
import stat

import pytest

from tests.support.waiting import until

SCRIPT = "SAY: {0}-prompt\nWRITE: {0}-file.txt x\nRUN: printf '%s-output' {0} \nSTDERR: 40"


def lines_of(nucleic, session):
    text = (nucleic.home / "logs" / f"session-{session.id}.log").read_text()
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.long
def test_logs_explain_a_session_and_show_content_only_where_it_is_verbose(nucleic):
    client = nucleic.client_with(NUCLEIC_NOTE="planted-note", ANTHROPIC_API_KEY="planted-key")
    quiet, loud = (
        client.run(SCRIPT.format(word), repo=nucleic.repo, approve="auto", verbose=word == "loud")
        for word in ("quiet", "loud")
    )
    nucleic.signal(nucleic.settle(loud).worker_pid)
    nucleic.until(loud, lambda now: now.restarts == 1 and not now.busy)
    assert not (nucleic.home / "reports").exists()

    nucleic.configure("crash_reports = true")
    nucleic.signal(nucleic.settle(quiet).worker_pid)
    until(lambda: list(nucleic.home.glob("reports/crash-*.json")), "a crash report")
    nucleic.until(quiet, lambda now: now.restarts == 1 and not now.busy)
    assert [result.outcome for result in client.merge(quiet.id, loud.id)] == ["landed"] * 2
    client.remove(quiet.id)
    nucleic.cli("set", loud.id, "--verbose", "off")
    nucleic.ask(loud, "SAY: afterwards")
    report = nucleic.json("report")

    lines = lines_of(nucleic, quiet)
    assert all(line["session"] == quiet.id and line["seq"] > 0 for line in lines)
    assert {(line["category"], line["happening"]) for line in lines} >= {
        ("session", "session_started"),
        ("adapter.claude", "tool_finished"),
        ("approval", "approval_resolved"),
        ("session", "turn_finished"),
        ("process", "worker_started"),
        ("worktree", "landed"),
        ("worktree", "merge_finished"),
        ("worktree", "session_archived"),
    }
    [crash] = report["crashes"]
    assert (crash["ending"], crash["exit_code"]) == ("no_farewell", -9)
    assert crash["session"]["id"] == quiet.id and crash["session"]["last_event"]["kind"]
    assert crash["session"]["agent_version"] and len(report["sessions"]) == 2

    files = {f: f.read_text() for p in ("logs/*.log", "reports/*") for f in nucleic.home.glob(p)}
    key = nucleic.home / "logs" / "hash.key"
    assert {stat.S_IMODE(file.stat().st_mode) for file in (*files, key)} == {0o600}
    shown = files.pop(nucleic.home / "logs" / f"session-{loud.id}.log")
    for text in ("loud-prompt", "loud-file.txt", "loud-output", "planted-note", str(nucleic.repo)):
        assert text in shown
    [stderr] = [line for line in lines_of(nucleic, loud) if line["happening"] == "agent_stderr"]
    assert len(stderr["private"]["text"]) == 40
    assert "planted-key" not in shown and "afterwards" not in shown
    for text in ("quiet", "loud", "planted", str(nucleic.root)):
        assert text not in "".join(files.values())
