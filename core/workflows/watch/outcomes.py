"""Reads from a session's events whether the work for a fix may be pushed. It does no I/O."""

from collections.abc import Iterable
from typing import Literal

from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record

Outcome = Literal["finished", "withdrawn", "unfinished", "steered", "not_passed"]


def of_fix(records: Iterable[Record], command_id: str, loop: str | None) -> Outcome:
    """`records` run from the planning of the fix to a moment at which the session is idle.

    `loop` is the id of the workflow that judges the session's work, if one does.
    """
    prompt = None
    has_started = is_completed = is_steered = has_passed = False
    for record in records:
        match event := record.event:
            case e.PromptQueued() if event.command_id == command_id:
                prompt = record.seq
            case e.PromptQueued(origin="user"):
                is_steered |= not (loop and (event.command_id or "").startswith(f"{loop}/"))
            case e.ExternalOpened() | e.Rewound():
                is_steered = True
            case e.TurnStarted():
                has_started |= prompt is not None and event.prompt == prompt
                is_completed = has_passed = False
            case e.TurnFinished():
                is_completed = event.outcome == "completed"
            case e.LoopEnded():
                has_passed = event.outcome == "passed"
    if not has_started:
        return "withdrawn"
    if is_steered:
        return "steered"
    if not is_completed:
        return "unfinished"
    return "not_passed" if loop and not has_passed else "finished"
