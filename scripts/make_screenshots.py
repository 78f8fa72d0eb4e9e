"""Photographs every screen of the page, on stand-in agents: `make screenshots`.

All the pictures go to build/screenshots, to be looked at. Those that docs/images has are replaced.
"""

import json
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect

from nucleic.store import usage
from tests.support.browser import SIZES, chromium, new_page, pair
from tests.support.harness import Harness
from tests.support.repositories import commit_files, make_repository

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


def start_sessions(harness):
    """Leaves one session ready to merge, and the others in every state that the page shows."""
    files = {"cart.py": CART, "test.sh": "echo 14 passed in 0.4s\n"}
    commit_files(harness.repo, files | {".nucleic.toml": 'check = "sh test.sh"\n'})
    harness.client.trust(harness.client.repo_settings(repo=harness.repo))
    sessions = [harness.run(task, agent, name=name) for name, agent, task, _ in SESSIONS]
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
    return first


def write_fix(worktree):
    """A stand-in writes only single lines, so its change is made here."""
    (worktree / "cart.py").write_text(FIXED_CART)
    (worktree / "test_cart.py").write_text(NEW_TEST)


def photograph(page, harness, session, prefix):
    def take(name, text):
        expect(page.get_by_text(text).first).to_be_visible()
        expect(page.locator(".loading")).to_have_count(0)
        page.wait_for_load_state("networkidle")
        page.screenshot(path=PICTURES / f"{prefix}-{name}.png")

    def click(role, name):
        page.get_by_role(role, name=name).first.click()

    page.goto(harness.json("web", "--no-open")["url"].partition("#")[0])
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
    click("link", "Sessions")
    page.locator(".session-row", has_text=session.name).click()
    take("changes", "Round once")
    click("link", "Conversation")
    take("conversation", "A new test covers")
    click("button", "Actions")
    take("actions", "Rewind the files")
    page.keyboard.press("Escape")
    click("link", "Details")
    take("details", "Merges into")
    click("link", "Merge")
    click("button", "Dry run")
    page.get_by_text("14 passed").wait_for()
    page.locator(".toast").wait_for(state="detached")
    take("merge", "14 passed")


def main():
    shutil.rmtree(PICTURES, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(prefix="nucleic-", dir="/tmp") as folder,
        chromium() as browser,
    ):
        harness, scripts = Harness(Path(folder).resolve()), Path(folder, "scripts.json")
        scripts.write_text(json.dumps({task: script for *_, task, script in SESSIONS}))
        harness.env["NUCLEIC_FAKE_SCRIPTS"] = str(scripts)
        harness.client, harness.repo = (
            harness.client_with(),
            make_repository(harness.root / "shop", "main"),
        )
        try:
            session = start_sessions(harness)
            for size in SIZES:
                for scheme in ("light", "dark"):
                    scale = 2 if size == "phone" else 1.5
                    page = new_page(browser, size, color_scheme=scheme, device_scale_factor=scale)
                    page.on("pageerror", print)
                    photograph(page, harness, session, f"{size}-{scheme}")
                    page.context.close()
        finally:
            harness.close()
    for picture in (ROOT / "docs/images").glob("*.png"):
        shutil.copy(PICTURES / picture.name, picture)


if __name__ == "__main__":
    main()
