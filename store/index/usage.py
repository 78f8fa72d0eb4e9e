"""Reads a day's spending through the index, and opens only the usage files that have changed.

The files remain the record, because they outlast a purge and workers of every release write them.
"""

import functools
from typing import NamedTuple

from nucleic.core.session.spending import Budget, Spent
from nucleic.store import usage
from nucleic.store.home import Home
from nucleic.store.index.database import Unavailable, reading, store_stamp, stored_stamp, writing
from nucleic.store.index.stamps import settled_stamp_of, stamp_of


class _Copy(NamedTuple):
    """The content of one usage file, and the stamp that the file had before it was read."""

    stamp: str | None
    content: bytes


def shares(home: Home, day: str) -> dict[str, usage.Share]:
    """What each session spent on that day, by its id."""
    try:
        copies, is_up_to_date = _indexed(home, day)
    except Unavailable:
        copies, is_up_to_date = {}, False
    if not is_up_to_date:
        copies = _refreshed(home, day, copies)
    parsed = ((session, usage.parse_share(copy.content)) for session, copy in copies.items())
    return {session: share for session, share in parsed if share is not None}


def spent_on(home: Home, day: str, *, but_for: str | None = None) -> Spent:
    counted = (share for session, share in shares(home, day).items() if session != but_for)
    return functools.reduce(Spent.plus, counted, Spent())


def update(home: Home) -> None:
    """Make the rows of every day match its files."""
    with reading(home) as database:
        stamps = dict(database.execute("SELECT source, stamp FROM stamps"))
    for day in usage.days(home):
        if stamps.get(_source(day)) != stamp_of(home.usage / day):
            _update_day(home, day)


class DailyUsage:
    """Tells a worker the day's budget, and how much of it the other sessions have spent."""

    def __init__(self, home: Home, session: str) -> None:
        self._home = home
        self._session = session

    def set_for(self, day: str) -> Budget:
        return usage.set_for(self._home, day)

    def spent_by_others(self, day: str) -> Spent:
        return spent_on(self._home, day, but_for=self._session)


def _update_day(home: Home, day: str) -> None:
    stamp = settled_stamp_of(home.usage / day)
    old, _ = _indexed(home, day)
    new = _refreshed(home, day, old)
    gone = [(day, session) for session in old.keys() - new.keys()]
    changed = [(day, session, *copy) for session, copy in new.items() if copy != old.get(session)]
    with writing(home) as database:
        database.executemany("DELETE FROM usage WHERE day = ? AND session = ?", gone)
        database.executemany("REPLACE INTO usage VALUES (?, ?, ?, ?)", changed)
        store_stamp(database, _source(day), stamp)


def _indexed(home: Home, day: str) -> tuple[dict[str, _Copy], bool]:
    """The day's rows by session id, and whether they are up to date."""
    stamp = stamp_of(home.usage / day)  # A file is saved by a rename, which changes its folder.
    query = "SELECT session, stamp, share FROM usage WHERE day = ?"
    with reading(home) as database:
        rows = database.execute(query, (day,)).fetchall()
        is_up_to_date = stored_stamp(database, _source(day)) == stamp
    return {row[0]: _Copy(*row[1:]) for row in rows}, is_up_to_date


def _refreshed(home: Home, day: str, known: dict[str, _Copy]) -> dict[str, _Copy]:
    copies = {}
    for session, path in usage.share_files(home, day).items():
        stamp = settled_stamp_of(path)
        if stamp is not None and session in known and known[session].stamp == stamp:
            copies[session] = known[session]
            continue
        try:
            with open(path, "rb", buffering=0) as file:
                copies[session] = _Copy(stamp, file.read())
        except OSError:
            continue
    return copies


def _source(day: str) -> str:
    return f"usage/{day}"
