"""The audit ledger as a table, as CSV and as JSON."""

import csv
import dataclasses
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence

from nucleic.api import AuditDay, AuditPurge, AuditRow
from nucleic.cli.output.screen import Screen
from nucleic.cli.views.table import Column, table
from nucleic.core.text.display import counted

_DECIDERS = {
    "user": "BY YOU",
    "device": "BY DEVICE",
    "mode": "BY MODE",
    "rule": "BY RULE",
    "on-ask": "BY ON-ASK",
}
# What a spreadsheet would run as a formula, or round as a number: an id can be `234e56`.
_NOT_TAKEN_AS_TEXT = re.compile(r"\s*[=+\-@＝＋－＠]|\d+([eE]\d+)?$")


def summary(screen: Screen, days: Sequence[AuditDay]) -> str:
    def counts(title: str, values: Iterable[int], drop_order: int | None = None) -> Column:
        return Column(title, [str(value) for value in values], right=True, drop_order=drop_order)

    deciders = [
        counts(title, (day.by.get(decider, 0) for day in days), 3)
        for decider, title in _DECIDERS.items()
        if any(decider in day.by for day in days)
    ]
    waits = ["" if d.median_wait_ms is None else f"{d.median_wait_ms / 1000:.1f}s" for d in days]
    columns = [
        Column("DAY (UTC)", [day.day for day in days]),
        counts("SESSIONS", (day.sessions for day in days), 1),
        counts("ALLOWED", (day.allowed for day in days)),
        counts("DENIED", (day.denied for day in days)),
        counts("ABANDONED", (day.abandoned for day in days)),
        *deciders,
        Column("MEDIAN WAIT", waits, right=True, drop_order=2),
    ]
    return table(screen, columns)


def purged(purge: AuditPurge) -> str:
    if not purge.days:
        return f"Removed nothing: the ledger has no day before {purge.before} (UTC)."
    span = " to ".join(dict.fromkeys((purge.days[0], purge.days[-1])))
    rows, sessions = counted(purge.rows, "row"), counted(purge.sessions, "session")
    return f"Removed {rows} of {sessions}, from {span} (UTC)."


def as_json(rows: Iterable[AuditRow]) -> Iterator[str]:
    """Yields one JSON array in pieces, with a row on each line."""
    lead = "["
    for row in rows:
        yield f"{lead}\n{json.dumps(row.to_dict())}"
        lead = ","
    yield "[]\n" if lead == "[" else "\n]\n"


def as_csv(rows: Iterable[AuditRow]) -> Iterator[str]:
    yield _csv_line(field.name for field in dataclasses.fields(AuditRow))
    for row in rows:
        yield _csv_line(map(_cell, row.to_dict().values()))


def _csv_line(cells: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return json.dumps(value)
    if not isinstance(value, str):
        return value
    # Only an edited ledger holds such characters. Some locales split cells at a semicolon.
    text = "".join(char if char.isprintable() and char != ";" else "?" for char in value)
    return f"'{text}" if _NOT_TAKEN_AS_TEXT.match(text) else text
