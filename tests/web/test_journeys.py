"""A day's work, from pairing to removing a session that has landed."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.repositories import commit_files, git
from tests.web.tab import page_link

pytestmark = pytest.mark.long

CHECK = """if grep -q hello greeting.txt; then echo 14 passed; else echo no hello; exit 1; fi"""


def test_from_pairing_to_a_merge(nucleic, new_tab, size):
    commit_files(nucleic.repo, {"greeting.txt": "hi\n", "check.sh": CHECK})
    commit_files(nucleic.repo, {".nucleic.toml": 'setup = "echo prepared"\n'})
    tab = new_tab(size, service_workers="allow").pair(url=nucleic.json("web", "--no-open")["url"])
    assert "nucleic1-" not in tab.page.url
    tab.see("No requests are waiting")
    tab.follow("Start a session")
    tab.field("Task").fill("WRITE: greeting.txt helo")
    tab.field("Name").fill("greet")
    tab.press("Start session")
    tab.see("echo prepared", tab.dialog)
    tab.confirm("Trust and go on")
    tab.see_heading("greet")
    [session] = nucleic.client.sessions()

    tab.go("Inbox")
    tab.see("+helo", tab.request("greeting.txt"))
    tab.press("Allow")
    tab.see("Allowed for greet.")
    tab.see("Ready to review")
    [decision] = nucleic.events(session, "approval_resolved")
    assert "browser" in decision["by"]

    tab.row(session).click()
    old, new = tab.page.locator(".diff-line.removed"), tab.page.locator(".diff-line.added")
    expect(old).to_have_text("hi")
    expect(new).to_have_text("helo")
    assert (old.bounding_box()["y"] == new.bounding_box()["y"]) == (size == "desktop")

    start = commit_files(nucleic.repo, {".nucleic.toml": 'check = "sh check.sh"\n'})
    tab.follow("Merge")
    tab.field("Commit message").fill("Greet properly")
    tab.press("Merge")
    tab.see("sh check.sh", tab.dialog)
    tab.confirm("Trust and go on")
    tab.see("The check failed, so nothing landed")
    tab.see("no hello")
    assert git(nucleic.repo, "rev-parse", "HEAD") == start

    tab.press("Have the agent fix it")
    tab.follow("Follow the conversation")
    tab.see("no hello", tab.conversation)
    tab.send("WRITE: greeting.txt hello")
    tab.press("Allow", tab.request("+hello"))
    tab.see("See what turn 3 changed")
    assert "no hello" in nucleic.prompts_received(session)[1]

    tab.follow("Merge")
    expect(tab.field("Commit message")).to_have_value("Greet properly")
    tab.press("Merge")
    tab.see("Landed on trunk")
    tab.see("14 passed")
    assert git(nucleic.repo, "log", "-1", "--format=%s") == "Greet properly"
    assert (nucleic.repo / "greeting.txt").read_text() == "hello\n"

    tab.press("Remove the session…")
    tab.confirm("Remove")
    tab.see("No sessions yet")
    assert not Path(session.worktree).exists()


def test_by_keyboard_alone(nucleic, new_tab):
    tab = new_tab("desktop")
    keyboard = tab.page.keyboard

    def move_to(target):
        expect(target).to_be_enabled()
        for _ in range(40):
            if target.evaluate("(element) => element.matches(':focus-visible')"):
                return
            keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {target}")

    def activate(target):
        move_to(target)
        keyboard.press("Enter")

    link = page_link(nucleic)
    tab.open(link.partition("#")[0])
    move_to(tab.field("Link or code"))
    keyboard.insert_text(link)
    activate(tab.button("Pair"))
    expect(tab.page.get_by_role("heading", name="Inbox")).to_be_focused()
    activate(tab.link("New"))
    move_to(tab.field("Task"))
    keyboard.insert_text("WRITE: notes.txt typed")
    keyboard.press("Control+Enter")
    expect(tab.page.locator(".session-header h1")).to_be_focused()

    activate(tab.button("Deny…"))
    expect(tab.field("Reason")).to_be_focused()
    keyboard.press("Escape")
    expect(tab.button("Deny…")).to_be_focused()
    activate(tab.button("Allow"))
    tab.see_status("Ready")
    activate(tab.link("Changes"))
    tab.see("typed", tab.page.locator(".diff"))
    activate(tab.link("Merge"))
    activate(tab.button("Merge"))
    activate(tab.button("Remove the session…"))
    activate(tab.button("Remove", tab.dialog))
    tab.see("No sessions yet")
    assert (nucleic.repo / "notes.txt").read_text() == "typed\n"


def test_queue_steer_interrupt_stop_and_resume(nucleic, tab):
    first, second = nucleic.gate(), nucleic.gate()
    session = nucleic.run(f"HOLD: {first}")
    tab.open_session(session)
    nucleic.until_holding(first)
    tab.see_status("Running")
    tab.send("SAY: from the queue")
    tab.see("Queued", tab.conversation)
    tab.field("Steer").check()
    tab.send(f"HOLD: {second}")
    tab.see("Steered", tab.conversation)
    nucleic.until_holding(second)
    tab.field("Interrupt").check()
    tab.send("SAY: after the interruption")
    tab.see("The turn was interrupted")
    replies = tab.page.locator(".entry.reply")
    expect(replies).to_have_text(["after the interruption", "done", "from the queue", "done"])
    assert [row["steer"] for row in nucleic.acts("prompt")] == [False, True, False, False]

    tab.send(f"HOLD: {first}")
    tab.act("Interrupt this turn")
    expect(tab.conversation.get_by_text("The turn was interrupted")).to_have_count(2)
    tab.act("Stop the agent")
    tab.see_status("Stopped")
    tab.field("Message").fill("SAY: back again")
    tab.press("Send")
    tab.see("is stopped")
    tab.press("Dismiss")
    tab.press("Resume…")
    tab.confirm("Resume")
    tab.press("Send")
    tab.see("back again", replies)


def test_a_session_over_its_budget_needs_a_new_one(nucleic, tab):
    session = nucleic.run("SAY: one", budget_tokens=50)
    nucleic.until(session, lambda now: now.over_budget and now.status != "running")
    tab.see("Over budget", tab.row(session))
    tab.row(session).click()
    tab.press("Resume…")
    tab.press("Resume", tab.dialog)
    tab.see("was not resumed", tab.dialog)
    expect(tab.field("Tokens")).to_be_checked()
    tab.field("New budget").fill("90000")
    tab.confirm("Resume")
    expect(tab.button("Resume…")).to_have_count(0)
    now = nucleic.settle(session)
    assert (now.budget_tokens, now.over_budget) == (90000, None)


def test_rewind_undo_and_removing_work_that_has_not_landed(nucleic, tab):
    session = nucleic.run("WRITE: notes.txt first", approve="edits")
    nucleic.settle(session)
    nucleic.ask(session, "WRITE: notes.txt second")
    notes, added = Path(session.worktree, "notes.txt"), tab.page.locator(".diff-line.added")
    tab.open_session(session)
    tab.follow("See what turn 1 changed")
    expect(added).to_have_text("first")
    tab.field("Which changes").select_option("All turns")
    expect(added).to_have_text("second")

    tab.act("Rewind the files…")
    tab.confirm("Rewind")
    assert notes.read_text() == "first\n"
    expect(added).to_have_text("first")
    tab.act("Rewind the files…")
    tab.field("Put the files back to").select_option("How they were before the last rewind")
    tab.confirm("Rewind")
    assert notes.read_text() == "second\n"
    expect(added).to_have_text("second")

    tab.follow("Details")
    tab.field("Approval mode").select_option("ask")
    tab.see("The approval mode is changed.")
    assert nucleic.show(session).approve == "ask"

    address = tab.page.url
    tab.act("Remove…")
    tab.press("Remove", tab.dialog)
    tab.see("Remove it anyway")
    assert notes.exists()
    tab.field("Remove it anyway").check()
    tab.confirm("Remove")
    tab.see("Its work is saved.")
    tab.page.goto(address)
    tab.see_status("Removed")
    expect(tab.button("Actions")).to_have_count(0)


def test_the_list_and_the_usage(nucleic, tab):
    waiting = nucleic.run("RUN: touch made", name="asks")
    rivals = [
        nucleic.run(f"WRITE: README.md {name}", agent, name=name, approve="edits")
        for name, agent in (("left", "claude"), ("right", "codex"))
    ]
    nucleic.client.wait(waiting.id, *(each.id for each in rivals))
    tab.go("Sessions")
    names = tab.page.locator(".session-row b")
    expect(names).to_have_text(["asks", "right", "left"])
    tab.see("Conflicts with right", tab.page.locator(".session-row"))
    tab.field("Filter").press_sequentially("Ready codex")
    expect(names).to_have_text(["right"])
    tab.page.reload()
    expect(tab.field("Filter")).to_have_value("Ready codex")
    expect(names).to_have_text(["right"])
    tab.field("Filter").fill("100% ?&#/")
    tab.press("Clear the filter")
    expect(names).to_have_count(3)

    tab.go("Usage")
    total = nucleic.client.usage().total
    tab.see("Cost per day")
    expect(tab.page.locator(".totals dd").nth(1)).to_have_text(re.compile(r"^\$0\.\d*[1-9]"))
    tab.field("Tokens").check()
    tab.field("30 d").check()
    tab.page.reload()
    expect(tab.page.locator(".chart li")).to_have_count(30)
    tokens = str(total.tokens_in + total.tokens_out)
    expect(tab.page.locator(".totals dd").nth(1)).to_have_text(tokens)


def test_a_conversation_keeps_its_end_in_view(nucleic, tab):
    session = nucleic.run("\n".join(f"SAY: line {number}" for number in range(20)))
    nucleic.settle(session)
    tab.open_session(session)
    for turn in range(2, 8):
        tab.send(f"WRITE: greeting.txt hello{turn}")
        expect(tab.button("Allow", tab.request(f"+hello{turn}"))).to_be_in_viewport()
        tab.press("Allow")
        expect(tab.link(f"See what turn {turn} changed")).to_be_in_viewport()

    # A reader who has scrolled up is left there, until they ask for the latest.
    tab.page.get_by_role("region", name="Conversation").evaluate("each => each.scrollTo(0, 0)")
    first = tab.page.get_by_text("SAY: line 0")
    expect(first).to_be_in_viewport()
    nucleic.client.send(session.id, "WRITE: greeting.txt last")
    tab.see("Waiting")
    expect(first).to_be_in_viewport()
    tab.press("Latest")
    expect(tab.button("Allow", tab.request("+last"))).to_be_in_viewport()
