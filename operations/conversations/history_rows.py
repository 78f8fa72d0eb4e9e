"""Builds the rows with which a forked or imported session begins.

They are ordinary rows, so that every view, and `search`, shows them as it shows any conversation.
"""

from collections.abc import Iterable, Sequence

from nucleic.adapters.history import NativeTurn
from nucleic.core.limits import KIB
from nucleic.core.session import briefs
from nucleic.core.text.display import cut
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record

_IMPORTED_OUTPUT_CHARS_MAX = 16 * KIB
_FIRST_SEQ = 2  # The rows follow `session_started`.
_COPIED = (e.Message, e.Reasoning, e.ToolStarted, e.ToolFinished, e.Rewound, e.BaseUpdated)


def imported(turns: Sequence[NativeTurn]) -> list[e.Event]:
    rows: list[e.Event] = []
    for number, turn in enumerate(turns, 1):
        prompts = (_FIRST_SEQ + len(rows),) if turn.prompt else ()
        rows += [e.PromptQueued(text=turn.prompt)] if turn.prompt else []
        rows.append(e.TurnStarted(prompt=next(iter(prompts), None), turn=number, inherited=True))
        rows += map(_shortened, turn.events)
        rows.append(e.TurnFinished(outcome=turn.outcome, prompts=prompts))
    return rows


def copied(records: Iterable[Record]) -> list[e.Event]:
    """Copies a session's conversation, without the prompts that its agent was never given."""
    rows: list[e.Event] = []
    queued: dict[int | None, e.PromptQueued] = {}
    moved: dict[int | None, int] = {}  # Maps each prompt's old `seq` to its new one.
    requests: dict[str, e.ApprovalRequested] = {}
    turn = 0
    for record in records:
        match event := record.event:
            case e.PromptQueued():
                own = {"command_id": None, "delivery": "queue"}
                queued[record.seq] = event.model_copy(update=own)
            case e.TurnStarted() | e.TurnSteered():
                if event.prompt in queued:
                    moved[event.prompt] = _FIRST_SEQ + len(rows)
                    rows.append(queued.pop(event.prompt))
                update: dict[str, object] = {"prompt": moved.get(event.prompt)}
                if isinstance(event, e.TurnStarted):
                    turn = event.turn or turn + 1
                    update |= {"turn": turn, "inherited": True}
                rows.append(event.model_copy(update=update))
            case e.ApprovalRequested(automatic=False):
                requests[event.id] = event
            case e.ApprovalResolved() if event.id in requests:
                # A copied request would count as the fork's own, in the audit ledger too.
                said = briefs.decision(requests.pop(event.id), event)
                rows += [e.Notice(code=briefs.DECISION_NOTICE, text=said)] if said else []
            case e.Notice(code=briefs.DECISION_NOTICE):
                rows.append(event)
            case e.ExternalOpened():
                turn += 1
            case e.TurnFinished():
                prompts = tuple(moved[seq] for seq in event.prompts if seq in moved)
                rows.append(event.model_copy(update={"prompts": prompts, "diagnostics": {}}))
            case _ if isinstance(event, _COPIED):
                rows.append(event)
    return rows


def _shortened(event: e.Event) -> e.Event:
    if isinstance(event, e.ToolFinished):
        return event.model_copy(update={"output": cut(event.output, _IMPORTED_OUTPUT_CHARS_MAX)})
    return event
