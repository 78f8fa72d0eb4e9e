"""The page runs sessions on a real Nomad cluster of one node."""

import pytest
from playwright.sync_api import expect

from tests.support.nomad import Rig
from tests.support.remote import Laptop, listening
from tests.support.repositories import git

pytestmark = pytest.mark.long


def start(tab, name, task, memory):
    tab.go("New")
    tab.field("Task").fill(task)
    tab.field("Name").fill(name)
    tab.field("Run it on the cluster").check()
    tab.page.get_by_text("What it needs of a node").click()
    tab.field("Memory").fill(memory)
    tab.field("Constraints").fill("node.name = node-1\n\n")
    expect(tab.field("A pull request")).to_have_count(0)
    tab.press("Start session")
    tab.see_heading(name)


def open_nodes(tab):
    tab.go("Settings")
    tab.follow("Cluster")


def see_actions(tab, *names):
    tab.press("Actions")
    expect(tab.dialog.locator(".menu button")).to_have_text(list(names))
    tab.press("Close")


def test_a_session_is_placed_approved_cut_off_and_merged(nucleic, new_tab, closing):
    rig = closing.enter_context(Rig(nucleic.root / "nomad", clients=1))
    listening(nucleic, rig.config)
    nucleic.env |= rig.env
    tab = new_tab().pair()
    open_nodes(tab)
    tab.see("The cluster is not up")
    tab.press("Bring it up…")
    tab.confirm("Bring it up")
    tab.see("Ready", tab.page.get_by_role("list", name="Nodes"))

    start(tab, "huge", "SAY: never", memory="100000")
    tab.see_status("Awaits a node")
    tab.see("exhausted")
    tab.field("Message").fill("Hurry")
    expect(tab.button("Send")).to_be_disabled()
    expect(tab.link("Merge")).to_have_count(0)
    see_actions(tab, "Take it out of the queue", "Remove…")

    start(tab, "small", "WRITE: a.txt a\nSAY: It is made", memory="300")
    tab.see("on node-1", tab.request("a.txt"))
    tab.go("Sessions")
    tab.see("exhausted")
    tab.go("Inbox")
    tab.press("Allow")
    small = nucleic.client.session("small")
    tab.open_session(small)
    tab.see_status("Ready")

    # While the cluster is down, the node is out of reach.
    open_nodes(tab)
    tab.see("1 session")
    tab.press("Take it down…")
    tab.confirm("Take it down")
    tab.go("Inbox")
    tab.see("the cluster is down", tab.row(small))
    tab.open_session(small)
    tab.see("node-1 is out of reach")
    see_actions(tab, "Remove…")
    nucleic.client_with().cluster_up()
    tab.see("It is made", tab.conversation.locator(".markdown"))
    tab.follow("Merge")
    tab.press("Fetch")
    tab.see("Fetched as nucleic/small")
    assert "a.txt" in git(nucleic.repo, "ls-tree", "nucleic/small")
    tab.press("Merge")
    tab.see("Landed on")
    assert (nucleic.repo / "a.txt").exists()

    # To a laptop that sends it code, this machine is a host with only a copy of the repository.
    remote = Laptop(nucleic, closing).pair()
    sent = remote.run("WRITE: b.txt b", local_repo=nucleic.repo, approve="auto", name="sent")
    tab.open_session(nucleic.settle(sent), "Merge")
    tab.press("Merge")
    tab.see("nucleic --host HOST merge sent")
    expect(tab.button("Merge")).to_have_count(0)
