"""What a session on a real Nomad cluster costs, and what thousands of them cost this machine.

A start runs from the launch of `run -d` until the first turn starts, with and without `--cluster`
in turn. The one node is warm: it has the code, and has run a session. Memory is PSS, in MB of 10^6
bytes.

The thousands are copies of a real session's record. They name no node, so their figures leave out
the connection that the follower keeps to each node, and the changes that arrive on it.
"""

import json
import os
import statistics
import time
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import psutil

from benchmarks.figures import Figure, machine, median_ms
from nucleic.cluster import jobs
from nucleic.core import names
from nucleic.store import placed
from nucleic.store.home import Home
from nucleic.store.locks import holder_of
from tests.support.nomad import Rig
from tests.support.waiting import until

ROUNDS = int(os.environ.get("BENCH_ROUNDS", "11"))
RECORDS = int(os.environ.get("BENCH_RECORDS", "5000"))
WATCH_S = float(os.environ.get("BENCH_WATCH_S", "8"))
LISTINGS = 5


def start(harness, number, *flags):
    script = f"Task {number}\nWRITE: {number}.txt x"
    began = datetime.now(UTC)
    row = harness.json("run", "-d", script, "--agent", "claude", "--approve", "auto", *flags)
    [session] = harness.client.wait(row["id"])
    assert (session.status, session.cluster) == ("idle", bool(flags)), session
    [turn] = harness.events(session, "turn_started")
    return session, (datetime.fromisoformat(turn["time"]) - began).total_seconds()


def starts(here_s, there_s):
    usual = statistics.median(here_s)
    for what, seconds in (("median", statistics.median(there_s)), ("slowest", max(there_s))):
        basis = f"{seconds:.2f} s against a median of {usual:.2f} s; {ROUNDS} of each"
        yield Figure(f"Cluster: added to a start, {what}", seconds - usual, " s", basis, at_most=2)


def nomads_time(rig, home, sessions):
    def ms(session):
        job = f"job/{jobs.session_prefix(home)}{session.id}"
        [allocation] = rig.api(f"{job}/allocations")
        return (allocation["CreateTime"] - rig.api(job)["SubmitTime"]) / 1e6

    times = [ms(session) for session in sessions]
    basis = (
        f"from the job to its allocation, by Nomad's clock; the slowest took {max(times):.0f} ms"
    )
    return Figure("Cluster: Nomad's time for a placement", statistics.median(times), " ms", basis)


def landing(client, sessions):
    to_fetch, to_land = iter(sessions), iter(sessions)

    def land():
        [result] = client.merge(next(to_land).id)
        assert result.outcome == "landed", result

    ms = median_ms({"fetch": lambda: client.fetch(next(to_fetch).id), "land": land}, ROUNDS)
    basis = f"one new file, and no check; the fetch took {ms['fetch']:.0f} ms"
    return Figure("Cluster: landing fetched work here", ms["land"], " ms", basis)


def pss_mb(process):
    return process.memory_full_info().pss / 1e6


def cpu_percent(process):
    before, began = sum(process.cpu_times()[:2]), time.monotonic()
    time.sleep(WATCH_S)
    return 100 * (sum(process.cpu_times()[:2]) - before) / (time.monotonic() - began)


def hold(harness, node):
    gate = harness.gate()
    session = harness.run(f"HOLD: {gate}", cluster=True)

    def holds():
        below = psutil.Process(node.process.pid).children(recursive=True)
        words = {process: process.as_dict(["cmdline"])["cmdline"] or () for process in below}
        return [process for process in below if {"hold", session.id} <= set(words[process])]

    [task] = until(holds, "the session's hold")
    until(lambda: task.status() == psutil.STATUS_SLEEPING, "the hold to have started")
    percent = cpu_percent(task)
    own_mb, nomads_mb = pss_mb(task), pss_mb(task.parent())
    gate.touch()
    harness.settle(session)
    basis = f"{own_mb:.0f} MB and Nomad's executor, {nomads_mb:.0f} MB; {percent:.1f}% of a core"
    return Figure("Cluster: memory of one hold", own_mb + nomads_mb, " MB", basis)


def add_copies(home, record):
    for number in range(RECORDS - len(placed.current_ids(home))):
        name = f"copy-{number}"
        session = replace(record.session, id=names.session_id(name), name=name)
        placed.save(home, replace(record, session=session, node=None), durable=False)
        placed.reserve_name(home, name, session.id)


def follower(home):
    process = psutil.Process(holder_of(home.cluster_lock).pid)
    label = f"Cluster, {len(placed.current_ids(home)):,} sessions: the idle follower"
    percent = cpu_percent(process)
    return Figure(label, percent, "% of a core", f"{pss_mb(process):.0f} MB; over {WATCH_S:g} s")


def listing(harness):
    forms = {"table": ("ls",), "json": ("ls", "--json")}
    runs = {name: partial(harness.cli, *args) for name, args in forms.items()}
    assert sum(row["cluster"] for row in json.loads(runs["json"]().stdout)) == RECORDS
    ms = median_ms(runs, LISTINGS)
    basis = f"{ms['json']:.0f} ms with `--json`"
    return Figure(f"Cluster, {RECORDS:,} sessions: `ls`", ms["table"], " ms", basis)


def measure():
    with machine() as harness, Rig(harness.root / "nomad", clients=1) as rig:
        rig.introduce(harness)
        harness.client.cluster_up()
        home = Home.at(harness.home)
        rounds = [(start(harness, n), start(harness, n, "--cluster")) for n in range(ROUNDS + 1)]
        here, there = zip(*rounds, strict=True)
        sessions = [session for session, _ in there]
        yield from starts(*([seconds for _, seconds in side[1:]] for side in (here, there)))
        yield nomads_time(rig, home, sessions[1:])
        yield landing(harness.client, sessions)
        yield hold(harness, rig.nodes[0])
        size = placed.file_of(home, sessions[0].id).stat().st_size
        yield Figure("Cluster: a session's record here", size, " bytes", "with a short prompt")
        yield follower(home)
        add_copies(home, placed.read(home, sessions[0].id))
        yield listing(harness)  # Meanwhile the follower reads the new records.
        yield follower(home)
