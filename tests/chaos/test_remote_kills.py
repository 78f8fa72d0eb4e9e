"""A device follows and steers a session while the link, the gateway and the relay keep dying."""

import contextlib
import json
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from nucleic.sync import Remotes
from tests.support.remote import Laptop, RelayProcess, Tap, until_gateway
from tests.support.waiting import until

ROUNDS = int(os.environ.get("CHAOS_ROUNDS") or 3)


@pytest.mark.long
@pytest.mark.timeout(600 + 30 * ROUNDS)
def test_a_follower_misses_nothing_and_each_command_runs_once(unstarted, closing):
    host, relay = unstarted, closing.enter_context(contextlib.closing(RelayProcess(unstarted)))
    host.configure(f'[sync]\nrelay = "{relay.url}"')
    with Remotes(env=host.env).invite() as invitation:
        tap = closing.enter_context(contextlib.closing(Tap(invitation.addresses[0])))
    remote = Laptop(host, closing).pair(address=tap.url)
    session = remote.run("hello", repo=host.repo)
    seen, sent, calm, last = [], ["hello"], threading.Event(), []

    def follow():
        with remote.follow(session.id) as follower:
            while not (last and seen and seen[-1].seq >= last[0]):
                seen.extend(follower.poll(0.1))

    def steer():
        while not calm.is_set():
            sent.append(f"STREAM: 30 2\nRUN: touch file-{len(sent)}")
            remote.send(session.id, sent[-1])
            while remote.wait(session.id)[0].status == "waiting":
                remote.approve(remote.approvals()[0].id)

    def kill_relay():
        relay.close()
        relay.start()

    faults = [tap.cut, kill_relay, lambda: host.signal(until_gateway(host).pid)] * ROUNDS
    random.shuffle(faults)
    with ThreadPoolExecutor(2) as pool:
        following, steering = pool.submit(follow), pool.submit(steer)
        try:
            for fault in faults:
                enough, links = len(seen) + random.randint(1, 60), len(tap.sent_up)
                until(lambda n=enough: len(seen) >= n or steering.done() or following.done())
                fault()
                until(lambda n=links: len(tap.sent_up) > n, "the device to dial again")
                remote.service_status()
        finally:
            calm.set()
            steering.exception()
            last.append(host.show(session).seq)
        steering.result()
        following.result()

    assert seen == list(host.client.events(session.id))
    assert host.prompts_received(session) == sent
    decisions = [json.loads(r.line)["decision"] for r in seen if r.kind == "approval_resolved"]
    assert decisions == ["allow"] * (len(sent) - 1)
    print(f"{len(faults)} kills, {len(sent)} prompts, {len(seen)} events")
