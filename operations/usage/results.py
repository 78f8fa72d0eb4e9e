"""What `usage` reports."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class UsageTotal:
    """`key` is a day, a repository or an agent. None: the repository of a purged session."""

    key: str | None
    sessions: int
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None
    sessions_without_cost: int  # Their agents reported none, so `cost_usd` leaves them out.

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class UsageSummary:
    days: list[UsageTotal]
    repos: list[UsageTotal]
    agents: list[UsageTotal]
    total: UsageTotal
    today: UsageTotal
    day_budget_usd: float | None
    day_budget_tokens: int | None

    def to_dict(self) -> dict[str, Any]:
        lists = {"days": self.days, "repos": self.repos, "agents": self.agents}
        rows = {name: [total.to_dict() for total in totals] for name, totals in lists.items()}
        return vars(self) | rows | {"total": self.total.to_dict(), "today": self.today.to_dict()}
