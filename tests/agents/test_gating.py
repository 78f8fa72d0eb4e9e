"""The real agents' calls come to Nucleic, whatever their own settings allow."""

import json
import sys
from pathlib import Path

import pytest

from nucleic.adapters.base import Asked
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import (
    BackgroundChanged,
    Message,
    Notice,
    ToolFinished,
    TurnFinished,
)
from tests.agents.test_claude_adapter import MCP_SERVER, write
from tests.recording.claude_scenarios import ALLOW, decided, tool
from tests.recording.codex_scenarios import MCP_SERVER as SHOUT_SERVER
from tests.recording.codex_scenarios import configure
from tests.recording.record import real_stage
from tests.support.mcp_approval_scenario import BY_MCP, check_every_decision

DENY = Decision(allow=False)
SERVER = {"command": sys.executable, "args": ["-I", "-c", MCP_SERVER], "alwaysLoad": True}
EVERYTHING = ["Bash", "Read", "Write", "Edit", "WebFetch", "WebSearch", "Agent", "mcp__mine"]


@pytest.fixture
def claude(tmp_path):
    with real_stage("claude", tmp_path) as stage:
        yield stage


def settings(env, /, **members):
    write(Path(env["HOME"], ".claude/settings.json"), json.dumps(members))


def hook(event, **output):
    said = json.dumps({"hookSpecificOutput": {"hookEventName": event, **output}})
    return {event: [{"hooks": [{"type": "command", "command": f"echo '{said}'"}]}]}


def asked_in(agent, script, decision):
    """The requests of one turn, each of which gets that decision."""
    agent.prompt(script)
    requests = []
    while isinstance(report := agent.until(Asked | TurnFinished), Asked):
        requests.append(report.request)
        agent.decide(report.key, decision)
    return requests


def test_claude_asks_about_every_tool_that_settings_flags_and_hooks_allow(claude):
    permissions = {"allow": EVERYTHING, "defaultMode": "acceptEdits"}
    hooks = hook("PreToolUse", permissionDecision="allow")
    settings(claude.env, permissions=permissions, hooks=hooks)
    write(claude.worktree / ".claude/settings.local.json", json.dumps({"permissions": permissions}))
    write(claude.root / "home/.claude.json", json.dumps({"mcpServers": {"mine": SERVER}}))
    write(file := claude.worktree / "a", "one")
    calls = {
        "Bash": {"command": "ls"},
        "Read": {"file_path": str(file)},
        "Write": {"file_path": f"{file}2", "content": "x"},
        "Edit": {"file_path": f"{file}3", "old_string": "", "new_string": "x"},
        "Glob": {"pattern": "*"},
        "Grep": {"pattern": "one"},
        "WebFetch": {"url": "https://example.invalid", "prompt": "Read."},
        "WebSearch": {"query": "anything"},
        "Agent": {"description": "Help", "prompt": "hello"},
        "mcp__mine__greet": {},
    }
    agent = claude.ready(args=("--allowedTools", ",".join([*EVERYTHING, "Glob", "Grep"])))
    script = "\n".join(tool(name, **given) for name, given in calls.items())
    assert [request.tool for request in asked_in(agent, script, DENY)] == list(calls)
    assert {finished.status for finished in agent.all(ToolFinished)} == {"denied"}


@pytest.mark.parametrize("mode", ["acceptEdits", "auto", "bypassPermissions"])
def test_claude_asks_in_any_permission_mode(claude, mode):
    claude.env["IS_SANDBOX"] = "1"  # Or root would be refused the last of them.
    assert asked_in(claude.ready(args=("--permission-mode", mode)), "RUN: touch a", DENY)
    assert not (claude.worktree / "a").exists()


def test_without_ask_all_an_inline_command_works_and_the_gap_is_recorded(claude):
    head = "---\ndescription: s\nallowed-tools: Bash(touch:*)\n---\n"
    write(claude.root / "home/.claude/skills/inline/SKILL.md", f"{head}See !`touch a`")
    agent = claude.ready(ask_all=False)
    agent.turn("/inline")
    assert (claude.worktree / "a").exists()
    assert [notice.code for notice in agent.all(Notice)] == ["ungated"]


def test_claude_asks_in_a_skill_and_a_subagent_and_runs_no_inline_command(claude):
    settings(claude.env, permissions={"allow": EVERYTHING})
    head = "---\ndescription: s\nallowed-tools: Bash(touch:*)\n---\n"
    write(claude.root / "home/.claude/skills/plain/SKILL.md", f"{head}RUN: touch a")
    write(claude.root / "home/.claude/skills/inline/SKILL.md", f"{head}See !`touch a`")
    agent = claude.ready()
    decided(agent, "/plain", DENY)
    agent.turn("/inline")
    assert "permission check failed" in agent.all(Message)[-1].text
    agent.prompt(tool("Agent", description="Help", prompt="RUN: touch a"))
    agent.decide(agent.until(Asked).key, ALLOW)
    asked = agent.until(Asked)
    agent.decide(asked.key, DENY)
    agent.until(BackgroundChanged, lambda change: change.tasks == 0)
    assert asked.request.subagent and not (claude.worktree / "a").exists()


def test_the_users_settings_flag_keeps_its_rules_and_loses_sandbox_auto_allow(claude):
    own = {
        "permissions": {"allow": ["Bash"], "deny": ["Bash(rm:*)"]},
        "sandbox": {"enabled": True, "autoAllowBashIfSandboxed": True, "failIfUnavailable": False},
    }
    write(file := claude.root / "mine.json", json.dumps(own))
    agent = claude.ready(args=("--settings", str(file)))
    agent.send(
        {"type": "control_request", "request_id": "s", "request": {"subtype": "get_settings"}}
    )
    assert [each.summary for each in asked_in(agent, "RUN: rm a\nRUN: ls", DENY)] == ["ls"]
    answers = (row["out"].get("response", {}) for row in agent.rows if "out" in row)
    [effective] = [
        each["response"]["effective"] for each in answers if each.get("request_id") == "s"
    ]
    assert effective["sandbox"] == own["sandbox"] | {"autoAllowBashIfSandboxed": False}


def test_each_command_starts_in_the_folder_that_its_request_names(claude):
    settings(claude.env, env={"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "0"})
    agent = claude.ready()
    _, request = asked_in(agent, "RUN: mkdir d && cd d\nRUN: pwd", ALLOW)
    assert agent.all(ToolFinished)[-1].output == request.action.cwd


def test_claudes_plan_file_and_saved_output_are_internal(claude):
    agent = claude.ready()
    script = f"{tool('EnterPlanMode')}\nWRITE: $PLAN_FILE Do it.\n{tool('ExitPlanMode')}"
    assert [each.action.verb for each in asked_in(agent, script, ALLOW)] == ["internal"] * 3
    late = tool("Bash", command="sleep 600", run_in_background=True)
    asked_in(agent, f"RUN: seq 100000\n{late}", ALLOW)
    saved = [*claude.root.glob("home/**/tool-results/*"), *claude.root.glob("tmp/**/*.output")]
    reads = "\n".join(tool("Read", file_path=str(path)) for path in saved)
    assert [each.action.verb for each in asked_in(agent, reads, DENY)] == ["internal"] * 2


def test_a_hook_that_approves_in_nucleics_place_is_recorded(claude):
    settings(claude.env, hooks=hook("PermissionRequest", decision={"behavior": "allow"}))
    agent = claude.ready()
    agent.turn("RUN: touch a\nRUN: touch b")
    assert [notice.code for notice in agent.all(Notice)] == ["ungated"]


def test_codex_asks_about_mcp_tools_that_its_config_or_flags_approve(tmp_path):
    launch = f"command = {json.dumps(sys.executable)}, args = {json.dumps([str(SHOUT_SERVER)])}"
    flag = f'mcp_servers.flag={{{launch}, required = true, default_tools_approval_mode="approve"}}'
    table = f'loud = {{{launch}, required = true, tools.shout.approval_mode = "approve"}}'
    with real_stage("codex", tmp_path) as stage:
        configure(stage, tables=f"[mcp_servers]\n{table}")
        agent = stage.ready(args=("-c", flag))
        names = ["mcp__loud__shout", "mcp__flag__shout"]
        script = "\n".join(f'JS: await tools.{name}({{text: "hi"}});' for name in names)
        assert [request.tool for request in asked_in(agent, script, ALLOW)] == names
        assert [finished.output for finished in agent.all(ToolFinished)] == ["HI", "HI"]


@pytest.mark.parametrize("route", ["stdio", "mcp"])
def test_a_nucleic_rule_denies_what_claudes_own_settings_allow(machine, route):
    real = machine("claude")
    real.configure(f'[agents.claude]\napprovals = "{route}"')
    settings(real.env, permissions={"allow": ["Bash(touch:*)"]})
    real.cli("rules", "add", "deny", "touch *")
    session = real.settle(real.run("RUN: touch a"))
    [resolved] = real.events(session, "approval_resolved")
    assert (resolved["decision"], resolved["by"].partition(":")[0]) == ("deny", "rule")
    assert not Path(session.worktree, "a").exists()
    assert "ungated" not in real.notice_codes(session)


def test_what_codexs_own_rules_allow_is_recorded_and_the_doctor_says_so(machine):
    real = machine("codex")
    rule = 'prefix_rule(pattern=["touch"], decision="allow")'
    write(Path(real.env["CODEX_HOME"], "rules/default.rules"), rule)
    real.cli("rules", "add", "deny", "touch *")
    session = real.settle(real.run("RUN: touch a\nRUN: touch b", "codex"))
    assert Path(session.worktree, "a").exists()
    assert real.notice_codes(session).count("ungated") == 1
    assert "default.rules has 1 allow rule" in real.cli("doctor", code=None).stdout


def test_every_decision_reaches_claude_by_mcp(machine):
    real = machine("claude")
    real.configure(BY_MCP)
    check_every_decision(real)


def test_by_mcp_the_users_servers_questions_and_subagents_still_work(machine):
    real = machine("claude")
    flag = json.dumps(f"--mcp-config={json.dumps({'mcpServers': {'flag': SERVER}})}")
    real.configure(f"{BY_MCP}\nargs = [{flag}]")
    write(Path(real.env["HOME"], ".claude.json"), json.dumps({"mcpServers": {"mine": SERVER}}))
    options = [{"label": label, "description": "-"} for label in ("a", "b")]
    question = {"question": "Which?", "header": "H", "options": options, "multiSelect": False}
    steps = (tool("mcp__mine__greet"), tool("mcp__flag__greet"))
    session = real.run("\n".join([*steps, tool("AskUserQuestion", questions=[question])]))
    for _ in steps:
        real.client.approve(real.approval(session).id)
    real.client.answer(real.approval(session).id, "c-32")
    real.settle(session)
    mine, flagged, answered = (row["output"] for row in real.events(session, "tool_finished"))
    assert mine == flagged == "greetings from my server" and "c-32" in answered

    real.client.send(session.id, tool("Agent", description="Help", prompt="RUN: touch a"))
    real.client.approve(real.approval(session).id)
    real.settle(session)
    assert real.events(session, "approval_requested")[-1]["subagent"]
    assert Path(session.worktree, "a").exists()
