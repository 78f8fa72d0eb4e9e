"""Import, fork, hand-off and attachments, with the real CLIs on scripted models."""

import base64
import json
import subprocess
import time
from pathlib import Path

import pytest

from nucleic.api import NucleicError, Session, Upload
from tests.support.images import png
from tests.support.repositories import git
from tests.support.waiting import PATIENCE_S, until

PLAIN = {
    "claude": (("-p",), ("-p", "--continue")),
    "codex": (("exec",), ("exec", "resume", "--last")),
    "opencode": (("run",), ("run", "--continue")),
}
TOKENS_OF_ONE_CALL = 100


def hold_in_plain_cli(real, agent, *prompts, cwd=None):
    first, later = PLAIN[agent]
    for number, prompt in enumerate(prompts):
        argv = [*real.agents.program(agent), *(later if number else first), prompt]
        quiet = {"stdin": subprocess.DEVNULL, "capture_output": True, "timeout": PATIENCE_S}
        subprocess.run(argv, env=real.agents.env, cwd=cwd or real.repo, check=True, **quiet)


def last_request(real, agent):
    requests = getattr(real.agents, f"{agent}_requests", real.agents.acp_requests)
    return json.dumps(next(r for r in reversed(requests) if r.get("tools") or agent == "codex"))


def native_file(real, agent):
    folder = {"claude": ".claude/projects", "codex": ".codex/sessions"}[agent]
    [file] = (real.agents.home / folder).rglob("*.jsonl")
    return file


def test_an_imported_conversation_goes_on_and_the_original_stays(machine, agent):
    real = machine(agent)
    hold_in_plain_cli(real, agent, "Remember heliotrope.", "And remember quince.")
    original = native_file(real, agent)
    settings = real.agents.home / ".codex/config.toml" if agent == "codex" else original
    held = original.read_bytes(), settings.read_bytes()
    (real.repo / "staged.txt").write_text("staged")
    git(real.repo, "add", "staged.txt")
    (real.repo / "new.txt").write_text("new")
    status = git(real.repo, "status", "--porcelain")

    [listed] = real.json("import")
    assert (listed["agent"], listed["title"]) == (agent, "Remember heliotrope.")
    assert listed["updated_at"]
    session = Session.from_dict(real.json("import", listed["native_id"], "--name", "brought"))
    assert (session.name, session.status, session.turns) == ("brought", "idle", 2)
    assert "And remember quince." in real.cli("logs", "brought").stdout
    assert git(session.worktree, "status", "--porcelain") == "?? new.txt\n?? staged.txt"

    # The first prompt comes after the agent has been stopped, and the second after the first.
    real.client.kill(session.id)
    real.client.resume(session.id)
    real.ask(session, "What were the words?")
    request = last_request(real, agent)
    assert "heliotrope" in request and "quince" in request and session.worktree in request
    assert "here is a brief" not in request
    real.client.kill(session.id)
    real.client.resume(session.id)
    real.ask(session, "Once more.")
    assert "heliotrope" in last_request(real, agent)
    assert "What were the words?" in last_request(real, agent)

    now = real.show(session)
    assert now.native_id != listed["native_id"]
    assert now.tokens_in == 2 * TOKENS_OF_ONE_CALL
    assert now.cost_usd == (pytest.approx(0.0012) if agent == "claude" else None)
    assert "context_lost" not in real.notice_codes(session)
    assert (original.read_bytes(), settings.read_bytes()) == held
    assert git(real.repo, "status", "--porcelain") == status
    assert real.json("import") == [listed]


@pytest.mark.parametrize("damage", ["garbage", "cut short"])
def test_a_damaged_or_unknown_conversation_gets_a_clear_error(machine, agent, damage):
    real = machine(agent)
    hold_in_plain_cli(real, agent, "Remember heliotrope.")
    [listed] = real.client.conversations(repo=real.repo)
    file = native_file(real, agent)
    held = file.read_bytes()
    file.write_bytes(b"\xff\0 no JSON\n" * 9 if damage == "garbage" else held[: len(held) // 2])

    for native_id in (listed.native_id, "00000000-0000-4000-8000-000000000000", "../../x"):
        with pytest.raises(NucleicError) as raised:
            real.client.import_conversation(native_id, repo=real.repo)
        is_known = native_id == listed.native_id
        assert raised.value.code == "unknown_conversation" or is_known
        assert raised.value.code in ("unknown_conversation", "damaged_conversation")
        assert native_id in raised.value.message and raised.value.fix
    assert real.client.sessions() == []
    assert git(real.repo, "for-each-ref", "refs/nucleic") == ""


def test_a_fork_at_turn_1_holds_nothing_of_turn_2(machine, agent):
    real = machine(agent)
    parent = real.run("heliotrope\nWRITE: one.txt 1", agent, approve="edits")
    real.settle(parent)
    real.ask(parent, "quince\nWRITE: two.txt 2")

    done = real.cli("fork", parent.name, "Go on.", "--turn", "1", "--name", "early")
    assert f"by {agent}'s own fork" in done.stderr
    early, request = real.client.session("early"), last_request(real, agent)
    assert "heliotrope" in request and "one.txt" in request
    assert "quince" not in request and "two.txt" not in request
    assert "quince" not in real.cli("logs", "early").stdout
    assert git(early.worktree, "status", "--porcelain") == "?? one.txt"
    assert (early.parent, early.turns, early.tokens_in) == (parent.id, 2, TOKENS_OF_ONE_CALL)

    # A fork is fixed when it is made, even though its agent gets no prompt until later.
    late = real.client.fork(parent.id)
    real.ask(parent, "medlar")
    assert "Go on." not in last_request(real, agent)
    real.client.kill(late.id)
    real.client.resume(late.id)
    real.ask(late, "And now?")
    request = last_request(real, agent)
    assert "quince" in request and "medlar" not in request and "Go on." not in request


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_usage_limit_in_one_is_finished_by_the_other(machine, agent, is_killed):
    real = machine("claude", "codex")
    other = {"claude": "codex", "codex": "claude"}[agent]
    limit = int(time.time()) + 3600 if agent == "claude" else 3600
    gate = real.root / "gate"
    program = real.root / "gated"  # It holds the other agent's start, but not its login probe.
    program.write_text(
        f'#!/bin/sh\n[ -z "$NUCLEIC_SESSION" ] || until [ -e {gate} ]; do sleep 0.05; done\n'
        f'exec {other} "$@"\n'
    )
    program.chmod(0o700)
    config = f'[agents.{other}]\ncommand = ["{program}"]\n'
    if agent == "claude" and is_killed:  # This is a subscription, and the other case an API key.
        config += '[agents.claude.env]\nANTHROPIC_API_KEY = ""\nCLAUDE_CODE_OAUTH_TOKEN = "dummy"'
    real.configure(config)
    script = f"Plant a heliotrope.\nWRITE: bed.txt dug\nLIMIT: {limit}"
    session = real.run(script, agent, approve="edits", fallbacks=[other])
    real.client.send(session.id, "WRITE: water.txt poured")

    real.until(session, lambda now: now.agent == other)
    if is_killed:
        real.until_event(session, "agent_started", 2)
        real.signal(real.show(session).worker_pid)
    gate.touch()
    ended = real.settle(session)

    assert (ended.agent, ended.fallbacks, ended.restarts) == (other, [], int(is_killed))
    assert Path(session.worktree, "water.txt").read_text().strip() == "poured"
    outcomes = [row["outcome"] for row in real.events(session, "turn_finished")]
    assert outcomes == [
        "limited" if is_killed or agent == "codex" else "failed",
        "completed",
        "completed",
    ]
    request = last_request(real, other)
    assert "Plant a heliotrope." in request and "+dug" in request
    assert request.count("You are taking over this task") == 1
    assert {total.key for total in real.client.usage().agents} == {agent, other}


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode"])
def test_attachments_reach_the_model_intact(machine, agent):
    real = machine(agent)
    image, notes = real.root / "shot.png", real.root / "notes.txt"
    image.write_bytes(png())
    (real.root / "secret").write_text("the planted word")
    notes.write_text(f"Grüße from @{real.root / 'secret'} ", encoding="utf-16")
    real.cli("run", "Look.", "--agent", agent, "--name", "s", "--attach", image, "--attach", notes)
    request = last_request(real, agent)
    assert base64.b64encode(png()).decode() in request
    assert json.dumps("Grüße")[1:-1] in request and "the planted word" not in request

    pdf = Upload.of("paper.pdf", b"%PDF-1.4\n%%EOF\n")
    if agent == "claude":
        real.client.send("s", "And this.", attachments=[pdf])
        until(lambda: pdf.base64 in last_request(real, agent), "the PDF")


def test_an_acp_agents_conversation_is_imported_by_a_summary(machine):
    real = machine("opencode")
    hold_in_plain_cli(real, "opencode", "Remember heliotrope.")
    [listed] = real.client.conversations(repo=real.repo)
    session = real.client.import_conversation(listed.native_id, repo=real.repo, approve="auto")
    assert "is given a summary" in real.notices[-1]
    assert real.ask(session, "RUN: pwd\nRESULT:").strip() == session.worktree
    assert "heliotrope" in last_request(real, "opencode")
