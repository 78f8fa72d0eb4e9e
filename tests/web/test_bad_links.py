"""The page is honest when its link is cut, silent or stalled, and it keeps no conversation."""

import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from nucleic.sync import Remotes
from tests.support.remote import until_gateway
from tests.support.waiting import until
from tests.web.inspection import EVERYTHING_STORED
from tests.web.tab import invite

pytestmark = pytest.mark.long


@pytest.fixture
def unaware(nucleic, new_tab, network, closing):
    """A page behind that network. Its clock stands still, so it never notices a silence."""
    tab = new_tab()
    tab.page.clock.set_fixed_time(time.time())
    return tab.pair(url=invite(nucleic, closing).url)


def test_a_revoked_page_is_cut_off_and_shows_nothing(nucleic, new_tab, size):
    session = nucleic.run("SAY: private reply\nRUN: touch private", name="private-name")
    tab = new_tab(size).pair()
    tab.open_session(session)
    tab.see("touch private", tab.request())
    tab.field("Message").fill("private draft")
    remotes = Remotes(env=nucleic.env)
    remotes.revoke(remotes.devices()[0].id)

    def check():
        tab.see("This device was revoked")
        assert "private-" not in tab.page.content() and "private " not in tab.page.content()

    check()
    assert tab.page.evaluate("localStorage.length") == 0
    tab.page.reload()
    check()
    for screen in ("Inbox", "Sessions", "Usage", "Settings"):
        tab.go(screen)
        tab.see_heading(screen)
        check()
    tab.pair().see("touch private")
    tab.see_no("This device was revoked")


def test_killing_the_gateway_mid_stream_loses_and_repeats_nothing(nucleic, new_tab, size):
    tab = new_tab(size).pair()
    session = nucleic.run("SAY: before\nSTREAM: 1000000 20")
    tab.open_session(session)
    replies = tab.page.locator(".entry.reply")

    def streamed():
        return "".join(row["text"] for row in nucleic.events(session, "text_delta")[1:]).split()

    pid = None
    for _ in range(2):
        tab.see("w5 ", replies)
        nucleic.signal(pid := until_gateway(nucleic, other_than=pid).pid)
        tab.see("Not live.")
        until_gateway(nucleic, other_than=pid)
        tab.see(f"w{len(streamed()) + 5} ", replies)
        # The whole message will replace the deltas, so they are compared while they still show.
        shown = replies.last.inner_text().split()
        assert shown == streamed()[: len(shown)]
    tab.field("Steer").check()
    tab.send("SAY: after")
    nucleic.settle(session)
    expect(replies).to_have_text([row["text"] for row in nucleic.events(session, "message")])


def test_a_silent_link_is_shown_as_not_live(nucleic, new_tab, network, closing):
    nucleic.run("RUN: touch made")
    tab = new_tab().pair(url=invite(nucleic, closing).url)
    expect(tab.button("Allow")).to_be_enabled()
    network.pause()
    tab.see("Not live.")
    expect(tab.button("Allow")).to_be_disabled()
    network.resume()
    expect(tab.button("Allow")).to_be_enabled()
    tab.see_no("Not live.")


def test_on_waking_it_trusts_nothing_until_it_has_caught_up(nucleic, unaware, network):
    tab = unaware
    tab.see("No requests are waiting")
    tab.set_hidden(True)
    network.pause()
    nucleic.approval(nucleic.run("RUN: touch made"))
    tab.page.clock.set_fixed_time(tab.page.evaluate("Date.now()") / 1000 + 2)
    tab.set_hidden(False)
    tab.see("Not live.")
    tab.see("No known requests")
    network.reset()
    expect(tab.button("Allow")).to_be_enabled()


def test_an_answer_on_a_stalled_link(nucleic, unaware, network):
    tab = unaware
    session = nucleic.run("".join(f"RUN: echo {word} >> ran\n" for word in ("a", "b", "c", "d")))

    def allow_while_stalled(word, direction):
        expect(tab.button("Allow", card := tab.request(f"echo {word}"))).to_be_enabled()
        tab.see_no("Allowed for")
        network.down.clear()
        direction.clear()
        tab.press("Allow", card)
        tab.see("Waiting for the host to confirm", card)

    # The answer is lost on its way to the host.
    allow_while_stalled("a", network.up)
    assert not nucleic.events(session, "approval_resolved")
    assert tab.page.get_by_text("Allowed for").count() == 0
    network.reset()
    tab.see("Allowed for")

    # The host stores the answer, and its confirmation is lost.
    tab.page.reload()
    allow_while_stalled("b", network.down)
    nucleic.until_event(session, "approval_resolved", 2)
    assert tab.page.get_by_text("Allowed for").count() == 0
    network.reset()
    tab.see("Allowed for")
    tab.see_no("Another answer")

    # Someone else answers first.
    tab.page.reload()
    allow_while_stalled("c", network.up)
    nucleic.client.deny(nucleic.approval(session).id)
    network.resume()
    tab.see("was already denied")
    assert tab.page.get_by_text("Allowed for").count() == 0
    tab.see("echo d", tab.request())
    decisions = [row["decision"] for row in nucleic.events(session, "approval_resolved")]
    assert decisions == ["allow", "allow", "deny"]
    assert Path(session.worktree, "ran").read_text() == "a\nb\n"


def test_drafts_survive_a_reload_and_are_not_sent_twice(nucleic, unaware, network):
    tab = unaware

    def send_and_reload(label, text, button, has_arrived):
        tab.field(label).fill(text)
        tab.page.reload()
        expect(tab.field(label)).to_have_value(text)
        expect(tab.button(button)).to_be_enabled()
        network.down.clear()
        tab.press(button)
        until(has_arrived, "the host to store it")
        address = tab.page.url
        tab.page.goto("about:blank")
        network.reset()
        tab.page.goto(address)
        expect(tab.field(label)).to_have_value(text)
        tab.press(button)

    tab.go("New")
    send_and_reload("Task", "SAY: first", "Start session", nucleic.client.sessions)
    tab.see_status("Idle")
    [session] = nucleic.client.sessions()
    send_and_reload(
        "Message", "SAY: second", "Send", lambda: nucleic.events(session, "prompt_queued")[1:]
    )
    expect(tab.field("Message")).to_have_value("")
    tab.send("SAY: second")  # The same words, typed again, are a new message.
    nucleic.settle(session)
    assert nucleic.prompts_received(session) == ["SAY: first", "SAY: second", "SAY: second"]


def test_it_keeps_no_conversation_and_opens_without_its_gateway(nucleic, new_tab):
    tab = new_tab(service_workers="allow").pair()
    tab.go("New")
    tab.field("Task").fill("SAY: walrus\nRUN: touch walrus\nWRITE: walrus.txt walrus")
    tab.field("Name").fill("walrus")
    tab.press("Start session")
    tab.press("Deny…")
    tab.field("Reason").fill("No walrus.")
    tab.confirm("Deny")
    tab.press("Allow", tab.request("walrus.txt"))
    tab.send("ASK: A walrus? | One walrus | None")
    tab.field("One walrus").check()
    tab.send("SAY: walrus")
    # A draft for a request that is answered elsewhere quotes the conversation, so it must go too.
    [session] = nucleic.client.sessions()
    nucleic.client.answer(nucleic.approval(session).id, "None")
    tab.see("You chose: None")
    tab.follow("Changes")
    tab.see("walrus", tab.page.locator(".diff-line"))
    tab.page.evaluate("navigator.serviceWorker.ready")
    stored = tab.page.evaluate(EVERYTHING_STORED)
    assert "<!doctype html>" in stored and "ws://127.0.0.1" in stored
    assert "walrus" not in stored

    nucleic.client.stop_service()
    tab.page.reload()
    tab.see("Not live.")
    tab.see("Nothing answers at 127.0.0.1")
    tab.see_no("walrus")
    nucleic.start_service()
    tab.see("walrus", tab.page.locator(".diff-line"))


def test_an_action_is_not_sent_again_long_after_the_link_broke(nucleic, unaware, network):
    tab, gate = unaware, nucleic.gate()
    session = nucleic.run(f"HOLD: {gate}")
    nucleic.until_holding(gate)
    tab.open_session(session)
    network.pause()
    tab.act("Stop the agent")
    tab.page.clock.set_fixed_time(tab.page.evaluate("Date.now()") / 1000 + 3600)
    network.reset()
    tab.see("too late to send that again")
    tab.see_no("Not live.")
    tab.send("SAY: next")  # The host takes requests in order, so a repeated stop would come first.
    assert nucleic.show(session).status == "running"
