"""How soon a task starts once its dependency has landed, and how a workflow's cost grows.

The stand-ins write one file and end at once, so all that is measured counts as overhead. CPU time
is that of the whole machine, because many of the processes live only for a moment.

BENCH_CHAIN=3 and BENCH_TASKS=4,8 choose other sizes.
"""

import itertools
import os
import statistics
import time
from dataclasses import dataclass
from datetime import datetime

import psutil

from benchmarks.figures import Figure, machine
from nucleic.store.home import Home
from nucleic.store.locks import holder_of
from nucleic.store.workflows import markers
from tests.support.sandboxes import configure_sandbox
from tests.support.waiting import PATIENCE_S, until
from tests.support.workflows import ended, start_workflow

CHAIN = int(os.environ.get("BENCH_CHAIN", "21"))
FEW, MANY = map(int, os.environ.get("BENCH_TASKS", "20,200").split(","))
WIDTH = 4
START_MS_MAX = 1000
GROWTH_MAX = 1.1  # Ten times the tasks may cost eleven times as much.


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    engine_cpu_s: float  # This leaves out the programs that the engine runs.


def layers(count, width):
    """Each task comes after two neighbours in the layer before its own."""
    tasks = {}
    for number in range(count):
        above = number - width
        neighbour = above - number % width + (number + 1) % width
        after = [f"t{each}" for each in sorted({above, neighbour}) if each >= 0]
        tasks[f"t{number}"] = {"prompt": f"Task {number}\nWRITE: t{number}.txt x", "after": after}
    return tasks


def run_to_end(harness, tasks, **settings):
    """The end includes the removal of the last session."""
    flow = start_workflow(harness, tasks, check="true", **settings)
    flow = ended(harness, flow, patience_s=PATIENCE_S * len(tasks))
    until(lambda: not markers.awake(Home.at(harness.home)), "the engine to finish")
    return flow


def time_of(harness, task, kind):
    first = harness.events(harness.client.session(task.session), kind)[0]
    return datetime.fromisoformat(first["time"]).timestamp()


def starts(is_sandboxed):
    with machine() as harness:
        if is_sandboxed:
            configure_sandbox(harness)
        flow = run_to_end(harness, layers(CHAIN, 1), sandbox=is_sandboxed)
        for kind, what in (("session_started", "session"), ("turn_started", "first turn")):
            times = [
                1000 * (time_of(harness, later, kind) - time_of(harness, earlier, "landed"))
                for earlier, later in itertools.pairwise(flow.tasks)
            ]
            title = f"Workflow: from a landing to the next {what}{', sandboxed' * is_sandboxed}"
            basis = f"the slowest of {len(times)}; the median is {statistics.median(times):.0f} ms"
            yield Figure(title, max(times), " ms", basis, at_most=START_MS_MAX)


def clocks(engine):
    whole = psutil.cpu_times()
    return time.monotonic(), whole.user + whole.nice + whole.system, sum(engine.cpu_times()[:2])


def cost_of(count):
    with machine() as harness:
        harness.configure(f"max_running = {WIDTH}")
        # The start of the service and the engine would make the smaller workflow look dearer.
        run_to_end(harness, {"first": "First\nWRITE: first.txt x"}, name="warm-up")
        engine = psutil.Process(holder_of(Home.at(harness.home).engine_lock).pid)
        before = clocks(engine)
        run_to_end(harness, layers(count, WIDTH), budget_usd=count)
        return Cost(*(now - then for now, then in zip(clocks(engine), before, strict=True)))


def measure():
    for is_sandboxed in (False, True):
        yield from starts(is_sandboxed)
    few, many, target = cost_of(FEW), cost_of(MANY), GROWTH_MAX * MANY / FEW
    for what, small, large, at_most in (
        ("time", few.wall_s, many.wall_s, target),
        ("CPU", few.cpu_s, many.cpu_s, target),
        ("the engine's own CPU", few.engine_cpu_s, many.engine_cpu_s, None),
    ):
        title = f"Workflow: {MANY} tasks against {FEW}, {what}"
        basis = f"{large:.1f} s against {small:.1f} s"
        yield Figure(title, large / small, "x", basis, at_most=at_most)
