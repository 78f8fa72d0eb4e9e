"""What 50 idle live sessions cost, beside acpx's 50 session owners. Agents are left out of both.

Each has done one turn on the same stand-in agent. Memory is PSS, in MB of 10^6 bytes.
"""

import statistics
import time
from pathlib import Path

import psutil

from benchmarks import peers
from benchmarks.figures import Figure, machine
from tests.support.stand_in_agents import stand_in
from tests.support.waiting import until

SESSIONS = 50
WATCH_S = 30


def mean_pss_mb(processes):
    assert len(processes) == SESSIONS
    return statistics.mean(each.memory_full_info().pss for each in processes) / 1e6


def cpu_percent(processes):
    """From the scheduler's own count, which is finer than a clock tick."""

    def spent_ns():
        paths = (f"/proc/{p.pid}/task/{t.id}/schedstat" for p in processes for t in p.threads())
        return sum(int(Path(path).read_text().split()[0]) for path in paths)

    before, began = spent_ns(), time.monotonic_ns()
    time.sleep(WATCH_S)
    return 100 * (spent_ns() - before) / (time.monotonic_ns() - began)


def theirs():
    with machine() as harness:
        for number in range(SESSIONS):
            for args in (
                ("sessions", "new", "--name"),
                ("--ttl", "0", "prompt", "hi", "--session"),
            ):
                peers.output_of(peers.acpx(stand_in("acp"), *args, f"s{number}"), harness)
        time.sleep(WATCH_S)  # As long as ours get, since Node gives memory back when idle.
        everyone = harness.processes()
        owners = [p for each in everyone if "node" in (p := psutil.Process(each.pid)).exe()]
        pss_mb = mean_pss_mb(owners)
        for each in everyone:
            each.kill(5)
    return pss_mb


def measure():
    peer_mb = theirs()
    with machine() as harness:
        table = f'[agents.acp]\nprotocol = "acp"\ncommand = ["{stand_in("acp")}"]'
        harness.configure(table)
        sessions = [harness.settle(harness.run("hi", "acp")) for _ in range(SESSIONS)]
        workers = [psutil.Process(session.worker_pid) for session in sessions]
        percent, pss_mb = cpu_percent(workers), mean_pss_mb(workers)
        spare = workers[0].ppid()
        harness.configure(f"sleep_after_s = 1\n{table}")
        until(lambda: not any(session.worker_pid for session in harness.client.sessions()))
        status = harness.client.service_status()
        service = {status.supervisor_pid, status.broker_pid, spare}
        until(lambda: not any(each.is_running() for each in workers))
        left = len({each.pid for each in harness.processes()} - service)
    basis = f"{pss_mb:.1f} MB against {peer_mb:.1f} MB"
    yield Figure("Idle: a worker's memory against acpx", pss_mb / peer_mb, "x", basis, at_most=1)
    yield Figure("Idle: a worker's memory", pss_mb, " MB", at_most=13)
    yield Figure("Idle: CPU of 50 workers", percent, "% of a core", f"over {WATCH_S} s", at_most=1)
    yield Figure("Asleep: processes of 50 sessions", left, "", at_most=0)
