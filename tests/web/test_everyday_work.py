"""Attaching, forking, handing over, importing, finding and reviewing, with planted HTML."""

import base64
import struct
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import SIZES
from tests.support.images import png
from tests.support.repositories import commit_files
from tests.support.waiting import until
from tests.web.inspection import EVERYTHING_STORED, Inspector
from tests.web.scripts import hold_conversation
from tests.web.tab import invite

pytestmark = pytest.mark.long

PLANTED = "<img data-planted src=x onerror=ran=1>"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" data-planted="" onload="ran=1">walrus</svg>'
# One red pixel.
BMP = b"BM" + struct.pack("<IIIIiiHH24x", 58, 0, 54, 40, 1, 1, 1, 24) + b"\0\0\xff\0"
GIVE_FILE = """([type, name, text]) => {
    const data = new DataTransfer();
    data.items.add(new File([text], name, { type: "image/svg+xml" }));
    const options = { clipboardData: data, dataTransfer: data, bubbles: true, cancelable: true };
    const event = new (type === "paste" ? ClipboardEvent : DragEvent)(type, options);
    document.querySelector("textarea").dispatchEvent(event);
}"""
FIRST_PIXEL = "(canvas) => [...canvas.getContext('2d').getImageData(0, 0, 1, 1).data]"


def pick(tab, button, name, data, media_type):
    with tab.page.expect_file_chooser() as chooser:
        tab.press(button)
    chooser.value.set_files({"name": name, "mimeType": media_type, "buffer": data})


def attachments(nucleic, session, prompt):
    count = len(prompt["attachments"])
    uploads = (nucleic.client.attachment(session.id, prompt["seq"], at) for at in range(count))
    return {upload.name: upload.read() for upload in uploads}


def test_on_a_phone_from_a_photo_to_a_fork_and_a_handoff(nucleic, new_tab, network, closing):
    commit_files(nucleic.repo, {"Makefile": "test:\n\ttrue\n"})
    hold_conversation(nucleic, f"Why is it slow? {PLANTED}", "It reads twice.")
    tab = new_tab(reduced_motion="reduce", service_workers="allow")
    tab.pair(url=invite(nucleic, closing).url)
    page, inspector = tab.page, Inspector(tab)
    look, chosen = inspector.look, page.get_by_role("list", name="Files to send").locator("li")

    tab.go("New")
    tab.press("See a proposal…")
    look("Write these settings?")
    tab.confirm("Write and trust")
    assert nucleic.client.repo_settings(repo=nucleic.repo).check == "make test"

    # The image is larger than any text that the page would send.
    image = png(side=900)
    tab.field("Task").fill("WRITE: notes.txt first")
    tab.field("Name").fill("notes")
    tab.field("Approval mode").select_option("edits")
    tab.page.get_by_role("group", name="At a usage limit").get_by_label("codex").check()
    pick(tab, "Attach files", f"{PLANTED}.png", image, "image/png")
    pick(tab, "Take a photo", "photo.bmp", BMP, "image/bmp")
    page.evaluate(GIVE_FILE, ["drop", "dropped.svg", SVG])
    expect(chosen).to_have_count(3)
    tab.field("An issue").check()
    tab.field("GitHub issue").fill("7")
    tab.press("Start session")
    # This machine has no gh. The refusal keeps the text and the files.
    tab.see("gh", page.get_by_role("alert"))
    look("converted")
    stored = page.evaluate(EVERYTHING_STORED)
    assert "notes.txt first" in stored
    assert "walrus" not in stored and base64.b64encode(SVG.encode()).decode() not in stored
    tab.field("A task").check()
    tab.press("Start session")
    tab.see("See what turn 1 changed")
    session = nucleic.client.session("notes")
    sent = attachments(nucleic, session, nucleic.events(session, "prompt_queued")[0])
    assert sent.pop("photo.jpg").startswith(b"\xff\xd8\xff")
    assert sent == {f"{PLANTED}.png": image, "dropped.svg": SVG.encode()}
    assert session.fallbacks == ["codex"]
    red, green, *_ = page.locator('canvas[aria-label="photo.jpg"]').evaluate(FIRST_PIXEL)
    assert red > 240 > 15 > green
    expect(tab.conversation.locator("canvas")).to_have_count(2)
    tab.press(f"{PLANTED}.png")
    expect(tab.dialog.locator("canvas")).to_have_attribute("width", "900")
    inspector.look_at_dialog(PLANTED)

    gate = nucleic.gate()
    tab.send(f"WRITE: notes.txt second\nHOLD: {gate}")
    nucleic.until_holding(gate)
    page.evaluate(GIVE_FILE, ["paste", "pasted.svg", SVG])
    expect(chosen).to_have_count(1)
    tab.send(f"SAY: too soon {PLANTED}")
    expect(chosen).to_have_count(0)
    tab.field("Message").fill("typed since")
    tab.press("Withdraw")
    expect(tab.field("Message")).to_have_value(f"SAY: too soon {PLANTED}\n\ntyped since")
    tab.see("pasted.svg", chosen)
    look("Withdrawn")
    tab.press("Remove pasted.svg")

    # What finishes while the page is hidden has not been seen.
    tab.set_hidden(True)
    gate.touch()
    tab.see_status("Ready")
    first_end = page.get_by_role("group", name="The end of turn 1")
    tab.conversation.evaluate("each => each.scrollTo(0, 0)")
    tab.press("Rewind to here", first_end)
    tab.confirm("Rewind")
    assert Path(session.worktree, "notes.txt").read_text() == "first\n"
    assert nucleic.show(session).unseen
    tab.set_hidden(False)
    nucleic.until(session, lambda now: not now.unseen)
    assert len(nucleic.prompts_received(session)) == 2

    # The link breaks before the fork is confirmed, and the page asks again.
    tab.press("Fork from here", first_end)
    tab.field("Name").fill("other-way")
    look("Fork from the end of turn 1")
    network.down.clear()
    tab.press("Fork", tab.dialog)
    until(lambda: len(nucleic.client.sessions()) == 2, "the fork")
    network.reset()
    tab.see_heading("other-way")
    tab.see("Copied up to here from the parent session")
    tab.see_no("notes.txt second")
    [fork] = [each for each in nucleic.client.sessions() if each.id != session.id]
    nucleic.settle(fork)

    tab.act("Hand over to another agent…")
    tab.field("First message").fill("SAY: taken over")
    look("It is given a brief")
    tab.confirm("Hand over")
    tab.see("codex took over from claude.")
    page.locator(".brief button").click()
    tab.see("WRITE: notes.txt first", page.locator(".brief"))
    look("Turn 2")
    assert nucleic.settle(fork).agent == "codex"

    # Comments by touch, and a message that leaves the Merge button free.
    tab.follow("Changes")
    page.locator(".diff-line.added").tap()
    look("Tap a line to extend")
    tab.press("Comment…")
    tab.field("Comment").fill("Say more.")
    tab.confirm("Add comment")
    tab.press("1 comment")
    look("Send to codex")
    tab.confirm("Send to codex")
    tab.follow("Merge")
    page.set_viewport_size({"width": 360, "height": 520})
    tab.button("Merge").scroll_into_view_if_needed()
    tab.act("Stop the agent")
    toast = page.locator(".toast", has_text="Stopped other-way").bounding_box()
    button = tab.button("Merge").bounding_box()
    assert button["y"] + button["height"] <= toast["y"]
    page.set_viewport_size(SIZES["phone"]["viewport"])

    tab.go("New")
    tab.follow("Import…")
    look("Why is it slow?", reload=True)
    page.locator(".list-row").tap()
    tab.field("Name").fill("slow")
    look("Import this conversation?")
    tab.press("Import", tab.dialog)
    tab.see("Copied up to here from an imported conversation")
    tab.see("It reads twice.", page.locator(".entry.reply"))
    tab.go("Sessions")
    look("From notes")
    assert not inspector.findings, "\n".join(inspector.findings)


def test_on_a_desktop_from_a_review_to_finding_it_again(nucleic, new_tab):
    lines = [f"line {number}" for number in range(1, 201)]
    check = f"echo '{PLANTED}'; ! grep wrong a.txt"
    commit_files(nucleic.repo, {"a.txt": "one\ntwo\nthree\n", "check.sh": check})
    nucleic.configure("[prices.codex]\ninput = 1000\noutput = 1000")
    # The hit is far from both ends of the conversation.
    filler = "SAY: before\n" * 250, "SAY: after\n" * 900
    script = f"{filler[0]}SAY: the walrus {PLANTED}\n{filler[1]}SAY: the end"
    old = nucleic.run(script, name="old")
    session = nucleic.run("WRITE: b.txt made", "codex", name="review", approve="edits")
    worktree = Path(nucleic.settle(session).worktree)
    (worktree / "a.txt").write_text(f"one\nwrong {PLANTED}\n2\nthree\n")
    (worktree / "long.py").write_text("\n".join(lines) + "\n")
    commit_files(nucleic.repo, {".nucleic.toml": 'check = "sh check.sh"\n'})
    tab = new_tab("desktop", reduced_motion="reduce").pair()
    page, inspector = tab.page, Inspector(tab)
    look, keyboard, diff = inspector.look, page.keyboard, page.get_by_role("region", name="Changes")
    for text in ("Not seen yet", "1 behind trunk", "~$"):
        tab.see(text, tab.row(session))
    tab.row(session).click()

    tab.press("Find in the changes")
    keyboard.type("LINE 19")
    tab.see("1 of 11")
    keyboard.press("Shift+Enter")
    expect(page.locator(".diff-line.current")).to_have_text("line 199")
    expect(page.locator(".diff-line.current mark")).to_be_in_viewport()
    look("11 of 11")
    keyboard.press("Escape")
    tab.press("3 files")
    tab.field("Filter by path").fill("*.txt")
    look("Changed files")
    tab.dialog.get_by_role("button", name="a.txt").click()
    expect(diff.locator(".diff-file")).to_contain_text(["a.txt", "b.txt"])
    tab.see_no("long.py")

    def comment(text, *keys):
        diff.focus()
        for key in ("Enter", *keys, "Enter"):
            keyboard.press(key)
        expect(tab.field("Comment")).to_be_focused()
        keyboard.insert_text(text)
        keyboard.press("Control+Enter")
        tab.see(text, diff)

    comment("Why did this go?")
    comment(f"Mend these. {PLANTED}", "ArrowDown", "Shift+ArrowDown")
    comment("Never mind.", "ArrowUp")
    look("a.txt:2–3")
    tab.press("3 comments")
    tab.press("Drop the comment on a.txt:1", tab.dialog)
    tab.see_no("Never mind.")
    kept = [(c.line, c.end_line, c.removed, c.quote) for c in nucleic.client.comments(session.id)]
    assert kept == [(2, 2, True, ["two"]), (2, 3, False, [f"wrong {PLANTED}", "2"])]
    tab.confirm("Send to codex")
    nucleic.until_event(session, "turn_finished", 2)
    [_, follow_up] = nucleic.prompts_received(session)
    assert all(text in follow_up for text in ("Why did this go?", "Mend these.", "wrong <img"))

    nucleic.settle(session)
    tab.press("Check")
    tab.press("Run the check")
    tab.press("Trust and go on")
    tab.see("The check failed", tab.dialog)
    inspector.look_at_dialog(f"wrong {PLANTED}")
    tab.see_status("Check failed")
    tab.press("Update, 1 behind")
    tab.confirm("Update")
    assert (worktree / ".nucleic.toml").exists()

    tab.follow("Conversation")
    tab.see("The check failed: sh check.sh")
    look("Brought in 1 commit from trunk.")
    nucleic.ask(session, "WRITE: b.txt since")
    tab.follow("Changes")
    tab.field("Which changes").select_option("Since I last looked")
    expect(diff.locator(".diff-line")).to_have_text(["made", "since"])

    commit_files(nucleic.repo, {"a.txt": "theirs\n"})
    page.get_by_role("button", name="Update").click()
    tab.press("Update", tab.dialog)
    look("Have the agent resolve it")
    assert "<<<<<<<" not in (worktree / "a.txt").read_text()
    tab.confirm("Have the agent resolve it")
    tab.see("The agent has to resolve: a.txt", tab.conversation)

    nucleic.settle(old)
    nucleic.client.remove(old.id)
    asked = []
    page.on("request", lambda request: asked.append(f"{request.url} {request.headers}"))
    tab.go("Search")
    expect(tab.field("Search all sessions")).to_be_focused()
    keyboard.type("walrus")
    look("2 hits", reload=True)
    reply = page.locator(".hit", has_text="Reply")
    expect(reply.locator("mark")).to_have_text("walrus")
    reply.click()
    expect(page.locator(".found")).to_have_text(f"the walrus {PLANTED}")
    expect(page.locator(".found")).to_be_in_viewport()
    look("This session is removed.")
    assert asked and "walrus" not in str(asked)
    tab.press("Latest")
    expect(tab.conversation.get_by_text("the end", exact=True)).to_be_in_viewport()

    viewer = new_tab("desktop").pair("view")
    for address, text in (
        (page.url, "The session was removed."),
        (page.url.replace(old.id, session.id), "The agent has to resolve"),
        (f"{page.url.replace(old.id, session.id)}/changes", "Comments"),
        (f"{page.url.partition('#')[0]}#/removed", "old"),
    ):
        viewer.page.goto(address)
        viewer.see(text, viewer.page.locator("main"))
        for forbidden in ("Restore", "Fork from", "Rewind to", "Update", "Attach"):
            expect(viewer.page.get_by_role("button", name=forbidden)).to_have_count(0)

    tab.go("Sessions")
    tab.follow("Removed")
    look("Restore", reload=True)
    tab.press("Restore old")
    tab.see("The session was restored as old.")
    tab.go("Usage")
    tab.see("~$", page.locator(".totals"))
    assert not inspector.findings, "\n".join(inspector.findings)
