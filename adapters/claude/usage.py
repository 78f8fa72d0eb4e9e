"""Counts tokens as they stream, and settles tokens and cost at each result.

A result's `model_usage_since_last_result` is a true delta, subagents and compaction included.
`total_cost_usd` is not: it survives a clean exit or SIGTERM, and falls back after SIGKILL. It
serves only to find what a turn cost that was cut off by SIGTERM, and so never had a result.
"""

from collections import deque
from dataclasses import dataclass

from nucleic.adapters import fields
from nucleic.core.model import Json
from nucleic.core.transcript.events import INHERITED_TOTALS, Usage

_WIRE_INPUTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_RESULT_INPUTS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")
_REMEMBERED_MESSAGES = 256
_COST_DIGITS = 10


@dataclass
class _Early:
    """Tokens that were reported ahead of the result that will include them."""

    main: int = 0
    subagents: int = 0

    def add(self, tokens: int, subagent: bool) -> None:
        if subagent:
            self.subagents += tokens
        else:
            self.main += tokens

    def settle(self, total: int) -> int:
        rest = total - self.main - self.subagents
        # A subagent's call can still be under way, and belong to the next result.
        self.main, self.subagents = 0, min(self.subagents, max(0, -rest))
        return max(0, rest)


class Meter:
    def __init__(self, cursor: Json | None) -> None:
        self._total_cost = fields.amount(fields.mapping(cursor).get("total_cost_usd"))
        self._has_settled = cursor == INHERITED_TOTALS  # Those totals are not this session's.
        self._in, self._out = _Early(), _Early()
        self._messages: deque[str | None] = deque(maxlen=_REMEMBERED_MESSAGES)

    def call_began(self, message: Json, subagent: bool) -> Usage | None:
        """Counts a model call's input tokens, once for each message id.

        Each block of a reply repeats its message, and subagents send only the blocks.
        """
        message_id = fields.text(message.get("id"))
        if message_id in self._messages:
            return None
        self._messages.append(message_id)
        tokens = _sum(fields.mapping(message.get("usage")), _WIRE_INPUTS)
        self._in.add(tokens, subagent)
        return Usage(tokens_in=tokens) if tokens else None

    def call_ended(self, usage: Json, subagent: bool) -> Usage | None:
        tokens = _sum(usage, ("output_tokens",))
        self._out.add(tokens, subagent)
        return Usage(tokens_out=tokens) if tokens else None

    def settle(self, result: Json) -> Usage | None:
        total_cost = fields.amount(result.get("total_cost_usd"))
        tokens_in, tokens_out, cost = self._spent(result, total_cost)
        if not self._has_settled:
            cost = max(cost, total_cost - self._total_cost)
        self._has_settled = True
        tokens_in, tokens_out = self._in.settle(tokens_in), self._out.settle(tokens_out)
        cost = round(cost, _COST_DIGITS)
        if not (tokens_in or tokens_out or cost):
            return None
        self._total_cost = total_cost
        return Usage(
            tokens_in=tokens_in or None,
            tokens_out=tokens_out or None,
            cost_usd=cost,
            cursor={"total_cost_usd": round(total_cost, _COST_DIGITS)},
        )

    def _spent(self, result: Json, total_cost: float) -> tuple[int, int, float]:
        by_model = result.get("model_usage_since_last_result")
        if not isinstance(by_model, dict):  # An older CLI.
            usage = fields.mapping(result.get("usage"))
            cost = max(0, total_cost - self._total_cost)
            return _sum(usage, _WIRE_INPUTS), _sum(usage, ("output_tokens",)), cost
        models = [fields.mapping(model) for model in by_model.values()]
        return (
            sum(_sum(model, _RESULT_INPUTS) for model in models),
            sum(_sum(model, ("outputTokens",)) for model in models),
            sum(fields.amount(model.get("costUSD")) for model in models),
        )


def _sum(usage: Json, members: tuple[str, ...]) -> int:
    return sum(int(fields.amount(usage.get(member))) for member in members)
