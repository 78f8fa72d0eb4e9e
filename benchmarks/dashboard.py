"""How soon the dashboard answers a key, with 20 sessions streaming and a long transcript open.

The real command runs on a pseudo-terminal, against the real service and stand-in agents. A key is
timed from its write until a terminal emulator has read the output that shows its effect.
"""

import contextlib
import os
import random
import re
import statistics
import sys
import time
from collections import defaultdict

import psutil

from benchmarks.figures import machine
from tests.support.terminal import Terminal
from tests.support.waiting import until

SESSIONS = 20
EVENTS = 100_000
DELTA_MS = 50
ROUNDS = 30
TARGET_MS = 100
PATIENCE_S = 600

LONG = "long-transcript"
STREAM = f"STREAM: 1000000 {DELTA_MS}"
PARAGRAPH = "SAY: The **total** in `cart.py` ignores quantities, so I will fix that."
DOWN, UP, RIGHT, LEFT = (f"\x1b[{letter}" for letter in "BACD")
HOME, END, PAGE_UP = "\x1b[H", "\x1b[F", "\x1b[5~"
SCROLLED = r"\d+-\d+ of [\d,]+ ─"


def start_sessions(harness):
    client = harness.client
    long = harness.run("SAY: hello", name=LONG)
    while client.wait(long.id, timeout_s=PATIENCE_S)[0].seq < EVENTS:
        client.send(long.id, f"{PARAGRAPH}\nSTREAM: 100 0\n" * 100)
    client.send(long.id, STREAM)
    for number in range(1, SESSIONS):
        harness.run(STREAM, ("claude", "codex")[number % 2], name=f"stream-{number}")
    until(lambda: all(s.stage == "turn" for s in client.sessions()), "streams", PATIENCE_S)


def events_stored(harness):
    return {
        s.name: next(harness.client.events(s.id, last=1)).seq for s in harness.client.sessions()
    }


class Typist:
    def __init__(self, terminal):
        self.terminal = terminal
        self.times_ms = defaultdict(list)

    def wait(self, pattern, is_there=True):
        deadline = time.monotonic() + PATIENCE_S
        while bool(re.search(pattern, self.terminal.text)) != is_there:
            assert time.monotonic() < deadline, f"{pattern} in:\n{self.terminal.text}"
            self.terminal.wait_for_output(1)

    def press(self, what, key, pattern, is_there=True):
        time.sleep(random.uniform(0.02, 0.12))  # So that keys meet every phase of the redraws.
        self.wait(pattern, not is_there)
        began = time.monotonic()
        self.terminal.type(key)
        self.wait(pattern, is_there)
        self.times_ms[what].append(1000 * (time.monotonic() - began))

    def use_open_transcript(self):
        self.press("scroll", PAGE_UP, SCROLLED)
        self.press("scroll", END, SCROLLED, is_there=False)
        self.press("open or close a view", "?", "this help")
        self.press("open or close a view", "q", "this help", is_there=False)
        self.press("open or close a view", "f", "Follow-up for")
        for length in (1, 2):
            self.press("type", "z", f"Message +{'z' * length}")
        self.press("open or close a view", "\x03", "Follow-up for", is_there=False)

    def move_about(self):
        self.press("select", DOWN, f"›  {LONG}", is_there=False)
        self.press("select", UP, f"›  {LONG}")
        self.press("change tab", RIGHT, r"\[Diff\]")
        self.press("change tab", LEFT, r"\[Conversation\]")

    def load_all(self):
        """Each Home reaches further back. Keys are timed while that is read, too."""
        while "› SAY: hello" not in self.terminal.text:
            self.terminal.type(HOME)
            self.press("while history loads", "/", "Filter ─")
            self.press("while history loads", "\r", "Filter ─", is_there=False)
        self.terminal.type(END)


def measure(harness):
    start_sessions(harness)
    terminal = Terminal(harness.argv(), harness.env, harness.repo, 120, rows=40)
    with contextlib.closing(terminal):
        typist = Typist(terminal)
        typist.wait(f"›  {LONG}")
        typist.wait(r"w\d+ w\d+")
        began, before = time.monotonic(), events_stored(harness)
        typist.load_all()
        for _ in range(ROUNDS):
            typist.use_open_transcript()
        memory = psutil.Process(terminal.process.pid).memory_info().rss
        for _ in range(ROUNDS):
            typist.move_about()
        after = events_stored(harness)
    assert len(after) == SESSIONS and all(after[name] > before[name] for name in after)
    rate = (sum(after.values()) - sum(before.values())) / (time.monotonic() - began)
    print(f"{SESSIONS} sessions, {rate:.0f} events/s in all; {before[LONG]:,} events open")
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}; {memory >> 20} MiB")
    return typist.times_ms


def main():
    with machine() as harness:
        times_ms = measure(harness)
    times_ms["all"] = [ms for each in times_ms.values() for ms in each]
    print(f"{'key':22}{'count':>6}{'median':>8}{'p95':>8}{'max':>8}  (ms)")
    for what, times in times_ms.items():
        median, p95 = statistics.median(times), sorted(times)[int(0.95 * len(times))]
        print(f"{what:22}{len(times):6}{median:8.0f}{p95:8.0f}{max(times):8.0f}")
    late = sum(ms > TARGET_MS for ms in times_ms["all"])
    print(f"{late} of {len(times_ms['all'])} keys took over {TARGET_MS} ms.")
    return p95 > TARGET_MS


if __name__ == "__main__":
    sys.exit(main())
