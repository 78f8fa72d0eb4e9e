"""The supervisor and the broker are disposable: one scenario, for stand-ins and real agents."""

import re
from pathlib import Path

from tests.support.checked_feeds import checked_follower
from tests.support.waiting import until


def _kill(harness, *roles):
    status = harness.client.service_status()
    for role in roles:
        harness.signal(getattr(status, f"{role}_pid"))


FAULTS = {
    "supervisor killed": lambda harness: _kill(harness, "supervisor"),
    "broker killed": lambda harness: _kill(harness, "broker"),
    "both killed": lambda harness: _kill(harness, "supervisor", "broker"),
    "service restarted": lambda harness: harness.client.restart_service(),
}


def check_that_work_outlasts_each_fault(harness, agent):
    streaming = harness.run("STREAM: 100000 20", agent)
    asking = harness.run("Get ready.", agent)
    harness.until_event(streaming, "text_delta")
    before = [harness.show(streaming), harness.settle(asking)]
    with checked_follower(harness, streaming) as seen, checked_follower(harness, asking):
        for number, fault in enumerate(FAULTS.values()):
            harness.client.send(asking.id, f"RUN: echo allowed {number} >> acts")
            request = harness.approval(asking)
            harness.client.send(asking.id, f"SAY: queued {number}")
            fault(harness)
            wanted = len(seen) + 5
            until(lambda wanted=wanted: len(seen) >= wanted, "the stream to go on")
            harness.client.approve(request.id)
            harness.settle(asking)
            until(lambda: harness.client.service_status().broker_pid, "a broker")
            harness.client.start_service()

    for old in before:
        now = harness.show(old)
        assert (now.worker_pid, now.agent_pid, now.restarts) == (old.worker_pid, old.agent_pid, 0)
    numbers = range(len(FAULTS))
    acts = Path(asking.worktree, "acts").read_text().splitlines()
    assert acts == [f"allowed {number}" for number in numbers]
    said = [row["text"] for row in harness.events(asking, "message") if "queued" in row["text"]]
    assert said == [f"queued {number}" for number in numbers]
    text = "".join(row["text"] for row in harness.events(streaming, "text_delta"))
    chunks = [int(chunk) for chunk in re.findall(r"\d+", text)]
    assert chunks == list(range(len(chunks)))

    harness.signal(before[1].worker_pid)  # The latest supervisor has adopted it.
    harness.until(asking, lambda now: now.restarts == 1)
