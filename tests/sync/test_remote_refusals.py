"""What a host refuses. The device here is mostly one written on another Noise library."""

import contextlib
import os
import uuid

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from nucleic.api import NucleicError
from nucleic.processes.tree import MARKER
from nucleic.store.home import Home
from nucleic.store.runtime import agent_marker
from nucleic.sync import Remotes
from nucleic.sync.calls import FORWARDED
from nucleic.sync.pairing import codes
from tests.support.remote import Laptop, Tap, listening, until_failures
from tests.support.waiting import until
from tests.sync.independent_device import OtherDevice, new_keys


class Scene:
    def __init__(self, host, stack):
        self.host, self.stack, self.url = host, stack, listening(host)
        self.remotes, self.laptop = Remotes(env=host.env), Laptop(host, stack)

    def other(self, keys=None, **known):
        device = OtherDevice(self.url, keys or new_keys(), **known)
        return self.stack.enter_context(contextlib.closing(device))

    def paired(self, scope="control"):
        """Gives a way to connect anew."""
        keys = new_keys()
        with self.remotes.invite(scope) as invitation:
            device = self.other(keys, secret=codes.parse(invitation.code).secret)
            assert device.hello("a tablet\x1b[2J")["scope"] == scope

        def reconnect():
            again = self.other(keys, host_key=device.host_key)
            assert again.hello()["scope"] == scope
            return again

        return reconnect

    def rules(self):
        return [rule.pattern for rule in self.host.client.rules(everything=True)]


@pytest.fixture
def scene(nucleic, closing):
    return Scene(nucleic, closing)


def refusal(call, *args, **options):
    with pytest.raises(NucleicError) as raised:
        call(*args, **options)
    return raised.value.code


def rule(device, pattern, id=None):
    return device.request("add_rule", id, effect="deny", pattern=pattern, everywhere=True)


def is_cut(device):
    with contextlib.suppress(ConnectionClosed):
        while True:
            device.receive()
    return True


def test_a_wrong_an_expired_a_withdrawn_and_a_used_code_are_refused(scene, closing):
    add, latecomer = scene.laptop.remotes.add_host, Laptop(scene.host, closing, "latecomer")
    with scene.remotes.invite(life_s=1e-3) as expired:
        assert refusal(expired.wait) == "timed_out"
        assert refusal(add, "work", expired.code) == "code_refused"
    with scene.remotes.invite() as withdrawn:
        assert refusal(scene.remotes.invite) == "pairing_busy"
    assert refusal(add, "work", withdrawn.code) == "code_refused"
    with scene.remotes.invite(name="laptop") as invitation:
        wrong = codes.Code(os.urandom(32), (scene.url,)).text
        assert {refusal(add, "work", code) for code in (wrong, withdrawn.code)} == {"code_refused"}
        assert scene.remotes.devices() == scene.laptop.remotes.hosts() == []
        rival = scene.other(secret=codes.parse(invitation.code).secret)  # All but its hello.
        add("work", invitation.code)
        assert rival.hello()["error"]["code"] == "code_refused"
        assert refusal(latecomer.remotes.add_host, "work", invitation.code) == "code_refused"
    assert [device.name for device in scene.remotes.devices()] == ["laptop"]
    until_failures(scene.host, "bad_handshake", 2)


@pytest.mark.long
def test_a_swapped_static_key_is_refused_at_either_end(scene):
    laptop = scene.laptop
    laptop.pair()
    own = (key := laptop.home / "sync" / "device.key").read_bytes()
    key.write_bytes(os.urandom(32))
    assert refusal(laptop.connect().sessions) == "not_paired"
    key.write_bytes(own)
    assert laptop.connect().sessions() == []

    (scene.host.home / "sync" / "host.key").write_bytes(os.urandom(32))
    scene.host.client.restart_service()
    until(lambda: refusal(laptop.connect().sessions) == "host_key_mismatch")


def test_a_replayed_a_reordered_and_an_altered_frame_each_cut_the_link(scene):
    reconnect = scene.paired()
    assert [device.name for device in scene.remotes.devices()] == ["a-tablet-2J"]

    device = reconnect()
    device.socket.send(frame := rule(device, "once"))
    [saved] = scene.host.client.remove_rules(device.receive()["result"]["id"])
    device.socket.send(frame)
    assert (saved.pattern, is_cut(device), scene.rules()) == ("once", True, [])

    device = reconnect()
    _first, second = rule(device, "first"), rule(device, "second")
    device.socket.send(second)
    assert (is_cut(device), scene.rules()) == (True, [])

    device = reconnect()
    frame = rule(device, "altered")
    device.socket.send(frame[:40] + bytes([frame[40] ^ 1]) + frame[41:])
    assert (is_cut(device), scene.rules()) == (True, [])
    until_failures(scene.host, "bad_frame", 3)


def test_a_whole_recorded_connection_achieves_nothing_when_replayed(scene, closing):
    tap = closing.enter_context(contextlib.closing(Tap(scene.url)))
    with scene.laptop.pair(address=tap.url) as remote:
        scene.host.client.remove_rules(remote.add_rule("deny", "recorded", everywhere=True).id)
    until(lambda: not scene.remotes.devices()[0].connections)
    for receipt in scene.host.home.glob("sync/receipts/*"):
        receipt.unlink()  # So that only the handshake stands in the way.
    with connect(scene.url, proxy=None) as socket, contextlib.suppress(ConnectionClosed):
        for frame in tap.sent_up[-1]:
            socket.send(frame)
        assert len(list(socket)) == 1
    until_failures(scene.host, "bad_handshake")
    assert scene.rules() == []


@pytest.mark.long
def test_a_device_takes_no_altered_answer_and_its_command_runs_once(scene, closing):
    tap = closing.enter_context(contextlib.closing(Tap(scene.url)))
    remote, host = scene.laptop.pair(address=tap.url), scene.host

    def spoiled(call, *args, **options):
        def spoil(frame):
            if len(frame) < 40:  # A heartbeat.
                return [frame]
            tap.down = lambda frame: [frame]
            return [frame[:-1] + bytes([frame[-1] ^ 1])]

        remote.sessions()
        tap.down, links = spoil, len(tap.sent_up)
        result = call(*args, **options)
        assert len(tap.sent_up) == links + 1
        return result

    session = spoiled(remote.run, "WRITE: a.txt one", repo=host.repo)
    spoiled(remote.approve, host.approval(session).id)
    spoiled(remote.send, session.id, "second")
    host.settle(session)
    assert (len(remote.sessions()), len(host.prompts_received(session))) == (1, 2)
    remote.rewind(session.id, 0)
    assert spoiled(remote.undo_rewind, session.id).files == ["a.txt"]  # Twice would undo the undo.
    heard = []
    [result] = spoiled(remote.merge, session.id, on_result=heard.append)
    assert (result.outcome, result.files, heard) == ("landed", ["a.txt"], [result])


def test_a_command_that_a_dead_gateway_began_is_not_run_again(scene):
    device, id = scene.paired()(), uuid.uuid4().hex
    device.socket.send(rule(device, "begun", id))
    scene.host.client.remove_rules(device.receive()["result"]["id"])
    [receipt] = scene.host.home.glob("sync/receipts/*")
    os.truncate(receipt, 20)
    device.socket.send(rule(device, "begun", id))
    assert (device.receive()["error"]["code"], scene.rules()) == ("outcome_unknown", [])


@pytest.mark.long
def test_revoking_cuts_a_live_connection_for_good(scene):
    remote, idle = scene.laptop.pair(), scene.paired()()
    session = scene.host.settle(scene.host.run("hello"))
    with remote.follow(session.id, since=session.seq) as follower:
        assert follower.poll(0) == []
        scene.host.cli("devices", "revoke", "laptop")
        scene.host.ask(session, "after")
        assert refusal(lambda: until(lambda: follower.poll(0.1))) == "not_paired"
    assert refusal(remote.sessions) == "not_paired"
    assert idle.call("resolve", session=session.name)["result"] == session.id
    scene.remotes.revoke(scene.remotes.devices()[0].id)
    assert is_cut(idle)


def test_the_host_holds_every_command_to_the_devices_scope(scene):
    host, devices = scene.host, {scope: scene.paired(scope)() for scope in ("view", "approve")}
    session = host.run("RUN: touch it")
    request, before = host.approval(session), host.events(session)
    in_repo = {"repo": str(host.repo)}
    changing = {
        "run": {"prompt": "p", "repo": str(host.repo)},
        "approve_always": {"approval": request.id},
        "add_rule": {"effect": "allow", "pattern": "touch *", "everywhere": True},
        "configure": {"session": session.id, "approve": "auto"},
        "check_command": {"command": "ls", "cwd": str(host.repo)},
    }
    tries = [
        (name, changing.get(name, in_repo if "repo" in op.host_needs_one_of else {}))
        for name, op in FORWARDED.items()
        if op.scope == "control"
    ]
    tries.append(("approve", {"approval": request.id, "input": {"command": "touch other"}}))
    tries.append(("approve", {"approval": request.id, "input": {}}))
    answers = [(name, {"approval": request.id}) for name in ("approve", "deny", "answer")]
    for scope, refused in {"view": tries + answers, "approve": tries}.items():
        for name, args in refused:
            assert devices[scope].call(name, **args)["error"]["code"] == "out_of_scope", name
    assert (host.events(session), scene.rules()) == (before, [])
    assert "error" not in devices["approve"].call("approve", approval=request.id)
    assert host.settle(session).turns == 1


def test_an_agent_can_neither_pair_nor_answer_through_a_link(scene):
    host = scene.host
    with scene.remotes.invite() as invitation:
        scene.remotes.add_host("itself", invitation.code)
    session = host.run("RUN: touch it")
    request = host.approval(session)
    inside = Remotes(env=host.env | {MARKER: agent_marker(Home.at(host.home), session.id)})
    with inside.connect("itself") as remote:
        assert refusal(remote.approve, request.id) == refusal(inside.invite) == "inside_agent"
        assert remote.approvals() == [request]
