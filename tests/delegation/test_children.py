"""`run --delegate`: the tools that the worker serves, and what ties a child to its parent."""

import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from nucleic.api import NucleicError
from tests.delegation.support import as_agent_of, server_of
from tests.support.repositories import git

pytestmark = pytest.mark.long


def holding_parent(nucleic, script="", **options):
    gate = nucleic.gate()
    parent = nucleic.run(f"HOLD: {gate}\n{script}", name="boss", delegate=True, **options)
    nucleic.until_holding(gate)
    return nucleic.show(parent), gate


def started(nucleic, tools, **arguments):
    return nucleic.client.session(tools("start", **arguments)["id"])


def test_a_child_starts_from_its_parents_files_in_its_slot_and_within_its_mode(nucleic):
    nucleic.configure("max_running = 1")
    nucleic.client = nucleic.client_with(TMPDIR=str(nucleic.root))
    parent, gate = holding_parent(nucleic, approve="auto")
    draft = Path(parent.worktree, "draft.txt")
    draft.write_text("parent\n")
    url = urlsplit(server_of(nucleic, parent)["url"])
    with socket.create_connection((url.hostname, url.port)) as stranger:
        stranger.sendall(b"POST /mcp HTTP/1.1\r\nHost: x\r\nContent-Length: 0\r\n\r\n")
        assert b" 401 " in stranger.recv(100)
    with as_agent_of(nucleic, parent) as tools:
        child = started(nucleic, tools, prompt="RUN: echo child >> draft.txt", name="job")
        nucleic.until(child, lambda now: now.stage == "slot")
        assert [each["status"] for each in tools("wait")["sessions"]] == ["idle"]
        git(parent.worktree, "apply", tools("diff", session="job")["patch_file"])
    assert draft.read_text() == "parent\nchild\n"
    child = nucleic.show(child)
    assert (child.name, child.parent, child.is_child) == ("boss-job", parent.id, True)
    assert (child.approve, child.unseen, child.delegate) == ("auto", False, False)

    nucleic.client.configure(parent.id, approve="ask")
    assert nucleic.show(child).approve == "ask"
    with pytest.raises(NucleicError, match="no wider than ask"):
        nucleic.client.configure(child.id, approve="auto")
    nucleic.client.send(child.id, "RUN: touch more")
    nucleic.until(child, lambda now: now.stage == "slot")  # The parent has its slot back.
    gate.touch()
    assert "touch more" in nucleic.approval(child).summary


def test_all_descendants_stop_when_the_parent_fails_even_with_no_supervisor(nucleic):
    parent, gate = holding_parent(nucleic, "FAIL: broken")
    hold = f"HOLD: {nucleic.gate()}"
    with as_agent_of(nucleic, parent) as tools:
        child = started(nucleic, tools, prompt=hold, delegate=True)
        with as_agent_of(nucleic, child) as its_tools:
            assert its_tools.refusal("start", prompt=hold, delegate=True) == "too_deep"
            grandchild = started(nucleic, its_tools, prompt=hold)
        assert tools.refusal("stop", session=grandchild.id) == "unknown_session"
        nucleic.until(grandchild, lambda now: now.stage == "turn")
        nucleic.signal(nucleic.client.service_status().supervisor_pid)
        gate.touch()
        for each in (child, grandchild):
            nucleic.until(each, lambda now: now.status == "stopped")
        assert tools.refusal("start", prompt="SAY: too late") == "parent_stopped"
        nucleic.ask(parent, "SAY: back")
        assert (
            tools("send", session=child.id, text="SAY: on", interrupt=True)["status"] != "stopped"
        )
    nucleic.client.kill(parent.id)
    assert nucleic.show(child).status == "stopped"


def test_what_a_child_spends_stops_its_parent_and_the_other_children(nucleic):
    parent, _ = holding_parent(nucleic, approve="auto", budget_tokens=1000)
    with as_agent_of(nucleic, parent) as tools:
        idle = started(nucleic, tools, prompt=f"HOLD: {nucleic.gate()}")
        spender = started(nucleic, tools, prompt="RUN: true\n" * 100)
    assert nucleic.until(parent, lambda now: now.status == "limited").over_budget == "session"
    for child in (idle, spender):
        nucleic.until(child, lambda now: now.status == "stopped")
    assert nucleic.show(parent).tokens_in < 1000
