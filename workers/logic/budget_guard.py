"""Stops a session when it reaches its own budget, one that it shares, or the day's budget."""

import math

from nucleic.core.session.spending import Budget, Excess, Spent
from nucleic.core.session.state import State
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import timestamp
from nucleic.store.usage import day_of, end_of
from nucleic.workers.logic.ports import Ports

LOOK_S = 1.0


class BudgetGuard:
    def __init__(self, ports: Ports) -> None:
        self._ports = ports
        self._budget, self._others = Budget(), Spent()
        self._seen: tuple[str, int | None] | None = None
        self._stale_at = 0.0
        self._shared_seen: tuple[Spent, int | None] | None = None
        self._shared_stale_at = 0.0
        self.look_again_at = math.inf

    def verdict(self, state: State) -> e.BudgetReached | None:
        """Returns an event if a budget is reached, unless the session has already been stopped."""
        self.look_again_at = math.inf
        if state.interrupting or state.stopped or (state.halt and not state.agent_active):
            return None
        if excess := state.budget.excess(state.spent, "session"):
            return e.BudgetReached(excess=excess)
        # Other sessions' spending must not stop a session that is idle or waits for a person.
        is_spending = state.agent_active or state.has_work or state.has_just_spent
        if not is_spending or state.waiting:
            return None
        if state.budget_owners and (excess := self._shared_excess(state)):
            return e.BudgetReached(excess=excess)
        day = day_of(self._ports.clock.time())
        if excess := self._day_excess(state, day):
            return e.BudgetReached(excess=excess, resets_at=timestamp(end_of(day)))
        return None

    def _shared_excess(self, state: State) -> Excess | None:
        """The files are reread as the day's are, and also whenever this session spends."""
        now = self._ports.clock.monotonic()
        moment = (state.spent, state.seq if state.turn is None else None)
        excess = None
        if now >= self._shared_stale_at or moment != self._shared_seen:
            excess = self._ports.shared_excess(state)
            self._shared_seen, self._shared_stale_at = moment, now + LOOK_S
        self.look_again_at = self._shared_stale_at
        return excess

    def _day_excess(self, state: State, day: str) -> Excess | None:
        ports, now = self._ports, self._ports.clock.monotonic()
        # Streamed output is too frequent to reread the usage files for each piece. Between turns
        # they are reread after every event, so a turn never starts on old figures.
        moment = (day, state.seq if state.turn is None else None)
        if now >= self._stale_at or self._seen is None or moment not in (self._seen, (day, None)):
            self._budget = ports.config().budget.day.changed_by(ports.daily_usage.set_for(day))
            self._others = ports.daily_usage.spent_by_others(day) if self._budget else Spent()
            self._seen, self._stale_at = moment, now + LOOK_S
        if not self._budget:
            return None
        self.look_again_at = min(self.look_again_at, self._stale_at)
        own = state.spent_that_day if state.day == day else Spent()
        return self._budget.excess(self._others.plus(own), "day")
