"""The main job, through the installed command, with the real CLIs on scripted models."""

import contextlib
import json
import re
from pathlib import Path

import psutil
import pytest

from nucleic.api import Session
from tests.support.harness import is_alive
from tests.support.repositories import git
from tests.support.service_fault_scenario import check_that_work_outlasts_each_fault
from tests.support.waiting import until


@pytest.fixture
def real(machine, agent):
    return machine(agent)


def start(real, agent, script):
    return Session.from_dict(real.json("run", script, "--agent", agent, "--detach"))


def streamed_numbers(real, session):
    text = "".join(row["text"] for row in real.events(session, "text_delta"))
    return [int(number) for number in re.findall(r"\d+", text)]


def test_allow_creates_the_file_in_the_worktree_and_deny_creates_nothing(real, agent):
    session = start(real, agent, "RUN: touch allowed.txt")
    real.cli("wait", session.name, code=3)
    [request] = real.json("approvals")
    assert "touch allowed.txt" in request["summary"]
    assert not Path(session.worktree, "allowed.txt").exists()
    real.cli("approve", request["id"])
    real.cli("wait", session.name)
    assert Path(session.worktree, "allowed.txt").exists()

    real.cli("send", session.name, "RUN: touch denied.txt")
    real.cli("deny", real.approval(session).id)
    real.cli("wait", session.name)
    assert git(session.worktree, "status", "--porcelain") == "?? allowed.txt"
    assert git(real.repo, "status", "--porcelain") == ""


def test_a_killed_worker_keeps_its_conversation_and_spares_its_sibling(real, agent):
    victim = start(real, agent, "Remember the word heliotrope.")
    real.settle(victim)
    real.client.send(victim.id, "RUN: touch never.txt")
    request = real.approval(victim)
    victim = real.show(victim)
    sibling = start(real, agent, "STREAM: 100000 20")
    real.until_event(sibling, "text_delta")
    sibling = real.show(sibling)

    real.signal(victim.worker_pid)
    real.until(victim, lambda now: now.worker_pid not in (None, victim.worker_pid))
    recovered = real.settle(victim)

    assert not is_alive(victim.agent_pid)
    assert recovered.native_id == victim.native_id
    assert "heliotrope" in real.ask(victim, "RECALL:")
    assert "context_lost" not in real.notice_codes(victim)
    assert "abandoned" in real.cli("approve", request.id, code=5).stderr
    assert not Path(victim.worktree, "never.txt").exists()

    real.until_event(sibling, "text_delta", len(real.events(sibling, "text_delta")) + 5)
    now, numbers = real.show(sibling), streamed_numbers(real, sibling)
    assert (now.worker_pid, now.agent_pid) == (sibling.worker_pid, sibling.agent_pid)
    assert (now.status, now.restarts) == ("running", 0)
    assert numbers == list(range(len(numbers)))


def test_a_killed_agent_is_resumed_and_spending_adds_up(real, agent):
    session = start(real, agent, "Remember the word heliotrope.")
    first = real.settle(session)
    real.signal(first.agent_pid)
    real.until(session, lambda now: now.agent_pid not in (None, first.agent_pid))
    assert "heliotrope" in real.ask(session, "SAY: hello") + real.ask(session, "RECALL:")
    real.cli("kill", session.name)
    real.cli("resume", session.name)
    before = real.settle(session)
    real.ask(session, "Nothing to do.")
    after = real.show(session)
    assert (first.tokens_in, first.tokens_out) == (100, 10)
    assert (after.tokens_in - before.tokens_in, after.tokens_out - before.tokens_out) == (100, 10)
    if agent == "claude":
        assert after.cost_usd == pytest.approx(first.cost_usd * after.tokens_in / 100)
    else:
        assert after.cost_usd is None


def test_the_agent_commits_on_its_own_branch(real, agent):
    session = start(real, agent, "RUN: touch a.txt && git add a.txt && git commit -m Added")
    real.client.approve(real.approval(session).id)
    real.settle(session)
    assert git(real.repo, "log", "-1", "--format=%s", session.branch) == "Added"
    assert git(real.repo, "log", "-1", "--format=%s") == "Start"


def test_interrupt_holds_the_queue_and_send_releases_it(real, agent):
    session = start(real, agent, "STREAM: 100000 20")
    real.until_event(session, "text_delta")
    real.cli("send", session.name, "SAY: queued")
    real.cli("interrupt", session.name)
    assert real.settle(session, "interrupted").queued_prompts == 1
    assert "SAY: queued" in real.ask(session, "RECALL:")
    outcomes = [row["outcome"] for row in real.events(session, "turn_finished")]
    assert outcomes == ["interrupted", "completed", "completed"]
    assert real.events(session, "raw") == []


def test_an_agent_that_is_not_logged_in_leaves_nothing(machine, agent):
    real = machine(agent, running=False)
    real.env.pop("ANTHROPIC_API_KEY", None)
    if agent == "codex":
        Path(real.env["CODEX_HOME"], "config.toml").write_text("")
    done = real.cli("run", "hello", "--agent", agent, "--json", code=1)
    error = json.loads(done.stderr)["error"]
    assert error["code"] == "not_logged_in"
    assert "login" in error["fix"]
    assert git(real.repo, "branch", "--format=%(refname:short)") == "trunk"
    assert real.json("ls") == []
    assert real.processes() == []


def test_work_outlasts_the_supervisor_and_the_broker(real, agent):
    check_that_work_outlasts_each_fault(real, agent)


@pytest.mark.parametrize("end", ["kill", "worker dies", "agent dies"])
def test_a_detached_command_ends_with_its_session(real, agent, end):
    before = set(real.processes())
    session = start(real, agent, "RUN: (setsid sleep 987 > /dev/null 2>&1 &); sleep 986")
    real.client.approve(real.approval(session).id)

    def sleepers():
        started = set(real.processes()) - before
        found = [p for p in started if command_line(p) in (["sleep", "987"], ["sleep", "986"])]
        return found if len(found) == 2 else None

    children = until(sleepers, "both commands to start")
    if end == "kill":
        real.cli("kill", session.name)
    else:
        real.signal(getattr(real.show(session), f"{end.split()[0]}_pid"))
        real.until_event(session, "agent_started", 2)
    assert not any(child.is_alive() for child in children)


def command_line(process):
    with contextlib.suppress(psutil.Error):
        return psutil.Process(process.pid).cmdline()
