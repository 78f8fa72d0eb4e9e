"""Every way to answer a request, and which devices are offered them."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.web.scripts import question, request_for

pytestmark = pytest.mark.long


def test_deny_always_and_the_second_confirmation(nucleic, tab):
    steps = ["touch unwanted", "touch made", "touch made", "git clean -fdx", "mkdir last"]
    session = nucleic.run("".join(f"RUN: {step}\n" for step in steps) + "SAY: never said")
    made = Path(session.worktree, "made")

    tab.press("Deny…", tab.request("touch unwanted"))
    tab.field("Reason").fill("Call it made.")
    tab.confirm("Deny")

    tab.press("Always…", tab.request("touch made"))
    [proposed] = nucleic.client.proposed_rules(nucleic.approval(session).id)
    tab.see(f"allow command {proposed.pattern}", tab.dialog)
    tab.see("It applies in repo", tab.dialog)
    tab.field("Session").check()
    tab.see(f"It applies to {session.name}", tab.dialog)
    tab.confirm("Save and allow")

    destructive = tab.request("git clean -fdx")
    tab.see("Destructive", destructive)
    [rule] = nucleic.client.rules(everything=True)
    assert (rule.pattern, rule.session) == (proposed.pattern, session.id)
    assert nucleic.acts("decision")[0]["message"].endswith("Call it made.")
    assert not made.with_name("unwanted").exists()
    tab.press("Allow…", destructive)
    tab.confirm("Cancel")
    assert made.exists() and nucleic.approval(session).command == "git clean -fdx"
    tab.press("Allow…", destructive)
    tab.see("git clean -fdx", tab.dialog)
    tab.confirm("Allow")

    tab.press("Deny…", tab.request("mkdir last"))
    assert not made.exists()
    tab.field("Also end the agent's turn").check()
    tab.confirm("Deny")
    assert nucleic.until_event(session, "turn_finished")["outcome"] == "interrupted"


def test_questions_and_a_plan(nucleic, tab):
    several = [question("Which sizes?", "S", "M", "L", multiple=True), question("Ship?", "Yes")]
    session = nucleic.run(
        "ASK: Which currency? | EUR | USD\nASK: Which colour? | Red | Blue\n"
        f"PLAN: Add **one** index.\n{request_for('AskUserQuestion', {'questions': several})}"
    )
    tab.see("Which currency?")
    expect(tab.button("Answer")).to_be_disabled()
    tab.field("EUR").check()
    tab.field("USD").check()
    tab.press("Answer")

    tab.field("Red").check()
    tab.field("Your own answer").fill("Teal")
    expect(tab.field("Red")).not_to_be_checked()
    tab.press("Answer")

    expect(tab.request("proposes a plan").locator("strong")).to_have_text("one")
    tab.press("Approve plan")

    for choice in "LMSM":
        tab.page.get_by_role("checkbox", name=choice, exact=True).click()
    tab.field("Your own answer").first.fill("XL")
    expect(tab.button("Answer")).to_be_disabled()
    tab.page.reload()
    tab.field("Yes").check()
    tab.press("Answer")
    tab.see("No requests are waiting")
    decisions = nucleic.events(session, "approval_resolved")
    assert [row["decision"] for row in decisions] == ["allow"] * 4
    answers = [row.get("answers", []) for row in decisions]
    assert answers == [["USD"], ["Teal"], [], ["S, L, XL", "Yes"]]

    tab.open_session(session)
    for text in ("You chose: Teal", "Add one index.", "S, L, XL; Yes"):
        tab.see(text, tab.conversation)


def test_a_device_is_offered_only_what_its_scope_allows(nucleic, new_tab):
    session = nucleic.run("WRITE: notes.txt hello")
    for scope, answers in (("view", []), ("approve", ["Deny…", "Allow"])):
        tab = new_tab("desktop").pair(scope)
        tab.see("notes.txt", tab.request())
        expect(tab.request().get_by_role("button")).to_have_text(answers)
        expect(tab.link("New")).to_have_count(0)
        tab.open_session(session, "Details")
        tab.see("Ask before edits and commands")
        expect(tab.field("Approval mode")).to_have_count(0)
        tab.follow("Conversation")
        tab.see("notes.txt", tab.request())
        for forbidden in (tab.field("Message"), tab.button("Actions"), tab.link("Merge")):
            expect(forbidden).to_have_count(0)
        address = tab.page.url
        tab.page.goto(f"{address}/merge")
        tab.see("This session cannot be merged from here")
        tab.page.goto(f"{address.partition('#')[0]}#/new")
        tab.see("This device may not do that")
    tab.go("Inbox")
    tab.press("Allow")
    tab.row(session).click()
    expect(tab.page.locator(".diff-line.added")).to_have_text("hello")
