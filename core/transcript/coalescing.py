"""Merges text deltas into fewer events, without losing text, for a slow link or reader."""

from collections.abc import Iterable
from itertools import groupby

from nucleic.core.transcript.events import TextDelta
from nucleic.core.transcript.records import Record, stamp


def coalesce(records: Iterable[Record]) -> list[Record]:
    """Joins each run of one speaker's text deltas. The result has the last one's seq and time."""
    joined: list[Record] = []
    for speaker, group in groupby(records, _speaker):
        run = list(group)
        if speaker is None or len(run) == 1:
            joined += run
        else:
            text = "".join(each.event.text for each in run if isinstance(each.event, TextDelta))
            last = run[-1]
            event = last.event.model_copy(update={"text": text})
            joined.append(stamp(last.session, last.seq, last.time, event))
    return joined


def _speaker(record: Record) -> tuple[str | None] | None:
    return (record.event.subagent,) if isinstance(record.event, TextDelta) else None
