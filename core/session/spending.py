"""Amounts that have been spent, and the budgets that limit them."""

import math
from collections.abc import Iterable
from typing import Literal, Self, TypeVar

from nucleic.core.model import Model

Number = TypeVar("Number", int, float)
Scope = Literal["session", "day", "shared"]
Unit = Literal["usd", "tokens"]


class Spent(Model):
    """An amount that was spent. A field is None if no agent has reported it."""

    tokens_in: int | None = None  # This includes cached input.
    tokens_out: int | None = None
    cost_usd: float | None = None

    def plus(self, more: "Spent") -> "Spent":
        cost_usd = _plus(self.cost_usd, more.cost_usd)
        return Spent(
            tokens_in=_plus(self.tokens_in, more.tokens_in),
            tokens_out=_plus(self.tokens_out, more.tokens_out),
            cost_usd=None if cost_usd is None else round(cost_usd, 9),
        )


class Excess(Model):
    """A budget that has been reached."""

    scope: Scope
    unit: Unit
    budget: float
    spent: float
    # For a shared budget: the id of the workflow or session that has it, and which of those it is.
    owner: str | None = None
    is_of_workflow: bool = False

    @property
    def reason(self) -> str:
        sharer = "its workflow's" if self.is_of_workflow else "its parent's"
        whose = {"session": "its", "day": "today's", "shared": sharer}[self.scope]
        budget, spent = (amount(self.unit, value) for value in (self.budget, self.spent))
        return f"{whose} budget of {budget} is reached ({spent} spent)"

    def raising_command(self, session: str) -> str:
        option = "--day-budget" if self.scope == "day" else "--budget"
        more = self.spent + self.budget
        # The new budget must still be above the amount spent after it is rounded to cents.
        cents = math.floor(round(self.spent * 100, 6)) + 1
        value = f"{more:.0f}" if self.unit == "tokens" else f"{max(more, cents / 100):.2f}"
        command = "workflow resume" if self.is_of_workflow else "resume"
        return f"nucleic {command} {self.owner or session} {option}-{self.unit} {value}"


class Budget(Model):
    """Limits on spending. None means that there is no limit."""

    usd: float | None = None
    tokens: int | None = None  # This counts input and output tokens together.

    def __bool__(self) -> bool:
        return self.usd is not None or self.tokens is not None

    def changed_by(self, other: "Budget") -> Self:
        return self.model_copy(update=other.model_dump(exclude_none=True))

    def excess(self, spent: Spent, scope: Scope) -> Excess | None:
        usd, tokens = spent.cost_usd or 0, (spent.tokens_in or 0) + (spent.tokens_out or 0)
        if self.usd is not None and usd >= self.usd:
            return Excess(scope=scope, unit="usd", budget=self.usd, spent=usd)
        if self.tokens is not None and tokens >= self.tokens:
            return Excess(scope=scope, unit="tokens", budget=self.tokens, spent=tokens)
        return None


def total_of(amounts: Iterable[Spent]) -> Spent:
    tokens_in = tokens_out = cost_usd = None
    for each in amounts:
        tokens_in, tokens_out = _plus(tokens_in, each.tokens_in), _plus(tokens_out, each.tokens_out)
        cost_usd = _plus(cost_usd, each.cost_usd)
    return Spent().plus(Spent(tokens_in=tokens_in, tokens_out=tokens_out, cost_usd=cost_usd))


def amount(unit: Unit, value: float) -> str:
    return f"{value:,.0f} tokens" if unit == "tokens" else f"${_dollars(value)}"


def _dollars(value: float) -> str:
    return f"{value:.2f}" if value >= 0.1 else f"{value:.6f}".rstrip("0").ljust(4, "0")


def _plus(total: Number | None, more: Number | None) -> Number | None:
    if total is None or more is None:
        return more if total is None else total
    return total + more
