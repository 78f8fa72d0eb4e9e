"""The gates that a sandbox's proxy consults. Only a worker's gates can ask a person."""

import queue
import threading
from collections.abc import Callable
from functools import partial

from nucleic.approvals.session_policy import SessionPolicy
from nucleic.core.destinations import Destination, refusal_text
from nucleic.core.session.state import State
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.workers.logic.network_access import (
    NOT_LISTED,
    HostNeeds,
    Reported,
    standing_of,
    why_refused,
)
from nucleic.workers.logic.network_requests import Attempt, Requester, Role


class AskingGates:
    """Makes a gate for each process of one role in turn, which passes connections to the worker."""

    def __init__(
        self,
        home: Home,
        role: Role,
        on_attempt: Callable[[Attempt], None],
        on_refusal: Callable[[Requester, Destination, str], None],
    ) -> None:
        self.config = LiveConfig(home)
        self._role: Role = role
        self._on_attempt = on_attempt
        self._on_refusal = on_refusal
        self._lock = threading.Lock()
        self._current: Requester | None = None

    def open(self, needs: HostNeeds) -> "_AskingGate":
        self._current = Requester(self._role, needs)
        return _AskingGate(self, self._current)

    def close(self) -> None:
        """Call it before reporting the process's end, so that nothing from it arrives later."""
        with self._lock:
            self._current = None

    def ask(self, requester: Requester, destination: Destination) -> bool:
        answers: queue.SimpleQueue[bool] = queue.SimpleQueue()
        with self._lock:
            if requester is not self._current:
                return False
            self._on_attempt(Attempt(requester, destination, answers.put))
        return answers.get()

    def report(self, requester: Requester, destination: Destination, reason: str) -> None:
        """Only news is passed on, so that a flood of refusals cannot fill the worker's mailbox."""
        with self._lock:
            if requester is self._current and requester.reported.is_new(destination):
                self._on_refusal(requester, destination, reason)


class _AskingGate:
    def __init__(self, gates: AskingGates, requester: Requester) -> None:
        self._gates = gates
        self._requester = requester

    def allows(self, destination: Destination) -> bool:
        # The agent's own API is not held up by a worker that is busy.
        is_own = self._requester.needs.own.allows(destination)
        return is_own or self._gates.ask(self._requester, destination)

    def names(self, destination: Destination) -> bool:
        return self._requester.needs.names(destination, self._gates.config().sandbox.hosts)

    def refused(self, destination: Destination, reason: str) -> None:
        self._gates.report(self._requester, destination, reason)


class UnaskingGate:
    """Lets the configuration and the rules decide, and reports each refused host once."""

    def __init__(
        self, home: Home, state: State, report: Callable[[str], None], needs: HostNeeds
    ) -> None:
        self._config = LiveConfig(home)
        self._judge = partial(SessionPolicy(home).judge, state)
        self._report = report
        self._needs = needs
        self._reported = Reported()
        self._lock = threading.Lock()

    def allows(self, destination: Destination) -> bool:
        with self._lock:
            listed = self._config().sandbox.hosts
            standing = standing_of(destination, self._needs, listed, self._judge)
            if standing.outcome in ("ask", "deny"):
                self._say(
                    destination, why_refused(destination, standing.verdict, listed, NOT_LISTED)
                )
            return standing.passes

    def names(self, destination: Destination) -> bool:
        return self._needs.names(destination, self._config().sandbox.hosts)

    def refused(self, destination: Destination, reason: str) -> None:
        with self._lock:
            listed = self._config().sandbox.hosts
            self._say(destination, refusal_text(destination, reason, destination.authority, listed))

    def _say(self, destination: Destination, text: str) -> None:
        for each in self._reported.if_new(destination, text):
            self._report(each)
