"""Turns a sandbox's connections into requests, one for each host, and lets them pass or not.

Like the controller, it acts on the session's state and not on an answer as it arrives. A waiting
connection passes only when the transcript on disk shows that its request was allowed.
"""

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from nucleic.approvals.explanations import why_connection_asks
from nucleic.approvals.network import request_for
from nucleic.approvals.policy import Verdict
from nucleic.core.destinations import Destination, refusal_text
from nucleic.core.limits import NETWORK_HOSTS_MAX, NETWORK_REQUESTS_MAX, NETWORK_WAITING_MAX
from nucleic.core.session.admission import approval_id, options_for
from nucleic.core.session.state import State
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript import events as e
from nucleic.core.transcript.calls import Capabilities
from nucleic.workers.logic.backlog import Backlog
from nucleic.workers.logic.network_access import (
    NOT_LISTED,
    HostNeeds,
    Reported,
    Standing,
    standing_of,
    why_refused,
)
from nucleic.workers.logic.ports import Ports

Role = Literal["agent", "setup"]


@dataclass(eq=False)
class Requester:
    """One sandboxed process: a launch of the agent, or a run of the set-up command."""

    role: Role
    needs: HostNeeds
    reported: Reported = field(default_factory=Reported)


@dataclass(frozen=True)
class Attempt:
    requester: Requester
    destination: Destination
    answer: Callable[[bool], None]  # It is called exactly once, with whether to connect.


@dataclass(frozen=True)
class _Key:
    """What an answer covers."""

    requester: Requester
    subject: str
    turns_finished: int


@dataclass
class _Asked:
    key: _Key
    destination: Destination
    waiting: deque[Attempt]


@dataclass(frozen=True)
class _Decided:
    allow: bool
    by_person: bool


class NetworkRequests:
    def __init__(self, ports: Ports, backlog: Backlog) -> None:
        self._ports = ports
        self._backlog = backlog
        self._arrived: deque[Attempt] = deque()
        self._asked: dict[str, _Asked] = {}  # By the request's id.
        self._decided: dict[_Key, _Decided] = {}
        self._running: Collection[Role] = ()

    def receive(self, attempt: Attempt) -> None:
        self._arrived.append(attempt)

    def note_refusal(self, requester: Requester, destination: Destination, reason: str) -> None:
        """Reports a connection that the proxy refused by itself, because of where it led."""
        text = refusal_text(destination, reason, destination.authority, self._listed)
        self._report(requester, destination, text)

    def advance(self, running: Collection[Role]) -> None:
        """Does whatever is due. After it raises `DiskFull`, the next call continues."""
        self._running = running
        self._decided = {k: each for k, each in self._decided.items() if self._is_current(k)}
        for request in self._state.pending:
            if request.kind == "network":
                self._reconsider(request.id)
        still_pending = {request.id for request in self._state.pending}
        for approval in [each for each in self._asked if each not in still_pending]:
            self._conclude(approval)
        while self._arrived:
            self._handle(self._arrived[0])
            self._arrived.popleft()

    @property
    def _state(self) -> State:
        return self._ports.journal.state

    @property
    def _listed(self) -> list[str]:
        return self._ports.config().sandbox.hosts

    @property
    def _turns_finished(self) -> int:
        return self._state.turns - (self._state.turn is not None)

    def _is_at_work(self, role: Role) -> bool:
        state = self._state
        if role not in self._running or state.halt is not None or state.interrupting:
            return False
        return role == "setup" or state.turn is not None or state.background > 0 or state.has_work

    def _is_current(self, key: _Key) -> bool:
        return key.turns_finished == self._turns_finished and self._is_at_work(key.requester.role)

    def _may_ask(self, role: Role) -> bool:
        """Between turns nobody is asked, so a stray process cannot make a finished session wait."""
        state = self._state
        is_between_turns = state.agent_ready and state.turn is None and not state.background
        return self._is_at_work(role) and not (role == "agent" and is_between_turns)

    def _standing(self, requester: Requester, destination: Destination) -> Standing:
        judge = partial(self._ports.policy.judge, self._state)
        return standing_of(destination, requester.needs, self._listed, judge)

    def _reconsider(self, approval: str) -> None:
        """Abandons a pending request, or settles it if a rule or a setting has changed."""
        state, asked = self._state, self._asked.get(approval)
        if asked is None or not self._is_current(asked.key):
            is_set_up = asked is not None and asked.key.requester.role == "setup"
            by = "its set-up ended" if is_set_up else "its turn ended"
            by = "interrupt" if state.interrupting else by
            abandoned = e.ApprovalResolved(id=approval, decision="abandoned", by=by)
            self._ports.journal.record([abandoned])
        elif found := self._settlement(self._standing(asked.key.requester, asked.destination)):
            self._ports.journal.record([_resolved(approval, *found)])

    def _settlement(self, standing: Standing) -> tuple[bool, str] | None:
        """Returns whether to allow and who says so, or None if a person must decide."""
        if standing.outcome == "ask":
            return (False, "on-ask") if self._state.on_ask == "deny" else None
        rule = standing.verdict.rule if standing.verdict else None
        return standing.passes, f"rule:{rule.id}" if rule else "config"

    def _conclude(self, approval: str) -> None:
        self._ports.journal.sync()
        asked = self._asked.pop(approval)
        answer = next((each for each in self._state.answers if each.id == approval), None)
        if answer is None or answer.decision == "abandoned" or not self._is_current(asked.key):
            for attempt in asked.waiting:
                self._refuse(attempt, None, "the request for it was not allowed")
            return
        by_person = not answer.by.startswith(("rule:", "on-ask", "config"))
        self._decided[asked.key] = _Decided(answer.decision == "allow", by_person)
        self._arrived.extendleft(reversed(asked.waiting))

    def _handle(self, attempt: Attempt) -> None:
        requester, destination = attempt.requester, attempt.destination
        standing = self._standing(requester, destination)
        key = _Key(requester, destination.subject, self._turns_finished)
        decided, settlement = self._decided.get(key), self._settlement(standing)
        asked = next((each for each in self._asked.values() if each.key == key), None)
        if standing.verdict is None:
            attempt.answer(standing.passes)
        elif standing.outcome == "ask" and decided is not None and decided.by_person:
            self._answer(attempt, decided.allow, standing.verdict)
        elif asked is not None:
            self._wait(asked, attempt)
        elif settlement is not None:
            is_news = decided is None or decided.allow != settlement[0]
            if is_news and self._may_ask(requester.role) and self._has_room:
                requested = self._requested(attempt, standing.verdict, is_automatic=True)
                self._ports.journal.record([requested, _resolved(requested.id, *settlement)])
                self._ports.journal.sync()
                self._decided[key] = _Decided(settlement[0], by_person=False)
            self._answer(attempt, settlement[0], standing.verdict)
        elif not self._may_ask(requester.role):
            self._refuse(attempt, standing.verdict, f"{NOT_LISTED}, and no turn was running")
        elif len(self._asked) >= NETWORK_REQUESTS_MAX or not self._has_room:
            self._refuse(attempt, standing.verdict, "too many other hosts had been asked for")
        else:
            requested = self._requested(attempt, standing.verdict, is_automatic=False)
            self._ports.journal.record([requested])
            self._asked[requested.id] = _Asked(key, destination, deque())
            self._wait(self._asked[requested.id], attempt)

    @property
    def _has_room(self) -> bool:
        return len(self._asked) + len(self._decided) < NETWORK_HOSTS_MAX

    def _wait(self, asked: _Asked, attempt: Attempt) -> None:
        """The oldest connection gives way, since its client has most likely given up."""
        asked.waiting.append(attempt)
        queues = [each.waiting for each in self._asked.values()]
        if sum(map(len, queues)) > NETWORK_WAITING_MAX:
            max(queues, key=len).popleft().answer(False)

    def _requested(
        self, attempt: Attempt, verdict: Verdict, *, is_automatic: bool
    ) -> e.ApprovalRequested:
        request, state = request_for(attempt.destination), self._state
        is_set_up = attempt.requester.role == "setup"
        return e.ApprovalRequested(
            id=approval_id(state.id, state.approvals + 1),
            risk="network",
            classifier="url",
            automatic=is_automatic,
            options=options_for(request, Capabilities()),
            asks_because=why_connection_asks(verdict, is_set_up=is_set_up),
            no_rule_because=verdict.no_rule_because,
            **dict(request),
        )

    def _answer(self, attempt: Attempt, allow: bool, verdict: Verdict) -> None:
        if allow:
            attempt.answer(True)
        else:
            self._refuse(attempt, verdict, NOT_LISTED)

    def _refuse(self, attempt: Attempt, verdict: Verdict | None, reason: str) -> None:
        text = why_refused(attempt.destination, verdict, self._listed, reason)
        self._report(attempt.requester, attempt.destination, text)
        attempt.answer(False)

    def _report(self, requester: Requester, destination: Destination, text: str) -> None:
        for each in requester.reported.if_new(destination, text):
            notice = e.Notice(code="sandbox_blocked", text=well_formed(each), level="warning")
            self._backlog.add_events([notice])


def _resolved(approval: str, allow: bool, by: str) -> e.ApprovalResolved:
    return e.ApprovalResolved(id=approval, decision="allow" if allow else "deny", by=by)
