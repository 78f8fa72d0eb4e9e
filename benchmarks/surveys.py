"""`conflicts`, `metrics` and `doctor`, beside the same commands of an earlier commit.

Each commit fills a home of its own with 200 live and 10,000 archived sessions, using its own code.
The two then take turns at each command, as whole processes, and must report the same things. The
first `metrics` in a home is given apart, because it leaves counts that the later ones start from.
"""

import contextlib
import json
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from benchmarks import held_fleet, peers
from benchmarks.figures import Figure, median_ms, scaled

LIVE, ARCHIVED = scaled(200), scaled(10_000)
SHARE_MAX = 0.25
ROUNDS = 3


@contextlib.contextmanager
def fleet_of(checkout, python):
    """Gives a function that runs a command in that checkout's home, and returns its JSON."""
    # With -c, the modules come from the current folder and not from the one beside the file.
    argv = [python, "-c", Path(held_fleet.__file__).read_text(), str(LIVE), str(ARCHIVED)]
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, cwd=checkout, stdin=pipe, stdout=pipe) as holder:
        home = SimpleNamespace(**json.loads(holder.stdout.readline()))
        yield lambda command: peers.output_of([*home.program, command, "--json"], home)
    assert holder.returncode == 0


def check_conflicts(found):
    pairs = {(frozenset(each["sessions"]), *each["files"]) for each in found}
    assert pairs == {
        (frozenset({f"task-{number - 1}", f"task-{number}"}), f"file-{number - 1}")
        for number in range(1, LIVE, 10)
    }


def check_metrics(found):
    assert [session["turns"] for session in found["sessions"]] == [1] * (LIVE + ARCHIVED)
    samples = {metric["name"]: metric["samples"] for metric in found["metrics"]}
    assert sum(each["value"] for each in samples["turn_duration_seconds"]) == LIVE + ARCHIVED
    assert samples["worktrees"][0]["value"] == LIVE


def check_doctor(found):
    [said] = (each["message"] for each in found if "and none is damaged" in each["message"])
    assert said.replace(",", "").startswith(f"{LIVE + ARCHIVED} session")


CHECKS = {"conflicts": check_conflicts, "metrics": check_metrics, "doctor": check_doctor}


def once_ms(run):
    began = time.perf_counter()
    run()
    return 1000 * (time.perf_counter() - began)


def share(what, ms):
    basis = f"{ms['now']:,.0f} ms against {ms['earlier']:,.0f} ms"
    what = f"{what} with {LIVE} live sessions: share of its time at {peers.EARLIER.name}"
    return Figure(what, ms["now"] / ms["earlier"], "x", basis, at_most=SHARE_MAX)


def measure():
    with (
        fleet_of(peers.EARLIER, peers.EARLIER / ".venv/bin/python") as earlier,
        fleet_of(Path(__file__).parents[1], sys.executable) as now,
    ):
        rivals = {"earlier": earlier, "now": now}
        first = {name: once_ms(partial(run, "metrics")) for name, run in rivals.items()}
        yield share("The first `metrics`", first)
        for command, check in CHECKS.items():
            for run in rivals.values():
                check(json.loads(run(command)))
            runs = {name: partial(run, command) for name, run in rivals.items()}
            yield share(f"`{command}`", median_ms(runs, ROUNDS))
