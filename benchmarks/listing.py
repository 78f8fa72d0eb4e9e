"""`ls` with 20 live sessions, beside `supervisorctl status` with 20 programs. Whole commands."""

import json
from functools import partial

from benchmarks import peers
from benchmarks.figures import Figure, machine, median_ms

SESSIONS = 20
ROUNDS = 31


def measure():
    with machine() as harness, peers.supervisord(harness, "/bin/sleep 100000", SESSIONS) as status:
        for number in range(SESSIONS):
            harness.settle(harness.run(f"SAY: task {number}"))
        commands = {
            "json": harness.argv("ls", "--json"),
            "table": harness.argv("ls"),
            "peer": status,
        }
        runs = {name: partial(peers.output_of, argv, harness) for name, argv in commands.items()}
        assert sum(bool(row["worker_pid"]) for row in json.loads(runs["json"]())) == SESSIONS
        ms = median_ms(runs, ROUNDS)
    for name, what, target in (("json", "`ls --json`", 2), ("table", "`ls`", 1)):
        basis = f"{ms[name]:.0f} ms against {ms['peer']:.0f} ms"
        speed = ms["peer"] / ms[name]
        yield Figure(f"{what}: speed against `supervisorctl status`", speed, "x", basis, target)
