"""Gathers the metrics from the home's files. No service is needed."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from nucleic.core.session.info import Session, Status
from nucleic.diagnostics.metrics import series, stored_counts
from nucleic.diagnostics.metrics.counting import OTHER, SHAPES_MAX, UNKNOWN, BackendOf, Tally
from nucleic.diagnostics.metrics.results import Drift, Metric, Metrics, Sample, SessionUsage
from nucleic.store import gateway_status, start_counts
from nucleic.store.home import Home
from nucleic.store.sessions import listing
from nucleic.store.sessions.orphans import find_orphans


def gather(home: Home, backend_of: BackendOf) -> Metrics:
    counts, by_session = stored_counts.collect(home, backend_of)
    counts.update(gateway_status.counts(home))
    # A series that appears only with its first event would hide that event from `increase()`.
    for process in ("worker", "agent"):
        series.RESTARTS.add(counts, process, amount=0)
    for tally in by_session.values():
        series.UNKNOWN_EVENTS.add(counts, tally.backend, amount=0)
    for service in start_counts.PROCESSES:
        series.RESTARTS.add(counts, service, amount=start_counts.restarts(home, service))
    sessions = sorted(listing.sessions(home), key=lambda each: (each.created_at or "", each.id))
    return Metrics(
        metrics=[*(each.read(counts) for each in series.ALL), *_gauges(home, sessions)],
        sessions=[_usage(session, by_session.get(session.id)) for session in sessions],
        drift=drift(by_session.values()),
    )


def drift(of: Iterable[Tally]) -> list[Drift]:
    """Counts unknown message shapes in sessions that are not archived, the commonest first.

    The rarest are lumped together.
    """
    seen: Counter[tuple[str, str, str]] = Counter()
    for tally in (tally for tally in of if not tally.is_archived):
        for key, count in tally.shapes.items():
            version, _, shape = key.partition(" ")
            seen[tally.backend, version, shape] += count
    shown: Counter[tuple[str, str, str]] = Counter()
    for backend, version, shape in sorted(seen, key=lambda each: (-seen[each], each)):
        name = shape if len(shown) < SHAPES_MAX else OTHER
        shown[backend, version, name] += seen[backend, version, shape]
    return [Drift(*names, count) for names, count in shown.items()]


def _usage(s: Session, tally: Tally | None) -> SessionUsage:
    backend = tally.backend if tally else UNKNOWN
    return SessionUsage(s.id, backend, s.tokens_in, s.tokens_out, s.cost_usd, s.turns)


def _gauges(home: Home, sessions: list[Session]) -> list[Metric]:
    statuses = Counter(session.status for session in sessions)
    by_status = [Sample({"status": status}, statuses[status]) for status in get_args(Status)]
    paths = {session.worktree for session in sessions if not session.in_place}
    paths |= {orphan.path for orphan in find_orphans(home)}
    worktrees = [Path(path) for path in paths if path and os.path.isdir(path)]
    stored = sum(_size(each.transcript) + _tree_size(each.blobs) for each in home.session_folders())
    return [
        Metric("sessions", "gauge", "Sessions that have a transcript.", by_status),
        _gauge("worktrees", "Worktrees on disk, with orphans.", len(worktrees)),
        _gauge("worktree_bytes", "The size of their files.", sum(map(_tree_size, worktrees))),
        _gauge("transcript_bytes", "The size of the transcripts and their blobs.", stored),
        *_sync_gauges(gateway_status.current(home)),
    ]


def _sync_gauges(running: list[gateway_status.Status]) -> list[Metric]:
    guests = sorted(guest for each in running for guest in each.guests)
    lags = [Sample({"device": id}, lag) for id, lag in dict(guests).items()]
    is_at_relay = any(each.is_at_relay for each in running)
    return [
        _gauge("sync_clients", "Remote clients that are connected.", len(guests)),
        Metric("sync_lag_events", "gauge", "How far each device's followers are behind.", lags),
        _gauge("sync_relay_present", "Whether the gateway is at its relay.", int(is_at_relay)),
    ]


def _gauge(name: str, text: str, value: int) -> Metric:
    return Metric(name, "gauge", text, [Sample({}, value)])


def _tree_size(root: Path) -> int:
    return sum(_size(os.path.join(at, name)) for at, _, names in os.walk(root) for name in names)


def _size(path: str | Path) -> int:
    with contextlib.suppress(OSError):  # Agents delete files while we look.
        return os.lstat(path).st_size
    return 0
