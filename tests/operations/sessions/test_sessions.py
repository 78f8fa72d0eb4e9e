"""Starting sessions, and talking to them."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from nucleic.store.home import Home
from nucleic.store.transcript.loading import load, replay
from tests.support.files import files_holding, program
from tests.support.harness import is_alive
from tests.support.repositories import git


def refusal(call):
    with pytest.raises(NucleicError) as raised:
        call()
    assert raised.value.fix
    return raised.value


def test_a_turn_asks_and_only_what_is_allowed_runs(nucleic, agent):
    session = nucleic.run("RUN: touch yes\nALSO: RUN: touch no\nSTREAM: 3 0", agent)
    nucleic.until(session, lambda now: now.pending_approvals == 2)
    yes, no = sorted(nucleic.client.approvals(), key=lambda request: "no" in request.summary)
    nucleic.client.deny(no.id)
    assert nucleic.show(session).status == "waiting"
    nucleic.client.approve(yes.id)
    done = nucleic.settle(session)

    assert git(session.worktree, "status", "--porcelain") == "?? yes"
    assert git(nucleic.repo, "status", "--porcelain") == ""
    assert git(session.worktree, "branch", "--show-current") == session.branch
    assert (done.base, done.turns, done.last_message) == ("trunk", 1, "done")
    rows = nucleic.events(session)
    assert [row["seq"] for row in rows] == list(range(1, done.seq + 1))
    assert not any("private" in row for row in rows)
    assert b'"private":{"nonce"' in (nucleic.folder(session) / "transcript.ndjson").read_bytes()
    folder = Home.at(nucleic.home).session(session.id)
    assert replay(folder) == load(folder)


def test_of_twenty_racing_answers_one_wins(nucleic):
    session = nucleic.run("RUN: echo once >> ran")
    request = nucleic.approval(session)
    together = threading.Barrier(20)

    def answer(number):
        together.wait()
        try:
            (nucleic.client.approve if number % 2 else nucleic.client.deny)(request.id)
        except NucleicError as error:
            return (error.code, error.exit_code)
        return "allow" if number % 2 else "deny"

    with ThreadPoolExecutor(20) as pool:
        results = list(pool.map(answer, range(20)))
    nucleic.settle(session)
    [resolved] = nucleic.events(session, "approval_resolved")
    assert results.count(("already_answered", 5)) == 19
    assert resolved["decision"] in results
    assert Path(session.worktree, "ran").exists() == (resolved["decision"] == "allow")


def test_follow_ups_queue_steer_or_interrupt(nucleic, agent):
    gates = [nucleic.gate() for _ in range(3)]
    session = nucleic.run(f"HOLD: {gates[0]}", agent)
    nucleic.until_holding(gates[0])
    nucleic.client.send(session.id, "SAY: queued")
    nucleic.client.send(session.id, f"HOLD: {gates[1]}", delivery="steer")
    nucleic.until_holding(gates[1])
    nucleic.client.send(session.id, f"HOLD: {gates[2]}", delivery="interrupt")
    nucleic.until_holding(gates[2])
    gates[2].touch()
    nucleic.settle(session)
    assert nucleic.prompts_received(session) == [*(f"HOLD: {g}" for g in gates), "SAY: queued"]
    turns = nucleic.events(session, "turn_finished")
    assert [(t["outcome"], len(t["prompts"])) for t in turns] == [
        ("interrupted", 2),
        ("completed", 1),
        ("completed", 1),
    ]


@pytest.mark.long
def test_interrupt_withdraws_the_request_and_holds_the_queue_until_resume(nucleic, agent):
    session = nucleic.run("RUN: touch never", agent)
    request = nucleic.approval(session)
    nucleic.client.send(session.id, "SAY: queued")
    held = nucleic.client.interrupt(session.id)
    assert (held.status, held.queued_prompts, held.pending_approvals) == ("interrupted", 1, 0)
    assert refusal(lambda: nucleic.client.approve(request.id)).exit_code == 5
    nucleic.client.resume(session.id)
    nucleic.settle(session)
    _, continuation, queued = nucleic.prompts_received(session)
    assert "> RUN: touch never" in continuation
    assert queued == "SAY: queued"
    assert not Path(session.worktree, "never").exists()


def test_kill_ends_the_processes_and_resume_brings_the_conversation_back(nucleic):
    session = nucleic.run("first words", agent_args=["--add-dir", "/kept"])
    before = nucleic.settle(session)
    stopped = nucleic.client.kill(session.id)
    assert (stopped.status, stopped.worker_pid, stopped.agent_pid) == ("stopped", None, None)
    assert not is_alive(before.worker_pid)
    assert not is_alive(before.agent_pid)
    assert refusal(lambda: nucleic.client.send(session.id, "hello")).code == "session_stopped"
    assert nucleic.client.kill(session.id).seq == stopped.seq
    nucleic.client.resume(session.id)
    assert "first words" in nucleic.ask(session, "RECALL:")
    assert nucleic.show(session).restarts == 0
    assert ["/kept" in row["argv"] for row in nucleic.acts("started", session)] == [True, True]


def test_background_work_keeps_the_session_running_and_can_ask(nucleic, agent):
    gate = nucleic.gate()
    session = nucleic.run(f"BACKGROUND: HOLD: {gate}\nBACKGROUND: RUN: touch late", agent)
    nucleic.until_event(session, "checkpoint", 2)
    now = nucleic.show(session)
    assert (now.status, now.stage) == ("running", "background")
    gate.touch()
    nucleic.client.approve(nucleic.approval(session).id)
    nucleic.settle(session)
    assert Path(session.worktree, "late").exists()


@pytest.mark.long
def test_a_failed_turn_holds_the_queue_and_the_next_send_works(nucleic, agent):
    gate = nucleic.gate()
    session = nucleic.run(f"HOLD: {gate}\nFAIL: 500", agent)
    nucleic.client.send(session.id, "SAY: queued")
    gate.touch()
    failed = nucleic.settle(session, "failed")
    assert "500" in failed.reason
    assert failed.queued_prompts == 1
    assert "SAY: queued" in nucleic.ask(session, "RECALL:")


@pytest.mark.long
def test_ten_sessions_start_at_once_with_names_of_their_own(nucleic):
    git(nucleic.repo, "branch", "nucleic")
    prompts = ["修复", "🎉🎉", "x.lock", "修" * 90, "--force", *["Fix the flaky test"] * 5]
    with ThreadPoolExecutor(10) as pool:
        sessions = list(pool.map(nucleic.run, prompts))
    for session in sessions:
        assert nucleic.settle(session).prompt in prompts
        assert git(session.worktree, "branch", "--show-current") == session.branch
    assert len({s.name for s in sessions}) == len({s.worktree for s in sessions}) == 10
    assert {"修复", "fix-flaky-test", "fix-flaky-test-5"} <= {s.name for s in sessions}


def test_a_retried_command_is_applied_once(nucleic):
    session = nucleic.run("one", command_id="start")
    assert nucleic.run("one", command_id="start").id == session.id
    nucleic.client.send(session.id, "two", command_id="again")
    nucleic.signal(nucleic.settle(session).worker_pid)
    nucleic.client.send(session.id, "two", command_id="again")
    nucleic.settle(session)
    assert nucleic.prompts_received(session) == ["one", "two"]
    assert len(nucleic.client.sessions()) == 1


def test_what_needs_a_person_is_listed_first_and_names_must_be_clear(nucleic):
    gate = nucleic.gate()
    nucleic.run(f"HOLD: {gate}", name="task-busy")
    nucleic.settle(nucleic.run("hello", name="task-idle", group="g"))
    nucleic.approval(nucleic.run("RUN: touch x", name="asking"))
    nucleic.until_holding(gate)
    assert [s.name for s in nucleic.client.sessions()] == ["asking", "task-idle", "task-busy"]
    assert [s.name for s in nucleic.client.sessions(group="g")] == ["task-idle"]
    assert nucleic.client.sessions(repo=nucleic.root / "elsewhere") == []
    assert refusal(lambda: nucleic.client.resolve("task", prefix=True)).code == "ambiguous_session"
    assert refusal(lambda: nucleic.client.resolve("ask")).code == "unknown_session"
    assert refusal(lambda: nucleic.run("again", name="asking")).exit_code == 5
    assert refusal(lambda: nucleic.client.wait("task-busy", timeout_s=0)).exit_code == 124
    [first] = nucleic.client.wait("task-busy", "asking", first=True)
    assert first.name == "asking"


@pytest.mark.long
def test_a_session_gets_its_callers_environment_and_never_the_services(unstarted):
    nucleic = unstarted
    nucleic.cli("service", "start", env={"API_KEY": "the service's", "PATH": "/usr/bin:/bin"})
    without = nucleic.run("ENV: API_KEY")
    caller = nucleic.client_with(API_KEY="mine", GIT_DIR=str(nucleic.repo / ".git"))
    own = caller.run("ENV: API_KEY\nENV: GIT_DIR", agent="claude", repo=nucleic.repo)
    for session, said in ((without, ["unset"]), (own, ["mine", "unset"])):
        nucleic.settle(session)
        assert [row["text"] for row in nucleic.events(session, "message")] == [*said, "done"]
    assert files_holding("API_KEY=mine", nucleic.home) == []
    assert os.stat(nucleic.home / "runtime" / f"env-{own.id}").st_mode & 0o777 == 0o600


def test_a_subfolder_a_base_and_uncommitted_changes(nucleic):
    first = git(nucleic.repo, "rev-parse", "HEAD")
    (nucleic.repo / "src").mkdir()
    (nucleic.repo / "src" / "a").write_text("a")
    git(nucleic.repo, "add", "--all")
    git(nucleic.repo, "commit", "--message", "More")
    inside = nucleic.run("WRITE: b text", repo=nucleic.repo / "src")
    assert nucleic.notices == []
    nucleic.client.approve(nucleic.approval(inside).id)
    nucleic.settle(inside)
    assert Path(inside.worktree, "src", "b").exists()
    (nucleic.repo / "README.md").write_text("edited")
    older = nucleic.run("hello", base="HEAD~1")
    assert git(older.worktree, "rev-parse", "HEAD") == first
    assert "uncommitted changes are left out" in nucleic.notices[0]


@pytest.mark.parametrize("folder", [".git/hooks", "untracked-hooks"])
def test_what_a_checkout_hook_writes_is_not_the_first_turns_work(nucleic, folder):
    program(nucleic.repo / folder / "post-checkout", "echo made > by-the-hook")
    if folder != ".git/hooks":
        git(nucleic.repo, "config", "core.hooksPath", folder)
    session = nucleic.settle(nucleic.run("WRITE: by-the-agent x", approve="edits"))
    assert Path(session.worktree, "by-the-hook").exists()
    assert [file.path for file in nucleic.client.diff(session.id, turn=1).files] == ["by-the-agent"]


def test_a_failing_checkout_hook_is_shown_and_leaves_no_worktree_or_branch(nucleic):
    hook = nucleic.repo / ".git" / "hooks" / "post-checkout"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho the filter is missing >&2\nexit 2\n")
    hook.chmod(0o755)
    assert "the filter is missing" in refusal(lambda: nucleic.run("hello", name="a")).message
    assert git(nucleic.repo, "branch", "--format=%(refname:short)") == "trunk"
    assert len(git(nucleic.repo, "worktree", "list").splitlines()) == 1
    hook.unlink()
    session = nucleic.client.resume("a")
    nucleic.settle(session)
    assert nucleic.prompts_received(session) == ["hello"]
