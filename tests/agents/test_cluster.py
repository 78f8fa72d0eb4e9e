"""The real Claude Code, in a sandbox on a node that a real Nomad chose."""

import os
from pathlib import Path

import psutil
import pytest

from tests.support.nomad import Rig
from tests.support.real_agents import pinned
from tests.support.repositories import git
from tests.support.sandboxes import require_sandbox

pytestmark = pytest.mark.long

KEY = "ANTHROPIC_API_KEY"


def claudes_on(node):
    below = psutil.Process(node.process.pid).children(recursive=True)
    claudes = (p for p in psutil.process_iter(["exe"]) if p.info["exe"] == str(pinned("claude")))
    return [process.pid for process in claudes if process in below]


def network_of(pid):
    return os.readlink(f"/proc/{pid}/ns/net")


def test_claude_works_in_a_sandbox_on_a_node_and_is_approved_and_landed_here(machine):
    require_sandbox()
    real = machine("claude", running=False)
    with Rig(real.root / "nomad", clients=2, agents=real.agents) as rig:
        logged_out = rig.add_node(unset=[KEY])
        # The submitting home has neither the agent nor a login.
        (real.agents.bin / "claude").unlink()
        del real.env[KEY]
        rig.introduce(real)
        rows = real.client.cluster_up()
        assert [row.agents for row in rows] == [{"claude": each} for each in (True, True, False)]
        assert [row.problem for row in rows[:2]] == [None, None]
        assert "no agent is logged in" in rows[2].problem

        options = {"cluster": True, "sandbox": True, "approve": "ask"}
        only_there = [f"node.unique.name = {logged_out.name}"]
        refused = real.run("Hello.", constraints=only_there, **options)
        assert "On node-3" in refused.reason and "claude is not logged in" in refused.reason
        real.client.remove(refused.id)

        private = [Path(node.env["HOME"], "private.txt") for node in rig.nodes]
        for file in private:
            file.write_text("heliotrope")
        files = " ".join(map(str, private))
        command = f"cat {files}; echo x | tee {files}; readlink /proc/self/ns/net > network.txt"
        session = real.run(f"RUN: {command}", **options)
        request = real.approval(session)
        [node] = [node for node in rig.nodes[:2] if node.name == session.host]
        [there] = node.sessions()
        assert there.sandbox and Path(there.worktree).is_relative_to(node.home)
        assert not Path(there.worktree, "network.txt").exists()
        [network] = {network_of(pid) for pid in claudes_on(node)}
        assert network != network_of(node.process.pid)

        real.client.approve(request.id)
        real.settle(session)
        [tool] = real.events(session, "tool_finished")
        assert "private.txt" in tool["output"] and "heliotrope" not in tool["output"]
        assert {file.read_text() for file in private} == {"heliotrope"}

        assert real.client.merge(session.name)[0].outcome == "landed"
        assert git(real.repo, "show", "trunk:network.txt") == network
        assert git(real.repo, "status", "--porcelain") == ""
