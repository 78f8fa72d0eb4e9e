"""The doctor's checks of the engine and of the cluster. They contact nobody."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from nucleic.core.text.display import counted
from nucleic.operations.caller import Caller
from nucleic.operations.doctor.findings import Verdict, ok, problem, warning
from nucleic.operations.service.probes import is_suspended
from nucleic.store import cluster as cluster_store
from nucleic.store import placed
from nucleic.store.home import Home
from nucleic.store.locks import holder_of
from nucleic.store.workflows import markers

START_S = 6.0  # The supervisor looks every 2 s, and the process then has to load.
_POLL_S = 0.1


def workflows(caller: Caller) -> Iterator[Verdict]:
    home = caller.home
    if count := len(markers.awake(home)):
        effect = counted(count, "workflow or checked session", "workflows or checked sessions")
        effect += " cannot go on"
        fault = _fault(home, "the engine", home.engine_lock, effect)
        if markers.awake(home):  # The engine may have finished and left meanwhile.
            yield fault or ok(f"The engine is running, for {counted(count, 'workflow')}.")


def cluster(caller: Caller) -> Iterator[Verdict]:
    home, look = caller.home, "nucleic cluster status"
    if not cluster_store.is_up(home):
        return
    records, nodes = placed.current(home), len(list(cluster_store.nodes_folder(home).glob("[!.]*")))
    faults = []
    if not nodes:
        faults.append(problem("The cluster is up, but has no node.", "nucleic cluster up"))
    effect = f"{counted(len(records), 'session')} on the cluster cannot be followed"
    if records and (fault := _fault(home, "the cluster's follower", home.cluster_lock, effect)):
        faults.append(fault)
    lost = Counter(each.session.host for each in records if each.problem is not None)
    faults += (
        warning(f"{host} cannot be reached, and has {counted(count, 'session')}.", look)
        for host, count in lost.items()
    )
    queued = sum(each.session.stage == "placement" for each in records)
    sessions = counted(len(records), "session")
    summary = f"The cluster has {counted(nodes, 'node')} and {sessions}, {queued} queued."
    yield from faults or [ok(summary, look)]


def _fault(home: Home, name: str, lock: Path, effect: str) -> Verdict | None:
    """Says why a process that the supervisor should keep running does not run."""
    if holder_of(home.supervisor_lock) is None and holder_of(lock) is None:
        return warning(f"{effect}, because the service is not running.", "nucleic service start")
    deadline = time.monotonic() + START_S
    while (holder := holder_of(lock)) is None and time.monotonic() < deadline:
        time.sleep(_POLL_S)
    if holder is None:
        fix = f"nucleic service restart; if that does not help, read {home.stderr_log}"
        return problem(f"{effect}, because {name} does not start.", fix)
    if is_suspended(holder.pid):
        message = f"{effect}, because a signal has suspended {name}."
        return problem(message, f"kill -CONT {holder.pid}")
    return None
