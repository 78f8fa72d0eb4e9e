"""What every event that a parser makes must survive."""

from dataclasses import replace

from nucleic.core.session import briefs, fold
from nucleic.core.session.state import Introduction
from nucleic.core.transcript.records import decode, stamp, stored_form
from tests.support.sample_events import started

_TIME = "2026-01-01T00:00:00.000000Z"


def check_can_be_stored(events):
    """The events are written as rows, read back, folded and told to another agent."""
    records = []
    for seq, event in enumerate([started(), *events], 1):
        [line] = stored_form(stamp("s1", seq, _TIME, event), None).split(b"\n")[:-1]
        records.append(decode(line))
        assert type(records[-1].event) is type(event)
    state = fold.fold(fold.begin(records[0]), records)
    briefs.brief(replace(state, introduction=Introduction("handoff")), records, "")
