import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.waiting import PATIENCE_S

HEAVY = {"pydantic", "zmq", "loguru", "pykka", "rich", "textual", "prompt_toolkit"}
REPORT_MODULES = """
import sys
from nucleic.cli.main import run
assert run(sys.argv[1:]) == 0
print(*sys.modules, file=sys.stderr)
"""


@pytest.mark.long
def test_a_piped_run_starts_the_service_and_prints_only_the_reply(unstarted, agent):
    done = unstarted.cli("run", "SAY: \x1b[31m**hello**", "--agent", agent)
    assert done.stdout == "**hello**\n\ndone\n"
    assert "from trunk" in done.stderr


@pytest.mark.long
def test_a_request_is_seen_and_answered_from_a_script(nucleic):
    done = nucleic.cli("run", "RUN: touch one\nRUN: touch two\nASK: Which? | a | b", code=3)
    [request] = nucleic.json("approvals")
    session = request["session"]
    assert f"nucleic approve {request['id']}" in done.stderr
    assert "$ touch one" in nucleic.cli("approvals", session).stdout
    assert "fix: nucleic approvals" in nucleic.cli("merge", session, code=5).stderr

    nucleic.cli("approve", request["id"])
    late = nucleic.cli("deny", request["id"], "--json", code=5)
    assert json.loads(late.stderr)["error"]["code"] == "already_answered"
    nucleic.cli("wait", session, code=3)
    nucleic.cli("deny", f"{session}-2", "--message", "not two")
    assert "nucleic answer" in nucleic.cli("wait", session, code=3).stderr
    nucleic.cli("answer", f"{session}-3", "b")
    nucleic.cli("wait", session)

    worktree = Path(nucleic.cli("path", session).stdout.removesuffix("\n"))
    assert ((worktree / "one").exists(), (worktree / "two").exists()) == (True, False)
    verdicts = [(row["allow"], row["message"]) for row in nucleic.acts("decision")]
    assert verdicts == [(True, None), (False, "not two"), (True, None)]
    assert "You chose: b" in nucleic.client.reply(session)


def test_run_passes_on_its_flags_a_piped_prompt_and_the_agents_arguments(nucleic):
    flags = ["--name", "job", "--group", "g", "--model", "m", "--repo", nucleic.repo]
    prompt = "SAY: héllo\r\nSAY: 世界".encode("utf-16")
    agent_args = ["--", "--add-dir", "--json"]
    done = nucleic.cli("run", "-", "-d", *flags, *agent_args, stdin=prompt, cwd=nucleic.root)

    session = nucleic.json("show", "job")
    assert done.stdout == session["id"] + "\n"
    assert (session["group"], session["prompt"]) == ("g", "SAY: héllo\nSAY: 世界")
    spec = next(nucleic.client.events("job")).event.agent
    assert (spec.args, spec.model) == (("--add-dir", "--json"), "m")


@pytest.mark.parametrize(
    ("stdin", "code", "error"),
    [(b" \n", 2, "empty_prompt"), (b"caf\xe9", 1, "bad_encoding")],
)
def test_a_bad_piped_prompt_is_refused_and_nothing_is_made(unstarted, stdin, code, error):
    done = unstarted.cli("run", "-", "--json", stdin=stdin, code=code)
    assert json.loads(done.stderr)["error"]["code"] == error
    assert unstarted.client.sessions() == []


def test_an_endless_prompt_is_refused(unstarted):
    with open("/dev/zero", "rb") as endless:
        done = subprocess.run(
            unstarted.argv("run", "-"), stdin=endless, env=unstarted.env, capture_output=True
        )
    assert (done.returncode, b"over the limit" in done.stderr) == (1, True)


@pytest.mark.long
def test_wait_exits_with_the_highest_code_or_on_the_first_or_when_time_is_up(nucleic):
    idle, failed = nucleic.run("SAY: hi"), nucleic.run("FAIL: 500")
    asking = nucleic.run("RUN: touch made")
    held = nucleic.run(f"HOLD: {nucleic.gate()}")

    done = nucleic.cli("wait", idle.id, asking.id, failed.id, code=4)
    assert f"nucleic resume {failed.name}" in done.stderr
    assert [s["id"] for s in nucleic.json("wait", held.id, idle.id, "--any")] == [idle.id]
    nucleic.cli("wait", asking.id, "--until", "done", "--timeout", "0.1", code=124)
    assert [s["id"] for s in nucleic.json("ls")] == [asking.id, failed.id, idle.id, held.id]
    assert [s["id"] for s in nucleic.json("ls", "--status", "idle")] == [idle.id]


@pytest.mark.long
def test_send_steers_interrupts_and_waits_for_its_own_reply(nucleic):
    gate = nucleic.gate()
    session = nucleic.run(f"HOLD: {gate}")
    nucleic.until_holding(gate)
    steered = nucleic.cli("send", session.id, "-", "--steer", "--wait", stdin="SAY: turned")
    assert (steered.stdout, nucleic.show(session).turns) == ("turned\n\ndone\n", 1)

    nucleic.cli("send", session.id, f"HOLD: {(gate := nucleic.gate())}")
    nucleic.until_holding(gate)
    assert nucleic.cli("send", session.id, "SAY: x", "--interrupt", "--wait").stdout[0] == "x"


@pytest.mark.long
def test_sessions_are_interrupted_killed_and_resumed_together(nucleic):
    gate = nucleic.gate()
    held, idle = nucleic.run(f"HOLD: {gate}"), nucleic.settle(nucleic.run("SAY: hi"))
    nucleic.until_holding(gate)
    assert nucleic.json("interrupt", held.id)["status"] == "interrupted"
    assert [s["id"] for s in nucleic.json("resume", "--interrupted")] == [held.id]

    nucleic.cli("kill", idle.id, "typo", code=1)
    assert nucleic.show(idle).status == "idle"
    assert [s["status"] for s in nucleic.json("kill", "--all")] == ["stopped", "stopped"]
    nucleic.cli("resume", held.name, idle.name)
    nucleic.settle(idle)


@pytest.mark.long
def test_a_follow_up_that_must_wait_and_a_turn_that_was_cut_off_are_named(nucleic):
    nucleic.approval(nucleic.run("RUN: touch one", name="job"))
    assert "job is waiting for you" in nucleic.cli("send", "job", "more").stderr
    assert "Interrupted: job\n" in nucleic.cli("service", "stop").stderr


@pytest.mark.long
def test_logs_are_the_stored_events_or_the_conversation(nucleic):
    session = nucleic.settle(nucleic.run("SAY: first\nSTREAM: 300 0"))
    nucleic.client.kill(session.id)
    lines = [record.line.decode() for record in nucleic.client.events(session.id)]

    def logs(*flags):
        return nucleic.cli("logs", session.id, *flags).stdout

    assert logs("--json").splitlines() == lines
    assert logs("--json", "--since", 5).splitlines() == lines[5:]
    assert logs("--json", "-n", 2).splitlines() == lines[-2:]
    words = "".join(f"w{n} " for n in range(300))
    assert logs("-n", 4) == f"first\n\n{words}\n\ndone\n\n· Stopped.\n"
    assert logs() == "› SAY: first\n  STREAM: 300 0\n─ Turn 1 · claude\n\n" + logs("-n", 4)


@pytest.mark.long
def test_a_closed_pipe_ends_a_follower_and_is_no_error(nucleic):
    session = nucleic.settle(nucleic.run("SAY: hi"))
    for args in (["logs", "-f", session.id], ["ls"], ["--help"]):
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run(
            nucleic.argv(*args),
            env=nucleic.env,
            stdout=writer,
            stderr=subprocess.PIPE,
            timeout=PATIENCE_S,
        )
        os.close(writer)
        assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.long
def test_an_ascii_locale_loses_nothing(nucleic):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert nucleic.cli("run", "SAY: 世", "--name", "job", env=env).stdout == "\\u4e16\n\ndone\n"
    assert nucleic.json("show", "job", env=env)["prompt"] == "SAY: 世"
    assert nucleic.cli("logs", "job", env=env).stdout.startswith("> SAY: \\u4e16")


def test_a_script_gets_no_prefixes_and_no_prompts(nucleic):
    nucleic.run("SAY: hi", name="long-name")
    assert "did you mean long-name?" in nucleic.cli("show", "long", code=1).stderr
    assert "nucleic logs -f long-name" in nucleic.cli("attach", "long-name", code=2).stderr


def test_the_quick_commands_import_nothing_heavy(nucleic):
    session = nucleic.settle(nucleic.run("SAY: hi"))
    nucleic.client.kill(session.id)  # So that its snapshot is not about to change.
    for args in (["ls"], ["ls", "--json"], ["path", session.name], ["service", "status"]):
        argv = [sys.executable, "-P", "-c", REPORT_MODULES, *args]
        done = subprocess.run(argv, env=nucleic.env, capture_output=True, text=True, check=True)
        assert "nucleic.api" in done.stderr.split()
        assert HEAVY.isdisjoint(done.stderr.split()), args


@pytest.mark.long
def test_the_service_runs_in_the_foreground_and_says_when_it_is_ready(unstarted):
    argv = [sys.executable, "-P", "-m", "nucleic.cli", "service", "run"]
    with subprocess.Popen(argv, env=unstarted.env, stdout=subprocess.PIPE) as service:
        try:
            assert b"ready" in service.stdout.readline()
            assert unstarted.json("service", "status")["supervisor_pid"] == service.pid
            unstarted.cli("service", "run", code=5)
        finally:
            service.terminate()
    assert service.returncode == 0
    assert unstarted.json("service", "restart")["running"]
    assert not unstarted.json("service", "stop")["running"]
