"""Sessions that a real Nomad places on three nodes, and that are used like local ones."""

import signal
from collections import Counter

import pytest

from nucleic.api import Client, NucleicError
from nucleic.core.workflows import prompts, reviews
from nucleic.store.locks import holder_of
from tests.support.nomad import Rig
from tests.support.repositories import commit_files, git
from tests.support.waiting import PATIENCE_S, until
from tests.support.workflows import APPROVE, ended, start_workflow, statuses, subjects, with_scripts

pytestmark = pytest.mark.long


def join(nucleic, rig, toml=""):
    nucleic.configure(f"{toml}\n{rig.config}")
    nucleic.env |= rig.env
    nucleic.client = nucleic.client_with()
    nucleic.client.cluster_up()


def place(nucleic, script, **options):
    return nucleic.run(script, **{"cluster": True, "approve": "auto"} | options)


def outcomes_on(node, session):
    events = (record.event for record in Client(node.home, env=node.env).events(session.id))
    return [event.outcome for event in events if event.kind == "turn_finished"]


def test_thirty_sessions_spread_queue_run_and_land_here(unstarted):
    nucleic, gate = unstarted, unstarted.gate()
    commit_files(nucleic.repo, {"heliotrope.txt": "quillwort"})
    with Rig(nucleic.root / "nomad") as rig:
        join(nucleic, rig)
        sessions = [
            place(
                nucleic, f"Task {n} saxifrage\nWRITE: {n}.txt x\nHOLD: {gate}", name=f"sorrel-{n}"
            )
            for n in range(30)
        ]
        assert Counter(each.host for each in sessions) == {None: 6} | {n.name: 8 for n in rig.nodes}
        queued = nucleic.client.sessions(status="queued")
        assert len(queued) == 6 and all("exhausted" in each.reason for each in queued), queued
        assert len(nucleic.client.sessions()) == 30
        assert [node.sessions for node in nucleic.client.cluster_status()] == [8, 8, 8]
        seen_by_nomad = b"".join(
            p.read_bytes() for p in rig.root.glob("*/data/**/*") if p.is_file()
        )
        assert sessions[0].id.encode() in seen_by_nomad
        key = (nucleic.home / "sync/device.key").read_bytes()
        private = ("saxifrage", "sorrel", "quillwort", "heliotrope", str(nucleic.repo), key.hex())
        assert [text for text in private if text.encode() in seen_by_nomad] == []

        gate.touch()
        done = nucleic.client.wait(*(each.name for each in sessions), timeout_s=6 * PATIENCE_S)
        assert {(each.status, each.turns) for each in done} == {("idle", 1)}
        assert sum(len(node.sessions()) for node in rig.nodes) == 30
        results = nucleic.client.merge(*(each.name for each in sessions))
        assert {each.outcome for each in results} == {"landed"}, results
        assert all((nucleic.repo / f"{n}.txt").exists() for n in range(30))
        assert all(each.landed for each in nucleic.client.sessions())


def test_faults_of_the_server_and_of_nodes_lose_nothing(unstarted):
    nucleic = unstarted
    with Rig(nucleic.root / "nomad", cuttable=1) as rig:
        first, second, third = rig.nodes
        join(nucleic, rig)
        client = nucleic.client

        def on(node, script, **options):
            return place(
                nucleic, script, constraints=[f"node.unique.name = {node.name}"], **options
            )

        # A node with no agent says so, and a retried `run` makes one session.
        (second.bin / "codex").unlink()
        once = [place(nucleic, "SAY: hi", agent="codex", command_id="same") for _ in range(2)]
        assert once[0].id == once[1].id and sum(len(n.sessions()) for n in rig.nodes) == 1
        with pytest.raises(NucleicError, match=r"No node could start it.*On node-2: .*gemini"):
            place(nucleic, "SAY: hi", agent="gemini")
        assert [each.id for each in client.sessions()] == [once[0].id]

        # With the server down, a session goes on, can be approved, and lands.
        gate = nucleic.gate()
        asking = on(first, f"HOLD: {gate}\nRUN: touch approved", approve="ask", name="asking")
        rig.kill_server()
        gate.touch()
        nucleic.settle(asking, "waiting")
        [request] = client.approvals()
        assert request.session_name == "asking"
        client.approve(request.id)
        nucleic.settle(asking)
        assert client.merge("asking")[0].files == ["approved"]
        with pytest.raises(NucleicError, match="Nomad"):
            place(nucleic, "SAY: hi")
        rig.start_server()

        # A node that is cut off holds up nothing, and its events all arrive when it is back.
        gate = nucleic.gate()
        away = on(third, f"HOLD: {gate}\nSTREAM: 50 1\nWRITE: away.txt x", name="away")
        until(lambda: {s.name: s.stage for s in client.sessions()}["away"] == "turn")
        with client.follow("away") as follower:
            heard = follower.poll(PATIENCE_S)
            rig.cut(third)
            gate.touch()
            until(lambda: outcomes_on(third, away) == ["completed"], "the turn to end unseen")
            until(lambda: {s.name: s.health for s in client.sessions()}["away"] == "unreachable")
            assert (nucleic.show(away).health, nucleic.show(away).status) == (
                "unreachable",
                "running",
            )
            assert nucleic.ask(asking, "SAY: still here").startswith("still here")
            rig.mend(third)
            last = nucleic.settle(away).seq
            until(lambda: heard.extend(follower.poll(0.2)) or heard[-1].seq >= last)
        assert [record.seq for record in heard] == list(range(1, heard[-1].seq + 1))
        assert sum(s.name == "away" for node in rig.nodes for s in node.sessions()) == 1

        # A drained node finishes its turn, while this machine's service is stopped.
        gate = nucleic.gate()
        drained = on(second, f"HOLD: {gate}\nWRITE: drained.txt x", name="drained")
        nucleic.until(drained, lambda now: now.stage == "turn")
        client.stop_service()
        rig.drain(second)
        until(lambda: rig.api(f"node/{second.id}")["Drain"], "the drain")
        gate.touch()
        until(lambda: not rig.api(f"node/{second.id}")["Drain"], "the drain to end")
        assert outcomes_on(second, drained) == ["completed"]
        rig.undrain(second)
        assert nucleic.settle(drained).health == "ok"

        # `down` keeps all the work.
        client.cluster_down()
        assert (
            git(nucleic.repo, "show", "nucleic/drained:drained.txt", "nucleic/away:away.txt")
            == "x\nx"
        )
        client.cluster_up()
        nucleic.until(away, lambda now: now.health == "ok")
        assert client.merge("away")[0].outcome == "landed"
        client.remove("away")
        assert "away" not in [each.name for each in client.sessions()]


def test_a_workflow_spreads_its_tasks_and_lands_them_here_under_one_budget(unstarted):
    nucleic, gate = unstarted, unstarted.gate()
    fixes = {
        "These files conflict": "WRITE: shared.txt both",
        prompts.FEEDBACK_OPENING: "RUN: rm bad",
    }
    with_scripts(nucleic, {reviews.OPENING: APPROVE} | fixes)
    scripts = {"NUCLEIC_FAKE_SCRIPTS": nucleic.env["NUCLEIC_FAKE_SCRIPTS"]}
    tasks = {
        "left": f"Left\nWRITE: shared.txt left\nHOLD: {gate}",
        "right": f"Right\nWRITE: shared.txt right\nHOLD: {gate}",
        "flaky": {"prompt": f"Flaky\nRUN: touch bad good\nHOLD: {gate}", "review": "claude"},
        "last": {
            "prompt": "Last\nRUN: cp shared.txt last.txt",
            "after": ["left", "right", "flaky"],
        },
    }
    with Rig(nucleic.root / "nomad", node_env=scripts) as rig:
        join(nucleic, rig)
        settings = {"cluster": True, "cpu": 3000, "check": "test ! -e bad", "budget_usd": 0.006}
        flow = start_workflow(nucleic, tasks, **settings)
        until(lambda: len({s.host for s in nucleic.client.sessions()} - {None}) == 3, "three nodes")
        assert sum(each.budget_usd for each in nucleic.client.sessions()) <= 0.006
        nucleic.signal(holder_of(nucleic.home / "engine.lock").pid, signal.SIGKILL)
        gate.touch()
        limited = ended(nucleic, flow, "limited", 2 * PATIENCE_S)
        assert 0.006 <= limited.cost_usd <= 0.006 + 3 * 0.0018  # Each may pass it by one turn.

        nucleic.client.resume_workflow(flow.id, budget_usd=1)
        flow = ended(nucleic, flow, patience_s=3 * PATIENCE_S)
        assert set(statuses(flow).values()) == {"landed"}
        assert sorted(subjects(nucleic, flow)) == ["Flaky", "Last", "Left", "Right"]
        assert git(nucleic.repo, "show", f"{flow.branch}:last.txt") == "both"
        until(lambda: nucleic.client.sessions() == [], nucleic.client.sessions)
