"""Fills a home with sessions, prints how to reach it, and keeps it until its input closes.

The earlier commit's Python runs this file too, in that commit's own folder, so it may use only
what both commits have.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks.archives import fill_archive
from benchmarks.figures import machine

AT_ONCE = 4
PATIENCE_S = 900
STAY_AWAKE = "sleep_after_s = 86400"


def run_task(harness, number):
    """Each session changes a file of its own, but one in ten changes its neighbour's."""
    script = f"WRITE: file-{number - (number % 10 == 1)} {number}"
    agent = ("claude", "codex")[number % 2]
    return harness.run(script, agent, name=f"task-{number}", approve="edits").id


def at_once(act, each):
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(act, each))


def hold(live, archived):
    with machine() as harness:
        harness.configure(STAY_AWAKE)
        fill_archive(harness, archived)
        ids = at_once(lambda number: run_task(harness, number), range(live))
        ended = harness.client.wait(*ids, timeout_s=PATIENCE_S)
        assert {session.status for session in ended} == {"idle"}
        reach = {"program": harness.argv(), "env": harness.env, "repo": str(harness.repo)}
        print(json.dumps(reach), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    hold(*map(int, sys.argv[1:]))
