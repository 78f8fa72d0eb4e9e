"""Whether a transcript of 1,000,000 events costs more to use than one of 1,000.

Two sessions of one service take the same real turn: a prompt, tool calls that are asked about and
allowed, messages and streamed text. That turn's events are then recorded again and again through
`TranscriptWriter`, with fresh ids, until the transcript has its length. The ledger is brought
up to date, as a worker would have kept it, and each session takes one more real turn.

Commands are timed as processes, the two sessions in turn. A restart runs from the worker's SIGKILL
until its replacement has the agent ready again. A turn is taken between restarts. Memory is a
command's peak resident size with no command server, and the unique size of a restarted worker after
a turn.
"""

import statistics
import time

import psutil

from benchmarks.commands import cost_of
from benchmarks.figures import Figure, machine, median_ms
from nucleic.approvals.ledger import recovery as ledger_recovery
from nucleic.core.transcript import events as e
from nucleic.store.home import Home
from nucleic.store.locks import Lock
from nucleic.store.transcript.writer import TranscriptWriter
from tests.support.command_servers import OWN_PROCESS, until_served
from tests.support.waiting import PATIENCE_S, until

SHORT, LONG = 1_000, 1_000_000
ROUNDS = 9
TIME_RATIO_MAX = 2
MEMORY_RATIO_MAX = 1.1

STEP = "SAY: The total ignores quantities, so I will fix that.\nSTREAM: 40 0\nRUN: touch cart.py\n"
TURN = STEP * 4


def session_of(harness, length):
    session = harness.settle(harness.run("SAY: hello", name=f"events-{length}", approve="auto"))
    harness.ask(session, TURN)
    turn = list(harness.client.events(session.id, since=session.seq))
    assert sum(record.kind == "approval_resolved" for record in turn) == 4
    harness.client.kill(session.id)
    home = Home.at(harness.home)
    folder = home.session(session.id)
    with Lock.acquire(folder.lock, "benchmark", PATIENCE_S), TranscriptWriter(folder) as journal:
        journal.record([e.SessionResumed()])
        while journal.state.seq + len(turn) < length:
            journal.record(list(_again(turn, journal.state)))
        journal.record([e.SessionStopped()])
    ledger_recovery.catch_up(home, folder)
    harness.client.resume(session.id)
    harness.ask(session, TURN)
    session = harness.show(session)
    assert session.seq >= length and session.turns > length / len(turn) - 1, session
    return session


def _again(turn, state):
    """The turn's events, as they would be if it came next."""
    approvals = state.approvals
    for event in (record.event for record in turn):
        match event:
            case e.PromptQueued():
                event = event.model_copy(update={"command_id": f"again-{state.seq}"})
            case e.TurnStarted():
                event = event.model_copy(update={"prompt": state.seq + 1, "turn": state.turns + 1})
            case e.ApprovalRequested() | e.ApprovalResolved():
                approvals += isinstance(event, e.ApprovalRequested)
                event = event.model_copy(update={"id": f"{state.id}-{approvals}"})
            case e.Checkpoint():
                event = event.model_copy(update={"turn": state.turns + 1})
        yield event


def restart_ms(harness, session):
    before = harness.show(session)
    with harness.client.follow(session.id, since=before.seq) as follower:
        began = time.perf_counter()
        psutil.Process(before.worker_pid).kill()
        while not any(record.kind == "agent_ready" for record in follower.poll(1)):
            assert time.perf_counter() - began < PATIENCE_S
        return 1000 * (time.perf_counter() - began)


def until_quiet(harness):
    """The next spare worker is still loading, which must not be charged to the next restart."""

    def cpu_s():
        return harness.of_each_process(lambda process: sum(process.cpu_times()[:2]))

    def is_quiet():
        before = cpu_s()
        time.sleep(0.1)
        return before == cpu_s()

    until(is_quiet, "the service to be idle")


def ratio(what, short, long, unit, at_most):
    basis = f"{long:.1f} {unit} at {LONG:,} events, {short:.1f} {unit} at {SHORT:,}"
    return Figure(f"long transcript: {what}", long / short, "x", basis, at_most=at_most)


def commands(harness, sessions):
    until_served(harness)
    for label, options in {
        "logs -n 20": lambda _: ("-n", 20),
        "logs -n 20 --json": lambda _: ("-n", 20, "--json"),
        "logs --since": lambda session: ("--since", session.seq - 200),
    }.items():
        lines = [("logs", session.name, *options(session)) for session in sessions]
        times = median_ms({args: lambda args=args: harness.cli(*args) for args in lines}, ROUNDS)
        costs = [cost_of(harness, *args, env=OWN_PROCESS) for args in lines]
        assert costs[0].stdout.count("\n") == costs[1].stdout.count("\n") >= 10, costs
        yield ratio(f"`{label}`", *times.values(), "ms", TIME_RATIO_MAX)
        yield ratio(f"`{label}`, memory", *(c.peak_mib for c in costs), "MiB", MEMORY_RATIO_MAX)


def restarts(harness, sessions):
    times, sizes = ([], []), ([], [])
    for _ in range(ROUNDS):
        for session, own_times, own_sizes in zip(sessions, times, sizes, strict=True):
            until_quiet(harness)
            own_times.append(restart_ms(harness, session))
            assert harness.ask(session, TURN) == "done"
            worker = psutil.Process(harness.show(session).worker_pid)
            own_sizes.append(worker.memory_full_info().uss / 2**20)
    yield ratio("a worker's restart", *map(statistics.median, times), "ms", TIME_RATIO_MAX)
    yield ratio("that worker's memory", *map(statistics.median, sizes), "MiB", MEMORY_RATIO_MAX)


def measure():
    with machine() as harness:
        sessions = [session_of(harness, length) for length in (SHORT, LONG)]
        yield from commands(harness, sessions)
        yield from restarts(harness, sessions)
