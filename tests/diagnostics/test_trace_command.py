import contextlib
import json
import select
import subprocess

import pytest

from tests.diagnostics.otlp_receiver import otlp_receiver
from tests.support.stepping_git import SteppingGit
from tests.support.terminal import Terminal
from tests.support.waiting import PATIENCE_S, until


@pytest.mark.long
def test_a_reply_shows_before_its_checkpoint_and_attach_knows_its_slash_commands(nucleic):
    git = SteppingGit(nucleic)
    session = nucleic.settle(nucleic.run("SAY: first", name="job"))
    screen = Terminal(nucleic.argv("attach", "job"), nucleic.env, nucleic.repo)
    git.stop("before", 1, ["write-tree"])
    argv = nucleic.argv("send", "job", "SAY: early bird", "--wait")
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with contextlib.closing(screen), subprocess.Popen(argv, env=nucleic.env, **pipes) as sender:
        try:
            until(lambda: git.held, "the checkpoint to start")
            assert select.select([sender.stdout], [], [], PATIENCE_S)[0]
            assert sender.stdout.readline() == b"early bird\n"
            screen.see("\nearly bird", "Taking a checkpoint")
            assert sender.poll() is None
        finally:
            git.release()
        assert (sender.wait(PATIENCE_S), sender.stdout.read()) == (0, b"\ndone\n")

        screen.type("/status\r/history\r/context\r/debug\r")
        screen.see("job is idle", "2 completed SAY: early bird", session.branch, "in the worker")
        screen.type("//status\r/other thing\r")
        until(lambda: len(nucleic.events(session, "prompt_queued")) == 4, "two more prompts")
    sent = [row["text"] for row in nucleic.events(session, "prompt_queued")]
    assert sent[2:] == ["/status", "/other thing"]


@pytest.mark.long
def test_spans_reach_a_file_and_a_receiver_and_one_that_hangs_holds_up_nothing(unstarted):
    nucleic = unstarted
    with otlp_receiver() as receiver:
        nucleic.configure(receiver.config + 'timeout_s = 3600\nheaders = { projectName = "team" }')
        session = nucleic.run("RUN: touch planted", name="planted", model="opus")
        nucleic.client.approve(nucleic.approval(session).id)
        session = nucleic.settle(session)
        nucleic.client.merge(session.id)
        until(lambda: "merge" in {span.name for span in receiver.spans}, "the merge's span")

        spans = receiver.spans
        [turn] = [span for span in spans if span.name == "turn"]
        children = {span.name for span in spans if span.parent_id == turn.span_id}
        assert children >= {"worktree", "model", "tool", "approval_round_trip", "checkpoint"}
        assert {span.attributes["session.id"] for span in spans} == {session.id}
        assert turn.attributes["gen_ai.agent.name"] == "claude"
        assert turn.attributes["gen_ai.request.model"] == session.model
        for key in ("turn_total_ms", "ingest_ms", "append_ms", "broadcast_ms"):
            assert turn.attributes[f"nucleic.{key}"] > 0
        assert receiver.headers[0]["projectname"] == "team"

        file = nucleic.root / "trace.json"
        drawn = nucleic.cli("trace", session.id, "--export", file).stdout
        assert "Waiting for an answer" in drawn and "Merging" in drawn
        slices = [e for e in json.loads(file.read_text())["traceEvents"] if e["ph"] == "X"]
        assert sorted(e["dur"] * 1000 for e in slices) == sorted(s.duration_ns for s in spans)
        assert b"planted" not in b"".join([*receiver.bodies, file.read_bytes()])

        receiver.answers.clear()
        answered = len(receiver.bodies)
        nucleic.ask(session, "SAY: two")
        until(lambda: len(receiver.bodies) > answered, "a request that hangs")
        assert nucleic.ask(session, "SAY: three").startswith("three")
        assert nucleic.client.kill(session.id).status == "stopped"
        # The worker left by itself, while that one request was still all that it had sent.
        assert nucleic.events(session, "worker_left")
        assert len(receiver.bodies) == answered + 1
