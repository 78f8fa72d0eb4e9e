"""Budgets and `usage`, across real sessions and agents."""

from datetime import date

import pytest

from nucleic.api import Client, NucleicError
from nucleic.core.session.spending import Excess


@pytest.mark.long
def test_budgets_stop_sessions_until_raised_and_usage_outlasts_a_purge(nucleic):
    nucleic.configure("[budget]\nday_tokens = 1000")
    never = nucleic.gate()
    codex = nucleic.run(f"SAY: a\nHOLD: {never}", agent="codex", budget_usd=1, budget_tokens=100)
    warning = "codex reports no cost, so a budget in dollars cannot stop it."
    assert any(notice.startswith(warning) for notice in nucleic.notices)
    assert nucleic.settle(codex, "limited").over_budget == "session"
    with pytest.raises(NucleicError) as raised:
        nucleic.client.resume(codex.id)
    assert (raised.value.code, raised.value.exit_code) == ("over_budget", 5)
    raising = nucleic.cli(*raised.value.fix.split()[1:-1], 900, "--budget-usd", 2)
    assert "codex reports no cost" in raising.stderr
    nucleic.settle(codex)
    assert "+" not in nucleic.cli("usage").stdout

    claude = nucleic.run("SAY: a\n" * 9 + f"HOLD: {never}")
    assert nucleic.settle(claude, "limited").over_budget == "day"
    nucleic.client.send(codex.id, "SAY: never")
    assert nucleic.settle(codex, "limited").queued_prompts == 1
    nucleic.client.resume(claude.id, day_budget_tokens=5000)
    spent = {s.agent: s for s in (nucleic.settle(claude), nucleic.show(codex))}

    nucleic.client.remove(codex.id, force=True, purge=True)
    usage = nucleic.json("usage")
    assert {row["key"]: (row["tokens_in"], row["cost_usd"]) for row in usage["agents"]} == {
        agent: (session.tokens_in, session.cost_usd) for agent, session in spent.items()
    }
    assert [row["key"] for row in usage["repos"]] == [str(nucleic.repo), None]
    assert (usage["total"]["sessions_without_cost"], usage["day_budget_tokens"]) == (1, 5000)
    assert usage["days"] == [usage["today"]]
    assert nucleic.client.usage(until=date(2001, 1, 1)).days == []


@pytest.mark.parametrize("value", [0, -1, float("nan"), float("inf"), True, "5"])
def test_a_budget_that_could_never_bind_is_refused(tmp_path, value):
    with pytest.raises(NucleicError, match="--budget-usd must be a number above 0"):
        Client(tmp_path, env={}).run("task", budget_usd=value)


def test_days_in_the_wrong_order_are_refused(tmp_path):
    with pytest.raises(NucleicError, match="is after --until"):
        Client(tmp_path, env={}).usage(since="2026-02-02", until="2026-02-01")


@pytest.mark.parametrize(
    ("budget", "spent", "offered"),
    [(5, 5.2, "10.20"), (0.001, 0.503, "0.51"), (1e-9, 0.29, "0.30")],
)
def test_the_offered_budget_is_above_what_is_spent(budget, spent, offered):
    excess = Excess(scope="session", unit="usd", budget=budget, spent=spent)
    assert excess.raising_command("s") == f"nucleic resume s --budget-usd {offered}"
