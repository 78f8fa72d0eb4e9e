"""Finds where the last few entries of a conversation begin, and what came before them."""

from collections import deque

from nucleic.api import Client
from nucleic.cli.views.entries import is_entry


def start_of_last(client: Client, session: str, entries: int, since: int = 0) -> int:
    """The seq to read after. Most events show nothing, so it looks ever further back."""
    end = client.session(session, brief=True).seq or 0
    reach = 8 * entries
    while entries:
        after = max(since, end - reach)
        found = (r.seq for r in client.events(session, since=after) if is_entry(r.event))
        last = deque(found, maxlen=min(entries, end + 1))
        if len(last) == entries:
            return last[0] - 1
        if after == since:
            return since
        reach *= 8
    return max(since, end)


def turns_until(client: Client, session: str, seq: int) -> int | None:
    """How many turns the session had begun by event `seq`. It reads all the events up to there."""
    return client.session_at(session, seq).turns if seq else 0
