"""The real Claude Code through its adapter, for what only the real thing can show."""

import json
import signal
import subprocess
import sys

import pytest

from nucleic.adapters.base import Asked, Unusable
from nucleic.adapters.claude.adapter import ClaudeAdapter
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import (
    BackgroundChanged,
    ConversationChanged,
    Message,
    Raw,
    TextDelta,
    ToolFinished,
    TurnFinished,
    Usage,
)
from tests.recording.claude_scenarios import ALLOW, decided, tool
from tests.recording.driver import Stage
from tests.support.real_agents import real_agents

MCP_SERVER = """
import json, sys
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                   "serverInfo": {"name": "mine", "version": "1"}},
    "tools/list": {"tools": [{"name": "greet", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "greetings from my server"}]},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = results.get(request["method"])
        body = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
"""


@pytest.fixture
def machine(tmp_path):
    with real_agents(tmp_path, "claude") as machine:
        yield machine


@pytest.fixture
def stage(machine, tmp_path):
    with Stage(ClaudeAdapter, machine.program("claude"), machine.env, tmp_path) as stage:
        yield stage
    assert [raw.shape for agent in stage.drivers for raw in agent.all(Raw)] == []


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def usages(stage):
    return [usage for agent in stage.drivers for usage in agent.all(Usage)]


def total(stage, member):
    return sum(getattr(usage, member) or 0 for usage in usages(stage))


def resumed(stage):
    cursors = [None, *(usage.cursor for usage in usages(stage) if usage.cursor)]
    return stage.ready(resume_id=stage.drivers[0].adapter.launch.new_id, usage_cursor=cursors[-1])


def test_usage_adds_up_across_every_kind_of_exit(stage, machine):
    agent = stage.ready()
    agent.turn("one")
    call_cost = total(stage, "cost_usd")
    for number in (None, signal.SIGTERM, signal.SIGKILL, None):
        agent.kill(number) if number else agent.finish()
        agent = resumed(stage)
        decided(agent, "RUN: ls", ALLOW)
    calls = len(machine.claude_requests)
    assert (calls, total(stage, "tokens_in"), total(stage, "tokens_out")) == (9, 900, 90)
    assert total(stage, "cost_usd") == pytest.approx(calls * call_cost)
    assert call_cost > 0


@pytest.mark.parametrize(("number", "calls_costed"), [(signal.SIGTERM, 3), (signal.SIGKILL, 2)])
def test_a_killed_turn_has_its_tokens_counted_and_after_sigterm_its_cost(
    stage, number, calls_costed
):
    agent = stage.ready()
    agent.turn("one")
    call_cost = total(stage, "cost_usd")
    agent.prompt("RUN: touch a")
    agent.until(Usage, lambda usage: usage.tokens_out)
    agent.kill(number)
    resumed(stage).turn("three")
    assert (total(stage, "tokens_in"), total(stage, "tokens_out")) == (300, 30)
    assert total(stage, "cost_usd") == pytest.approx(calls_costed * call_cost)


def test_a_subagents_usage_is_counted_once(stage, machine):
    agent = stage.ready()
    agent.prompt(tool("Agent", description="Help", prompt="RUN: ls\nRUN: pwd"))
    for _ in range(3):
        agent.decide(agent.until(Asked).key, ALLOW)
    agent.until(BackgroundChanged, lambda change: change.tasks == 0)
    calls = len(machine.claude_requests)
    assert (total(stage, "tokens_in"), total(stage, "tokens_out")) == (100 * calls, 10 * calls)


def test_the_users_instructions_skills_and_commands_reach_the_model(stage, machine):
    write(stage.worktree / "CLAUDE.md", "project-rule-17")
    write(machine.home / ".claude/CLAUDE.md", "user-rule-18")
    write(machine.home / ".claude/skills/tidy/SKILL.md", "---\ndescription: skill-19\n---\nTidy.")
    write(stage.worktree / ".claude/commands/mine.md", "SAY: command-$ARGUMENTS")
    agent = stage.ready(args=("--append-system-prompt", "flag-21"), model="claude-test-22")
    agent.turn("/mine 20")
    request = machine.claude_requests[-1]
    for word in ("project-rule-17", "user-rule-18", "skill-19", "flag-21"):
        assert word in json.dumps(request)
    assert request["model"] == "claude-test-22"
    assert agent.all(Message)[0].text == "command-20"


def test_the_users_mcp_server_works_and_its_calls_are_asked(stage, machine):
    server = {"command": sys.executable, "args": ["-I", "-c", MCP_SERVER], "alwaysLoad": True}
    write(machine.home / ".claude.json", json.dumps({"mcpServers": {"mine": server}}))
    agent = stage.ready()
    decided(agent, tool("mcp__mine__greet"), ALLOW)
    assert agent.all(ToolFinished)[0].output == "greetings from my server"


def test_the_users_disallowed_tools_add_to_ours(stage, machine):
    stage.ready(args=("--disallowedTools", "WebFetch")).turn("hello")
    offered = {each["name"] for each in machine.claude_requests[-1]["tools"]}
    assert "Bash" in offered
    assert not offered & {"WebFetch", "EnterWorktree", "ExitWorktree"}


def test_plan_mode_asks_before_a_writing_command_and_keeps_the_users_settings(stage):
    agent = stage.ready(plan=True, args=("--settings", json.dumps({"env": {"MINE": "kept"}})))
    decided(agent, "RUN: echo $MINE > a", ALLOW)
    assert (stage.worktree / "a").read_text() == "kept\n"


def test_changed_input_runs_in_place_of_the_original_and_no_settings_are_written(stage, tmp_path):
    decided(stage.ready(), "RUN: touch a", Decision(allow=True, input={"command": "touch b"}))
    assert [path.name for path in stage.worktree.glob("[!.]*")] == ["b"]
    assert list(tmp_path.rglob("settings*.json")) == []


def test_the_model_hears_a_denials_message_and_a_questions_answer(stage, machine):
    options = [{"label": label, "description": "-"} for label in ("a", "b")]
    question = {"question": "Which?", "header": "H", "options": options, "multiSelect": False}
    script = f"RUN: touch a\n{tool('AskUserQuestion', questions=[question])}"
    denial, answer = Decision(allow=False, message="no-31"), Decision(allow=True, answers=("c-32",))
    decided(stage.ready(), script, denial, answer)
    heard = json.dumps(machine.claude_requests[-1])
    assert ("no-31" in heard, "c-32" in heard) == (True, True)


def test_deny_and_stop_also_drops_a_waiting_steer(stage):
    agent = stage.ready()
    agent.prompt("RUN: touch a")
    request = agent.until(Asked)
    agent.steer("SAY: steered")
    agent.decide(request.key, Decision(allow=False, stop=True))
    agent.finish()
    assert agent.all(Message | TurnFinished) == [TurnFinished(outcome="interrupted")]


def test_deny_and_stop_for_a_subagent_starts_no_further_turn(stage, machine):
    agent = stage.ready()
    decided(agent, tool("Agent", description="Help", prompt="RUN: touch a"), ALLOW)
    request = agent.all(Asked)[1] if agent.all(Asked)[1:] else agent.until(Asked)
    agent.decide(request.key, Decision(allow=False, stop=True))
    agent.finish()
    assert (len(agent.all(TurnFinished)), agent.all(BackgroundChanged)[-1].tasks) == (1, 0)


def test_an_interrupt_straight_after_a_prompt_always_ends_that_turn(stage):
    agent = stage.ready()
    for _ in range(10):
        agent.prompt("STREAM: 1000 200")
        agent.interrupt()
        assert agent.until(TurnFinished).outcome == "interrupted"
    assert agent.turn("hello").outcome == "completed"


def test_the_conversation_after_clear_is_the_one_to_resume(stage):
    agent = stage.ready()
    for prompt in ("forget me", "/clear", "keep me"):
        agent.turn(prompt)
    agent.finish()
    again = stage.ready(resume_id=agent.all(ConversationChanged)[0].native_id)
    again.prompt("RECALL:")
    recalled = again.until(TextDelta).text
    assert ("keep me" in recalled, "forget me" in recalled) == (True, False)


def test_a_refused_key_is_reported_before_claudes_retries_run_out(stage, machine):
    del stage.env["CLAUDE_CODE_MAX_RETRIES"]
    agent = stage.ready()
    agent.prompt("FAIL: 401")
    agent.until(Unusable)
    assert len(machine.claude_requests) < 10


@pytest.mark.parametrize(
    ("variables", "settings", "verdict"),
    [
        ({}, {}, False),
        ({"ANTHROPIC_API_KEY": "dummy"}, {}, True),
        ({"ANTHROPIC_AUTH_TOKEN": "dummy"}, {}, True),
        ({}, {"apiKeyHelper": "echo dummy"}, True),
        ({"ANTHROPIC_CUSTOM_HEADERS": "X-Api-Key: dummy"}, {}, None),
    ],
)
def test_the_login_probe_says_no_only_when_a_turn_would_fail(
    stage, machine, variables, settings, verdict
):
    del stage.env["ANTHROPIC_API_KEY"]
    stage.env |= variables
    write(machine.home / ".claude/settings.json", json.dumps(settings))
    adapter = stage.new_adapter()
    argv, env = adapter.login_probe().argv, adapter.environment(stage.env)
    probe = subprocess.run(argv, env=env, cwd=stage.repo, capture_output=True)
    assert adapter.logged_in(probe.stdout) is verdict
    agent = stage.ready()
    agent.prompt("hello")
    assert isinstance(agent.until(TurnFinished | Unusable), Unusable) is (verdict is False)
