"""How quickly the page opens and how smoothly it scrolls, in Chromium with its CPU slowed fourfold.

The host has 200 sessions, of which five wait for an answer. One has a conversation of 100,000
events, and one a diff of 20,000 lines. Each time is that of a whole page load at the screen's
address, with an empty cache and no service worker, until its content has been drawn. That includes
the handshake and the host's work. It is the median of five loads.

Scrolling moves by 2,000 pixels a second for five seconds, and counts the frames that are drawn.
"""

import json
import statistics
from pathlib import Path

from benchmarks.figures import Figure, machine
from benchmarks.idle_dashboard import store_copies
from tests.support.browser import SIZES, chromium, new_page, pair
from tests.support.repositories import commit_files

SESSIONS, WAITING, EVENTS, DIFF_LINES, DIFF_FILES = 200, 5, 100_000, 20_000, 40
SLOWDOWN, LOADS, PATIENCE_S = 4, 5, 600
FIRST_SCREEN_KB_MAX, INBOX_MS_MAX, OPEN_MS_MAX = 150, 1_500, 2_000
FRAMES_PER_S_MIN, SLOW_FRAME_MS_MAX = 50, 50

EXCHANGE = (
    r"SAY_LINES: The **total** in `cart.py` ignores quantities:\n```python\n"
    r"def total(lines):\n    return sum(line.price for line in lines)\n```"
    "\nBIG: 200\nSTREAM: 30 0\n"
)
FUNCTION = '''\
def price_{0}(lines: list[Line], rate: float = 0.{1}) -> float:
    """Returns the price of order {0}."""
    net = sum(line.price * line.quantity for line in lines if line.kind != "gift-{1}")
    return round(net * (1 + rate), 2)  # Rounded once.

'''

UNTIL_DRAWN = """
selector => new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error(`The page did not draw ${selector}.`)), 30000);
  const look = () => document.querySelector(selector)
    ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
  requestAnimationFrame(look);
})"""
SCROLL = """
direction => new Promise(resolve => {
  const list = document.querySelector("main .scroller"), frames = [];
  let began, last;
  const step = now => {
    if (last) { frames.push(now - last); list.scrollBy(0, direction * 2 * (now - last)); }
    began ??= now; last = now;
    now - began < 5000 ? requestAnimationFrame(step) : resolve(frames);
  };
  requestAnimationFrame(step);
})"""
BYTES_LOADED = """
drawnAt => performance.getEntries().filter(entry => entry.startTime < drawnAt)
  .reduce((sum, entry) => sum + (entry.encodedBodySize ?? 0), 0)"""


def module(version):
    """In the two versions, two lines of each function differ."""
    functions = DIFF_LINES // DIFF_FILES // 4
    return "".join(FUNCTION.format(number, version) for number in range(functions))


def start_sessions(harness):
    paths = [f"prices_{number}.py" for number in range(DIFF_FILES)]
    commit_files(harness.repo, dict.fromkeys(paths, module(1)))
    harness.configure("sleep_after_s = 1")
    original = harness.settle(harness.run("SAY: hello", name="original"))
    harness.until(original, lambda session: session.worker_pid is None)
    harness.configure("")
    store_copies(harness, original, SESSIONS - WAITING - 3)

    long = harness.run("SAY: hello", name="long")
    while harness.client.wait(long.id, timeout_s=PATIENCE_S)[0].seq < EVENTS:
        harness.client.send(long.id, "Go on.")
    large = harness.settle(harness.run("SAY: hello", name="large"))
    for path in paths:
        Path(large.worktree, path).write_text(module(2))
    diff = harness.client.diff(large.id)
    assert diff.lines_added + diff.lines_removed == DIFF_LINES
    for number in range(WAITING):
        harness.approval(harness.run(f"RUN: pip install package-{number}"))
    assert len(harness.client.sessions()) == SESSIONS
    return long, large


def load(page, url, selector):
    times = []
    for _ in range(LOADS):
        page.goto("about:blank")
        page.goto(url, wait_until="commit")
        times.append(page.evaluate(UNTIL_DRAWN, selector))
    return statistics.median(times), page.evaluate(BYTES_LOADED, times[-1]) / 1000


def scrolling(page, what, direction):
    position = "document.querySelector('main .scroller').scrollTop"
    before = page.evaluate(position)
    frames = sorted(page.evaluate(SCROLL, direction))
    assert page.evaluate(position) != before
    rate, slow = 1000 * len(frames) / sum(frames), frames[len(frames) * 95 // 100]
    yield Figure(f"{what}: scrolling", rate, " frames/s", at_least=FRAMES_PER_S_MIN)
    basis = f"the longest took {frames[-1]:.0f} ms"
    yield Figure(f"{what}: a frame's p95", slow, " ms", basis, at_most=SLOW_FRAME_MS_MAX)


def measure_at(size, browser, harness, long, large):
    page = pair(new_page(browser, size, service_workers="block"), harness)
    base = page.url.partition("#")[0]
    session = base + page.locator(".request h2 a").first.get_attribute("href").rpartition("/")[0]
    protocol = page.context.new_cdp_session(page)
    protocol.send("Network.enable")
    protocol.send("Network.setCacheDisabled", {"cacheDisabled": True})
    protocol.send("Emulation.setCPUThrottlingRate", {"rate": SLOWDOWN})

    ms, kilobytes = load(page, base, ".request .button.primary:enabled")
    what = f"page, {size}: loaded before the inbox, gzipped"
    yield Figure(what, kilobytes, " kB", at_most=FIRST_SCREEN_KB_MAX)
    yield Figure(f"page, {size}: the inbox can be answered", ms, " ms", at_most=INBOX_MS_MAX)
    for name, url, selector, direction in (
        (f"{SESSIONS} sessions", f"{base}#/sessions", ".session-row", 1),
        (f"{EVENTS:,} events", f"{session}/{long.id}", ".entry.reply", -1),
        (f"a diff of {DIFF_LINES:,} lines", f"{session}/{large.id}/changes", ".diff-line", 1),
    ):
        what = f"page, {size}, {name}"
        yield Figure(f"{what}: opening", load(page, url, selector)[0], " ms", at_most=OPEN_MS_MAX)
        page.wait_for_load_state("networkidle")
        yield from scrolling(page, what, direction)
    page.context.close()


def measure():
    with chromium() as browser, machine() as harness:
        scripts = harness.root / "scripts.json"
        scripts.write_text(json.dumps({"Go on.": EXCHANGE * 20}))
        harness.client = harness.client_with(NUCLEIC_FAKE_SCRIPTS=str(scripts))
        long, large = start_sessions(harness)
        for size in SIZES:
            yield from measure_at(size, browser, harness, long, large)
