"""Adds up what sessions have spent. It needs no service."""

import functools
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from nucleic.core.session.spending import Spent
from nucleic.operations.caller import Caller
from nucleic.operations.days import bad_date, parse_day
from nucleic.operations.usage.budgets import day_budget
from nucleic.operations.usage.results import UsageSummary, UsageTotal
from nucleic.store import usage
from nucleic.store.index.usage import shares
from nucleic.store.sessions import listing
from nucleic.store.transcript import snapshot


@dataclass(frozen=True)
class _Row:
    day: str
    session: str
    agent: str
    share: Spent
    is_estimate: bool


def total_up(caller: Caller, since: str | date | None, until: str | date | None) -> UsageSummary:
    home, today = caller.home, usage.day_of(time.time())
    first = "" if since is None else parse_day(since, "--since", None).isoformat()
    last = (date.max if until is None else parse_day(until, "--until", None)).isoformat()
    if first > last:
        raise bad_date(f"--since {first} is after --until {last}.", "swap them")

    def rows_of(day: str) -> list[_Row]:
        return [
            _Row(day, session, agent, spent, agent in share.estimated_agents)
            for session, share in shares(home, day).items()
            for agent, spent in share.of_each_agent().items()
        ]

    @functools.cache
    def repo_of(session: str) -> str | None:
        folder = home.session(session)
        cached = snapshot.remembered(folder, ("repo",)).get("repo")
        return cached or (listing.session(home, folder).repo if folder.path.exists() else None)

    rows = [row for day in usage.days(home) if first <= day <= last for row in rows_of(day)]
    budget = day_budget(home, today)
    return UsageSummary(
        days=_grouped(rows, lambda row: row.day),
        repos=_grouped(rows, lambda row: repo_of(row.session)),
        agents=_grouped(rows, lambda row: row.agent),
        total=_total(None, rows),
        today=_total(today, rows_of(today)),
        day_budget_usd=budget.usd,
        day_budget_tokens=budget.tokens,
    )


def _grouped(rows: Sequence[_Row], key_of: Callable[[_Row], str | None]) -> list[UsageTotal]:
    groups: dict[str | None, list[_Row]] = defaultdict(list)
    for row in rows:
        groups[key_of(row)].append(row)
    return [_total(key, groups[key]) for key in sorted(groups, key=lambda k: (k is None, k))]


def _total(key: str | None, rows: Sequence[_Row]) -> UsageTotal:
    spent = functools.reduce(Spent.plus, (row.share for row in rows), Spent())
    return UsageTotal(
        key=key,
        sessions=len({row.session for row in rows}),
        sessions_without_cost=len({row.session for row in rows if row.share.cost_usd is None}),
        cost_is_estimate=any(row.is_estimate for row in rows),
        **spent.model_dump(),
    )
