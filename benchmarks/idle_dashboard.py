"""How much CPU the dashboard uses while it shows 200 sessions and nothing happens.

The real command runs on a pseudo-terminal, against the real service. Ten sessions have a live
worker. The others are copies of one real session that has gone to sleep, because starting 200
agents would take minutes. The figure is the process's own CPU time, so other load matters little.
"""

import contextlib
import time

import psutil

from benchmarks.figures import Figure, machine
from nucleic.store.home import Home
from nucleic.store.transcript.writer import TranscriptWriter
from tests.support.terminal import Terminal
from tests.support.waiting import until

SESSIONS = 200
LIVE = 10
WATCH_S = 60  # Long enough to include the work that the dashboard does once a minute.
YOUNG_S = 60  # Until then a session's age is shown in seconds, so the screen is not idle.


def store_copies(harness, original, count):
    home = Home.at(harness.home)
    transcript = home.session(original.id).transcript.read_text()
    for number in range(count):
        folder = home.session(f"copy{number}")
        folder.path.mkdir(0o700)
        renamed = transcript.replace(f'"{original.name}"', f'"copy-{number}"')
        folder.transcript.write_text(renamed.replace(original.id, folder.id))
        folder.lock.touch()
        TranscriptWriter(folder).close()  # This writes the snapshot and the record of usage.


def start_sessions(harness):
    """Returns the monotonic time at which the last session was made."""
    harness.configure("sleep_after_s = 1")
    original = harness.settle(harness.run("SAY: hello", name="original"))
    harness.until(original, lambda session: session.worker_pid is None)
    harness.configure("")
    live = [harness.run(f"SAY: task {number}") for number in range(LIVE)]
    made_at = time.monotonic()
    for session in live:
        harness.settle(session)
    store_copies(harness, original, SESSIONS - LIVE - 1)
    sessions = harness.client.sessions()
    assert [(s.status, s.health) for s in sessions] == [("idle", "ok")] * SESSIONS
    assert sum(session.worker_pid is not None for session in sessions) == LIVE
    return made_at


def read_output_until(terminal, deadline):
    while (left_s := deadline - time.monotonic()) > 0:
        terminal.wait_for_output(left_s)


def cpu_percent(terminal):
    process = psutil.Process(terminal.process.pid)
    before, began = sum(process.cpu_times()[:2]), time.monotonic()
    read_output_until(terminal, began + WATCH_S)
    return 100 * (sum(process.cpu_times()[:2]) - before) / (time.monotonic() - began)


def measure():
    with machine() as harness:
        made_at = start_sessions(harness)
        terminal = Terminal(harness.argv(), harness.env, harness.repo, 120, rows=40)
        with contextlib.closing(terminal):
            until(lambda: f"{SESSIONS} sessions" in terminal.text and "today" in terminal.text)
            read_output_until(terminal, made_at + YOUNG_S)
            percent = cpu_percent(terminal)
    what = f"Idle: CPU of a dashboard over {SESSIONS} sessions"
    yield Figure(what, percent, "% of a core", f"over {WATCH_S} s", at_most=2)
