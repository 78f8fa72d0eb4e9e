"""fake-codex as a real process, through the production adapter, and with it the script engine."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from nucleic.adapters.base import Asked, ResumeRefused, Unusable, Withdrawn
from nucleic.adapters.codex.adapter import CodexAdapter
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import (
    BackgroundChanged,
    Message,
    Raw,
    TextDelta,
    ToolFinished,
    TurnFinished,
    Usage,
)
from tests.recording import codex_scenarios, fixture
from tests.recording.codex_scenarios import ALLOW, DENY, decided_turn
from tests.recording.driver import Stage
from tests.support.waiting import until

PROGRAM = (sys.executable, "-m", "nucleic.fake_clis.codex")


@pytest.fixture
def stage(tmp_path):
    env = {"PATH": os.defpath, "HOME": str(tmp_path), "NUCLEIC_FAKE_JOURNAL": str(tmp_path / "log")}
    with Stage(CodexAdapter, PROGRAM, env, tmp_path) as stage:
        yield stage


def journal(stage):
    lines = (line for path in stage.root.glob("log/*") for line in path.read_text().splitlines())
    return [json.loads(line) for line in lines]


def noted(stage, event):
    return [row for row in journal(stage) if row["event"] == event]


def files(stage):
    return sorted(path.name for path in stage.worktree.glob("[!.]*"))


def test_a_turn_streams_its_text_and_counts_its_usage(stage):
    stage.env["COLOUR"] = "red"
    agent = stage.ready()
    assert agent.turn("STREAM: 2 0\n> SAY: quoted\nENV: COLOUR\nENV: NO").outcome == "completed"
    assert [delta.text for delta in agent.all(TextDelta)][:2] == ["w0 ", "w1 "]
    assert agent.said() == ["w0 w1 ", "red", "unset", "done"]
    assert agent.tokens() == (400, 40)
    assert agent.finish() == 0


@pytest.mark.parametrize(
    ("decision", "made", "last_words"),
    [
        (ALLOW, ["a"], ["on", "done"]),
        (DENY, [], ["on", "done"]),
        (Decision(allow=False, message="SAY: told"), [], ["told", "done"]),
        (Decision(allow=False, stop=True), [], []),
    ],
)
def test_only_what_was_allowed_runs(stage, decision, made, last_words):
    agent = stage.ready()
    decided_turn(agent, "RUN: touch a\nSAY: on", decision)
    assert (files(stage), agent.said()) == (made, last_words)


def test_two_requests_are_answered_in_any_order_and_the_journal_tells_what_happened(stage):
    agent = stage.ready()
    agent.prompt("WRITE: a one\nALSO: RUN: touch b")
    first, second = agent.until(Asked), agent.until(Asked)
    agent.decide(second.key, ALLOW)
    agent.until(ToolFinished)
    agent.decide(first.key, DENY)
    agent.until(TurnFinished)
    assert files(stage) == ["b"]
    events = " ".join(row["event"] for row in journal(stage))
    assert events == "started prompt asked asked decision ran decision"
    assert noted(stage, "ran")[0]["call"] == second.request.tool_id


def test_an_interrupt_withdraws_a_request_and_ends_a_command(stage):
    agent = stage.ready()
    agent.prompt("RUN: exec sleep 600\nALSO: RUN: touch a")
    first, second = agent.until(Asked), agent.until(Asked)
    agent.decide(first.key, ALLOW)
    process = psutil.Process(agent.process.pid)
    until(process.children)
    agent.interrupt()
    assert agent.until(TurnFinished).outcome == "interrupted"
    assert (agent.all(Withdrawn), process.children()) == ([Withdrawn(second.key)], [])


def test_a_flood_can_be_interrupted(stage):
    agent = stage.ready()
    agent.prompt("STREAM: 100000000 0")
    agent.until(TextDelta)
    agent.interrupt()
    assert agent.until(Message).cut_off
    assert agent.until(TurnFinished).outcome == "interrupted"


def test_a_held_turn_goes_on_after_stdin_closes_and_the_fake_then_exits(stage):
    agent = stage.ready()
    agent.prompt("HOLD: go\nSAY: on")
    agent.process.stdin.close()
    until(lambda: noted(stage, "holding"))
    (stage.worktree / "go").touch()
    assert (agent.finish(), agent.said()) == (0, ["on", "done"])


def test_a_steer_replaces_the_rest_of_the_script(stage):
    agent = stage.ready()
    agent.prompt("HOLD: never\nSAY: old")
    agent.steer("SAY: new")
    agent.until(TurnFinished)
    assert agent.said() == ["new", "done"]


def test_a_question_is_answered_and_an_approved_plan_is_carried_out(stage):
    agent = stage.ready(plan=True)
    answer = Decision(allow=True, answers=("b",))
    decided_turn(agent, "ASK: Which? | a | b\nPLAN: Write.\nWRITE: a x", answer, ALLOW, ALLOW)
    kinds = [asked.request.approval_kind for asked in agent.all(Asked)]
    assert kinds == ["question", "plan", "tool"]
    assert (agent.said(), files(stage)) == (["You chose: b", "done"], ["a"])


def test_a_denied_plan_is_not_carried_out(stage):
    agent = stage.ready(plan=True)
    decided_turn(agent, "PLAN: Write.\nSAY: carried out", DENY)
    agent.turn("SAY: next")
    assert agent.said() == ["next", "done"]


def test_background_steps_run_in_order_after_the_turn(stage):
    agent = stage.ready()
    agent.turn("BACKGROUND: SAY: one\nBACKGROUND: WRITE: a x")
    agent.decide(agent.until(Asked).key, ALLOW)
    assert agent.until(BackgroundChanged).tasks == 0
    assert [each.text for each in agent.all(Message) if each.subagent] == ["one", "done"]
    assert files(stage) == ["a"]


def test_a_conversation_survives_a_kill_and_its_tokens_count_once(stage):
    first = stage.launch()
    native_id = first.ready().native_id
    first.turn("Hello.")
    first.kill()
    second = stage.ready(resume_id=native_id, usage_cursor=first.all(Usage)[-1].cursor)
    second.turn("RECALL:")
    assert (second.said()[0], second.tokens()) == ('["Hello."]', (200, 20))
    stage.launch(resume_id="unknown").until(ResumeRefused)
    stage.env["NUCLEIC_FAKE_RESUME"] = "refuse"
    stage.launch(resume_id=native_id).until(ResumeRefused)
    stage.env["NUCLEIC_FAKE_RESUME"] = "new_id"
    assert stage.launch(resume_id=native_id).ready().native_id != native_id


def test_failures_end_the_turn_each_in_its_own_way(stage):
    agent = stage.ready()
    endings = [agent.turn(script) for script in ("FAIL: 500", "STREAM: x", "ALSO: x", "LIMIT: 9")]
    assert [each.outcome for each in endings] == ["failed", "failed", "failed", "limited"]
    assert endings[-1].resets_at
    agent.prompt("FAIL: 401")
    assert agent.until(Unusable).fix == "codex login"


def test_odd_output_arrives_as_scripted(stage):
    agent = stage.ready()
    agent.turn("EMIT: é\\xff\\x1b\nBIG: 200000\nSTDERR: 5")
    assert [raw.text for raw in agent.all(Raw)] == ["é\ufffd\x1b"]
    assert len(agent.all(ToolFinished)[0].output) == 200_000
    assert agent.stderr() == "eeeee"


def test_a_detached_sleeper_outlives_the_fake(stage):
    agent = stage.ready()
    agent.prompt("DETACH: pid\nEXIT: 7")
    assert agent.exited() == 7
    sleeper = psutil.Process(int((stage.worktree / "pid").read_text()))
    assert sleeper.status() != psutil.STATUS_ZOMBIE
    sleeper.kill()


def test_a_fake_can_ignore_sigterm_and_hang(stage):
    agent = stage.ready()
    agent.turn("IGNORE_TERM:")
    agent.process.terminate()
    agent.prompt("HANG:")
    until(lambda: noted(stage, "hung"))
    agent.interrupt()
    assert agent.kill() == -signal.SIGKILL
    assert len(agent.all(TurnFinished)) == 1


def test_a_plain_prompt_gets_its_script_unless_it_is_only_quoted(stage):
    (stage.root / "scripts.json").write_text(json.dumps({"flaky": "SAY: one", "test": "SAY: two"}))
    stage.env["NUCLEIC_FAKE_SCRIPTS"] = str(stage.root / "scripts.json")
    agent = stage.ready()
    agent.turn("Fix the flaky test")
    agent.turn("> Fix the flaky test\nGo on.")
    assert agent.said() == ["one", "done", "done"]


def test_the_login_probe_follows_its_switch_and_is_no_session(stage):
    stage.env["NUCLEIC_FAKE_CRASH_AT_START"] = "1"
    assert stage.login_verdict() is True
    stage.env["NUCLEIC_FAKE_LOGGED_OUT"] = "1"
    assert stage.login_verdict() is False
    assert journal(stage) == []
    assert stage.launch().exited() == 1


def test_it_gives_the_version_of_the_recordings():
    version = subprocess.check_output([*PROGRAM, "--version"], text=True).split()[-1]
    assert (fixture.FIXTURES / "codex" / version).is_dir()


@pytest.mark.parametrize(
    "reply",
    [
        {"id": 0, "result": {"decision": "yes"}},
        {"id": 0, "result": {}},
        {"id": 9, "result": {"decision": "accept"}},
        {"id": 9, "method": "turn/begin", "params": {}},
    ],
)
def test_a_wrong_reply_ends_the_fake_and_runs_nothing(stage, reply):
    agent = stage.ready()
    agent.prompt("RUN: touch a")
    agent.until(Asked)
    agent.send(reply)
    assert (agent.exited(), files(stage)) == (3, [])
    assert "wrong message" in agent.stderr()


def test_a_replay_insists_on_the_recorded_decisions(stage):
    (folder,) = (each for each in fixture.folders("codex") if each.name == "allow")
    stage.env["NUCLEIC_FAKE_FIXTURE"] = str(folder)
    codex_scenarios.allow(stage)
    assert stage.drivers[-1].finish() == 0
    agent = stage.ready()
    agent.prompt(next(row["text"] for row in fixture.read_rows(folder) if "text" in row))
    agent.decide(agent.until(Asked).key, DENY)
    assert agent.exited() == 3


def shapes(value, at=()):
    """The paths to a value's members, with their types, under the names that tell its kind."""
    if isinstance(value, list):
        return {path for item in value for path in shapes(item, at)}
    if not isinstance(value, dict):
        return {(*at, type(value).__name__)}
    at = (*at, *(value[tag] for tag in ("method", "type", "status") if type(value.get(tag)) is str))
    return {path for key, item in value.items() for path in shapes(item, (*at, key))}


def test_the_scripted_mode_sends_nothing_that_the_real_cli_was_not_seen_to_send(stage):
    agent = stage.ready(plan=True)
    script = "RUN: echo\nRUN: false\nWRITE: a b\nASK: q | a | b\nPLAN: p\nRUN: x\nWRITE: a b"
    decided_turn(agent, script, *[ALLOW] * 5, DENY, Decision(allow=False, message="no"))
    agent.prompt("RUN: true")
    agent.until(Asked)
    agent.interrupt()
    agent.until(TurnFinished)
    for prompt in ("FAIL: 500", "LIMIT: 5", "/compact", "/new", "BACKGROUND: SAY: x"):
        agent.turn(prompt)
    agent.until(BackgroundChanged)
    agent.prompt("FAIL: 401")
    agent.until(Unusable)
    stage.launch(resume_id="unknown").until(ResumeRefused)

    recorded = [row for folder in fixture.folders("codex") for row in fixture.read_rows(folder)]
    real = shapes([row["out"] for row in recorded if "out" in row])
    fake = shapes([row["out"] for each in stage.drivers for row in each.rows if "out" in row])
    assert len(fake) > 100
    assert fake - real == set()
