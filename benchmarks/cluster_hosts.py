"""`ls --all-hosts` as a whole command, with ten paired hosts and with one.

Each host has a service, a gateway and live sessions of its own.
"""

import contextlib
import json
import os
from collections import Counter
from functools import partial

from benchmarks.figures import Figure, machine, median_ms
from tests.support.remote import Laptop, listening, until_gateway

HOSTS = int(os.environ.get("BENCH_HOSTS", "10"))
SESSIONS = int(os.environ.get("BENCH_HOST_SESSIONS", "3"))
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "11"))


def add_host(stack, name, laptops):
    host = stack.enter_context(machine())
    listening(host)
    sessions = [host.run(f"SAY: task {number}") for number in range(SESSIONS)]
    until_gateway(host)
    for laptop in laptops:
        laptop.host = host
        laptop.pair(host=name).close()
    for session in sessions:
        host.settle(session)


def list_all(laptop, hosts):
    rows = json.loads(laptop.cli("ls", "--all-hosts", "--json").stdout)
    assert list(Counter(row["host"] for row in rows).values()) == [SESSIONS] * hosts, rows


def measure():
    with machine() as own, contextlib.ExitStack() as stack:
        one, many = (Laptop(own, stack, name) for name in ("one", "many"))
        for number in range(HOSTS):
            add_host(stack, f"host-{number}", [many] if number else [one, many])
        runs = {"one": partial(list_all, one, 1), "many": partial(list_all, many, HOSTS)}
        ms = median_ms(runs, ROUNDS)
    basis = f"{ms['many']:.0f} ms against {ms['one']:.0f} ms; sessions on each: {SESSIONS}"
    what = f"`ls --all-hosts`: {HOSTS} hosts against one"
    yield Figure(what, ms["many"] / ms["one"], "x", basis, at_most=2)
