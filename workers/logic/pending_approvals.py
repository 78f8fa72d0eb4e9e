"""Tracks one agent process's open requests. Each is settled by the policy or waits for a person."""

from collections.abc import Callable
from dataclasses import dataclass

from nucleic.adapters.base import Asked
from nucleic.approvals.explanations import why_asked
from nucleic.approvals.policy import Verdict
from nucleic.core.delegation import name_in_rules
from nucleic.core.limits import PENDING_APPROVALS_MAX
from nucleic.core.session.admission import approval_id, options_for
from nucleic.core.session.state import State
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript import events as e
from nucleic.core.transcript.calls import Capabilities, Decision
from nucleic.workers.logic.ports import Ports

_UNWATCHED = "Nobody is watching this run, so a call that needs a person is denied. Do without it."
_FORBIDDEN = "One of the user's rules forbids this call. Do not try it another way."


@dataclass(frozen=True)
class _Settlement:
    decision: Decision
    by: str


@dataclass
class _Open:
    asked: Asked
    judged_under: object
    settlement: _Settlement | None


class PendingApprovals:
    def __init__(
        self, ports: Ports, capabilities: Capabilities, reply: Callable[[str, Decision], None]
    ) -> None:
        self._ports = ports
        self._capabilities = capabilities
        self._reply = reply
        self._open: dict[str, _Open] = {}
        self._trouble: str | None = None

    def receive(self, asked: Asked) -> list[e.Event]:
        state = self._ports.journal.state
        if len(state.pending) >= PENDING_APPROVALS_MAX:
            self._reply(asked.key, Decision(allow=False))
            text = f"A request was denied, because {PENDING_APPROVALS_MAX} others were waiting."
            return [e.Notice(code="too_many_requests", text=text, level="warning")]
        tool = name_in_rules(asked.request.tool, state.id if state.setup.delegate else None)
        asked = Asked(asked.key, asked.request.model_copy(update={"tool": tool}))
        policy = self._policy(state)
        verdict = self._ports.policy.judge(state, asked.request)
        settlement = _settlement(verdict, state)
        requested = e.ApprovalRequested(
            id=approval_id(state.id, state.approvals + 1),
            risk=verdict.assessment.risk,
            classifier=verdict.assessment.classifier,
            automatic=settlement is not None,
            options=options_for(asked.request, self._capabilities),
            asks_because=_why_asked(verdict, state),
            no_rule_because=_storable(verdict.no_rule_because),
            **dict(asked.request),
        )
        self._open[requested.id] = _Open(asked, policy, settlement)
        return [*self._notices_of(verdict.trouble), requested]

    def withdraw(self, key: str) -> list[e.Event]:
        gone = [approval for approval, request in self._open.items() if request.asked.key == key]
        for approval in gone:
            del self._open[approval]
        return [
            e.ApprovalResolved(id=request.id, decision="abandoned", by="the agent withdrew it")
            for request in self._ports.journal.state.pending
            if request.id in gone
        ]

    def settle(self) -> None:
        """Answers the requests that the policy can decide. A new rule or mode may add some."""
        journal = self._ports.journal
        for pending in journal.state.pending_calls:
            request, policy = self._open[pending.id], self._policy(journal.state)
            if request.settlement is None and request.judged_under != policy:
                verdict = self._ports.policy.judge(journal.state, request.asked.request)
                request.judged_under, request.settlement = (
                    policy,
                    _settlement(verdict, journal.state),
                )
            if (settled := request.settlement) is not None:
                allow = settled.decision.allow
                resolved = e.ApprovalResolved(
                    id=pending.id, decision="allow" if allow else "deny", by=settled.by
                )
                journal.record([resolved])
                journal.sync()
                self.deliver(pending.id, settled.decision)

    def deliver(self, approval: str, decision: Decision) -> None:
        """Passes a decision to the agent. The decision must already be on disk."""
        if (request := self._open.pop(approval, None)) is not None:
            self._reply(request.asked.key, decision)

    def forget(self, approval: str) -> None:
        self._open.pop(approval, None)

    def _policy(self, state: State) -> object:
        return (self._ports.policy.version(), state.approve, state.on_ask, state.planning)

    def _notices_of(self, trouble: str | None) -> list[e.Event]:
        is_new, self._trouble = trouble not in (None, self._trouble), trouble
        text = f"{trouble} Until that is fixed, nothing is allowed without asking you."
        return [e.Notice(code="bad_rules", text=text, level="warning")] if is_new else []


def _settlement(verdict: Verdict, state: State) -> _Settlement | None:
    by = f"rule:{verdict.rule.id}" if verdict.rule else f"mode:{state.approve}"
    if verdict.decision == "allow":
        return _Settlement(Decision(allow=True), by)
    if verdict.decision == "deny":
        return _Settlement(Decision(allow=False, hint=_FORBIDDEN), by)
    if state.on_ask == "deny":
        # If the agent knows which part was refused, it can often do the rest.
        why = _why_asked(verdict, state)
        hint = f"{_UNWATCHED} The reason: {why}." if why else _UNWATCHED
        return _Settlement(Decision(allow=False, hint=hint), "on-ask")
    return None


def _why_asked(verdict: Verdict, state: State) -> str | None:
    return _storable(why_asked(verdict, planning=state.planning, is_sandboxed=state.setup.sandbox))


def _storable(reason: str | None) -> str | None:
    """Makes a reason safe to store, since it may quote a file name that is not valid Unicode."""
    return reason and well_formed(reason)
