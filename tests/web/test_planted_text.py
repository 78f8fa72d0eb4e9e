"""Whatever an agent, a repository or a user writes stays text."""

import json
import shlex

import pytest
from playwright.sync_api import expect

from nucleic.api import NucleicError
from tests.support.repositories import commit_files, git, make_repository
from tests.web.inspection import FOREIGN_ELEMENTS
from tests.web.scripts import emit, request_for

pytestmark = pytest.mark.long


def name(field):
    """Short and without spaces or slashes, so that it can be a name."""
    return f"<img\tdata-planted\tsrc=x\tonerror=ran=1>{field}"


def test_planted_html_script_links_and_images_do_nothing(nucleic, new_tab, site):
    def text(field):
        return (
            f"'\"><img data-planted src={site.url}/{field} onerror=ran=1><script>ran=1</script>"
            f"<iframe src={site.url}></iframe>![image]({site.url}/{field}) "
            f"[link](javascript:ran=1) planted-{field}"
        )

    def check(*fields):
        for field in fields:
            tab.see(f"planted-{field}")
        assert tab.page.evaluate(FOREIGN_ELEMENTS) == []

    markdown = "\\n\\n".join(
        (
            text("reply"),
            f"<div data-planted>\\n<style>@import '{site.url}/style'</style></div>",
            "[one](JaVaScRiPt:ran=1) [two](&#106;avascript:ran=1) [three](data:text/html,x)",
            "[four](#/new) [five](//other.test) <javascript:ran=1> [six][target]",
            f"[target]: javascript:ran=1\\n\\n[![seven]({site.url}/image)]({site.url}/link)",
            f"| {text('head')} |\\n|---|\\n| {text('cell')} |",
            f"```{name('language')}\\n{text('code')}\\n```",
            f"```html\\n{text('highlighted')}\\n```",
        )
    )
    repo = make_repository(nucleic.root / "<img data-planted src=x onerror=ran=1>planted-repo")
    for label in ("name", "group"):  # The host takes no markup in these two.
        with pytest.raises(NucleicError, match="cannot be used"):
            nucleic.run("SAY: hello", **{label: "<b>"})
    thought = {"type": "thinking", "thinking": text("thought")}
    session = nucleic.run(
        f"{text('prompt')}\nSAY_LINES: {markdown}\n"
        + emit({"type": "assistant", "message": {"id": "m", "content": [thought]}})
        + f"\nRUN: echo {shlex.quote(text('output'))} | tee out\nALSO: PLAN: {text('plan')}\n"
        f"ALSO: WRITE: {name('planted-file')} {text('diff')}\n"
        f"ALSO: ASK: {text('question')} | {text('choice')}\nALSO: RUN: touch denied",
        repo=repo,
        model=name("planted-model"),
    )
    nucleic.run(request_for(text("tool"), {text("key"): text("input")}, description=text("why")))
    tab = new_tab("desktop", viewport={"width": 1280, "height": 4000}).pair()
    check("repo", "output", "plan", "file", "diff", "question", "choice", "tool", "key", "input")

    tab.press("Deny…", tab.request("touch denied"))
    tab.field("Reason").fill(text("reason"))
    tab.confirm("Deny")
    tab.press("Always…", tab.request("planted-file"))
    tab.see("It applies", tab.dialog)
    check()
    tab.confirm("Cancel")
    for request in nucleic.client.approvals(session.id):
        if request.kind == "question":
            nucleic.client.answer(request.id, text("answer"))
        else:
            nucleic.client.approve(request.id)
    nucleic.settle(session)
    for screen, fields in (("Sessions", ["repo"]), ("Usage", ["repo"]), ("New", [])):
        tab.go(screen)
        check(*fields)
    expect(tab.field("Repository")).to_contain_text("planted-repo")
    check()

    tab.open_session(session)
    tab.see("See what turn 1 changed")
    for folded in tab.page.locator(".folded > button").all():
        folded.click()
    tab.see("planted-output", tab.page.locator(".output"))
    replies = tab.page.locator(".entry.reply")
    for field in ("reply", "head", "cell", "code", "highlighted", "plan"):
        tab.see(f"planted-{field}", replies)
    for false_link in replies.locator("span[title]").all():
        false_link.click()
    check("prompt", "thought", "reason", "answer")
    tab.follow("Changes")
    check("file", "diff")
    tab.follow("Details")
    check("prompt", "model", "repo")
    command = f"echo {shlex.quote(text('check'))}"
    commit_files(repo, {".nucleic.toml": f"check = {json.dumps(command)}\n"})
    tab.follow("Merge")
    tab.field("Commit message").fill(text("commit"))
    tab.page.reload()
    tab.press("Merge")
    check("check")
    tab.confirm("Trust and go on")
    tab.see("Landed on trunk")
    check("check")
    assert git(repo, "log", "-1", "--format=%s") == text("commit")
    assert site.asked == []


def test_hidden_characters_are_spelled_out_in_requests(nucleic, tab):
    hidden = "\u202e\u2066\u200b\x1b\u3164\U000e0041"
    spelled = r"\u{202e}\u{2066}\u{200b}\u{1b}\u{3164}\u{e0041}"
    repo = make_repository(nucleic.root / "repo\u202ename")
    nucleic.run(
        f"RUN: touch command{hidden}\nALSO: WRITE: path{hidden} diff{hidden}\n"
        f"ALSO: ASK: question{hidden}? | choice{hidden}\n"
        f"ALSO: PLAN: plan{hidden} R&D &#x202e; &rlm;",
        repo=repo,
    )
    nucleic.run(request_for(f"tool{hidden}", {"input": "\u202e"}))
    expect(tab.request()).to_have_count(5)
    tab.see("R&D &#x202e; &rlm;")
    shown = "".join(tab.request().all_inner_texts())
    for field in ("command", "path", "diff", "question", "choice", "plan", "tool"):
        assert field + spelled in shown
    assert not set(shown) & {*hidden, "\u200f"}
