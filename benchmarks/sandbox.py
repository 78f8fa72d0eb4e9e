"""What a sandbox adds to a session, beside sessions without one in the same home.

A start runs from `run` until the agent is ready, so it includes making the worktree. Memory is the
PSS of the worker and everything under it, in MB of 10^6 bytes, after one turn.
"""

import contextlib
import statistics
from datetime import UTC, datetime

import psutil

from benchmarks.figures import Figure, machine
from tests.support.sandboxes import configure_sandbox

ROUNDS = 15


def start_ms(harness, is_sandboxed):
    began = datetime.now(UTC)
    session = harness.settle(harness.run("hello", sandbox=is_sandboxed))
    [ready] = harness.events(session, "agent_ready")
    harness.until_marked(session)
    return session, 1000 * (datetime.fromisoformat(ready["time"]) - began).total_seconds()


def pss_mb(session):
    worker = psutil.Process(session.worker_pid)
    total = worker.memory_full_info().pss
    for child in worker.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):  # A sandbox for git has ended.
            total += child.memory_full_info().pss
    return total / 1e6


def measure():
    with machine() as harness:
        configure_sandbox(harness)
        rounds = [[start_ms(harness, each) for each in (False, True)] for _ in range(ROUNDS + 1)]
        plain, sandboxed = zip(*rounds[1:], strict=True)
        times = [statistics.median(ms for _, ms in side) for side in (plain, sandboxed)]
        sizes = [statistics.median(pss_mb(s) for s, _ in side) for side in (plain, sandboxed)]
    basis = f"{times[1]:.0f} ms against {times[0]:.0f} ms"
    yield Figure("Sandbox: added to a start", times[1] - times[0], " ms", basis, at_most=150)
    basis = f"{sizes[1]:.1f} MB against {sizes[0]:.1f} MB"
    yield Figure("Sandbox: added to a session", sizes[1] - sizes[0], " MB", basis, at_most=10)
