"""Every screen and dialog passes axe in both colour schemes, fits, and has its own address."""

import pytest
from playwright.sync_api import expect

from tests.support.repositories import commit_files
from tests.web.inspection import Inspector
from tests.web.scripts import question, request_for
from tests.web.tab import page_link

pytestmark = pytest.mark.long


LONG = "unbroken" * 12
CODE = f'def total(lines: list) -> int:  # Sums.\n    return len("{LONG}") + 1\n'
REPLY = (
    f"# Result\n> A [link](https://example.test/{LONG}) and `{LONG}`\n\n- [x] done\n\n"
    f"| a | b |\n|---|---|\n| {LONG} | 2 |\n\n```python\n{CODE}```"
).replace("\n", "\\n")


def test_every_screen_and_dialog(nucleic, new_tab, size):
    commit_files(nucleic.repo, {"cart.py": CODE})
    tab = new_tab(size, reduced_motion="reduce")
    inspector = Inspector(tab)
    look, look_at_dialog = inspector.look, inspector.look_at_dialog
    link = page_link(nucleic)
    tab.open(link.partition("#")[0])
    look("Pair this device")
    tab.press("Scan the QR code")
    look_at_dialog("The camera cannot be used.")
    tab.pair(url=link)
    look("No requests are waiting")

    script = f"SAY_LINES: {REPLY}\nRUN: seq 99; sed -i s/1/2/ cart.py\nWRITE: {LONG}.txt {LONG}"
    ready = nucleic.run(script, name="a-session-with-a-rather-long-name", approve="auto")
    nucleic.run(
        f"RUN: touch {LONG}\nALSO: RUN: git clean -fdx\nALSO: WRITE: a.txt {LONG}\n"
        f"ALSO: PLAN: Use **{LONG}**\nALSO: ASK: Which one? | {LONG} | Other"
    )
    several = {"questions": [question("Which sizes?", "S", "M", multiple=True)]}
    asking = nucleic.run(request_for("AskUserQuestion", several))
    spent = nucleic.run("SAY: one", budget_tokens=50)
    while nucleic.client.wait(ready.id)[0].status == "waiting":
        nucleic.client.approve(nucleic.approval(ready).id)
    expect(tab.request()).to_have_count(6)
    tab.see("Over budget")
    look("Ready to review", reload=True)
    for button, text in (("Always…", "It applies"), ("Deny…", "Reason"), ("Allow…", "destroy")):
        tab.button(button).first.click()
        look_at_dialog(text)

    for screen, text in (
        ("Sessions", "Waiting for you"),
        ("New", "Name (optional)"),
        ("Usage", "Cost per day"),
        ("Settings", "browser, paired"),
    ):
        tab.go(screen)
        look(text, reload=True)
    tab.press("Forget this host…")
    look_at_dialog("will need a new code")

    tab.open_session(asking)
    look("Which sizes?")
    request = nucleic.approval(asking).id
    tab.page.goto(tab.page.url.replace("/sessions/", "/requests/").replace(asking.id, request))
    look("Which sizes?", reload=True)
    nucleic.client.deny(request)
    look("Denied by", reload=True)
    tab.open_session(spent)
    tab.press("Resume…")
    look_at_dialog("New budget")

    tab.open_session(ready)
    tab.page.reload()
    tab.page.locator(".folded > button", has_text="seq 99").click()
    expect(tab.page.locator(".markdown .hljs-keyword").first).to_be_attached()
    look("Allowed by")
    for part, text in (("Changes", "2 files"), ("Details", "Worktree"), ("Merge", "Merge into")):
        tab.follow(part)
        look(text, reload=True)
    tab.press("Actions")
    look_at_dialog("Stop the agent")
    tab.act("Rewind the files…")
    look_at_dialog("Put the files back to")
    tab.act("Remove…")
    tab.press("Remove", tab.dialog)
    look_at_dialog("Remove it anyway")
    tab.press("Pull request…")
    look_at_dialog("This pushes")
    commit_files(nucleic.repo, {".nucleic.toml": f'check = "seq 99; echo {LONG}; false"\n'})
    tab.press("Merge")
    tab.see("seq 99", tab.dialog)
    look("Trust and go on")
    tab.confirm("Trust and go on")
    look("Have the agent fix it")

    # A failed screen must leave a way on, because an installed page has no Back button.
    tab.page.goto(tab.page.url.replace(ready.id, "0" * len(ready.id)))
    look("Try again")
    tab.go("Settings")
    nucleic.client.stop_service()
    look("Nothing answers at")
    tab.page.goto(tab.page.url.replace("settings", "nowhere"))
    look("There is nothing at this address")
    assert not inspector.findings, "\n".join(inspector.findings)

    # The inspection itself has to notice a fault of each kind.
    tab.page.evaluate("""() => {
        const button = document.createElement("button");
        document.querySelector(".column").append(button, document.createElement("object"));
        button.style.width = "3000px";
        button.parentElement.style.overflowX = "auto";
    }""")
    look("There is nothing at this address")
    assert all(
        kind in str(inspector.findings) for kind in ("overflow:", "button-name:", "planted:")
    )
