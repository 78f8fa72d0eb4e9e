"""Slots, sleep and usage limits."""

import time

import pytest

from nucleic.core.transcript.records import epoch_s
from tests.support.harness import is_alive
from tests.support.waiting import until


@pytest.mark.long
def test_queued_sessions_start_in_order_even_with_no_supervisor(nucleic):
    nucleic.configure("max_running = 1")
    nucleic.settle(nucleic.run("idle"))
    asking = nucleic.run("RUN: touch made")
    request = nucleic.approval(asking)
    gates = [nucleic.gate() for _ in range(4)]
    sessions = [nucleic.run(f"HOLD: {gate}") for gate in gates]
    nucleic.until_holding(gates[0])
    for session in sessions[1:]:
        assert nucleic.until(session, lambda now: now.status == "queued").agent_pid is None
    nucleic.client.approve(request.id)
    nucleic.settle(asking)

    nucleic.signal(nucleic.client.service_status().supervisor_pid)
    for place, gate in enumerate(gates):
        nucleic.until_holding(gate)
        statuses = [nucleic.show(session).status for session in sessions]
        assert statuses == ["idle"] * place + ["running"] + ["queued"] * (3 - place)
        if place == 2:
            nucleic.signal(nucleic.show(sessions[2]).worker_pid)  # Its slot goes with it.
            nucleic.until_holding(gates[3])
            break
        gate.touch()


@pytest.mark.long
def test_an_idle_session_sleeps_and_the_next_prompt_wakes_it(nucleic):
    nucleic.configure("sleep_after_s = 0")
    session = nucleic.run("Remember heliotrope.", "codex")
    nucleic.until_event(session, "worker_left")
    pids = [nucleic.events(session, kind)[0]["pid"] for kind in ("worker_started", "agent_started")]
    until(lambda: not any(map(is_alive, pids)), "its processes to end")
    asleep = nucleic.show(session)
    assert (asleep.status, asleep.worker_pid, asleep.agent_pid) == ("idle", None, None)
    assert nucleic.client.interrupt(session.id).seq == asleep.seq
    for _ in range(3):  # Each one meets the worker as it leaves.
        assert "heliotrope" in nucleic.ask(session, "RECALL:")
    assert nucleic.show(session).restarts == 0


@pytest.mark.long
def test_a_usage_limit_is_limited_until_it_resets(nucleic, agent):
    earliest = time.time() + 3599
    waits = nucleic.run("LIMIT: 3600", agent)
    goes_on = nucleic.run("LIMIT: 4", agent, resume_on_limit=True)
    limited = nucleic.settle(waits, "limited")
    assert earliest <= epoch_s(limited.resets_at) <= time.time() + 3601
    assert (limited.exit_code, limited.restarts) == (4, 0)

    nucleic.settle(goes_on)
    first, second = nucleic.events(goes_on, "turn_finished")
    assert (first["outcome"], second["outcome"]) == ("limited", "completed")
    resumed_at = nucleic.events(goes_on, "session_resumed")[0]["time"]
    assert epoch_s(resumed_at) >= epoch_s(first["resets_at"])
    assert nucleic.show(waits).turns == 1
