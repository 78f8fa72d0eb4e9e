"""The real CLIs delegate through `mcp`, on scripted models."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.agents.test_sandbox import assert_undisturbed
from tests.support.sandboxes import require_sandbox, run_sandboxed
from tests.support.waiting import PATIENCE_S

CALLS = {
    "claude": "TOOL: mcp__{server}__{tool} {arguments}",
    "codex": "JS: text(await tools.mcp__{server}__{tool}({arguments}));",
}


def script(agent, server, **calls):
    return "\n".join(
        CALLS[agent].format(server=server, tool=tool, arguments=json.dumps(arguments))
        for tool, arguments in calls.items()
    )


@pytest.mark.parametrize("agent", CALLS)
def test_it_delegates_from_a_sandbox_and_takes_the_work_with_one_slot(machine, agent):
    require_sandbox()
    real = machine(agent)
    real.configure("max_running = 1")
    parent = run_sandboxed(
        real, "RUN: echo parent > notes", agent=agent, name="boss", delegate=True
    )
    parent = real.settle(parent)
    task = {"prompt": "RUN: echo child >> notes", "name": "job"}
    calls = script(agent, f"nucleic{parent.id}", start=task, wait={}, diff={"session": "job"})
    patch = real.folder(parent) / "sandbox/tmp/boss-job.patch"
    real.ask(parent, f"{calls}\nRUN: git apply {patch}")
    outputs = [row["output"] for row in real.events(parent, "tool_finished")]
    assert Path(parent.worktree, "notes").read_text() == "parent\nchild\n", outputs
    assert str(patch) in outputs[-2]
    child = real.client.session("boss-job")
    assert (child.parent, child.sandbox, child.approve) == (parent.id, True, "all")
    asked = [row["tool"] for row in real.events(parent, "approval_requested")]
    assert "nucleic start" in asked
    assert_undisturbed(real, parent)


def test_the_users_own_claude_code_delegates_through_the_command(machine):
    real = machine("claude")
    command, *args = real.argv("mcp", "--approve", "auto")
    servers = {"mcpServers": {"nucleic": {"command": command, "args": args, "alwaysLoad": True}}}
    task = {"prompt": "RUN: touch made\nREPLY: I made it", "name": "job"}
    flags = [f"--mcp-config={json.dumps(servers)}", "--allowedTools=mcp__nucleic", "--print"]
    subprocess.run(
        [*real.agents.program("claude"), *flags],
        input=script("claude", "nucleic", start=task, wait={}).encode(),
        cwd=real.repo,
        env=real.env,
        timeout=PATIENCE_S,
        check=True,
    )
    assert Path(real.client.session("job").worktree, "made").exists()
    assert "I made it" in json.dumps(real.agents.claude_requests[-1]["messages"][-1])
