"""`nucleic mcp`, driven by the official SDK's client."""

import json
from pathlib import Path

import pytest

from nucleic.core.limits import CHILDREN_MAX, DELEGATION_TEXT_CHARS_MAX
from nucleic.store.home import Home
from nucleic.store.runtime import agent_marker
from tests.delegation.support import over_stdio, value_of
from tests.support.repositories import git

pytestmark = pytest.mark.long


def test_the_users_client_delegates_and_sees_only_its_own_sessions(nucleic):
    users = nucleic.run("SAY: hi", name="users")
    task = "WRITE: new.txt hello\nREPLY: wrote it"
    with over_stdio(nucleic, "--approve", "edits", env={"TMPDIR": str(nucleic.root)}) as tools:
        assert tools.names() == ["start", "wait", "send", "show", "diff", "list", "stop"]
        assert tools.refusal("start", prompt=task, approve="auto") == "mode_too_wide"
        assert tools.refusal("start", prompt=task, agent_args=["--yolo"]) == "bad_argument"
        child = tools("start", prompt=task, name="job", agent="claude")
        assert tools("start", prompt=task, name="job")["id"] == child["id"]
        assert tools.refusal("start", prompt="something else", name="job") == "name_in_use"
        [done] = tools("wait")["sessions"]
        assert (done["status"], done["reply"]) == ("idle", "wrote it")
        work = tools("diff", session="job")
        assert work["patch"] == Path(work["patch_file"]).read_text()
        git(nucleic.repo, "apply", work["patch_file"])
        assert (nucleic.repo / "new.txt").read_text().strip() == "hello"
        for tool in ("show", "diff", "stop"):
            assert tools.refusal(tool, session=users.id) == "unknown_session"

        tools("send", session="job", text="RUN: seq 30000 > big; ./build\nREPLY: " + "long " * 9000)
        [asking] = tools("wait")["sessions"]
        assert asking["status"] == "waiting" and "seq 30000" in asking["needs_person"]
        assert tools("wait", through_approvals=True, timeout_s=0)["timed_out"]
        nucleic.client.approve(nucleic.client.approvals()[0].id)
        [done] = tools("wait", through_approvals=True)["sessions"]
        assert 1000 < len(done["reply"]) < DELEGATION_TEXT_CHARS_MAX + 100
        work = tools("diff", session="job", turn=2)
        assert work["patch"] is None
        git(nucleic.repo, "apply", work["patch_file"])
        assert (nucleic.repo / "big").read_text().endswith("\n30000\n")
        assert tools("stop", session="job")["status"] == "stopped"
    with over_stdio(nucleic) as restarted:
        assert [each["id"] for each in restarted("list")["sessions"]] == [child["id"]]
        nucleic.client.remove(child["id"], force=True)
        assert restarted("start", prompt="SAY: again", name="job")["id"] != child["id"]

    listing = {"id": 1, "method": "tools/call", "params": {"name": "list"}}
    approving = {"id": 2, "method": "tools/call", "params": {"name": "approve"}}
    lines = f"not json\n{json.dumps(approving)}\n{json.dumps(listing)}\n"
    printed = nucleic.cli("mcp", "--client", "another", stdin=lines).stdout
    garbled, unknown, listed = map(json.loads, printed.splitlines())
    assert (garbled["error"]["code"], unknown["error"]["code"]) == (-32700, -32602)
    assert json.loads(listed["result"]["content"][0]["text"]) == {"sessions": []}


def test_inside_a_session_it_has_that_sessions_rights_and_limits(nucleic):
    nucleic.configure("max_running = 1")  # The children stay queued, which costs little.
    gate = nucleic.gate()
    parent = nucleic.run(f"HOLD: {gate}", name="boss", approve="edits", budget_tokens=10**6)
    nucleic.until_holding(gate)
    inside = {"NUCLEIC_AGENT": agent_marker(Home.at(nucleic.home), parent.id)}
    with over_stdio(nucleic, "--approve", "auto", env=inside) as tools:
        assert tools.refusal("start", prompt="SAY: hi", approve="auto") == "inside_agent"
        calls = [tools.begin("start", prompt=f"SAY: {n}") for n in range(CHILDREN_MAX + 2)]
        refused = [value["error"]["code"] for value in map(value_of, calls) if "error" in value]
        assert refused == ["too_many_children"] * 2
    children = [each for each in nucleic.client.sessions() if each.is_child]
    assert [(c.parent, c.approve) for c in children] == [(parent.id, "edits")] * CHILDREN_MAX

    plain = nucleic.client_with(**inside).run("SAY: hi", repo=nucleic.repo)
    assert nucleic.events(plain, "session_started")[0]["shared_budgets"] == [parent.id]
    nucleic.client.remove(parent.id, force=True)
    assert {nucleic.show(child).status for child in children} == {"stopped"}
    nucleic.settle(plain)
    assert (nucleic.home / "budgets" / parent.id / parent.id).exists()  # It holds the limit.
