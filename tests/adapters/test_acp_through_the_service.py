"""An ACP agent that is one table in config.toml, through a real worker."""

from pathlib import Path

import pytest

from tests.support.stand_in_agents import stand_in

TABLE = f'[agents.mine]\nprotocol = "acp"\ncommand = ["{stand_in("acp")}"]\n'


def crash(nucleic, session):
    before = nucleic.show(session).agent_pid
    nucleic.signal(before)
    nucleic.until(session, lambda now: now.agent_pid not in (None, before))


def test_an_acp_agent_asks_and_survives_a_crash_with_nothing_doubled(nucleic):
    nucleic.configure(TABLE)
    script = "RUN: touch yes\nRUN: touch no"
    session = nucleic.run(script, agent="mine")
    nucleic.client.approve(nucleic.approval(session).id)
    nucleic.client.deny(nucleic.approval(session).id)
    first = nucleic.settle(session)
    assert [Path(session.worktree, name).exists() for name in ("yes", "no")] == [True, False]

    crash(nucleic, session)
    assert "touch yes" in nucleic.ask(session, "RECALL:")
    now = nucleic.show(session)
    assert now.native_id == first.native_id
    assert len(nucleic.events(session, "message")) == 3
    assert (now.tokens_in, now.tokens_out, now.cost_usd) == (500, 50, pytest.approx(0.005))
    assert nucleic.events(session, "raw") == []


def test_an_acp_agent_that_cannot_resume_goes_on_from_a_summary(nucleic):
    nucleic.configure(TABLE + 'env = { NUCLEIC_FAKE_RESUME = "unsupported" }')
    session = nucleic.run("Remember heliotrope.", agent="mine")
    nucleic.settle(session)
    crash(nucleic, session)
    nucleic.ask(session, "Go on.")
    assert "context_lost" in nucleic.notice_codes(session)
    assert "heliotrope" in nucleic.prompts_received(session)[-1]
