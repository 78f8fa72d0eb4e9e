"""Turns what an agent reports of tokens and cost into the amounts spent since its last report."""

from nucleic.adapters import fields
from nucleic.adapters.acp.link import Link
from nucleic.core.model import Json
from nucleic.core.transcript.events import Usage

# The protocol's schema describes totals for the session, but these agents count each turn apart.
_COUNT_EACH_TURN = ("claude-agent-acp", "claude-code-acp", "codex-acp")


class Spending:
    def __init__(self, link: Link, cursor: Json | None) -> None:
        self._link = link
        self._cursor = cursor or {}

    def add_cost(self, cost: Json) -> None:
        if cost.get("currency") != "USD":
            return
        total, before = amount(cost.get("amount")), amount(self._totals().get("cost"))
        if total != before:
            # If the total falls, it has restarted from zero, as some agents' do in a new process.
            delta = total - before if total > before else total
            self._link.report(Usage(cost_usd=round(delta, 10), cursor=self._advance(cost=total)))

    def add_tokens(self, usage: Json, agent_name: str) -> None:
        read, written = count(usage.get("inputTokens")), count(usage.get("outputTokens"))
        cached = count(usage.get("cachedReadTokens")) + count(usage.get("cachedWriteTokens"))
        thought = count(usage.get("thoughtTokens"))
        # Agents differ on whether cached and thought tokens are counted separately. The total shows
        # which.
        apart = count(usage.get("totalTokens")) - read - written
        read += cached if apart >= cached else 0
        written += thought if apart in (thought, thought + cached) else 0
        if agent_name.rpartition("/")[2] in _COUNT_EACH_TURN:  # The name may have an npm scope.
            if read or written:
                self._link.report(Usage(tokens_in=read, tokens_out=written))
            return
        before = count(self._totals().get("read")), count(self._totals().get("written"))
        if (read, written) in ((0, 0), before):
            return
        if read < before[0] or written < before[1]:
            before = 0, 0
        cursor = self._advance(read=read, written=written)
        spent = Usage(tokens_in=read - before[0], tokens_out=written - before[1], cursor=cursor)
        self._link.report(spent)

    def _totals(self) -> Json:
        is_ours = self._cursor.get("session") == self._link.session_id
        return fields.mapping(self._cursor) if is_ours else {}

    def _advance(self, **totals: float) -> Json:
        self._cursor = self._totals() | {"session": self._link.session_id, **totals}
        return self._cursor


def count(value: object) -> int:
    return value if type(value) is int and 0 <= value < 2**53 else 0


def amount(value: object) -> float:
    return float(value) if isinstance(value, int | float) and 0 <= value < 2**53 else 0.0
