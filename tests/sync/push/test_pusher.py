"""What is pushed, and when. The pusher runs in the test's process, at a quicker pace."""

import asyncio
import contextlib
import os
import threading
import time
from dataclasses import replace

import pytest

from nucleic.api import Client
from nucleic.core.session.info import Session
from nucleic.store import placed, push_problems
from nucleic.store.home import Home
from nucleic.store.placed import Placed
from nucleic.store.workflows.logs import WorkflowLog
from nucleic.sync import Remotes
from nucleic.sync.host.device_requests import DeviceRequests
from nucleic.sync.pairing import devices
from nucleic.sync.push import subscriptions
from nucleic.sync.push.pusher import Pusher
from nucleic.sync.push.sender import Pace
from tests.support.push_service import Answer
from tests.support.waiting import until
from tests.support.workflows import ended, start_workflow

QUICK = Pace(gather_s=0.01, retries_s=(0.01, 0.02))


class Scene:
    def __init__(self, host, service):
        self.host, self.service, self.home = host, service, Home.at(host.home)
        self.configure()

    def configure(self, more=""):
        self.host.configure(self.service.config + more)

    def subscribe(self, device_id=None):
        subscriber = self.service.subscriber()
        subscriber.id = device_id or devices.add(self.home, os.urandom(32), "a", "view", "").id
        DeviceRequests(self.home, subscriber.id, dict).answer("subscribe", subscriber.arguments)
        return subscriber

    @contextlib.contextmanager
    def pushing(self, pace=QUICK):
        ended = threading.Event()

        async def run():
            task = asyncio.create_task(Pusher(self.home, lambda: self.service.env, pace).run())
            await asyncio.to_thread(ended.wait)
            task.cancel()

        (thread := threading.Thread(target=lambda: asyncio.run(run()))).start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def request(self, script="RUN: touch a"):
        return self.host.approval(self.host.run(script))


@pytest.fixture
def scene(nucleic, service):
    return Scene(nucleic, service)


def brief(push):
    return push["kind"], push["approval"] or push["session"] or push["workflow"], push["count"]


def briefs(subscriber, count):
    return list(map(brief, subscriber.until_pushes(count)))


@pytest.mark.long
def test_each_reason_has_its_kind(scene):
    host, phone, expected = scene.host, scene.subscribe(), []
    with scene.pushing():
        for script in ("ASK: Which? | a | b", "PLAN: Do it"):
            expected.append(("approval", scene.request(script).id, 1))
            assert briefs(phone, len(expected)) == expected
        for script, options, status in (
            ("FAIL: 500", {}, "failed"),
            ("LIMIT: 3600", {}, "limited"),
            ("SAY: hello", {"budget_tokens": 1}, "limited"),
        ):
            expected.append(("failed", host.settle(host.run(script, **options), status).id, 1))
            assert briefs(phone, len(expected)) == expected


def test_nothing_is_pushed_that_needs_no_person_or_came_before_subscribing(scene):
    host = scene.host
    scene.request()
    host.settle(host.run("SAY: hello"))
    phone = scene.subscribe()
    host.client.add_rule("allow", "touch allowed", everywhere=True)
    with scene.pushing():
        allowed = host.run(f"RUN: touch allowed\nHOLD: {(gate := host.gate())}")
        host.until_holding(gate)
        host.client.interrupt(allowed.id)
        host.settle(allowed, "interrupted")
        last = scene.request()
        assert briefs(phone, 1) == [("approval", last.id, 1)]


@pytest.mark.long
def test_a_session_that_the_user_cut_off_by_stopping_the_service_is_not_pushed(scene):
    host, phone = scene.host, scene.subscribe()
    cut_off = host.run(f"HOLD: {(gate := host.gate())}")
    host.until_holding(gate)
    host.client.stop_service()
    last = scene.request()
    assert host.show(cut_off).status == "interrupted"
    with scene.pushing():
        assert briefs(phone, 1) == [("approval", last.id, 1)]


def test_a_burst_is_merged_without_what_was_answered_and_delays_no_other_device(scene):
    host, slow, other = scene.host, scene.subscribe(), scene.subscribe()
    slow.answers.append(Answer(gate=(gate := threading.Event())))
    with scene.pushing():
        first = scene.request()
        slow.until_requests(1)
        host.settle(host.run("SAY: hello"))
        host.settle(host.run("FAIL: 500"), "failed")
        answered = scene.request(f"RUN: touch a\nHOLD: {host.gate()}")
        until(lambda: sum(push["count"] for push in other.pushes) == 4)
        host.client.approve(answered.id)
        gate.set()
        assert briefs(slow, 2) == [("approval", first.id, 1), ("failed", None, 2)]


@pytest.mark.long
def test_each_ending_of_a_workflow_is_pushed_once_across_restarts(scene):
    host, phone = scene.host, scene.subscribe()
    gate = host.root / "may-pass"
    with scene.pushing():
        flow = start_workflow(host, {"a": "WRITE: a.txt a"}, check=f"test -e {gate}", rounds=1)
        expected = [("failed", flow.id, 1)]
        assert briefs(phone, 1) == expected
    late = scene.subscribe()
    with scene.pushing():
        options = {"agents": ["claude", "codex"], "approve": "auto", "repo": host.repo}
        contest = host.client.best_of("WRITE: b.txt b", **options)
        expected.append(("finished", contest.id, 1))
        assert (briefs(phone, 2), briefs(late, 1)) == (expected, expected[1:])
    gate.touch()
    host.client.resume_workflow(flow.id)
    ended(host, flow)
    with scene.pushing():
        expected.append(("finished", flow.id, 1))
        assert briefs(phone, 3) == expected
    assert {push["session"] for push in phone.pushes} == {None}


@pytest.mark.long
def test_each_thing_that_a_placed_session_needs_is_pushed_once_across_restarts(scene):
    def store(id, status, requests=(), problem=None, **fields):
        session = Session(id=id, name=f"walrus-{id}", status=status, cluster=True, unseen=True)
        record = Placed(
            session=replace(session, pending_approvals=len(requests), **fields),
            resources={},
            approvals=[{"id": f"{id}-{number}"} for number in requests],
            problem=problem,
        )
        placed.reserve_name(scene.home, session.name, id)
        placed.save(scene.home, record, durable=False)

    def expect(kind, subject):
        expected.append((kind, subject, 1))
        assert briefs(phone, len(expected)) == expected

    early, own, cut_off, expected = "a" * 10, "b" * 10, "c" * 10, []
    store(early, "waiting", [1])
    phone = scene.subscribe()
    store(cut_off, "waiting", [1, 2], problem="It does not answer.")
    with scene.pushing():
        store(own, "waiting", [1])
        expect("approval", f"{own}-1")
        store(own, "waiting", [1, 2])
        expect("approval", f"{own}-2")
        store(own, "idle", finished_seq=9)
        expect("finished", own)
        store(own, "running", finished_seq=9, stage="landing")
        store(cut_off, "waiting", [2])  # The first was answered on the node meanwhile.
        expect("approval", f"{cut_off}-2")
    store(own, "idle", finished_seq=9)
    store(early, "limited", finished_seq=5)
    with scene.pushing():
        expect("failed", early)
        store(own, "failed", finished_seq=12)
        expect("failed", own)
    store(early, "idle", finished_seq=8)
    with scene.pushing():
        expect("finished", early)
    assert "walrus" not in str(phone.pushes)


def test_a_workflow_that_cannot_be_read_holds_up_no_other_push(scene, monkeypatch):
    scene.home.workflows.mkdir(exist_ok=True)
    (scene.home.workflows / f"{'a' * 10}.ndjson").write_text("\n")
    monkeypatch.setattr(WorkflowLog, "read", lambda _: {}["task"])
    phone = scene.subscribe()
    with scene.pushing():
        request = scene.request()
        assert briefs(phone, 1) == [("approval", request.id, 1)]


def test_the_first_push_is_not_held_back(scene):
    phone = scene.subscribe()
    with scene.pushing(Pace(gather_s=3600)):
        first = scene.request()
        assert briefs(phone, 1) == [("approval", first.id, 1)]


def test_after_a_push_further_news_is_gathered(scene):
    phone = scene.subscribe()
    phone.answers.append(Answer(gate=(gate := threading.Event())))
    with scene.pushing(Pace(gather_s=1)):
        scene.request()
        phone.until_requests(1)
        session = scene.host.run("RUN: touch a\nALSO: RUN: touch b")
        scene.host.until(session, lambda now: now.pending_approvals == 2)
        answered_at = time.monotonic()
        gate.set()
        assert briefs(phone, 2)[1] == ("approval", f"{session.id}-1", 2)
        assert phone.requests[1].arrived_at >= answered_at + 1


def test_retries_are_bounded_and_what_failed_goes_out_with_the_next_push(scene):
    phone = scene.subscribe()
    phone.answers.extend([Answer(500)] * 3)
    with scene.pushing():
        scene.request()
        phone.until_requests(3)
        assert "status 500" in until(lambda: push_problems.of(scene.home, phone.id))
        scene.request()
        assert briefs(phone, 1) == [("approval", None, 2)]
        until(lambda: push_problems.of(scene.home, phone.id) is None)


def test_retry_after_is_honoured_and_a_dead_subscription_is_dropped(scene):
    throttled, dead = scene.subscribe(), scene.subscribe()
    throttled.answers.append(Answer(429, {"Retry-After": "1"}))
    dead.answers.append(Answer(410))
    with scene.pushing():
        scene.request()
        refused, accepted = throttled.until_requests(2)
        assert accepted.arrived_at - refused.arrived_at >= 1
        until(lambda: subscriptions.find(scene.home, dead.id) is None)
        assert len(dead.requests) == 1


@pytest.mark.long
def test_a_renewed_subscription_gets_what_the_old_one_missed(scene):
    old = scene.subscribe()
    old.answers.append(Answer(410, gate=(gate := threading.Event())))
    with scene.pushing():
        request = scene.request()
        old.until_requests(1)
        new = scene.subscribe(old.id)
        gate.set()
        assert briefs(new, 1) == [("approval", request.id, 1)]


@pytest.mark.parametrize("way", ["revoke", "remove its file", "turn pushes off"])
def test_pushes_end_at_once_even_between_retries(scene, way):
    phone = scene.subscribe()
    phone.answers.append(Answer(500, gate=(gate := threading.Event())))
    with scene.pushing():
        request = scene.request()
        phone.until_requests(1)
        if way == "revoke":
            Remotes(env=scene.host.env).revoke(phone.id)
            assert subscriptions.device_ids(scene.home) == []
        elif way == "remove its file":
            (scene.home.sync / "devices" / f"{phone.id}.json").unlink()
        else:
            scene.configure("push = false")
        gate.set()
        until(lambda: not [t for t in threading.enumerate() if t.name == f"push-{phone.id}"])
        assert len(phone.requests) == 1
        if way == "turn pushes off":
            scene.configure()
            assert briefs(phone, 1) == [("approval", request.id, 1)]
        else:
            until(lambda: subscriptions.device_ids(scene.home) == [])


@pytest.mark.long
def test_only_the_reasons_that_the_user_chose_are_pushed(scene):
    scene.configure('[notify]\non = ["waiting"]')
    phone = scene.subscribe()
    with scene.pushing():
        scene.host.settle(scene.host.run("SAY: hello"))
        request = scene.request()
        assert briefs(phone, 1) == [("approval", request.id, 1)]


def test_sessions_are_watched_only_while_a_device_is_subscribed(scene, monkeypatch):
    steps, watch = [], Client.watch

    @contextlib.contextmanager
    def noted(client):
        steps.append(subscriptions.device_ids(scene.home))
        with watch(client) as watcher:
            yield watcher
        steps.append("closed")

    monkeypatch.setattr(Client, "watch", noted)
    with scene.pushing():
        scene.request()
        phone = scene.subscribe()
        until(lambda: steps)
        subscriptions.remove(scene.home, phone.id)
        until(lambda: "closed" in steps)
    assert steps == [[phone.id], "closed"]
