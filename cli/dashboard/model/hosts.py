"""Follows the feed of one host on a thread of its own, and reports snapshots of that host."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import get_args

from nucleic.api import Approval, Client, NucleicError, Rule, Session, UsageSummary
from nucleic.core.session.alerts import Reason
from nucleic.core.text.display import one_line
from nucleic.operations.sessions.changes import apply_changes
from nucleic.operations.sessions.lookup import most_urgent_first
from nucleic.sync.device.client import RemoteClient
from nucleic.sync.device.next_steps import for_host

_POLL_S = 0.25  # How soon the thread notices that it should stop or reload.
_GATHER_S = 0.1  # The pause after a batch, so that a burst of changes causes few redraws.
_FIRST_RETRY_S = 0.6
_RETRY_S_MAX = 15.0  # Each try of a host may be a login over SSH.
_EXTRAS_S = 2.0
_IDLE_USAGE_S = 60.0  # Even if no session changes, a new day may begin or a budget be edited.

Key = tuple[str, str]  # A host, and the id of a session or a request there.


@dataclass(frozen=True, eq=False)
class Request:
    """A pending approval. It is compared by identity, since comparing a long diff would be slow."""

    host: str
    approval: Approval
    rules: tuple[Rule, ...] = ()  # What "always" would save.
    worktree: str | None = None
    node: str | None = None  # Set for a session on the cluster.

    @property
    def key(self) -> Key:
        return self.host, self.approval.id

    @property
    def session(self) -> Key:
        return self.host, self.approval.session


@dataclass(frozen=True)
class HostSnapshot:
    """What was last seen of a host. If `error` is set, the other fields are from before it."""

    has_answered: bool = False
    sessions: tuple[Session, ...] = ()
    requests: tuple[Request, ...] = ()
    usage: UsageSummary | None = None
    is_serving: bool = True
    rings_on: frozenset[str] = frozenset(get_args(Reason))
    control_refusal: NucleicError | None = None  # Set if this device may only view or approve.
    error: NucleicError | None = None


class HostMonitor:
    def __init__(self, host: str, client: Client, report: Callable[[HostSnapshot], None]) -> None:
        self._host = host
        self._client = client
        self._report = report
        self._snapshot = HostSnapshot()
        self._waiting: list[tuple[str, int | None]] = []
        self._extras_due = 0.0
        self._usage_due = 0.0
        self._retry_s = _FIRST_RETRY_S
        self._woken = threading.Event()
        self._is_stopped = False
        self.thread = threading.Thread(target=self._run, name=f"monitor {host}", daemon=True)

    def reload(self) -> None:
        """Starts the feed again, so that even a change that nothing announces shows at once."""
        self._woken.set()

    def stop(self) -> None:
        self._is_stopped = True
        self._woken.set()

    def _run(self) -> None:
        while not self._is_stopped:
            try:
                self._follow_feed()
            except Exception as error:
                self._publish(replace(self._snapshot, error=explained(error)))
                self._woken.wait(self._retry_s)
                self._retry_s = min(2 * self._retry_s, _RETRY_S_MAX)
            self._woken.clear()

    def _follow_feed(self) -> None:
        """Returns when the monitor is stopped or asked to reload."""
        with self._client.watch() as watcher:
            while (changes := watcher.poll(_POLL_S)) is None:
                if self._is_stopped:
                    return
            sessions: dict[str, Session] = {}
            while not self._is_stopped:
                snapshot = self._snapshot
                if changes is not None:
                    sessions = apply_changes(sessions, changes)
                    snapshot = self._with_sessions(snapshot, sessions.values())
                    self._usage_due = 0.0
                if snapshot.error or not snapshot.has_answered:  # Its scope may have changed.
                    snapshot = replace(snapshot, control_refusal=_control_refusal(self._client))
                if time.monotonic() >= self._extras_due or snapshot.error:
                    snapshot = self._with_extras(snapshot)
                self._publish(replace(snapshot, has_answered=True, error=None))
                self._retry_s = _FIRST_RETRY_S
                if self._woken.wait(0 if changes is None else _GATHER_S):
                    return
                changes = watcher.poll(_POLL_S)

    def _publish(self, snapshot: HostSnapshot) -> None:
        if snapshot != self._snapshot:
            self._snapshot = snapshot
            self._report(snapshot)

    def _with_sessions(self, snapshot: HostSnapshot, current: Iterable[Session]) -> HostSnapshot:
        sessions = tuple(most_urgent_first(current))
        waiting = [(s.id, s.seq) for s in sessions if s.status == "waiting"]
        # A request may be megabytes long, so requests are fetched only when they may have changed.
        if waiting != self._waiting or snapshot.error:
            snapshot = replace(snapshot, requests=self._requests(sessions) if waiting else ())
            self._waiting = waiting
        return replace(snapshot, sessions=sessions)

    def _with_extras(self, snapshot: HostSnapshot) -> HostSnapshot:
        """Adds what the feed does not carry. If a host refuses a part, its sessions still show."""
        client = self._client
        if time.monotonic() >= self._usage_due:  # Adding it up reads a file for each session.
            with contextlib.suppress(NucleicError):
                snapshot = replace(snapshot, usage=client.usage(since=time.strftime("%Y-%m-%d")))
                self._usage_due = time.monotonic() + _IDLE_USAGE_S
        with contextlib.suppress(NucleicError):
            snapshot = replace(snapshot, is_serving=client.service_status().running)
        with contextlib.suppress(NucleicError):
            snapshot = replace(snapshot, rings_on=_rings_on(client))
        self._extras_due = time.monotonic() + _EXTRAS_S
        return snapshot

    def _requests(self, sessions: tuple[Session, ...]) -> tuple[Request, ...]:
        known = {request.approval.id: request for request in self._snapshot.requests}
        by_id = {session.id: session for session in sessions}
        return tuple(
            known.get(each.id) or self._request(each, by_id.get(each.session))
            for each in self._client.approvals()
        )

    def _request(self, approval: Approval, session: Session | None) -> Request:
        if session is None:
            return Request(self._host, approval, self._rules(approval))
        # Waiting for a node that is cut off would hold up the whole list.
        rules = () if session.health == "unreachable" else self._rules(approval)
        return Request(self._host, approval, rules, session.worktree, session.host)

    def _rules(self, approval: Approval) -> tuple[Rule, ...]:
        try:
            return tuple(self._client.proposed_rules(approval.id))
        except NucleicError:
            return ()


def _control_refusal(client: Client) -> NucleicError | None:
    """Tries the cheapest call that needs the scope `control`."""
    try:
        client.agents()
    except NucleicError as error:
        return error if error.code == "out_of_scope" else None
    return None


def _rings_on(client: Client) -> frozenset[str]:
    settings = client.notification_settings()
    return frozenset(settings.on if settings.bell else ())


def explained(error: Exception) -> NucleicError:
    """Makes any exception fit to show. If it ended its thread, the screen would go stale."""
    if isinstance(error, NucleicError):
        return error
    return NucleicError("internal", f"{type(error).__name__}: {one_line(str(error))}", "")


def for_client(client: Client, advice: str) -> str:
    """Adds `--host NAME` to the commands in the advice, if the client is a remote one."""
    return for_host(advice, client.host) if isinstance(client, RemoteClient) else advice
