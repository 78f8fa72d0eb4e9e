"""Gathers the metrics from the home's files. No service is needed."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable
from typing import get_args

from nucleic.core.session.info import Session, Status
from nucleic.diagnostics.metrics import series, stored_counts
from nucleic.diagnostics.metrics.archive_total import ArchiveTotal, Summary
from nucleic.diagnostics.metrics.counting import OTHER, SHAPES_MAX, BackendOf, Tally
from nucleic.diagnostics.metrics.results import Drift, Metric, Metrics, Sample, SessionUsage
from nucleic.store import gateway_status, start_counts
from nucleic.store.home import BLOBS, TRANSCRIPT, Home
from nucleic.store.sessions import listing
from nucleic.store.sessions.orphans import find_orphans


def gather(home: Home, backend_of: BackendOf) -> Metrics:
    counts, pages, archive = stored_counts.collect(home, backend_of)
    counts.update(gateway_status.counts(home))
    # A series that appears only with its first event would hide that event from `increase()`.
    for process in ("worker", "agent"):
        series.RESTARTS.add(counts, process, amount=0)
    others = [listing.session(home, home.session(id)) for id in pages]
    known = {id: (backend, summary) for id, (_, backend, summary) in archive.sessions.items()}
    known |= {each.id: (pages[each.id].tally.backend, Summary.of(each)) for each in others}
    for backend in {backend for backend, _ in known.values()}:
        series.UNKNOWN_EVENTS.add(counts, backend, amount=0)
    for service in start_counts.PROCESSES:
        series.RESTARTS.add(counts, service, amount=start_counts.restarts(home, service))
    ids = sorted(known, key=lambda id: (known[id][1].created_at, id))
    return Metrics(
        metrics=[*(each.read(counts) for each in series.ALL), *_gauges(home, others, archive)],
        sessions=[_usage(id, *known[id]) for id in ids],
        drift=drift(page.tally for page in pages.values()),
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


def _usage(session_id: str, backend: str, s: Summary) -> SessionUsage:
    return SessionUsage(session_id, backend, s.tokens_in, s.tokens_out, s.cost_usd, s.turns)


def _gauges(home: Home, sessions: list[Session], archive: ArchiveTotal) -> list[Metric]:
    """`archive` has the sessions that are not in `sessions`."""
    statuses = Counter(session.status for session in sessions)
    statuses["archived"] += len(archive.sessions)
    by_status = [Sample({"status": status}, statuses[status]) for status in get_args(Status)]
    paths = {session.worktree for session in sessions if not session.in_place}
    paths |= {orphan.path for orphan in find_orphans(home)}
    worktrees = [path for path in paths if path and os.path.isdir(path)]
    root, ids = str(home.sessions), [session.id for session in sessions]
    stored = sum(size for (size, _), _, _ in archive.sessions.values())
    stored += sum(_size(f"{root}/{id}/{TRANSCRIPT}") for id in ids)
    stored += sum(_tree_size(f"{root}/{id}/{BLOBS}") for id in (*archive.sessions, *ids))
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


def _tree_size(root: str) -> int:
    if not os.access(root, os.F_OK):  # Most sessions have no blobs, and a walk is slow to start.
        return 0
    return sum(_size(os.path.join(at, name)) for at, _, names in os.walk(root) for name in names)


def _size(path: str) -> int:
    with contextlib.suppress(OSError):  # Agents delete files while we look.
        return os.lstat(path).st_size
    return 0
