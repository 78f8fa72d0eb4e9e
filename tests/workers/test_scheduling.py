"""Slots, sleep and usage limits."""

import time

import pytest

from nucleic.core.transcript.records import epoch_s
from tests.support.harness import is_alive
from tests.support.waiting import until


def parked(nucleic, script):
    """Starts a session that finds no slot, and waits until it has no process."""
    session = nucleic.run(script)
    nucleic.until_event(session, "worker_left")
    pid = nucleic.events(session, "worker_started")[0]["pid"]
    until(lambda: not is_alive(pid), "its worker to exit")
    now = nucleic.show(session)
    assert (now.status, now.stage, now.worker_pid, now.agent_pid) == ("queued", "slot", None, None)
    return now


def occupy_the_only_slot(nucleic):
    nucleic.configure("max_running = 1")
    gate = nucleic.gate()
    session = nucleic.run(f"HOLD: {gate}")
    nucleic.until_holding(gate)
    return session, gate


@pytest.mark.long
def test_queued_sessions_have_no_process_and_start_oldest_first(nucleic):
    first, gate = occupy_the_only_slot(nucleic)
    gates = [gate, *(nucleic.gate() for _ in range(3))]
    sessions = [first, *(parked(nucleic, f"HOLD: {gate}") for gate in gates[1:])]
    for place, gate in enumerate(gates[:3]):
        nucleic.until_holding(gate)
        for finished in sessions[:place]:
            nucleic.settle(finished)
        statuses = [nucleic.show(session).status for session in sessions]
        assert statuses == ["idle"] * place + ["running"] + ["queued"] * (3 - place)
        if place == 1:
            nucleic.client.restart_service()
        if place < 2:
            gate.touch()
    nucleic.client.kill(sessions[2].id)
    nucleic.until_holding(gates[3])
    for session in sessions[1:]:
        kinds = [row["kind"] for row in nucleic.events(session)]
        assert [kind for kind in kinds if "slot" in kind] == ["slot_awaited", "slot_taken"]
        assert (kinds.count("worker_started"), nucleic.show(session).restarts) == (2, 0)


@pytest.mark.long
def test_a_queued_session_outlasts_the_supervisor_and_holds_up_no_worker_meanwhile(nucleic):
    first, gate = occupy_the_only_slot(nucleic)
    queued = parked(nucleic, "SAY: one")
    nucleic.client.send(queued.id, "SAY: two")
    nucleic.client.send(first.id, "SAY: again")
    nucleic.signal(nucleic.client.service_status().supervisor_pid)
    gate.touch()
    nucleic.until_event(first, "turn_finished", 2)
    assert nucleic.show(queued).status == "queued"
    nucleic.settle(queued)  # Waiting starts the service again.
    assert nucleic.prompts_received(queued) == ["SAY: one", "SAY: two"]


@pytest.mark.long
def test_a_queued_session_that_is_interrupted_or_killed_gives_up_its_place(nucleic):
    _, gate = occupy_the_only_slot(nucleic)
    interrupted, killed, last = (parked(nucleic, "SAY: hi") for _ in range(3))
    assert nucleic.client.interrupt(interrupted.id).status == "interrupted"
    assert nucleic.client.kill(killed.id).status == "stopped"
    gate.touch()
    nucleic.settle(last)
    assert nucleic.prompts_received(interrupted) == nucleic.prompts_received(killed) == []


@pytest.mark.long
def test_a_queued_session_does_not_continue_unasked_after_the_service_was_stopped(nucleic):
    occupy_the_only_slot(nucleic)
    queued = parked(nucleic, "SAY: at last")
    nucleic.client.stop_service()
    assert nucleic.show(queued).status == "interrupted"
    nucleic.settle(nucleic.run("SAY: younger"))
    assert (nucleic.show(queued).status, nucleic.prompts_received(queued)) == ("interrupted", [])
    nucleic.client.resume(queued.id)
    nucleic.settle(queued)
    assert nucleic.prompts_received(queued) == ["SAY: at last"]


@pytest.mark.long
def test_the_slot_of_a_dead_worker_is_freed_and_an_approval_needs_none(nucleic):
    nucleic.configure("max_running = 1\n[recovery]\ncontinue = false")
    asking = nucleic.run("RUN: touch made")
    request = nucleic.approval(asking)
    gate = nucleic.gate()
    holding = nucleic.run(f"HOLD: {gate}")
    nucleic.until_holding(gate)
    queued = parked(nucleic, "SAY: hi")
    nucleic.client.approve(request.id)
    nucleic.settle(asking)
    assert nucleic.show(queued).status == "queued"
    nucleic.signal(nucleic.show(holding).worker_pid)
    nucleic.settle(queued)


@pytest.mark.long
def test_a_session_waits_for_its_set_up_with_no_process(nucleic):
    gate = nucleic.gate()
    script = f"echo begun; until test -e {gate}; do sleep 0.05; done"
    nucleic.configure(f'max_starting = 1\n[repos."{nucleic.repo}"]\nsetup = "{script}"')
    nucleic.until_event(nucleic.run("hello"), "script_output")
    queued = parked(nucleic, "SAY: hi")
    gate.touch()
    nucleic.settle(queued)
    assert len(nucleic.events(queued, "setup_started")) == 1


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
