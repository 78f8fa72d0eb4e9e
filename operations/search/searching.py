"""Searches all sessions. It needs no service, and must start quickly."""

import os
import sqlite3
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from pathlib import Path

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.text.display import counted
from nucleic.operations.caller import Caller
from nucleic.operations.days import parse_day
from nucleic.operations.search.ranking import best_first
from nucleic.operations.search.results import SearchHit
from nucleic.operations.search.snippets import snippet_of
from nucleic.operations.search.terms import Term, bad_search, terms_of
from nucleic.store.search import queries
from nucleic.store.search.catching_up import up_to_date
from nucleic.store.search.database import Busy, Damaged
from nucleic.store.search.queries import Filters, Found

HITS_MAX = 1_000  # This is also how many of the newest matches are ranked.
PATIENCE_S = 30.0
_SENTENCE_REACH = 20  # How many times further back than those matches a sentence is looked for.


def search(
    caller: Caller,
    text: str,
    repo: str | os.PathLike[str] | None,
    since: str | date | None,
    agent: str | None,
    limit: int,
) -> list[SearchHit]:
    terms, home = terms_of(text), caller.home
    if not 1 <= limit <= HITS_MAX:
        raise bad_search(
            f"A search cannot give {limit} hits.", f"ask for a number from 1 to {HITS_MAX:,}"
        )
    first_time = "" if since is None else _start_of(parse_day(since, "--since", None))
    folder = None if repo is None else _resolved(repo)
    if not os.path.lexists(home.sessions) and not os.path.lexists(home.search_index):
        return []

    def tell(sessions: int) -> None:
        caller.notify(
            f"Indexing {counted(sessions, 'more session')}. Later searches will be quick."
        )

    def attempt() -> list[SearchHit]:
        with up_to_date(home, PATIENCE_S, tell) as database:
            repos = None if folder is None else queries.repositories_at(database, folder)
            matches = _matches(database, terms, Filters(repos, agent, first_time))
            return [_hit(database, found, terms) for found in best_first(matches, terms)[:limit]]

    try:
        try:
            return attempt()
        except Damaged:
            return attempt()  # The damaged index has been deleted, so this builds a new one.
    except Busy:
        raise NucleicError(
            "search_busy",
            f"Another process has locked the search index, {home.search_index}, and does no work.",
            "resume or end any search that you have suspended, and try again",
            Exit.HALTED,
        ) from None
    except (Damaged, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error.__cause__
        raise NucleicError(
            "search_failed",
            f"The search index, {home.search_index}, cannot be brought up to date: {cause}.",
            "check that its disk has room and that you can write there; deleting it loses nothing",
            Exit.HALTED,
        ) from None


def _matches(database: sqlite3.Connection, terms: Sequence[Term], filters: Filters) -> set[Found]:
    found = queries.newest_matches(database, [term.words for term in terms], filters, HITS_MAX)
    if len(found) == HITS_MAX and len(terms) > 1:
        # Newer texts that have the words in another order must not hide the sentence itself. The
        # commoner the words are, the more each shard costs, and the fewer shards are searched.
        in_a_row = [word for term in terms for word in term.words]
        reach = _SENTENCE_REACH * (found[0].shard - found[-1].shard + 1)
        further = filters._replace(first_shard=found[0].shard - reach)
        found += queries.newest_matches(database, [in_a_row], further, HITS_MAX)
    return set(found)


def _hit(database: sqlite3.Connection, found: Found, terms: Sequence[Term]) -> SearchHit:
    datetime.fromisoformat(found.time)  # If this fails, the index is damaged and is rebuilt.
    session = queries.facts_of(database, found.session)
    snippet, matches = snippet_of(queries.text_of(database, found), terms)
    return SearchHit(
        session=found.session,
        name=session.name,
        seq=found.seq,
        time=found.time,
        kind=found.kind,
        snippet=snippet,
        matches=matches,
        tool=found.tool,
        agent=session.agent,
        repo=session.repo,
        archived=session.is_archived,
    )


def _resolved(repo: str | os.PathLike[str]) -> Path:
    try:
        return Path(repo).expanduser().resolve()
    except (OSError, RuntimeError, ValueError):
        raise bad_search(
            f"{str(repo)[:100]!r} is not a usable path.", "give the folder of a repository"
        ) from None


def _start_of(day: date) -> str:
    """The day's local midnight, in a form that sorts with the times of a transcript."""
    day = min(max(day, date(1971, 1, 1)), date(9998, 1, 1))  # Beyond these, conversion can fail.
    return f"{datetime.combine(day, time()).astimezone(UTC):%Y-%m-%dT%H:%M:%S}"
