"""One policy for every agent, through real workers."""

import json
from pathlib import Path

import pytest

from tests.support.harness import SCRIPTS


def decisions(nucleic, session):
    return [(row["decision"], row["by"]) for row in nucleic.events(session, "approval_resolved")]


def test_the_default_mode_allows_edits_and_an_unwatched_run_is_denied_the_rest(nucleic, agent):
    (nucleic.home / "config.toml").unlink()
    settings = Path(nucleic.env["HOME"], ".claude", "settings.json")
    settings.parent.mkdir()
    settings.write_text('{"permissions": {"allow": ["Bash(make *)"]}}')
    script = "RUN: ls\nWRITE: a text\nWRITE: ../b text\nRUN: rm a\nASK: Which? | x | y"
    done = nucleic.cli("run", script, "--agent", agent, "--on-ask", "deny")
    assert done.stdout == "done\n"
    assert "nucleic rules import claude" in done.stderr
    [session] = nucleic.client.sessions()
    assert decisions(nucleic, session) == [("allow", "mode:edits")] * 2 + [("deny", "on-ask")] * 3
    risks = [row["risk"] for row in nucleic.events(session, "approval_requested")]
    assert risks[:4] == ["read_only", "edit", "outside", "destructive"]
    assert Path(session.worktree, "a").exists()
    assert not Path(session.worktree, "..", "b").exists()


@pytest.mark.long
def test_always_shows_its_rule_settles_the_like_and_outlasts_a_restart(nucleic):
    first = nucleic.run("RUN: touch a\nRUN: rm a", "claude")
    second = nucleic.run("RUN: touch b", "codex")
    request = nucleic.approval(first)
    nucleic.approval(second)
    assert "allow 'touch *'" in nucleic.cli("approve", request.id, "--always").stdout
    assert nucleic.show(second).status != "waiting"
    [rule] = nucleic.json("rules", "ls")
    nucleic.settle(second)
    assert decisions(nucleic, second) == [("allow", f"rule:{rule['id']}")]
    assert nucleic.approval(first).risk == "destructive"

    nucleic.cli("rules", "add", "deny", "rm *", "--session", first.name)
    nucleic.settle(first)
    assert Path(first.worktree, "a").exists()
    nucleic.client.stop_service()
    nucleic.client.send(second.id, "RUN: touch c\nRUN: rm b")
    assert nucleic.approval(second).command == "rm b"
    checked = nucleic.json("rules", "check", "touch x && ls")
    assert (checked["risk"], checked["decision"], checked["rule"]) == ("edit", "allow", "touch *")


@pytest.mark.long
def test_set_changes_a_live_session_and_a_plan_holds_edits_back(nucleic, agent):
    session = nucleic.run("RUN: touch early\nPLAN: Do it.", agent, plan=True, approve="edits")
    early = nucleic.approval(session)
    assert early.risk == "edit"
    nucleic.client.deny(early.id)
    plan = nucleic.approval(session)
    assert (plan.kind, plan.plan) == ("plan", "Do it.")
    nucleic.client.approve(plan.id)
    before = nucleic.settle(session)
    assert not before.planning

    nucleic.client.configure(session.id, model="another")
    nucleic.client.send(session.id, "RUN: touch late\nRUN: git commit --allow-empty -m x")
    assert nucleic.approval(session).risk == "execute"
    assert nucleic.json("set", session.name, "--approve", "auto")["status"] != "waiting"
    after = nucleic.settle(session)
    assert decisions(nucleic, session)[2:] == [("allow", "mode:edits"), ("allow", "mode:auto")]
    assert (after.native_id, after.restarts, after.model) == (before.native_id, 0, "another")
    assert after.agent_pid != before.agent_pid


@pytest.mark.long
def test_while_the_rules_are_broken_nothing_is_allowed_unasked(nucleic):
    session = nucleic.settle(nucleic.run("hello", approve="auto"))
    (nucleic.home / "rules.toml").write_text("[[rules]]\nefect = 'deny'")
    nucleic.client.send(session.id, "RUN: ls")
    nucleic.approval(session)
    assert "bad_rules" in nucleic.notice_codes(session)
    assert "rules.toml" in nucleic.cli("run", "hello", code=1).stderr
    assert "rules.toml" in nucleic.cli("doctor", code=1).stdout


@pytest.mark.long
def test_an_agent_cannot_widen_its_own_rights_by_accident(nucleic):
    other = nucleic.run("RUN: rm README.md")
    request = nucleic.approval(other)
    command = f"{SCRIPTS}/nucleic --json"
    attempts = [
        f"env -u NUCLEIC_AGENT {command} approve {request.id}",
        f"{command} rules add allow 'rm *'",
        f"{command} set {other.id} --approve auto",
        f"{command} run hello -d --approve auto",
        f"{command} run hello -d -- --dangerously-skip-permissions",
        f"{command} run hello -d --name child",
    ]
    session = nucleic.run("RUN: (" + "; ".join(attempts) + ") 2> errors", approve="edits")
    nucleic.client.approve(nucleic.approval(session).id)
    nucleic.settle(session)
    errors = Path(session.worktree, "errors").read_text().splitlines()
    assert [json.loads(line)["error"]["code"] for line in errors] == ["inside_agent"] * 5
    assert nucleic.client.approvals(other.id) == [request]
    assert nucleic.client.rules(everything=True) == []
    assert nucleic.client.session("child").repo == str(nucleic.repo)
