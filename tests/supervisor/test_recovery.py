"""After a worker or its agent dies."""

import signal
from pathlib import Path

import pytest

from tests.support.harness import is_alive
from tests.support.waiting import until


def kill(nucleic, session, which):
    """Returns once the death has been recorded."""
    before = nucleic.show(session)
    nucleic.signal(getattr(before, f"{which}_pid"))
    nucleic.until(session, lambda now: now.restarts > before.restarts or now.status == "failed")
    return before


@pytest.mark.parametrize(("agent", "which"), [("claude", "worker"), ("codex", "agent")])
def test_the_cut_off_prompt_is_quoted_once_and_the_queue_runs_on(nucleic, agent, which):
    gate = nucleic.gate()
    sibling = nucleic.run(f"HOLD: {gate}\nSTREAM: 50 0", agent)
    session = nucleic.run("RUN: touch never", agent)
    request = nucleic.approval(session)
    nucleic.client.send(session.id, "RECALL:")
    nucleic.until_holding(gate)
    sibling = nucleic.show(sibling)

    before = kill(nucleic, session, which)
    gate.touch()
    after = nucleic.settle(session)

    assert not is_alive(before.agent_pid)
    assert (after.native_id, after.restarts) == (before.native_id, 1)
    assert (after.worker_pid == before.worker_pid) == (which == "agent")
    original, continuation, queued = nucleic.prompts_received(session)
    assert f"> {original}" in continuation
    assert "cut off" in continuation
    assert queued == "RECALL:"
    assert original in nucleic.client.reply(session.id)
    [resolved] = nucleic.events(session, "approval_resolved")
    assert (resolved["id"], resolved["decision"]) == (request.id, "abandoned")
    assert not Path(session.worktree, "never").exists()
    outcomes = [row["outcome"] for row in nucleic.events(session, "turn_finished")]
    assert outcomes == ["interrupted", "completed", "completed"]

    untouched = nucleic.settle(sibling)
    assert (untouched.worker_pid, untouched.agent_pid) == (sibling.worker_pid, sibling.agent_pid)
    streamed = "".join(row["text"] for row in nucleic.events(sibling, "text_delta"))
    assert streamed.startswith("".join(f"w{number} " for number in range(50)))


def test_without_continue_a_cut_off_session_waits_for_resume(nucleic):
    nucleic.configure("[recovery]\ncontinue = false")
    session = nucleic.run("RUN: touch never")
    nucleic.approval(session)
    kill(nucleic, session, "worker")
    assert nucleic.settle(session, "interrupted").reason == "the worker died"
    assert len(nucleic.prompts_received(session)) == 1
    nucleic.client.resume(session.id)
    nucleic.settle(session)
    assert "> RUN: touch never" in nucleic.prompts_received(session)[1]


def test_an_agent_that_always_crashes_ends_in_failed_with_its_last_error_output(nucleic):
    nucleic.configure("[recovery]\nmax_restarts = 2\nbackoff_s = 0.01")
    broken = nucleic.client_with(NUCLEIC_FAKE_CRASH_AT_START="1")
    session = broken.run("hello", agent="claude", repo=nucleic.repo)
    failed = nucleic.settle(session, "failed")
    assert "3 times in a row" in failed.reason
    assert "Its last error output: fake agent: crashing at start" in failed.reason
    assert len(nucleic.events(session, "agent_started")) == 3
    nucleic.until(session, lambda now: now.worker_pid is None)
    nucleic.client.resume(session.id)  # From a shell where the agent works.
    nucleic.settle(session)
    assert nucleic.prompts_received(session) == ["hello"]


def test_a_worker_that_keeps_dying_ends_in_failed(nucleic):
    nucleic.configure("[recovery]\nmax_restarts = 1")
    session = nucleic.run("hello")
    nucleic.settle(session)
    kill(nucleic, session, "worker")
    nucleic.settle(session)
    last = kill(nucleic, session, "worker")
    failed = nucleic.settle(session, "failed")
    assert failed.reason == "The worker died 2 times in a row (signal 9)."
    assert not is_alive(last.agent_pid)
    assert "hello" in nucleic.ask(session, "RECALL:")


@pytest.mark.long
def test_a_rejected_login_fails_with_the_login_command_and_no_restart(nucleic, agent):
    session = nucleic.run("FAIL: 401", agent)
    failed = nucleic.settle(session, "failed")
    assert "login" in failed.fix
    gone = nucleic.until(session, lambda now: now.worker_pid is None)
    assert (gone.status, gone.restarts, gone.agent_pid) == ("failed", 0, None)
    assert [row["outcome"] for row in nucleic.events(session, "turn_finished")] == ["failed"]


@pytest.mark.parametrize("trouble", ["refuse", "new_id"])
@pytest.mark.long
def test_a_lost_conversation_gets_a_notice_and_a_summary(nucleic, agent, trouble):
    client = nucleic.client_with(NUCLEIC_FAKE_RESUME=trouble)
    session = client.run("Remember heliotrope.", agent=agent, repo=nucleic.repo)
    nucleic.settle(session)
    before = kill(nucleic, session, "agent")
    nucleic.ask(session, "next")
    nucleic.ask(session, "and next")
    assert nucleic.show(session).native_id != before.native_id
    assert nucleic.notice_codes(session).count("context_lost") == 1
    summaries = [text for text in nucleic.prompts_received(session)[1:] if "heliotrope" in text]
    assert len(summaries) == 1


def test_a_worker_that_is_asked_to_end_is_not_restarted(nucleic):
    gate = nucleic.gate()
    session = nucleic.run(f"HOLD: {gate}")
    nucleic.until_holding(gate)
    before = nucleic.show(session)
    nucleic.signal(before.worker_pid, signal.SIGTERM)
    until(lambda: not is_alive(before.worker_pid))
    after = nucleic.settle(session, "interrupted")
    assert (after.worker_pid, after.restarts) == (None, 0)
    assert not is_alive(before.agent_pid)
