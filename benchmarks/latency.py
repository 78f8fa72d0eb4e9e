"""From an agent's write to a follower, with 20 sessions that each send 100 deltas a second.

One process follows all 20, with a thread for each. The bare pipe has the same agents and threads.
The flooding sibling is a 21st session that never pauses, and has no follower. Each round measures
without it and then with it, and the round with the worst ratio is the one that is judged. As a
control, each round also measures beside a busy loop, which shares only the cores with the sessions.
"""

import json
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks import agent
from benchmarks.figures import Figure, machine
from benchmarks.flood import claude_text

SESSIONS = 20
EVENTS = 1_000
MARGIN = 300  # At each end, while not all of the sessions stream.
PROMPT = f"STREAM: {EVENTS + 2 * MARGIN} 10"
ROUNDS = 5


def summary(read, sources):
    """The median and the 99th percentile, in ms."""
    with ThreadPoolExecutor(SESSIONS) as pool:
        delays = [ns for each in pool.map(read, sources) for ns in each[MARGIN:][:EVENTS]]
    assert len(delays) == SESSIONS * EVENTS
    return statistics.median(delays) / 1e6, statistics.quantiles(delays, n=100)[98] / 1e6


def bare(harness):
    def read(_):
        with agent.on_a_bare_pipe(harness, PROMPT) as process:
            texts = (claude_text(json.loads(line)) for line in process.stdout)
            return [time.monotonic_ns() - int(t) for t in texts if t and t[0].isdigit()]

    return summary(read, range(SESSIONS))


def ours(harness, sessions):
    def read(session):
        delays = []
        with harness.client.follow(session.id, last=0) as follower:
            harness.client.send(session.id, PROMPT)
            while len(delays) < EVENTS + 2 * MARGIN:
                records, now = follower.poll(60), time.monotonic_ns()
                assert records, "the stream stalled"
                texts = (record.event.text for record in records if record.kind == "text_delta")
                delays += [now - int(text) for text in texts if text[0].isdigit()]
        return delays

    figures = summary(read, sessions)
    for session in sessions:
        harness.settle(session)
    return figures


def beside_a_flood(harness, sessions):
    flooder = harness.run("STREAM: 200000 0\n" * 1000, "streaming-claude")
    harness.until(flooder, lambda now: now.seq > 1000)
    figures = ours(harness, sessions)
    assert harness.show(flooder).status == "running"
    harness.client.kill(flooder.id)
    harness.client.remove(flooder.id, purge=True)
    return figures


def beside_a_busy_loop(harness, sessions):
    argv = [sys.executable, "-c", "while True: pass"]
    with subprocess.Popen(argv, start_new_session=True) as loop:
        try:
            return ours(harness, sessions)
        finally:
            loop.kill()


def worst_round(what, beside, alone, at_most=None):
    pairs = list(zip(beside, alone, strict=True))
    worst = max(loaded / quiet for loaded, quiet in pairs)
    basis = ", ".join(f"{loaded:.1f} against {quiet:.1f}" for loaded, quiet in pairs) + " ms"
    what = f"Latency: p99 beside {what}, in the worst round"
    return Figure(what, worst, "x", basis, at_most=at_most)


def measure():
    with machine() as harness:
        harness.configure(agent.config(harness))
        sessions = [harness.settle(harness.run("hi", "streaming-claude")) for _ in range(SESSIONS)]
        rounds = [
            (
                *bare(harness),
                *ours(harness, sessions),
                *beside_a_flood(harness, sessions),
                *beside_a_busy_loop(harness, sessions),
            )
            for _ in range(ROUNDS)
        ]
    columns = list(zip(*rounds, strict=True))
    bare_p50, bare_p99, p50, p99 = map(statistics.median, columns[:4])
    alone, flooded, crowded = columns[3::2]
    yield Figure("Latency: median", p50, " ms", f"a bare pipe: {bare_p50:.2f} ms", at_most=2)
    yield Figure("Latency: p99", p99, " ms", f"a bare pipe: {bare_p99:.2f} ms", at_most=15)
    yield worst_round("a flood", flooded, alone, at_most=3)
    yield worst_round("a busy loop", crowded, alone)
