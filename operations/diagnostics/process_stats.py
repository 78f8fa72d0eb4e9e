"""Measures the CPU and memory of Nucleic's processes, found by their locks and recorded pids."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import psutil

from nucleic.core.session.info import Session
from nucleic.operations.diagnostics.process_results import Process
from nucleic.store import gateway_status
from nucleic.store.home import Home
from nucleic.store.locks import holder_of
from nucleic.store.sessions import listing
from nucleic.supervisor import control

_WATCH_S = 0.25


def processes(home: Home) -> list[Process]:
    children = _children()
    known = {pid: (role, session) for pid, role, session in _ours(home, children)}
    families = {pid: _process_tree(pid, children, known.keys()) for pid in known}
    everyone = [pid for family in families.values() for pid in family]
    began, before = time.monotonic(), _readings(everyone)
    time.sleep(_WATCH_S if known else 0)
    elapsed_s, after = time.monotonic() - began, _readings(everyone)
    found = []
    for pid, (role, session) in known.items():
        alive = [each for each in families[pid] if each in before and each in after]
        if pid in alive:
            cpu_s = sum(max(0, after[each][0] - before[each][0]) for each in alive)
            found.append(
                Process(
                    role=role,
                    session=session.id if session else None,
                    session_name=session.name if session else None,
                    pid=pid,
                    cpu_percent=round(100 * cpu_s / elapsed_s, 1),
                    memory_bytes=sum(after[each][1] for each in alive),
                    descendants=len(alive) - 1,
                )
            )
    return found


def _ours(
    home: Home, children: Mapping[int, list[int]]
) -> Iterator[tuple[int, str, Session | None]]:
    service = control.status(home)
    roles = [("supervisor", service.supervisor_pid), ("broker", service.broker_pid)]
    locks = {"engine": home.engine_lock, "cluster": home.cluster_lock}
    roles += [(role, held.pid) for role, lock in locks.items() if (held := holder_of(lock))]
    for role, pid in roles + [("gateway", each.pid) for each in gateway_status.current(home)]:
        if pid is not None:
            yield pid, role, None
    for session in sorted(listing.current_sessions(home), key=lambda each: each.name):
        holder = holder_of(home.session(session.id).lock)
        if holder is not None and holder.role == "worker" and holder.pid is not None:
            yield holder.pid, "worker", session
            # A recorded pid may have been reused, but not by a child of this worker.
            if session.agent_pid is not None and session.agent_pid in children[holder.pid]:
                yield session.agent_pid, "agent", session


def _children() -> dict[int, list[int]]:
    children: dict[int, list[int]] = defaultdict(list)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error):
            children[psutil.Process(pid).ppid()].append(pid)
    return children


def _process_tree(root: int, children: Mapping[int, list[int]], listed: Iterable[int]) -> list[int]:
    family, taken = [root], set(listed)
    for pid in family:
        family += (child for child in children[pid] if child not in taken)
        taken.update(children[pid])
    return family


def _readings(pids: Iterable[int]) -> dict[int, tuple[float, int]]:
    """Returns the CPU seconds and the resident bytes."""
    readings = {}
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            times = process.cpu_times()
            readings[pid] = times.user + times.system, process.memory_info().rss
    return readings
