"""`cluster up|status|down` and allocations, on a real Nomad."""

import json

import pytest

from nucleic.api import NucleicError
from nucleic.cluster import allocations, nodes
from nucleic.cluster.allocations import Allocation, Resources
from nucleic.store.home import Home
from nucleic.store.runtime import Runtime
from nucleic.sync import Remotes
from nucleic.sync.pairing import hosts
from tests.support.nomad import POLICY, Rig
from tests.support.waiting import until

pytestmark = pytest.mark.long


def joined(harness, closing, clients, **options):
    rig = closing.enter_context(Rig(harness.root / "rig", clients, **options))
    closing.callback(lambda: print(rig.logs()))
    harness.configure(rig.config)
    harness.env |= rig.env
    harness.client = harness.client_with()
    return rig, harness.client._caller


def refusal(call, *arguments):
    with pytest.raises(NucleicError) as raised:
        call(*arguments)
    return raised.value


def statuses(harness):
    return {row.node: row.status for row in harness.client.cluster_status()}


def test_nodes_become_hosts_and_keep_their_work_until_the_next_up(unstarted, closing):
    rig, caller = joined(unstarted, closing, 1, tls=True, memory=1400)
    [good], client = rig.nodes, unstarted.client
    bare, closed = rig.add_node(wait=False), rig.add_node(raw_exec=False, wait=False)
    (bare.bin / "nucleic").unlink()
    (good.bin / "codex").unlink()
    hosts.save(caller.home, "node-1", hosts.Known(addresses=["ssh://mine"]))
    until(lambda: rig.status(bare) == rig.status(closed) == "ready")

    weak = rig.token(POLICY.replace('"submit-job", ', ""))
    denied = refusal(unstarted.client_with(NOMAD_TOKEN=weak).cluster_up)
    assert denied.code == "nomad_denied" and "submit-job" in denied.message
    assert weak not in denied.message
    assert refusal(unstarted.client_with(NOMAD_CACERT="").cluster_up).code == "nomad_tls"

    first, second, third = unstarted.json("cluster", "up")
    assert (first["node"], first["status"], first["sessions"]) == ("node-1", "ready", 0)
    assert first["agents"] == {"claude": True}
    assert second["status"] == "failed" and "Nucleic was not found" in second["problem"]
    assert third["status"] == "failed" and "raw_exec is off" in third["problem"]
    assert nodes.saved(caller.home) == {good.id: "node-1-2"}
    assert hosts.load(caller.home, "node-1").addresses == ["ssh://mine"]

    gate, remotes = unstarted.gate(), Remotes(env=unstarted.env)
    with remotes.connect("node-1-2") as remote:
        session = remote.run(f"HOLD: {gate}", repo=str(unstarted.repo), name="secret-name")

    held = Allocation(good.id, is_live=True)
    assert allocations.request(caller, session.id, Resources()) == held
    assert allocations.request(caller, session.id, Resources(), only_node=bare.id) == held
    queued = allocations.request(caller, "next", Resources())
    assert queued.node is None and "memory is exhausted on 1 node" in queued.reason
    assert allocations.look(caller) == {session.id: held, "next": queued}
    assert refusal(client.cluster_down).code == "sessions_busy"

    told = json.dumps([rig.api(f"job/{job['ID']}") for job in rig.api("jobs")])
    private = (caller.home.sync / "device.key").read_bytes().hex()
    assert not any(text in told for text in ("secret-name", "HOLD", str(unstarted.repo), private))

    gate.touch()
    ended = {session.id: Allocation(good.id, is_live=False), "next": held}
    until(lambda: allocations.look(caller) == ended, lambda: allocations.look(caller))
    given = Runtime.of(Home.at(good.home)).load_environment(session.id)
    assert given["PATH"] == f"{good.bin}:{good.env['HOME']}/.local/bin"
    assert not any(name.startswith("NOMAD_") for name in given)
    allocations.release(caller, "next")
    allocations.request(caller, session.id, Resources(), only_node=good.id)
    until(lambda: allocations.look(caller) == {session.id: held}, "a second allocation")

    (good.home / "config.toml").write_text("# Mine.\n")
    assert client.cluster_down() == ["node-1-2"]
    assert rig.api("jobs") == [] and client.cluster_status() == []
    assert hosts.names(caller.home) == ["node-1"]
    until(lambda: not any((good.home / "sync/devices").iterdir()), "the service to stop")
    assert client.cluster_up()[0].sessions == 1
    assert (good.home / "config.toml").read_text() == "# Mine.\n"
    files = (path for path in unstarted.home.rglob("*") if path.is_file())
    assert not any(rig.env["NOMAD_TOKEN"].encode() in path.read_bytes() for path in files)


def test_a_turn_outlasts_a_cut_link_a_lost_server_and_a_drain(unstarted, closing):
    rig, caller = joined(unstarted, closing, 1, cuttable=1, heartbeat_grace_s=3)
    [node], gate = rig.nodes, unstarted.gate()
    unstarted.client.cluster_up()
    with Remotes(env=unstarted.env).connect("node-1") as remote:
        session = remote.run(f"HOLD: {gate}", repo=str(unstarted.repo))
    held = allocations.request(caller, session.id, Resources())
    assert held == Allocation(node.id, is_live=True)
    until(lambda: {each["ClientStatus"] for each in rig.api("allocations")} == {"running"})
    before = {each["ID"] for each in rig.api("allocations")}

    rig.cut(node)
    assert statuses(unstarted) == {"node-1": "unreachable"}
    until(lambda: rig.status(node) == "disconnected")
    assert allocations.look(caller) == {session.id: held}
    rig.mend(node)
    until(lambda: {each["ClientStatus"] for each in rig.api("allocations")} == {"running"})

    rig.kill_server()
    [row] = unstarted.client.cluster_status()
    assert (row.status, row.working, row.nomad_status) == ("ready", 1, None)
    assert refusal(allocations.look, caller).code == "nomad_unreachable"
    rig.start_server()
    until(lambda: rig.status(node) == "ready")
    assert {each["ID"] for each in rig.api("allocations")} == before

    def service():
        return next(each for each in rig.api("allocations") if each["JobType"] == "system")

    rig.drain(node, deadline_s=0.1)  # So short that Nomad signals the service in mid-turn.
    until(lambda: service()["TaskStates"]["node"]["Events"][-1]["Type"] == "Killing", service)
    assert unstarted.client.cluster_status()[0].working == 1
    gate.touch()
    until(lambda: service()["ClientStatus"] == "complete", service)
    [after] = node.sessions()
    assert (after.status, after.turns, after.restarts) == ("idle", 1, 0)
    assert statuses(unstarted) == {"node-1": "ineligible"}
    assert allocations.look(caller) == {session.id: Allocation(node.id, is_live=False)}
