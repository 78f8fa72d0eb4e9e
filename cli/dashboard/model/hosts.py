"""Looks at one machine, over and over, on a thread of its own."""

import contextlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import get_args

from nucleic.api import Approval, Client, NucleicError, Rule, Session, UsageSummary
from nucleic.core.session.alerts import Reason
from nucleic.core.text.display import one_line
from nucleic.sync.device.client import RemoteClient
from nucleic.sync.device.next_steps import for_host

_LOOK_S = 0.3
_RETRY_S_MAX = 15.0  # Each try of a host may be a login over SSH.
_EXTRAS_S = 2.0

Key = tuple[str, str]  # A host, and the id of a session or a request there.


@dataclass(frozen=True, eq=False)
class Request:
    """One object for as long as it waits, since comparing a long diff would be slow."""

    host: str
    approval: Approval
    rules: tuple[Rule, ...] = ()  # What "always" would save.
    worktree: str | None = None

    @property
    def key(self) -> Key:
        return self.host, self.approval.id

    @property
    def session(self) -> Key:
        return self.host, self.approval.session


@dataclass(frozen=True)
class HostSnapshot:
    """What was last seen of a host. With an `error`, the rest is from before it."""

    has_answered: bool = False
    sessions: tuple[Session, ...] = ()
    requests: tuple[Request, ...] = ()
    usage: UsageSummary | None = None
    is_serving: bool = True
    rings_on: frozenset[str] = frozenset(get_args(Reason))
    error: NucleicError | None = None


class HostPoller:
    def __init__(self, host: str, client: Client, report: Callable[[HostSnapshot], None]) -> None:
        self._host = host
        self._client = client
        self._report = report
        self._snapshot = HostSnapshot()
        self._waiting: list[tuple[str, int | None]] = []
        self._extras_due = 0.0
        self._nudge = threading.Event()
        self._is_stopped = False
        self.thread = threading.Thread(target=self._run, name=f"poller {host}", daemon=True)

    def look_now(self) -> None:
        self._nudge.set()

    def stop(self) -> None:
        self._is_stopped = True
        self._nudge.set()

    def _run(self) -> None:
        rest_s = _LOOK_S
        while not self._is_stopped:
            try:
                snapshot = self._look()
            except Exception as error:
                snapshot = replace(self._snapshot, error=explained(error))
            if snapshot != self._snapshot:
                self._snapshot = snapshot
                self._report(snapshot)
            rest_s = min(2 * rest_s, _RETRY_S_MAX) if snapshot.error else _LOOK_S
            self._nudge.wait(rest_s)
            self._nudge.clear()

    def _look(self) -> HostSnapshot:
        snapshot, sessions = self._snapshot, tuple(self._client.sessions())
        if time.monotonic() >= self._extras_due or snapshot.error:
            snapshot = self._with_extras(snapshot)
            self._extras_due = time.monotonic() + _EXTRAS_S
        waiting = [(s.id, s.seq) for s in sessions if s.status == "waiting"]
        if waiting != self._waiting or snapshot.error:  # A request may be megabytes.
            snapshot = replace(snapshot, requests=self._requests(sessions) if waiting else ())
            self._waiting = waiting
        return replace(snapshot, has_answered=True, sessions=sessions, error=None)

    def _with_extras(self, snapshot: HostSnapshot) -> HostSnapshot:
        """A host that refuses one of these can still show its sessions."""
        client = self._client
        looks: list[Callable[[HostSnapshot], HostSnapshot]] = [
            lambda s: replace(s, usage=client.usage(since=time.strftime("%Y-%m-%d"))),
            lambda s: replace(s, is_serving=client.service_status().running),
            lambda s: replace(s, rings_on=_rings_on(client)),
        ]
        for look in looks:
            with contextlib.suppress(NucleicError):
                snapshot = look(snapshot)
        return snapshot

    def _requests(self, sessions: tuple[Session, ...]) -> tuple[Request, ...]:
        known = {request.approval.id: request for request in self._snapshot.requests}
        worktrees = {session.id: session.worktree for session in sessions}
        return tuple(
            known.get(each.id)
            or Request(self._host, each, self._rules(each), worktrees.get(each.session))
            for each in self._client.approvals()
        )

    def _rules(self, approval: Approval) -> tuple[Rule, ...]:
        try:
            return tuple(self._client.proposed_rules(approval.id))
        except NucleicError:
            return ()


def _rings_on(client: Client) -> frozenset[str]:
    settings = client.notification_settings()
    return frozenset(settings.on if settings.bell else ())


def explained(error: Exception) -> NucleicError:
    """No failure of a client may end a thread, or the screen would silently go stale."""
    if isinstance(error, NucleicError):
        return error
    return NucleicError("internal", f"{type(error).__name__}: {one_line(str(error))}", "")


def for_client(client: Client, advice: str) -> str:
    """With `--host` in each command that it names, if the client is another machine's."""
    return for_host(advice, client.host) if isinstance(client, RemoteClient) else advice
