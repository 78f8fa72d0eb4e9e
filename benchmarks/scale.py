"""Whether everything works with 500 live and 10,000 archived sessions, and grows only linearly.

The same day's work is done in a home with 50 live and 1,000 archived sessions, and in one with ten
times as many of each, so a ratio of 10 is linear. Each live session has a real worker and a
stand-in agent, and changes a file in one shared repository; one in ten conflicts with its
neighbour. Each step's outcome is checked. Single commands are timed by their medians. Memory is
the proportional size of Nucleic's own processes, without agents.

A shared machine's speed can change twofold within a minute, so the two homes take turns at
every step. The large home starts its sessions 50 at a time, in turn with ten new small homes,
whose mean is taken. Sending and approving are means too, and the small home takes several turns for
each of the large one's. A long turn includes the machine's slow moments, so a median that left them
out of the short turns would count them as growth.

Before that, `ls` and `run` are timed in turn in the large home and in one with no archive. Once
the large home is full, its `ls` is timed in turn with `supervisorctl status` over 20 programs.

NUCLEIC_BENCH_SIZE multiplies all these numbers of sessions, for a quicker trial.

All of it runs under a soft limit of 1,024 descriptors and a hard one of 4,096, which this process
cannot raise again. From the supervisor's restart on, the soft limit is macOS's 256.
"""

import collections
import contextlib
import itertools
import json
import resource
import statistics
import time
from functools import partial

import psutil

from benchmarks import peers
from benchmarks.archives import fill_archive
from benchmarks.commands import cost_of
from benchmarks.figures import Figure, machine, median_ms, scaled
from benchmarks.held_fleet import PATIENCE_S, STAY_AWAKE, at_once, run_task
from nucleic.processes.daemons import is_ours
from tests.support.waiting import until

FACTOR = 10
LIVE, ARCHIVED = FACTOR * scaled(50), FACTOR * scaled(1000)
GROWTH_MAX = 11  # Linear growth, with a tenth to spare for noise.
SOFT_LIMIT, MACOS_SOFT_LIMIT, HARD_LIMIT = 1024, 256, 4096
ARCHIVE_RATIO_MAX = 1.25
PEER_PROGRAMS, PEER_RATIO_MAX = 20, 2
ROUNDS, SMALL_TURNS = 7, 4  # One turn can be a fifth faster or slower than the next.
START = "run all, to their first turn's end"


class Fleet:
    """One home's sessions, and what each step cost there."""

    def __init__(self, harness, live, archived):
        self.harness, self.client, self.archived = harness, harness.client, archived
        harness.configure(STAY_AWAKE)
        self.names = [f"task-{number}" for number in range(live)]
        self.ids, self.costs = [], {}
        self.times_ms = collections.defaultdict(list)
        self.descriptors = 0

    def start(self, count):
        """Starts the next `count` sessions, and returns the milliseconds until all are idle."""
        numbers = range(len(self.ids), len(self.ids) + count)
        began = time.perf_counter()
        self.ids += at_once(partial(run_task, self.harness), numbers)
        self.wait_for("idle", self.ids[-count:])
        return 1000 * (time.perf_counter() - began)

    def take_a_turn(self):
        def script(name):
            """The turn changes a file, or the conflict marks would have nothing to do."""
            return f"WRITE: notes-{name} {time.time_ns()}\nRUN: git push"

        with contextlib.ExitStack() as stack:
            followed = self.ids[::10]  # Following all would use up this process's descriptors.
            followers = [stack.enter_context(self.client.follow(id, last=0)) for id in followed]
            with self.timed("send to all by name, until all ask"):
                at_once(lambda name: self.client.send(name, script(name)), self.names)
                self.wait_for("waiting")
            requests = self.command("approvals")
            assert len(requests) == len(self.ids)
            with self.timed("approve all, to their checkpoints and conflict marks"):
                at_once(self.client.approve, [request["id"] for request in requests])
                for follower in followers:
                    assert any(record.kind == "checkpoint" for record in follower)
                # Marks follow a checkpoint in the background, and are part of what a turn costs.
                for session in self.wait_for("idle"):
                    self.harness.until_marked(session)

    def warm_up(self):
        """A first turn is slower, and would weigh more in the home that takes fewer turns."""
        self.take_a_turn()
        self.times_ms.clear()

    def weigh(self):
        ours = [psutil.Process(p.pid) for p in self.harness.processes() if is_ours(p.pid)]
        assert len(ours) >= len(self.ids) + 2
        sizes = {process.pid: process.memory_full_info() for process in ours}
        sizes = {pid: getattr(size, "pss", size.uss) / 2**20 for pid, size in sizes.items()}
        service = self.client.service_status()
        self.costs["memory of all", "MiB"] = sum(sizes.values())
        self.costs["memory of the supervisor", "MiB"] = sizes[service.supervisor_pid]
        self.costs["memory of the broker", "MiB"] = sizes[service.broker_pid]
        self.descriptors = max(process.num_fds() for process in ours)

    def look(self):
        live, everyone = len(self.ids), len(self.ids) + self.archived
        assert len(self.command("ls")) == live
        assert len(self.command("ls --all")) == everyone
        assert self.command("show", "task-1")["conflicts"] == ["task-0"]
        assert self.command("show", "old-00001", label="of an archived one")["status"] == "archived"
        assert len(self.command("conflicts", rounds=1)) == len(range(1, live, 10))
        assert len(self.command("metrics", rounds=1)["sessions"]) == everyone
        assert self.command("usage", rounds=1)["total"]["sessions"] >= everyone
        assert f"{everyone:,} sessions, and none" in json.dumps(self.command("doctor", rounds=1))

    def restart_supervisor(self):
        def adopted():
            return (self.harness.home / "logs/supervisor.log").read_text().count("worker_adopted")

        workers, before = {s.worker_pid for s in self.client.sessions()}, adopted()
        with self.timed("`service restart`, until all are adopted"):
            self.harness.cli("service", "restart")
            until(lambda: adopted() >= before + len(self.ids), "adoption", PATIENCE_S)
        self.command("send", "task-2", "SAY: still here")
        ended = self.command("wait", *self.names, label="on all by name")
        assert {session["worker_pid"] for session in ended} == workers
        assert self.client.reply("task-2") == "still here\n\ndone"

    def end(self):
        assert len(self.command("kill --all", rounds=1)) == len(self.ids)
        assert all(is_ours(process.pid) for process in self.harness.processes())
        at_once(self.client.resume, self.ids[::10])  # A tenth, since a start is slow.
        self.client.wait(*self.ids, timeout_s=PATIENCE_S)
        with self.timed("`service stop`, with a tenth resumed"):
            self.harness.cli("service", "stop", timeout=PATIENCE_S)
        until(lambda: not self.harness.processes(), "every process to end")

    def wait_for(self, status, ids=None):
        ended = self.client.wait(*ids or self.ids, timeout_s=PATIENCE_S)
        assert {(session.status, session.restarts) for session in ended} == {(status, 0)}
        return ended

    def command(self, words, *args, label="", rounds=3):
        line = (*words.split(), *args, "--json")
        costs = sorted((cost_of(self.harness, *line) for _ in range(rounds)), key=lambda c: c.ms)
        self.costs[f"`{words}` {label}".strip(), "ms"] = costs[rounds // 2].ms
        largest = ("memory of the largest command that no server ran", "MiB")
        self.costs[largest] = max(costs[0].peak_mib, self.costs.get(largest, 0))
        return json.loads(costs[0].stdout)

    @contextlib.contextmanager
    def timed(self, what):
        began = time.perf_counter()
        yield
        self.times_ms[what].append(1000 * (time.perf_counter() - began))
        self.costs[what, "ms"] = statistics.mean(self.times_ms[what])


def limit_descriptors(soft):
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, HARD_LIMIT))


def cost_of_archive(with_it, without):
    numbers = itertools.count()

    def run(harness):
        name = f"trial-{next(numbers)}"
        harness.cli("run", "--detach", "--agent", "claude", "--name", name, "SAY: hello")
        harness.client.wait(name, timeout_s=PATIENCE_S)

    for what, act, rounds in (
        ("`run`, to its turn's end,", run, 5),
        ("`ls`", lambda harness: harness.cli("ls"), 15),
    ):
        times = median_ms({h: lambda h=h, act=act: act(h) for h in (with_it, without)}, rounds)
        basis = f"{times[with_it]:.0f} ms with them, {times[without]:.0f} ms without"
        what = f"scale: {what} with {ARCHIVED:,} archived sessions"
        yield Figure(what, times[with_it] / times[without], "x", basis, at_most=ARCHIVE_RATIO_MAX)
    for harness in (with_it, without):
        for session in harness.client.sessions():
            harness.client.remove(session.id, purge=True)


def cost_of_starting(large):
    count, large_ms, small_ms = LIVE // FACTOR, [], []
    for _ in range(FACTOR):
        with machine() as home:
            fill_archive(home, ARCHIVED // FACTOR)
            small_ms.append(Fleet(home, count, ARCHIVED // FACTOR).start(count))
        large_ms.append(large.start(count))
    return sum(large_ms), statistics.mean(small_ms)


def cost_of_listing(harness):
    with peers.supervisord(harness, "/bin/sleep 100000", PEER_PROGRAMS) as status:
        commands = {"`ls`": harness.argv("ls"), "`ls --json`": harness.argv("ls", "--json")}
        rivals = commands | {"peer": status}
        ms = median_ms({n: partial(peers.output_of, v, harness) for n, v in rivals.items()}, 15)
    for name in commands:
        what = f"scale: {name} at {LIVE}, against `supervisorctl status` at {PEER_PROGRAMS}"
        basis = f"{ms[name]:.0f} ms against {ms['peer']:.0f} ms"
        yield Figure(what, ms[name] / ms["peer"], "x", basis, at_most=PEER_RATIO_MAX)


def in_turn(fleets, *steps):
    for step, fleet in itertools.product(steps, fleets):
        step(fleet)


def measure():
    limit_descriptors(SOFT_LIMIT)
    with machine() as large_home:
        fill_archive(large_home, ARCHIVED)
        with machine() as small_home:
            yield from cost_of_archive(large_home, small_home)
            fill_archive(small_home, ARCHIVED // FACTOR)
            small = Fleet(small_home, LIVE // FACTOR, ARCHIVED // FACTOR)
            small.start(LIVE // FACTOR)
            large = Fleet(large_home, LIVE, ARCHIVED)
            large.costs[START, "ms"], small.costs[START, "ms"] = cost_of_starting(large)
            in_turn((small, large), Fleet.warm_up)
            in_turn((*[small] * SMALL_TURNS, large), *[Fleet.take_a_turn] * ROUNDS)
            in_turn((small, large), Fleet.weigh, Fleet.look)
            yield from cost_of_listing(large_home)
            limit_descriptors(MACOS_SOFT_LIMIT)
            in_turn((small, large), Fleet.restart_supervisor, Fleet.end)
    for (what, unit), cost in large.costs.items():
        base = small.costs[what, unit]
        basis = f"{cost:,.0f} {unit} at {LIVE}, {base:,.0f} {unit} at {LIVE // FACTOR}"
        yield Figure(f"scale: {what}", cost / base, "x", basis, at_most=GROWTH_MAX)
    what = f"scale: most descriptors in one process, at {LIVE}"
    yield Figure(what, large.descriptors, "", at_most=HARD_LIMIT // 2)
