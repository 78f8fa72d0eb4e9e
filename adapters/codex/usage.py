"""Turns Codex's running token totals into deltas. Codex reports no cost."""

from nucleic.adapters import fields
from nucleic.adapters.codex.threads import Thread
from nucleic.core.model import Json
from nucleic.core.transcript.events import INHERITED_TOTALS, Usage


def counted_before(thread_id: str, cursor: Json | None) -> tuple[int, int] | None:
    """Returns the tokens that earlier processes reported. A thread's totals survive a resume."""
    if cursor == INHERITED_TOTALS:
        return None
    if cursor and cursor.get("thread") == thread_id:
        tokens_in, tokens_out = cursor.get("in"), cursor.get("out")
        if isinstance(tokens_in, int) and isinstance(tokens_out, int):
            return tokens_in, tokens_out
    return 0, 0


def spent(thread: Thread, update: Json, is_main: bool) -> Usage | None:
    """Returns the tokens used since the last report, or None if there are none.

    A resume repeats the totals, which makes up for a report that was lost in a kill.
    """
    total, before = _tokens(update["tokenUsage"]["total"]), thread.tokens
    if total == before:
        return None
    if before is not None and total[0] >= before[0] and total[1] >= before[1]:
        delta = total[0] - before[0], total[1] - before[1]
    elif update.get("turnId") == thread.turn_id:
        # No baseline: a subagent can inherit totals, and a full context window resets them.
        delta = _tokens(update["tokenUsage"]["last"])
    else:
        delta = 0, 0
    thread.tokens = total
    cursor = {"thread": thread.id, "in": total[0], "out": total[1]} if is_main else None
    cached = int(fields.amount(update["tokenUsage"]["last"].get("cachedInputTokens")))
    return Usage(
        tokens_in=delta[0],
        tokens_out=delta[1],
        tokens_cached=min(cached, delta[0]) or None,
        cursor=cursor,
    )


def _tokens(counts: Json) -> tuple[int, int]:
    pair = counts["inputTokens"], counts["outputTokens"]  # Cache and reasoning are included.
    if not all(type(count) is int and 0 <= count < 2**53 for count in pair):
        raise ValueError("not a count of tokens")
    return pair
