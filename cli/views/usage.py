"""What was spent, as tables."""

from collections.abc import Sequence

from nucleic.api import UsageSummary, UsageTotal
from nucleic.cli.output.screen import Screen
from nucleic.cli.views import labels
from nucleic.cli.views.table import Column, table
from nucleic.core.text.display import counted


def report(screen: Screen, usage: UsageSummary) -> str:
    groups = {"DAY": usage.days, "REPOSITORY": usage.repos, "AGENT": usage.agents}
    parts = [_table(screen, title, totals) for title, totals in groups.items()]
    lines = [f"In all: {_sum(usage.total, None, None)}", f"Today: {today(usage)}"]
    if unpriced := usage.total.sessions_without_cost:
        lines.append(f"Costs leave out {counted(unpriced, 'session')} whose agent reported none.")
    if usage.total.cost_is_estimate:
        lines.append("A cost with ~ is an estimate, from the prices in config.toml.")
    return "\n\n".join([*parts, screen.paint("\n".join(lines))])


def today(usage: UsageSummary) -> str:
    return _sum(usage.today, usage.day_budget_usd, usage.day_budget_tokens)


def _sum(total: UsageTotal, budget_usd: float | None, budget_tokens: int | None) -> str:
    tokens, cost = labels.count((total.tokens_in or 0) + (total.tokens_out or 0)), _cost(total)
    if budget_tokens is not None:
        tokens += f" of {labels.count(budget_tokens)}"
    if budget_usd is not None:
        cost = f"{cost or labels.cost(0)} of {labels.cost(budget_usd)}"
    return labels.joined(f"{tokens} tokens", cost)


def _cost(total: UsageTotal) -> str:
    if total.cost_usd is None:
        return ""
    return labels.cost(total.cost_usd, total.cost_is_estimate) + (
        "+" if total.sessions_without_cost else ""
    )


def _table(screen: Screen, title: str, totals: Sequence[UsageTotal]) -> str:
    return table(
        screen,
        [
            Column(title, [total.key or "(purged)" for total in totals], width_min=20),
            Column("SESSIONS", [str(total.sessions) for total in totals], right=True),
            Column("TOKENS IN", [labels.count(total.tokens_in) for total in totals], right=True),
            Column("TOKENS OUT", [labels.count(total.tokens_out) for total in totals], right=True),
            Column("COST", [_cost(total) for total in totals], right=True),
        ],
    )
