"""Checks, explains and raises budgets."""

import time
from dataclasses import replace

from nucleic.adapters.registry import ADAPTERS, adapter_name
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import BUDGET_MAX
from nucleic.core.session.admission import over_budget
from nucleic.core.session.spending import Budget
from nucleic.core.session.state import State
from nucleic.core.transcript.events import AgentSpec
from nucleic.operations.caller import Caller
from nucleic.store import usage
from nucleic.store.config.user_config import load_config
from nucleic.store.home import Home
from nucleic.store.index.usage import spent_on
from nucleic.store.shared_budgets import SharedBudgets

_LIMITS = {
    "never": "{agent} reports no {what}, so a budget in {unit} cannot stop it.",
    "turn_end": "{agent} reports {what} only at a turn's end, so a budget in {unit} can be "
    "overshot by a whole turn.",
    "unknown": "{agent} may report {what} late or not at all, and a budget in {unit} can stop it "
    "only once it has.",
}


def checked(usd: float | None, tokens: int | None, option: str = "--budget") -> Budget:
    for unit, value, types in (("usd", usd, (int, float)), ("tokens", tokens, (int,))):
        if value is not None and not (type(value) in types and 0 < value <= BUDGET_MAX):
            raise NucleicError(
                "bad_argument",
                f"{option}-{unit} must be a number above 0 and at most {BUDGET_MAX:,}.",
                f"give, for example: {option}-{unit} {5 if unit == 'usd' else 2_000_000}",
                Exit.USAGE,
            )
    return Budget(usd=usd, tokens=tokens)


def day_budget(home: Home, day: str) -> Budget:
    return load_config(home).budget.day.changed_by(usage.set_for(home, day))


def warnings(home: Home, agent: AgentSpec, budget: Budget) -> list[str]:
    """Warns about each budget that this agent reports its usage too rarely to enforce."""
    bounds = day_budget(home, usage.day_of(time.time())).changed_by(budget)
    adapter = ADAPTERS[adapter_name(agent)]
    config, reports_cost = load_config(home), adapter.reports_cost
    has_price = config.price_of(agent.name, agent.model) is not None
    if bounds.usd is not None and reports_cost == "never" and not has_price:
        return [_no_price(agent, has_other_prices=bool(config.prices) and agent.model is None)]
    if has_price and reports_cost in ("never", "unknown"):
        reports_cost = adapter.reports_tokens
    measures = (
        (bounds.usd, reports_cost, "cost", "dollars"),
        (bounds.tokens, adapter.reports_tokens, "tokens", "tokens"),
    )
    return [
        _LIMITS[when].format(agent=agent.name, what=what, unit=unit)
        for bound, when, what, unit in measures
        if bound is not None and when in _LIMITS
    ]


def _no_price(agent: AgentSpec, *, has_other_prices: bool) -> str:
    """Which model the agent chooses by itself is not known until it has started."""
    unless = " unless its model has a price" if has_other_prices else ""
    return (
        f"{agent.name} reports no cost, so a budget in dollars cannot stop it{unless}. "
        f"For an estimate, add [prices.{agent.name}] to config.toml."
    )


def check_and_set_budgets(caller: Caller, state: State, budget: Budget, for_today: Budget) -> None:
    """Sets today's budget, or refuses a `resume` that would stop again at once."""
    home, day = caller.home, usage.day_of(time.time())
    is_held_by_budget = state.halt is not None and state.halt.budget and not state.stopped
    if budget or for_today or is_held_by_budget:
        raised = replace(state, budget=state.budget.changed_by(budget))
        excess = raised.budget.excess(state.spent, "session")
        excess = excess or SharedBudgets(home.root).first_excess(raised)
        today = day_budget(home, day).changed_by(for_today)
        if excess := excess or today.excess(spent_on(home, day), "day"):
            raise over_budget(state, excess)
    if for_today:
        try:
            usage.set_budget(home, day, for_today)
        except OSError as error:
            raise NucleicError(
                "home_unusable",
                f"Nothing was changed, because {home.usage} cannot be written: {error.strerror}.",
                "free some space there, or correct its permissions",
            ) from None
