"""The text that goes to the agent for a queued prompt."""

from nucleic.core.limits import PROMPT_BYTES_MAX
from nucleic.core.session import recovery
from nucleic.core.session.state import QueuedPrompt
from nucleic.core.transcript import events as e
from nucleic.workers.logic.ports import TranscriptPort

_SUMMARY_ROWS_MAX = 20_000


def prompt_text(journal: TranscriptPort, seq: int) -> str:
    event = journal.event_at(seq)
    assert isinstance(event, e.PromptQueued)
    return event.text


def continuation(journal: TranscriptPort) -> e.PromptQueued:
    asked = [prompt_text(journal, seq) for seq in journal.state.unfinished or ()]
    return e.PromptQueued(text=recovery.continuation(asked), origin="recovery")


def opening(journal: TranscriptPort, prompt: QueuedPrompt) -> tuple[e.TurnStarted, str]:
    """Returns the event and the text that start a turn.

    A summary of a lost conversation, or a note about a rewind, goes before the prompt.
    """
    state, text = journal.state, prompt_text(journal, prompt.seq)
    notes = [_summary(journal)] if state.summary_due else []
    notes += [recovery.rewind_note(state.untold_rewind)] if state.untold_rewind else []
    with_notes = "\n\n".join([*notes, text])
    # A slash command works only at the very start, so the notes wait for the next prompt.
    if text.startswith("/") or len(with_notes.encode()) > PROMPT_BYTES_MAX:
        return e.TurnStarted(prompt=prompt.seq), text
    is_rewound = state.untold_rewind is not None
    mark = e.TurnStarted(prompt=prompt.seq, with_summary=state.summary_due, with_rewind=is_rewound)
    return mark, with_notes


def _summary(journal: TranscriptPort) -> str:
    state = journal.state
    assert state.first_prompt is not None
    unsent = {prompt.seq for prompt in state.queue}
    recent = journal.events_after(max(state.first_prompt.seq, state.seq - _SUMMARY_ROWS_MAX))
    first = e.PromptQueued(text=state.first_prompt.text)
    return recovery.summary([first, *(row.event for row in recent if row.seq not in unsent)])
