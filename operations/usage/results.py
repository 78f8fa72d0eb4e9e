"""What `usage` reports."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class UsageTotal:
    """The total for one day, repository or agent, which `key` names.

    The key is None for the repository of a purged session.
    """

    key: str | None
    sessions: int
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None
    # How many sessions `cost_usd` leaves out, as their agents reported no cost.
    sessions_without_cost: int
    cost_is_estimate: bool = False  # Some of the cost comes from the prices in config.toml.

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
