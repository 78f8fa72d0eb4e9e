"""Reads and purges the audit ledger, after recovering the rows that it missed."""

import itertools
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta

from nucleic.approvals.ledger import files as ledger_files
from nucleic.approvals.ledger import recovery as ledger_recovery
from nucleic.approvals.ledger.files import LOCK_WAIT_S, OnFault, explained
from nucleic.approvals.ledger.results import AuditDay, AuditPurge, AuditRow
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.days import bad_date, parse_day
from nucleic.operations.sessions import lookup
from nucleic.store.home import Home

Day = str | date


def rows(
    caller: Caller, since: Day | None, until: Day | None, session: str | None, partial: bool
) -> Iterator[AuditRow]:
    first = date.min if since is None else parse_day(since, "--since", UTC)
    last = date.max if until is None else parse_day(until, "--until", UTC)
    if first > last:
        raise bad_date(f"--since {first} is after --until {last}.", "swap them")

    def on_fault(fault: NucleicError) -> None:
        if not partial:
            fix: str = Advice(fault.fix, "; or add --partial to read the rest")
            raise NucleicError(fault.code, fault.message, fix)
        caller.notify(f"Rows may be missing. {fault.message}")

    session_id = None if session is None else _session_id(caller, session)
    _recover(caller.home, session_id, on_fault)
    return _read(caller.home, first.isoformat(), last.isoformat(), session_id, on_fault)


def summary(in_order: Iterable[AuditRow]) -> list[AuditDay]:
    by_day = itertools.groupby(in_order, lambda row: row.day)
    return [_summed(day, list(its_rows)) for day, its_rows in by_day]


def purge(caller: Caller, before: Day) -> AuditPurge:
    day, today = parse_day(before, "--before", UTC), datetime.now(UTC).date()
    if day > (tomorrow := today + timedelta(days=1)):
        raise bad_date(
            f"--before {day} is in the future: today is {today} in UTC. Nothing was removed.",
            Advice("to remove every row: ", NextCommand("audit", "purge", "--before", tomorrow)),
        )
    caller.home.create()
    # Recover missed rows only so that the purge counts them. If one is recovered later, the purge's
    # cut-off date still hides it.
    _recover(caller.home, None, lambda _fault: None)
    return ledger_files.purge(caller.home, day.isoformat())


def _recover(home: Home, session_id: str | None, on_fault: OnFault) -> None:
    wait_s, said = LOCK_WAIT_S, set()
    for folder in home.session_folders() if session_id is None else [home.session(session_id)]:
        try:
            ledger_recovery.catch_up(home, folder, wait_s)
        except NucleicError as fault:
            wait_s = 0  # Do not wait for the same stuck lock again for every session.
            if fault.message not in said:
                said.add(fault.message)
                on_fault(fault)


def _read(
    home: Home, first: str, last: str, session_id: str | None, on_fault: OnFault
) -> Iterator[AuditRow]:
    """Yields the ledger's rows in order, holding one day in memory at a time."""
    with explained(home, "read"):
        mark = ""
        try:
            mark = ledger_files.purged_before(home)
        except NucleicError as fault:
            on_fault(fault)
        for day in (day for day in ledger_files.days(home) if first <= day <= last):
            paths = ledger_files.files_of(home, day, session_id)
            found = (row for path in paths for row in ledger_files.read(path, on_fault))
            # An interrupted purge may have left older rows.
            kept = (row for row in found if row.time >= mark)
            yield from sorted(kept, key=lambda row: (row.time, row.session, row.seq))


def _session_id(caller: Caller, reference: str) -> str:
    """Resolves a name or an id. A session whose folder is gone can be found only by its id."""
    try:
        return lookup.folder_of(caller, reference).id
    except NucleicError as error:
        if error.code != "unknown_session":
            raise
        home = caller.home
        with explained(home, "read"):
            if any(ledger_files.files_of(home, day, reference) for day in ledger_files.days(home)):
                return reference
        fix: str = Advice(error.fix, "; for a removed session, give its id")
        raise NucleicError(error.code, error.message, fix) from None


def _summed(day: str, its_rows: list[AuditRow]) -> AuditDay:
    decisions = Counter(row.decision for row in its_rows)
    waits = [r.latency_ms for r in its_rows if _is_person(r.by) and r.latency_ms is not None]
    return AuditDay(
        day=day,
        decisions=len(its_rows),
        sessions=len({row.session for row in its_rows}),
        allowed=decisions["allow"],
        denied=decisions["deny"],
        abandoned=decisions["abandoned"],
        by=dict(Counter(r.by.partition(":")[0] for r in its_rows if r.decision != "abandoned")),
        risks=dict(Counter(row.risk or "unknown" for row in its_rows)),
        median_wait_ms=round(statistics.median(waits)) if waits else None,
    )


def _is_person(by: str) -> bool:
    return by == "user" or by.startswith("device:")
