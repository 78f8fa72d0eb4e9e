"""fake-claude as a real process, through the production adapter."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from nucleic.adapters.base import Asked, Received, ResumeRefused, Unusable, Withdrawn
from nucleic.adapters.claude.adapter import ClaudeAdapter
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import (
    BackgroundChanged,
    ConversationChanged,
    Message,
    Notice,
    Raw,
    TextDelta,
    ToolFinished,
    TurnFinished,
    TurnStarted,
    Usage,
)
from tests.recording import fixture
from tests.recording.driver import Stage

ALLOW = Decision(allow=True)
PROGRAM = (sys.executable, "-m", "nucleic.fake_clis.claude")


@pytest.fixture
def stage(tmp_path):
    env = {"PATH": os.defpath, "HOME": str(tmp_path)}
    with Stage(ClaudeAdapter, PROGRAM, env, tmp_path) as stage:
        yield stage


def asked(stage, script):
    agent = stage.ready()
    agent.prompt(script)
    return agent, agent.until(Asked)


def test_a_turn_streams_its_text_and_counts_its_usage(stage):
    agent = stage.ready()
    nonce = agent.prompt("STREAM: 3 0")
    assert agent.until(TurnFinished).outcome == "completed"
    assert agent.all(Received) == [Received(nonce)]
    assert [delta.text for delta in agent.all(TextDelta)] == ["w0 ", "w1 ", "w2 ", "done"]
    assert agent.said() == ["w0 w1 w2 ", "done"]
    spent = [(each.tokens_in, each.tokens_out, each.cost_usd) for each in agent.all(Usage)]
    assert [sum(filter(None, column)) for column in zip(*spent, strict=True)] == [200, 20, 0.0012]
    assert agent.finish() == 0


@pytest.mark.parametrize(
    ("decision", "files", "status", "outcome"),
    [
        (ALLOW, ["a"], "ok", "completed"),
        (Decision(allow=True, input={"command": "touch b"}), ["b"], "ok", "completed"),
        (Decision(allow=False, message="no"), [], "denied", "completed"),
        (Decision(allow=False, stop=True), [], "denied", "interrupted"),
    ],
)
def test_only_what_was_allowed_runs(stage, decision, files, status, outcome):
    agent, request = asked(stage, "RUN: touch a")
    agent.decide(request.key, decision)
    assert agent.until(ToolFinished).status == status
    assert agent.until(TurnFinished).outcome == outcome
    assert [path.name for path in stage.worktree.glob("[!.]*")] == files


def test_two_requests_can_be_answered_in_either_order(stage):
    agent, first = asked(stage, "WRITE: a one\nALSO: WRITE: b two")
    agent.decide(agent.until(Asked).key, ALLOW)
    agent.decide(first.key, Decision(allow=False))
    agent.until(TurnFinished)
    assert (stage.worktree / "b").read_text() == "two\n"
    assert not (stage.worktree / "a").exists()


def test_a_question_gets_its_answer(stage):
    agent, request = asked(stage, "ASK: Which? | red | blue")
    assert request.request.questions[0].choices == ("red", "blue")
    agent.decide(request.key, Decision(allow=True, answers=("blue",)))
    agent.until(TurnFinished)
    assert agent.said() == ["You chose: blue", "done"]


def test_an_interrupt_withdraws_the_request_and_the_next_turn_works(stage):
    agent, request = asked(stage, "RUN: touch a")
    agent.interrupt()
    assert agent.until(Withdrawn).key == request.key
    assert agent.until(TurnFinished).outcome == "interrupted"
    assert agent.turn("hello").outcome == "completed"
    assert len(agent.all(TurnFinished)) == 2


def test_an_interrupt_straight_after_the_prompt_ends_one_turn(stage):
    agent = stage.ready()
    agent.prompt("HOLD: never")
    agent.interrupt()
    agent.finish()
    assert [turn.outcome for turn in agent.all(TurnFinished)] == ["interrupted"]
    assert not agent.all(TurnStarted)


def test_a_steer_belongs_to_the_open_turn(stage):
    agent = stage.ready()
    agent.prompt("HOLD: never")
    agent.until(Received)
    nonce = agent.steer("SAY: steered")
    agent.finish()
    assert Received(nonce) in agent.reports
    assert (agent.said(), len(agent.all(TurnFinished))) == (["steered", "done"], 1)


def test_a_subagent_asks_after_the_turn_and_keeps_the_session_busy_to_the_end(stage):
    agent, request = asked(stage, "BACKGROUND: RUN: touch a")
    assert request.request.subagent
    agent.decide(request.key, ALLOW)
    agent.until(BackgroundChanged)
    assert agent.all(BackgroundChanged | TurnStarted | TurnFinished) == [
        BackgroundChanged(tasks=1),
        TurnFinished(outcome="completed"),
        TurnStarted(),
        TurnFinished(outcome="completed"),
        BackgroundChanged(tasks=0),
    ]
    assert (stage.worktree / "a").exists()


def test_an_interrupt_between_turns_ends_the_background_work(stage):
    agent = stage.ready()
    agent.turn("BACKGROUND: HOLD: never")
    agent.interrupt()
    assert agent.until(BackgroundChanged).tasks == 0
    assert not agent.all(TurnStarted)


def test_a_conversation_survives_a_kill(stage):
    first = stage.ready()
    first.turn("remember me")
    first.kill()
    second = stage.ready(resume_id=first.adapter.launch.new_id)
    second.turn("RECALL:")
    assert second.said()[0] == '["remember me"]'


def test_an_unknown_conversation_is_refused(stage):
    agent = stage.launch(resume_id="unknown")
    assert "No conversation found" in agent.until(ResumeRefused).reason
    assert agent.exited() == 1


def test_a_resume_under_a_new_id_is_a_loss_of_context(stage):
    stage.env["NUCLEIC_FAKE_RESUME"] = "new_id"
    agent = stage.ready(resume_id="old")
    agent.prompt("hello")
    assert agent.until(ConversationChanged).context_lost


def test_failures_limits_and_login_errors_are_told_apart(stage):
    agent = stage.ready()
    assert agent.turn("FAIL: 500").outcome == "failed"
    limited = agent.turn("LIMIT: 3600")
    assert limited.outcome == "limited"
    assert datetime.fromisoformat(limited.resets_at) > datetime.now(UTC)
    agent.prompt("FAIL: 401")
    assert agent.until(Unusable).fix == "claude auth login"


def test_noise_and_a_malformed_request_do_not_stop_the_turn(stage):
    request = json.dumps({"type": "control_request", "request_id": "x", "request": 7})
    agent = stage.ready()
    assert agent.turn(f"EMIT: banner\nEMIT: {request}").outcome == "completed"
    assert len(agent.all(Raw)) == 2
    assert [notice.code for notice in agent.all(Notice)] == ["request_declined"]
    assert agent.finish() == 0


@pytest.mark.parametrize(("switch", "verdict"), [("0", True), ("1", False)])
def test_the_login_probe_is_answered(stage, switch, verdict):
    adapter, env = stage.new_adapter(), stage.env | {"NUCLEIC_FAKE_LOGGED_OUT": switch}
    probe = subprocess.run(adapter.login_probe().argv, env=env, capture_output=True)
    assert adapter.logged_in(probe.stdout) is verdict


@pytest.mark.parametrize("mode", ["scripted", "replay"])
@pytest.mark.parametrize(
    "wrong",
    [
        {"response": {"behavior": "yes"}},
        {"response": {"behavior": "deny"}},
        {"response": {"behavior": "allow", "updatedPermissions": []}},
        {"request_id": "another"},
    ],
)
def test_a_wrong_reply_ends_the_fake_with_a_message(stage, mode, wrong):
    script = "RUN: touch a"
    if mode == "replay":
        folder = fixture.folders("claude")[-1].with_name("allow")
        stage.env["NUCLEIC_FAKE_FIXTURE"] = str(folder)
        script = next(row["text"] for row in fixture.read_rows(folder) if "nonce" in row)
    agent, request = asked(stage, script)
    right = {"subtype": "success", "request_id": request.key, "response": {"behavior": "allow"}}
    agent.send({"type": "control_response", "response": right | wrong})
    assert agent.exited() == 3
    assert "wrong" in agent.stderr()
    assert not (stage.worktree / "a").exists()


@pytest.mark.parametrize("folder", fixture.folders("claude"), ids=fixture.name_of)
def test_a_replay_gives_the_recorded_reports(stage, folder):
    stage.env["NUCLEIC_FAKE_FIXTURE"] = str(folder)
    rows = fixture.read_rows(folder)
    agent = stage.launch(**{name: rows[0]["launch"][name] for name in ("resume_id", "plan")})
    agent.follow(rows)
    assert agent.finish() == rows[-1].get("exit", 0), agent.stderr()
    recorded = fixture.play("claude", rows).reports
    assert list(map(type, agent.reports)) == list(map(type, recorded))
    assert agent.said() == [report.text for report in recorded if isinstance(report, Message)]


def shape(message):
    """The paths to a message's members, with their types, under the names that tell its kind."""

    def paths(value, at):
        if isinstance(value, list):
            return {path for item in value for path in paths(item, at)}
        if not isinstance(value, dict):
            return {(*at, "number" if type(value) in (int, float) else type(value).__name__)}
        if at and at[-1] == "model_usage_since_last_result":  # Keyed by the model's name.
            return paths(list(value.values()), (*at, "model"))
        at = (*at, *(value[tag] for tag in ("type", "subtype") if tag in value))
        return {path for key, item in value.items() for path in paths(item, (*at, key))}

    return paths(message, ())


def test_the_scripted_mode_sends_nothing_that_the_real_cli_was_not_seen_to_send(stage):
    agent = stage.ready()
    agent.prompt("RUN: true\nRUN: false\nWRITE: a b\nASK: q | a | b\nPLAN: p\nRUN: true\nRUN: true")
    for decision in [ALLOW] * 5 + [Decision(allow=False)]:
        agent.decide(agent.until(Asked).key, decision)
    agent.until(Asked)
    agent.interrupt()
    agent.until(TurnFinished)
    agent.prompt("STREAM: 100000 1")
    agent.until(TextDelta)
    agent.interrupt()
    agent.until(TurnFinished)
    for script in ("FAIL: 500", "LIMIT: 5", "BACKGROUND: RUN: true"):
        agent.turn(script)
    agent.decide(agent.until(Asked).key, ALLOW)
    agent.until(BackgroundChanged)
    stage.launch(resume_id="unknown").exited()

    def shapes(rows):
        return {path for row in rows if "out" in row for path in shape(row["out"])}

    real = shapes(row for folder in fixture.folders("claude") for row in fixture.read_rows(folder))
    fake = shapes(row for driver in stage.drivers for row in driver.rows)
    assert len(fake) > 100
    assert fake - real == set()
