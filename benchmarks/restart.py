"""From SIGKILL of a worker until its successor has stored a command, beside supervisord.

For supervisord, the clock stops when a new shell script has written its pid. Nucleic has its spare
worker, as by default. Each kill comes at a random moment, once both have settled.
"""

import os
import random
import signal
import statistics
import time

from benchmarks import peers
from benchmarks.figures import Figure, machine
from nucleic.processes.identity import Identity

ROUNDS = 15
SETTLE_S = 1.5


def ours(harness, session):
    harness.ask(session, "hello")  # A completed turn, so that this is no crash loop.
    time.sleep(SETTLE_S + random.random())
    worker = Identity.of(harness.show(session).worker_pid)
    began = time.perf_counter()
    worker.signal(signal.SIGKILL)
    after = harness.client.configure(session.id, approve="ask")
    elapsed_s = time.perf_counter() - began
    assert after.worker_pid not in (None, worker.pid)
    return 1000 * elapsed_s


def theirs(pids, pid):
    time.sleep(SETTLE_S + random.random())
    began = time.perf_counter()
    os.kill(pid, signal.SIGKILL)
    pid = int(pids.readline())
    return 1000 * (time.perf_counter() - began), pid


def measure():
    with machine() as harness:
        session = harness.settle(harness.run("hello"))
        os.mkfifo(fifo := harness.root / "pids")
        command = f"/bin/sh -c 'echo $$ > {fifo}; exec /bin/sleep 100000'"
        with open(fifo, "r+b", buffering=0) as pids, peers.supervisord(harness, command, 1):
            pid, our_times, their_times = int(pids.readline()), [], []
            for _ in range(ROUNDS):
                our_times.append(ours(harness, session))
                elapsed_ms, pid = theirs(pids, pid)
                their_times.append(elapsed_ms)
    ms, peer_ms = statistics.median(our_times), statistics.median(their_times)
    basis = f"{ms:.0f} ms against {peer_ms:.0f} ms"
    yield Figure("Restart: time against supervisord", ms / peer_ms, "x", basis, at_most=0.1)
