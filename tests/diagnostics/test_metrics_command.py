"""Metrics and the doctor's drift check, on real processes."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

CHANGED_SHAPE = 'EMIT: {"type": "system", "subtype": "brand_new"}'


@pytest.mark.long
def test_a_changed_wire_shape_stays_counted_through_a_kill_a_restart_and_a_purge(nucleic):
    client = nucleic.client
    session = nucleic.run(f"{CHANGED_SHAPE}\nWRITE: made.txt hello")
    client.approve(nucleic.approval(session).id)
    worker = nucleic.settle(session).worker_pid
    assert client.metrics().total("unknown_events_total", backend="claude") == 1

    nucleic.signal(worker)
    version = nucleic.until_event(session, "agent_ready", 2)["version"]
    client.restart_service()
    nucleic.ask(session, CHANGED_SHAPE)
    [finding] = [each for each in client.doctor() if each.check == "drift"]
    assert finding.level == "warning" and finding.fix
    assert f"claude {version} sent 2" in finding.message
    assert "system/brand_new (2)" in finding.message
    assert "system/brand_new" in nucleic.cli("metrics").stdout
    before = client.metrics()
    assert before.total("worktrees") == before.total("sessions", status="idle") == 1
    assert before.total("worktree_bytes") > len("hello")
    assert [(each.id, each.turns) for each in before.sessions] == [(session.id, 2)]

    assert client.merge(session.id)[0].outcome == "landed"
    client.remove(session.id, purge=True)
    client.stop_service()
    text = nucleic.cli("metrics", "--prometheus").stdout
    after = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert after["nucleic_unknown_events_total", "claude"] == 2
    assert after["nucleic_approvals_total", "allow"] == 1
    assert after["nucleic_turn_duration_seconds_count", "completed"] == 2
    assert after["nucleic_merge_duration_seconds_sum", "squash"] > 0
    assert after["nucleic_events_total", "session_archived"] == 1
    assert after["nucleic_worktrees",] == 0
    for process in ("worker", "supervisor", "broker"):
        assert after["nucleic_process_restarts_total", process] == 1
