"""Whole commands with 20 live sessions, beside `supervisorctl status` with 20 programs."""

import json
import statistics
import subprocess
import time
from collections import defaultdict

from benchmarks import peers
from benchmarks.figures import Figure, machine
from tests.support.command_servers import OWN_PROCESS, until_served

SESSIONS = 20
ROUNDS = 31
TAB = {"_NUCLEIC_COMPLETE": "bash_complete", "COMP_WORDS": "nucleic show s1", "COMP_CWORD": "2"}


def measure():
    times = defaultdict(list)

    def timed(what, argv, env=None):
        options = {"env": harness.env | (env or {}), "cwd": harness.repo, "check": True}
        began = time.perf_counter()
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, **options)
        times[what].append(1000 * (time.perf_counter() - began))
        return done.stdout.decode()

    def command(what, *args, env=None):
        return timed(what, harness.argv(*args), env)

    with machine() as harness, peers.supervisord(harness, "/bin/sleep 100000", SESSIONS) as status:
        sessions = [harness.run(f"SAY: task {n}", name=f"s{n}") for n in range(SESSIONS)]
        for session in sessions:
            harness.settle(session)
        until_served(harness)
        for _ in range(ROUNDS + 1):
            command("`send`", "send", "s0", "RUN: touch made")
            request = harness.approval(sessions[0])
            assert request.id in command("`approvals`", "approvals")
            command("`approve`", "approve", request.id)
            harness.settle(sessions[0])
            harness.until_marked(sessions[0])
            timed("peer", status)
            listed = json.loads(command("`ls --json`", "ls", "--json"))
            assert sum(bool(row["worker_pid"]) for row in listed) == SESSIONS
            assert "s19" in command("`ls`", "ls")
            assert "idle" in command("`show`", "show", "s0")
            assert "touch made" in command("`logs -n 20`", "logs", "s0", "-n", 20)
            assert sessions[0].worktree in command("`path`", "path", "s0")
            assert "idle" in command("`wait`", "wait", "s0")
            assert "s19" in command("Tab completion", env=TAB)
            command("`ls` with no command server", "ls", env=OWN_PROCESS)
            command("`show` with no command server", "show", "s0", env=OWN_PROCESS)
    ms = {what: statistics.median(each[1:]) for what, each in times.items()}
    peer = ms.pop("peer")
    for what, ours in ms.items():
        target = None if "no command server" in what else 2 if "--json" in what else 1
        basis = f"{ours:.0f} ms against {peer:.0f} ms"
        yield Figure(
            f"{what}: speed against `supervisorctl status`", peer / ours, "x", basis, target
        )
