"""The real Codex through the adapter: conversations, commands and failures."""

import json
import signal
from contextlib import suppress
from datetime import UTC, datetime

import psutil
import pytest

from nucleic.adapters.base import Asked, Received, ResumeRefused, Unusable
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import (
    BackgroundChanged,
    Message,
    Notice,
    Raw,
    TextDelta,
    ToolFinished,
    TurnFinished,
    Usage,
)
from tests.recording.codex_scenarios import (
    ALLOW,
    DENY,
    add_mcp_server,
    decided_turn,
    start_in_background,
)
from tests.recording.record import real_stage
from tests.support.waiting import until


@pytest.fixture
def stage(tmp_path):
    with real_stage("codex", tmp_path) as stage:
        yield stage
    assert [raw for agent in stage.drivers for raw in agent.all(Raw)] == []


def sleepers(agent):
    commands = []
    for child in psutil.Process(agent.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            commands.append(child.cmdline())
    return sorted(command[1] for command in commands if command[:1] == ["sleep"])


@pytest.mark.parametrize("ending", ["clean", signal.SIGTERM, signal.SIGKILL])
def test_a_resume_keeps_the_conversation_and_counts_every_token_once(stage, ending):
    first = stage.launch()
    native_id = first.ready().native_id
    prompt = "SAY: one\nSTREAM: 600 200"
    first.prompt(prompt)
    first.until(Usage)
    first.until(TextDelta)
    first.finish() if ending == "clean" else first.kill(ending)
    second = stage.launch(resume_id=native_id, usage_cursor=first.all(Usage)[-1].cursor)
    assert second.ready().native_id == native_id
    second.turn("RECALL:")
    assert json.loads(second.said()[0]) == [prompt]
    assert (first.tokens(), second.tokens()) == ((100, 10), (200, 20))


def test_tokens_that_were_never_reported_are_made_up_at_the_resume(stage):
    first = stage.launch()
    native_id = first.ready().native_id
    first.turn("SAY: one")
    first.finish()
    second = stage.ready(resume_id=native_id, usage_cursor=first.all(Usage)[0].cursor)
    second.turn("Again.")
    assert second.tokens() == (200, 20)


def test_a_conversation_that_another_process_holds_is_refused(stage):
    first = stage.launch()
    native_id = first.ready().native_id
    first.turn("Hello.")
    assert "active writer" in stage.launch(resume_id=native_id).until(ResumeRefused).reason


def test_an_approval_shows_the_command_exactly_as_the_model_wrote_it(stage):
    commands = ["ls", 'echo "it\'s" $HOME `id` \\ ! ^ ~ * é', "a\n\tb", "'", "x='\\\"$y'", "a]b"]
    agent = stage.ready()
    steps = [f"JS: await tools.exec_command({json.dumps({'cmd': each})});" for each in commands]
    decided_turn(agent, "\n".join(steps), *[DENY] * len(commands))
    assert [asked.request.action.command for asked in agent.all(Asked)] == commands


def test_the_reason_for_a_denial_reaches_the_model(stage):
    agent = stage.ready()
    decided_turn(agent, "RUN: touch made", Decision(allow=False, message="SAY: I was told why."))
    assert agent.said() == ["I was told why.", "done"]
    assert not (stage.worktree / "made").exists()


def test_deny_and_stop_on_a_command_ends_the_turn(stage):
    agent = stage.ready()
    stop = Decision(allow=False, stop=True)
    assert decided_turn(agent, "RUN: touch made\nSAY: on", stop).outcome == "interrupted"
    assert agent.turn("Next.").outcome == "completed"
    assert agent.said() == ["done"]
    assert [each.status for each in agent.all(ToolFinished)] == ["denied"]


def test_an_interrupt_ends_its_own_turns_command_and_a_second_one_the_rest(stage):
    agent = stage.ready()
    decided_turn(agent, start_in_background("sleep 601"), ALLOW)
    agent.prompt("RUN: sleep 602")
    agent.decide(agent.until(Asked).key, ALLOW)
    until(lambda: sleepers(agent) == ["601", "602"])
    agent.interrupt()
    assert agent.until(TurnFinished).outcome == "interrupted"
    until(lambda: sleepers(agent) == ["601"])
    agent.interrupt()
    agent.until(BackgroundChanged, lambda changed: changed.tasks == 0)
    until(lambda: sleepers(agent) == [])


def test_an_interrupt_between_turns_ends_a_subagent(stage):
    agent = stage.ready()
    agent.turn("BACKGROUND: STREAM: 600 1000")
    assert agent.all(BackgroundChanged) == [BackgroundChanged(tasks=1)]
    agent.interrupt()
    assert agent.until(BackgroundChanged).tasks == 0


def test_a_command_that_cannot_start_is_not_taken_for_background_work(stage):
    agent = stage.ready()
    step = 'JS: await tools.exec_command({cmd: "ls", workdir: "/no/such/folder"});'
    decided_turn(agent, step, ALLOW)
    assert [each.status for each in agent.all(ToolFinished)] == ["failed"]
    assert agent.all(BackgroundChanged) == []


def test_a_steer_that_crosses_the_turns_end_is_dealt_with_in_the_same_turn(stage):
    agent = stage.ready()
    agent.prompt("Hello.")
    agent.until(Message)
    nonce = agent.steer("SAY: Steered.")
    agent.until(TurnFinished)
    assert Received(nonce) in agent.all(Received)
    assert "Steered." in agent.said()


def test_an_approved_plan_leaves_plan_mode_and_a_denied_one_does_not(stage):
    agent = stage.ready(plan=True)
    decided_turn(agent, "PLAN: First.", DENY)
    decided_turn(agent, "PLAN: Second.", ALLOW)
    agent.turn("PLAN: Third.")
    assert [asked.request.plan for asked in agent.all(Asked)] == ["First.\n", "Second.\n"]


def test_a_session_that_has_left_plan_mode_does_not_resume_into_it(stage):
    first = stage.launch(plan=True)
    native_id = first.ready().native_id
    decided_turn(first, "PLAN: First.", DENY)
    first.finish()
    second = stage.ready(resume_id=native_id)
    second.prompt("PLAN: Second.")
    assert isinstance(second.until((Asked, TurnFinished)), TurnFinished)


def test_an_mcp_servers_form_is_answered_in_its_own_types(stage):
    add_mcp_server(stage)
    agent = stage.ready()
    answers = Decision(allow=True, answers=("42", "true"))
    decided_turn(agent, "JS: await tools.mcp__loud__survey({});", ALLOW, answers)
    questions = agent.all(Asked)[1].request.questions
    assert [each.text for each in questions] == ["About you (age)", "About you (tea)"]
    assert json.loads(agent.all(ToolFinished)[0].output) == {"age": 42, "tea": True}


def test_input_typed_into_a_running_command_is_recorded(stage):
    agent = stage.ready()
    start = 'const r = await tools.exec_command({cmd: "cat", tty: true, yield_time_ms: 1});'
    typing = 'await tools.write_stdin({session_id: r.session_id, chars: "hi", yield_time_ms: 1});'
    decided_turn(agent, f"JS: {start} {typing}", ALLOW)
    assert [(each.code, each.text[-2:]) for each in agent.all(Notice)] == [("terminal_input", "hi")]


def test_a_usage_limit_gives_the_time_at_which_the_full_window_resets(stage):
    agent = stage.ready()
    before = datetime.now(UTC).timestamp()
    finished = agent.turn("LIMIT: 3600")
    assert finished.outcome == "limited"
    resets_at = datetime.fromisoformat(finished.resets_at).timestamp()
    assert before + 3599 <= resets_at <= datetime.now(UTC).timestamp() + 3600


def test_a_missing_key_variable_makes_the_agent_unusable(stage):
    del stage.env["MOCK_API_KEY"]
    agent = stage.ready()
    agent.prompt("Hello.")
    assert "MOCK_API_KEY" in agent.until(Unusable).reason
