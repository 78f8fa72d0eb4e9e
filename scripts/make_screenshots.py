"""Photographs every screen of the page, on stand-in agents: `make screenshots`.

All the pictures go to build/screenshots, to be looked at. Those that docs/images has are replaced.
"""

import json
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect

from nucleic.api import Upload
from nucleic.core.workflows import reviews
from nucleic.store import usage
from tests.support.browser import SIZES, chromium, new_page, pair
from tests.support.harness import Harness
from tests.support.repositories import commit_files, make_repository
from tests.support.waiting import until
from tests.support.workflows import APPROVE, toml_of
from tests.web.scripts import hold_conversation

ROOT = Path(__file__).parents[1]
PICTURES = ROOT / "build/screenshots"

CART = """\
from dataclasses import dataclass
from decimal import Decimal


@dataclass
class Line:
    price: Decimal
    quantity: int


def total(lines: list[Line], tax_rate: Decimal) -> Decimal:
    amount = Decimal(0)
    for line in lines:
        amount += round(line.price * line.quantity * (1 + tax_rate), 2)
    return amount


def is_empty(lines: list[Line]) -> bool:
    return not lines
"""
FIXED_CART = CART.replace(
    "import Decimal", 'import ROUND_HALF_UP, Decimal\n\nCENT = Decimal("0.01")'
).replace(
    CART[CART.index("    amount = ") : CART.index("\n\ndef is_empty")],
    """\
    # Round once, as the invoice does.
    net = sum(line.price * line.quantity for line in lines)
    return (net * (1 + tax_rate)).quantize(CENT, ROUND_HALF_UP)
""",
)
NEW_TEST = """\
from decimal import Decimal

from cart import Line, total


def test_the_total_is_rounded_once():
    lines = [Line(Decimal("0.33"), 1)] * 3
    assert total(lines, Decimal("0.19")) == Decimal("1.18")
"""
EXPLANATION = (
    r"`total()` rounded **each line**, while the invoice rounds the sum. It now rounds once:\n"
    r"```python\nnet = sum(line.price * line.quantity for line in lines)\n"
    r"return (net * (1 + tax_rate)).quantize(CENT, ROUND_HALF_UP)\n```\n"
    r"- Three items at 0.33 now come to 1.18, not 1.17.\n- A new test covers that case."
)
INVOICE = """<body style="font: 20px sans-serif; margin: 22px 26px"><h3>Invoice 1042</h3>
<table width="100%" style="line-height: 1.7"><tr><td>3 stickers<td align="right">0.99
<tr><td>Tax, 19%<td align="right">0.19
<tr style="background: #ffe58a"><th align="left">Total<th align="right">1.18</table>"""
PRICES = "[prices.codex]\ninput = 900\noutput = 3000"  # A stand-in uses very few tokens.
# Each session's name, agent, task and script.
SESSIONS = (
    (
        "fix-rounding",
        "claude",
        "The cart's total is a cent off from the invoice. Find out why.",
        "SAY: I will look at how the total is worked out.\nRUN: grep -n round cart.py\n"
        f"RUN: sh test.sh\nSAY_LINES: {EXPLANATION}",
    ),
    (
        "pin-deps",
        "claude",
        "Pin our dependencies",
        "RUN: pip install httpx==0.28.1 && pip freeze > requirements.txt",
    ),
    (
        "add-currency",
        "claude",
        "Give prices a currency",
        "ASK: Which currency are today's prices in? | EUR | USD",
    ),
    (
        "clean-up",
        "codex",
        "Throw away the failed experiment",
        "RUN: git reset --hard && git clean -fdx",
    ),
    (
        "search-index",
        "claude",
        "Make product search fast",
        "PLAN: Add a trigram index on `products.name`, then compare **both** queries on a copy.",
    ),
    (
        "release-notes",
        "codex",
        "Draft the release notes",
        "WRITE: CHANGELOG.md Totals now match invoices.",
    ),
    (
        "type-hints",
        "codex",
        "Add type hints everywhere",
        "SAY: I am starting with cart.py.\nHOLD: never",
    ),
    ("load-test", "claude", "Run the load test", "LIMIT: 5400"),
)
# The task and the script of a fork, and of a session that is then removed.
FOLLOW_UP = ("Would rounding half to even be fairer?", "SAY: It would, but the total has to match.")
REMOVED = ("Do we round the tax or the total?", "SAY: The law says to round the total only.")

# Each task's dependencies, prompt and script.
TASKS = {
    "schema": ([], "Add an invoices table", "WRITE: invoices.sql create table invoices;"),
    "numbering": ([], "Number the invoices", "WRITE: test.sh echo 15 passed"),
    "api": (["schema", "numbering"], "Serve invoices", "WRITE: api.py INVOICES = []"),
    "pdf": (["schema"], "Draw an invoice as a PDF", "HOLD: never"),
    "tax-report": (["schema"], "Sum up the tax", "SAY: Which country's rules apply?"),
    "history": (["api"], "List past invoices", "ASK: How far back? | A year | For ever"),
    "email": (["api", "pdf"], "Mail each invoice", "SAY: It is done."),
    "export": (["tax-report"], "Export the tax report", "SAY: It is done."),
}
CONTEST = ("Cache the product list", "WRITE: cache.py CACHE = {}")
SCRIPTS = dict(
    [
        (reviews.OPENING, APPROVE),
        *(FOLLOW_UP, REMOVED, CONTEST),
        *(each[2:] for each in SESSIONS),
        *(each[1:] for each in TASKS.values()),
    ]
)


def start_workflows(harness):
    """Leaves a workflow with a task in every state, and a best-of that has ended."""
    client, options = harness.client, {"approve": "auto", "repo": harness.repo}
    contest = client.best_of(
        CONTEST[0], agents=["claude", "codex"], name="cache", review="codex", **options
    )
    client.wait_for_workflow(contest.id)
    tasks = {name: {"after": after, "prompt": prompt} for name, (after, prompt, _) in TASKS.items()}
    text = toml_of(tasks, name="billing", review="codex", budget_usd=40)
    flow = client.start_workflow(text, repo=harness.repo)

    def is_staged():
        now = {task.name: task for task in client.workflow(flow.id).tasks}
        return now["history"].needs_person and now["export"].status == "skipped"

    until(is_staged)
    return text


def start_sessions(harness, invoice):
    """Leaves one session ready to merge, and the others in every state that the page shows."""
    files = {"cart.py": CART, "test.sh": "echo 14 passed in 0.4s\n"}
    commit_files(harness.repo, files | {".nucleic.toml": 'check = "sh test.sh"\n'})
    harness.client.trust(harness.client.repo_settings(repo=harness.repo))
    harness.configure(PRICES)
    sessions = [
        harness.run(task, agent, name=name, attachments=[] if number else [invoice])
        for number, (name, agent, task, _) in enumerate(SESSIONS)
    ]
    first = sessions[0]
    while harness.client.wait(first.id)[0].status == "waiting":
        [request] = harness.client.approvals(first.id)
        if "test.sh" in request.command:
            write_fix(Path(first.worktree))
        harness.client.approve(request.id)
    harness.client.wait(*(each.id for each in sessions if each.name != "type-hints"))
    for days_ago, cents in enumerate((412, 265, 0, 538, 371, 190), 1):
        day = harness.home / "usage" / usage.day_of(time.time() - 86400 * days_ago)
        day.mkdir()
        share = usage.Share(
            agent="claude", tokens_in=cents * 900, tokens_out=cents * 70, cost_usd=cents / 100
        )
        (day / f"{first.id}.json").write_text(share.model_dump_json())
    add_later_work(harness, first)
    return first


def add_later_work(harness, session):
    """Gives the screens for reviewing, searching, restoring and importing something to show."""
    client = harness.client
    fork = harness.settle(client.fork(session.id, name="round-half-even"))
    client.handoff(fork.id, "codex", FOLLOW_UP[0])
    harness.settle(fork)
    client.remove(harness.settle(harness.run(REMOVED[0], name="tax-rates")).id)
    commit_files(harness.repo, {"README.md": "# Shop\n"}, "Name the shop")
    client.check(session.id)
    client.add_comment(session.id, "cart.py", 16, "Does the invoice round half up too?")
    for title in ("Why is checkout slow on Mondays?", "Sketch an API for gift cards"):
        hold_conversation(harness, title, "Let me look.")


def invoice_picture(browser):
    page = browser.new_page(viewport={"width": 300, "height": 212})
    page.set_content(INVOICE)
    picture = page.screenshot()
    page.context.close()
    return Upload.of("invoice.png", picture)


def write_fix(worktree):
    """A stand-in writes only single lines, so its change is made here."""
    (worktree / "cart.py").write_text(FIXED_CART)
    (worktree / "test_cart.py").write_text(NEW_TEST)


def camera(page, prefix):
    def take(name, text):
        expect(page.get_by_text(text).first).to_be_visible()
        expect(page.locator(".loading")).to_have_count(0)
        expect(page.locator(".toast")).to_have_count(0)
        page.wait_for_load_state("networkidle")
        page.screenshot(path=PICTURES / f"{prefix}-{name}.png")

    def click(role, name):
        page.get_by_role(role, name=name).first.click()

    return take, click


def photograph(page, harness, session, prefix):
    take, click = camera(page, prefix)
    page.goto(start := harness.json("web", "--no-open")["url"].partition("#")[0])
    take("pairing", "Pair this device")
    pair(page, harness)
    take("inbox", "pip install")
    click("button", "Always…")
    take("always", "It applies")
    page.keyboard.press("Escape")
    for name, text in (
        ("Sessions", "Waiting for you"),
        ("New", "Repository"),
        ("Usage", "Cost per day"),
        ("Settings", "paired"),
    ):
        page.locator(".tabs").get_by_role("link", name=name).click()
        take(name.lower(), text)
    click("link", "Search")
    page.get_by_role("searchbox").fill("round")
    take("search", "hits")
    page.locator(".hit", has_text="The law says").click()
    take("hit", "This session is removed")
    page.go_back()
    click("link", "Sessions")
    click("link", "Removed")
    take("removed", "tax-rates")
    click("link", "Sessions")
    page.locator(".session-row", has_text="round-half-even").click()
    click("link", "Conversation")
    take("handoff", "took over from")
    page.goto(f"{start}#/sessions")
    page.locator(".session-row", has=page.get_by_text(session.name, exact=True)).click()
    take("changes", "Round once")
    page.locator(".diff-line", has_text="Round once").click()
    page.locator(".diff-line", has_text="net = sum").click()
    take("selection", "to extend")
    for button, name, text in (
        ("Comment…", "comment", "Comments are gathered"),
        ("1 comment", "comments", "Send to claude"),
        ("2 files", "files", "Filter by path"),
        ("Check passed", "check", "14 passed"),
        ("Update", "update", "This brings"),
    ):
        click("button", button)
        take(name, text)
        page.keyboard.press("Escape")
    click("link", "Conversation")
    take("conversation", "A new test covers")
    click("button", "Fork from here")
    take("fork", "gets a copy")
    page.keyboard.press("Escape")
    click("button", "Actions")
    take("actions", "Rewind the files")
    page.keyboard.press("Escape")
    click("link", "Details")
    take("details", "Merges into")
    click("link", "Merge")
    click("button", "Dry run")
    page.get_by_text("14 passed").wait_for()
    take("merge", "14 passed")
    page.goto(f"{start}#/import")
    take("import", "gift cards")


def photograph_workflows(page, harness, text, prefix):
    take, click = camera(page, prefix)
    pair(page, harness)
    page.get_by_text("Workflows that need you").scroll_into_view_if_needed()
    take("inbox-workflows", "Workflows that need you")
    click("link", "Workflows")
    take("workflows", "Best of 2")
    page.locator(".workflow-row", has_text="billing").click()
    take("workflow", "tax-report")
    click("button", "api Landed")
    take("task", "Reviewer")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Report", exact=True).click()
    take("report", "Tests were changed")
    click("link", "Changes")
    take("workflow-changes", "INVOICES")
    click("link", "Workflows")
    page.locator(".workflow-row", has_text="cache").click()
    take("comparison", "Approved")
    click("link", "Workflows")
    click("link", "New workflow")
    take("new-workflow", "Choose a file")
    page.get_by_role("textbox", name="Workflow").fill(text)
    click("button", "Check the plan")
    take("plan", "Lands on")
    page.locator(".tabs").get_by_role("link", name="New").click()
    page.get_by_text("Check, review and land").click()
    page.get_by_text("Merge the work as soon").click()
    page.get_by_text("Work with other agents").click()
    page.get_by_text("Let the agent start").scroll_into_view_if_needed()
    take("new-options", "Let the agent start")


def in_every_look(browser, take_pictures, *arguments):
    for size in SIZES:
        for scheme in ("light", "dark"):
            scale = 2 if size == "phone" else 1.5
            page = new_page(browser, size, color_scheme=scheme, device_scale_factor=scale)
            page.on("pageerror", print)
            take_pictures(page, *arguments, f"{size}-{scheme}")
            page.context.close()


def main():
    shutil.rmtree(PICTURES, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(prefix="nucleic-", dir="/tmp") as folder,
        chromium() as browser,
    ):
        harness, scripts = Harness(Path(folder).resolve()), Path(folder, "scripts.json")
        scripts.write_text(json.dumps(SCRIPTS))
        harness.env["NUCLEIC_FAKE_SCRIPTS"] = str(scripts)
        harness.client, harness.repo = (
            harness.client_with(),
            make_repository(harness.root / "shop", "main"),
        )
        try:
            session = start_sessions(harness, invoice_picture(browser))
            in_every_look(browser, photograph, harness, session)
            in_every_look(browser, photograph_workflows, harness, start_workflows(harness))
        finally:
            harness.close()
    for picture in (ROOT / "docs/images").glob("*.png"):
        shutil.copy(PICTURES / picture.name, picture)


if __name__ == "__main__":
    main()
