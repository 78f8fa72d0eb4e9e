"""`nucleic open` and token budgets, with the real CLIs on scripted models."""

import contextlib
import json
import time
from pathlib import Path

import pytest

from tests.support.terminal import Terminal
from tests.support.waiting import until

CALL_IN, CALL_OUT = 100, 10  # What each scripted model call costs.


def as_if_used_before(real, name):
    """The user's own answers to what an interface asks on its first start."""
    home, repo = Path(real.env["HOME"]), str(real.repo)
    if name == "claude":
        answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"], "rejected": []},
            "projects": {repo: {"hasTrustDialogAccepted": True}},
        }
        (home / ".claude.json").write_text(json.dumps(answers))
    elif name == "codex":
        with (home / ".codex" / "config.toml").open("a") as config:
            config.write(f'\n[projects."{repo}"]\ntrust_level = "trusted"\n')


def enter(terminal, line):
    terminal.type(f"\x1b[200~{line}\x1b[201~")
    terminal.see(line)
    time.sleep(0.2)  # No wait for anything: a quicker Enter counts as part of the paste.
    terminal.type("\r")


@contextlib.contextmanager
def visiting(real, session):
    terminal = Terminal(real.argv("open", session.name), real.env, real.repo)
    with contextlib.closing(terminal):
        terminal.see("heliotrope.", "done")
        assert real.show(session).status == "external"
        enter(terminal, "Remember the word marzipan.")
        until(lambda: terminal.text.count("done") >= 2, lambda: terminal.text)
        yield terminal


@pytest.mark.parametrize(
    ("name", "flags", "calls_counted", "calls_priced"),
    [
        ("claude", ["--max-turns", "9", "--replay-user-messages"], 2, 3),
        ("codex", ["-a", "untrusted", "--no-daemon", "-mown", "-csandbox_mode=read-only"], 4, None),
        ("gemini", ["--skip-trust"], 2, None),
        ("opencode", [], 2, 2),
    ],
)
def test_the_conversation_goes_to_the_interface_and_back(
    machine, name, flags, calls_counted, calls_priced
):
    """A turn is one model call, and Codex's RECALL two. Not every agent tells of the visit's."""
    real = machine(name)
    as_if_used_before(real, name)
    session = real.run("Remember the word heliotrope.", agent=name, agent_args=flags)
    before = real.settle(session)
    with visiting(real, session) as terminal:
        enter(terminal, "/quit" if name == "gemini" else "/exit")
        assert terminal.exit_code() == 0
    assert real.show(session).status == "idle"

    recalled = real.ask(session, "RECALL:")
    assert "heliotrope" in recalled
    assert "marzipan" in recalled
    after = real.show(session)
    assert after.native_id == before.native_id
    assert (after.tokens_in, after.tokens_out) == (
        calls_counted * CALL_IN,
        calls_counted * CALL_OUT,
    )
    assert after.cost_usd == (calls_priced and pytest.approx(calls_priced * before.cost_usd))
    total = real.client.usage().total
    assert (total.tokens_in, total.cost_usd) == (after.tokens_in, after.cost_usd)
    real.client.send(session.id, "RUN: touch gated-again")
    assert "gated-again" in real.approval(session).summary


def test_a_killed_interface_leaves_a_usable_terminal_and_conversation(machine, agent):
    real = machine(agent)
    as_if_used_before(real, agent)
    session = real.run("Remember the word heliotrope.", agent=agent)
    before = real.settle(session)
    with visiting(real, session) as terminal:
        assert not terminal.is_line_buffered
        real.signal(real.events(session, "external_requested")[-1]["pid"])
        assert terminal.exit_code() == 0
        assert terminal.is_line_buffered
    assert "heliotrope" in real.ask(session, "RECALL:")
    after = real.show(session)
    # The kill may come before Codex has saved the visit's call.
    assert after.tokens_in / CALL_IN in {"claude": (2,), "codex": (3, 4)}[agent]
    if before.cost_usd:
        assert after.cost_usd == pytest.approx(2 * before.cost_usd)  # The visit's is lost.


@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])
def test_a_token_budget_stops_a_turn_halfway_until_it_is_raised(machine, name):
    real = machine(name)
    script = "\n".join(f"RUN: touch step-{number}" for number in range(10))
    session = real.run(script, agent=name, approve="auto", budget_tokens=250)
    stopped = real.settle(session, "limited")
    assert stopped.over_budget == "session"
    assert 250 <= stopped.tokens_in + stopped.tokens_out <= 4 * (CALL_IN + CALL_OUT)
    assert 2 <= len(list(Path(session.worktree).glob("step-*"))) <= 4
    assert [row["outcome"] for row in real.events(session, "turn_finished")] == ["limited"]
    real.cli("resume", session.name, code=5)

    real.cli("resume", session.name, "--budget-tokens", 100_000)
    assert real.settle(session).tokens_in > stopped.tokens_in
