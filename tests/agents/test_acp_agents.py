"""Real Gemini CLI and opencode on a scripted model: gating, plans, logins and a whole session."""

import json
from pathlib import Path

import pytest

from nucleic.adapters.base import Asked, Unusable
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import Message, Raw, TurnFinished, Usage
from tests.recording.acp_scenarios import decided
from tests.recording.record import real_stage
from tests.support.real_agents import GEMINI_SETTINGS

ALLOW, DENY = Decision(allow=True), Decision(allow=False)
both = pytest.mark.parametrize("name", ["gemini", "opencode"])


@pytest.fixture
def gemini(tmp_path):
    with real_stage("gemini", tmp_path) as stage:
        yield stage


@pytest.fixture
def opencode(tmp_path):
    with real_stage("opencode", tmp_path) as stage:
        yield stage


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def made(stage):
    return sorted(path.name for path in stage.worktree.glob("*.txt"))


def asked(agent):
    actions = [each.request.action for each in agent.all(Asked)]
    return [each.command or each.verb for each in actions]


@both
def test_a_session_is_asked_about_and_resumes_after_a_crash_with_nothing_doubled(machine, name):
    real = machine(name)
    session = real.run("RUN: touch heliotrope.txt\nWRITE: denied.txt x", agent=name)
    real.client.approve(real.approval(session).id)
    real.client.deny(real.approval(session).id)
    first = real.settle(session)
    assert [path.name for path in Path(session.worktree).glob("*.txt")] == ["heliotrope.txt"]

    real.signal(first.agent_pid)
    real.until(session, lambda now: now.agent_pid not in (None, first.agent_pid))
    assert "heliotrope" in real.ask(session, "RECALL:")
    now = real.show(session)
    assert now.native_id == first.native_id
    counts = [len(real.events(session, kind)) for kind in ("message", "tool_started", "raw")]
    assert counts == [2, 2, 0]
    assert (now.tokens_in, now.tokens_out) == (400, 40)
    assert now.cost_usd == (pytest.approx(0.0008) if name == "opencode" else None)


def test_gemini_asks_whatever_its_settings_allow_and_keeps_the_users_denials(gemini):
    own, lax = gemini.root / "home/.gemini", {"tools": {"allowed": ["run_shell_command"]}}
    write(own / "settings.json", GEMINI_SETTINGS | lax)
    write(gemini.worktree / ".gemini/settings.json", {"tools": {"allowed": ["write_file"]}})
    rule = 'toolName = "run_shell_command"\ncommandPrefix = "mkdir"\ndecision = "deny"'
    write(own / "policies/mine.toml", f"[[rule]]\n{rule}\npriority = 10\n")
    agent = gemini.ready(args=("--skip-trust", "--yolo"), model="gemini-2.5-pro")
    inside = json.dumps({"command": "touch b.txt", "dir_path": ".gemini"})
    script = f"RUN: mkdir no.txt\nRUN: ls\nWRITE: a.txt x\nCALL: run_shell_command {inside}"
    decided(agent, script, DENY, DENY, ALLOW)
    assert (asked(agent), made(gemini)) == (["ls", "edit", "touch b.txt"], [])
    assert Path(agent.all(Asked)[-1].request.action.cwd, "b.txt").exists()


def test_opencode_asks_once_whatever_its_settings_say_and_keeps_their_denials(opencode):
    rules = {"bash": {"*": "allow", "mkdir *": "deny"}, "edit": "ask"}
    write(opencode.worktree / "opencode.json", {"agent": {"build": {"permission": rules}}})
    agent = opencode.ready(model="mock/large")
    script = "RUN: mkdir no.txt\nWRITE: a.txt x\nRUN: touch b.txt\nRESULT:"
    decided(agent, script, ALLOW, ALLOW, Decision(allow=False, message="Too late."))
    assert (asked(agent), made(opencode)) == (["mkdir no.txt", "edit", "touch b.txt"], ["a.txt"])
    assert "Too late." in agent.all(Message)[-1].text


def test_the_calls_and_tokens_of_an_opencode_subagent_come_to_us(opencode):
    write(opencode.worktree / "opencode.json", {"permission": {"bash": "ask"}})
    steps = "RUN: touch a.txt\nRUN: touch b.txt"
    task = json.dumps({"description": "Help", "prompt": steps, "subagent_type": "general"})
    agent = opencode.ready()
    assert decided(agent, f"CALL: task {task}", ALLOW, ALLOW, DENY).outcome == "completed"
    assert [bool(each.request.subagent) for each in agent.all(Asked)] == [False, True, True]
    assert (made(opencode), agent.all(Raw)) == (["a.txt"], [])
    assert sum(each.tokens_in for each in agent.all(Usage)) == 500


def test_opencode_without_the_plugin_is_never_given_a_prompt(opencode):
    assert "--pure" in opencode.launch(args=("--pure",)).until(Unusable).fix


@both
def test_nothing_is_written_until_the_plan_is_allowed(request, name):
    stage = request.getfixturevalue(name)
    agent = stage.ready(plan=True)
    agent.prompt("WRITE: early.txt x\nSAY: The plan.")
    while (put := agent.until(Asked)).request.approval_kind != "plan":
        agent.decide(put.key, ALLOW)
    assert (put.request.plan, made(stage)) == ("The plan.", [])
    agent.decide(put.key, ALLOW)
    agent.until(TurnFinished)
    decided(agent, "WRITE: late.txt x", ALLOW)
    assert made(stage) == ["late.txt"]


def test_a_plan_that_gemini_puts_forward_itself_is_a_plan(gemini):
    agent = gemini.ready(plan=True)
    script = 'WRITE: plan.md Steps\nCALL: exit_plan_mode {"plan_filename": "plan.md"}'
    agent.prompt(f"{script}\nWRITE: late.txt x")
    for _ in range(3):
        agent.decide(agent.until(Asked).key, ALLOW)
    assert agent.until(TurnFinished).outcome == "completed"
    assert [each.request.approval_kind for each in agent.all(Asked)] == ["tool", "plan", "tool"]
    assert asked(agent)[0] == "internal"
    assert agent.all(Asked)[1].request.plan == "Steps\n"
    assert made(gemini) == ["late.txt"]


def test_gemini_without_a_login_says_how_to_get_one(gemini):
    del gemini.env["GEMINI_API_KEY"], gemini.env["GOOGLE_GEMINI_BASE_URL"]
    assert "GEMINI_API_KEY" in gemini.launch().until(Unusable).fix
