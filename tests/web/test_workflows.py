"""Workflows, the loop and best-of, from the page."""

import re

import pytest
from playwright.sync_api import expect

from nucleic.core.workflows import prompts, reviews
from tests.support.repositories import git
from tests.support.workflows import APPROVE, reject, toml_of, with_scripts
from tests.web.inspection import Inspector

pytestmark = pytest.mark.long

PLANTED = "<img data-planted src=x>"


def test_a_workflow_is_drafted_watched_stopped_mended_and_read_on_a_phone(nucleic, new_tab):
    tasks = {
        "top": "Top\nASK: Which colour? | red | blue\nWRITE: top.txt top",
        "left": {"prompt": f"Left\nREPLY: I cannot. {PLANTED}", "after": ["top"]},
        "bottom": {"prompt": "Bottom\nRUN: cp top.txt bottom.txt", "after": ["top", "left"]},
    }
    (draft := nucleic.root / "draft.toml").write_text(toml_of(tasks, check="true"))
    with_scripts(nucleic, {"Draft a workflow file": f"REPLY_OF: cat {draft}"})
    tab = new_tab(reduced_motion="reduce").pair()
    page, inspector = tab.page, Inspector(tab)

    def task(start):
        return page.get_by_role("button", name=re.compile(f"^{start}"))

    def step(name):
        # The form ignores a double tap, and a test taps the same spot fast enough to make one.
        tab.button(name).click()

    tab.go("Workflows")
    tab.follow("New workflow")
    cycle = toml_of({"a": {"prompt": "A", "after": ["a"]}}).encode()
    chosen = {"name": "day.toml", "mimeType": "text/plain", "buffer": cycle}
    page.locator("[type=file]").set_input_files(chosen)
    expect(tab.field("Workflow")).to_have_value(cycle.decode())
    step("Check the plan")
    tab.see("form a cycle")
    page.get_by_role("radio", name="A goal").check()
    tab.field("Goal").fill("Make three files")
    step("Draft it")
    tab.see("The draft has sandbox = false")
    step("Check the plan")
    tab.see("day: 3 tasks")
    assert nucleic.client.workflows() == []
    step("Start workflow")

    expect(task("top Needs you Round 1")).to_be_visible()
    inspector.look("It asks for an approval")
    task("top").focus()
    page.keyboard.press("End")
    expect(task("bottom Pending after top and left")).to_be_focused()
    page.keyboard.press("Enter")
    tab.see("It waits for top, left.", tab.dialog)
    tab.press("Close")
    tab.follow("Open the request")
    page.get_by_role("radio", name="red").check()
    tab.press("Answer")

    # The ending is noticed from the inbox, which is not touched meanwhile.
    tab.go("Inbox")
    tab.see("Workflows that have ended")
    page.locator(".workflow-row", has_text="1 of 3 landed · 1 failed · 1 skipped").tap()
    inspector.look(PLANTED)
    tab.press("Resume…")
    tab.field("Edit the tasks").check()
    gate = nucleic.gate()
    mended = f"HOLD: {gate}"
    text = tab.field("Workflow").input_value().replace(f"REPLY: I cannot. {PLANTED}", mended)
    tab.field("Workflow").fill(text)
    tab.confirm("Resume")
    nucleic.until_holding(gate)
    tab.act("Stop…")
    tab.confirm("Stop")
    tab.see_status("Stopped")
    with_scripts(nucleic, {"then go on": "WRITE: left.txt left"})
    tab.press("Resume…")
    tab.confirm("Resume")
    tab.see_status("Landed")
    tab.follow("Changes")
    tab.see("3 files")
    tab.follow("All workflows")
    tab.see("3 of 3 landed")
    tab.go("Inbox")
    tab.see("No requests are waiting")
    tab.see_no("Workflows that")

    tab.go("Workflows")
    page.locator(".workflow-row").tap()
    tab.act("Remove…")
    tab.confirm("Remove")
    tab.see("No workflows yet")
    assert git(nucleic.repo, "show", "workflow/day:bottom.txt") == "top"
    assert not inspector.findings, "\n".join(inspector.findings)


def test_a_best_of_is_compared_and_a_reviewed_session_lands_after_its_winner(nucleic, new_tab):
    scripts = {prompts.FEEDBACK_OPENING: "WRITE: b.txt mended", "Second task": "WRITE: b.txt wrong"}
    once = nucleic.root / "rejected"
    verdicts = [each.removeprefix("REPLY: ") for each in (APPROVE, reject(PLANTED))]
    review = (
        f"REPLY_OF: test -e {once} && echo '{verdicts[0]}' || echo '{verdicts[1]}'; touch {once}"
    )
    with_scripts(
        nucleic, {reviews.OPENING: f"HOLD: {(gate := nucleic.gate())}\n{review}"} | scripts
    )
    tab = new_tab(
        "desktop", reduced_motion="reduce", viewport={"width": 1280, "height": 1800}
    ).pair()
    page, inspector = tab.page, Inspector(tab)

    tab.go("New")
    tab.field("Task").fill("WRITE: a.txt a")
    tab.field("Approval mode").select_option("auto")
    tab.field("Name").fill("duel")
    page.get_by_text("Work with other agents").click()
    page.get_by_role("group", name="Give the task").get_by_label("codex").check()
    page.get_by_text("Check, review and land").click()
    tab.field("Check command").fill("test -e a.txt")
    tab.press("Start 2 sessions")
    tab.see_status("Passed")
    cards = page.locator(".comparison > li")
    expect(cards.filter(has_text="CheckPassed")).to_have_count(2)
    inspector.look("They are ranked")
    tab.press("Remove…", cards.filter(has_text="duel-codex"))
    tab.press("Remove", tab.dialog)
    tab.field("Remove it anyway").check()
    tab.confirm("Remove")
    expect(cards).to_have_count(1)
    comparison = page.url

    tab.go("New")
    tab.field("Task").fill("Second task")
    page.get_by_text("Check, review and land").click()
    tab.field("Reviewer").select_option("codex")
    tab.field("Merge the work").check()
    page.get_by_text("Work with other agents").click()
    tab.field("Wait for another").select_option(label="duel-claude")
    tab.press("Start session")
    tab.see("Waits for duel-claude to land")
    second = page.url
    page.goto(comparison)
    tab.follow("Merge…")
    tab.press("Merge")
    tab.see_status("Landed")
    tab.go("Sessions")
    reviewed = page.locator("li:has(+ .child-row)", has_text="In review")
    expect(reviewed).to_contain_text("second-task")
    tab.see("Reviews second-task", page.locator(".child-row"))
    gate.touch()
    page.goto(second)
    tab.see("The work has passed and landed.")
    for line in ("so it starts from", "codex rejected the work"):
        tab.see(line)
    expect(page.get_by_role("list", name="Findings")).to_have_text(f"a.txt:1: {PLANTED}")
    tab.see("Round 2: the review began.")
    assert git(nucleic.repo, "show", "HEAD:b.txt") == "mended"
    assert not inspector.findings, "\n".join(inspector.findings)
