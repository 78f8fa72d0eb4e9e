"""Parses a date that the user typed."""

import contextlib
import re
from datetime import date, datetime, tzinfo

from nucleic.core.errors import Exit, NucleicError

_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_LOCAL_DAY = re.compile(r"[0-9]{1,2}[-/.][0-9]{1,2}([-/.][0-9]{2,4})?")


def parse_day(given: str | date, option: str, zone: tzinfo | None) -> date:
    """Parses YYYY-MM-DD. `zone` is the caller's time zone for days, or None for local time."""
    text = str(given).strip()
    if _ISO_DAY.fullmatch(text):
        with contextlib.suppress(ValueError):
            return date.fromisoformat(text)
        why = "the calendar has no such day"
    elif _LOCAL_DAY.fullmatch(text):
        why = "the order of day, month and year is ambiguous"
    elif _ISO_DAY.match(text):
        why = "it takes a whole day, with no time or zone"
    else:
        why = "it is not in the form YYYY-MM-DD"
    raise bad_date(
        f"{text[:100]!r} cannot be used for {option}: {why}.",
        f"give a day in {zone or 'local time'} as YYYY-MM-DD; today is {datetime.now(zone).date()}",
    )


def bad_date(message: str, fix: str) -> NucleicError:
    return NucleicError("bad_date", message, fix, Exit.USAGE)
