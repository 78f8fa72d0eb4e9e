"""What goes to the agent for a queued prompt."""

import re
from collections.abc import Sequence

from nucleic.adapters.base import Part
from nucleic.core import attachments
from nucleic.core.limits import ATTACHMENTS_MAX, PROMPT_BYTES_MAX
from nucleic.core.session import briefs, recovery
from nucleic.core.session.state import QueuedPrompt
from nucleic.core.transcript import events as e
from nucleic.core.transcript.values import Attachment
from nucleic.workers.logic.ports import TranscriptPort

_SUMMARY_ROWS_MAX = 20_000
_SLASH_COMMAND = re.compile(r"/[\w:-]+(\s|$)")


def continuation(journal: TranscriptPort) -> e.PromptQueued:
    state = journal.state
    asked = [_prompt(journal, seq) for seq in state.unfinished or ()]
    is_new_agent = state.introduction is not None and state.introduction.reason == "handoff"
    text = recovery.continuation([each.text for each in asked], after_handoff=is_new_agent)
    # The agent may never have got the attachments, and it cannot find them in the worktree.
    attached = tuple(dict.fromkeys(file for each in asked for file in each.attachments))
    return e.PromptQueued(text=text, origin="recovery", attachments=attached[-ATTACHMENTS_MAX:])


def steer(journal: TranscriptPort, seq: int) -> tuple[e.TurnSteered, str, Sequence[Part]]:
    prompt = _prompt(journal, seq)
    return e.TurnSteered(prompt=seq), prompt.text, _parts(journal, prompt.attachments)


def opening(
    journal: TranscriptPort, queued: QueuedPrompt
) -> tuple[e.TurnStarted, str, Sequence[Part]]:
    """Returns the event that starts a turn, the prompt's text, and what goes along with that.

    A summary of a lost conversation, and notes about changes to the files, go before the prompt.
    """
    state, prompt = journal.state, _prompt(journal, queued.seq)
    attached, introduction = _parts(journal, prompt.attachments), _introduction(journal, prompt)
    notes = [_summary(journal)] if state.summary_due else []
    notes += [recovery.rewind_note(state.untold_rewind)] if state.untold_rewind else []
    notes += [recovery.update_note(state.untold_update)] if state.untold_update else []
    text, parts = "\n\n".join([*notes, prompt.text]), [*introduction, *attached]
    size = len(text.encode()) + sum(len(part.data) for part in parts if part.kind == "text")
    without_notes = e.TurnStarted(prompt=queued.seq, turn=state.turns + 1)
    if size > PROMPT_BYTES_MAX:
        return without_notes, prompt.text, attached
    if _SLASH_COMMAND.match(prompt.text):
        # A command works only at the very start, so the notes wait for the next prompt. The
        # introduction goes now and again then, since only some commands pass it to the model.
        return without_notes, prompt.text, parts
    mark = e.TurnStarted(
        prompt=queued.seq,
        turn=state.turns + 1,
        with_summary=state.summary_due,
        with_rewind=state.untold_rewind is not None,
        with_update=state.untold_update is not None,
        with_introduction=bool(introduction),
    )
    return mark, text, parts


def _prompt(journal: TranscriptPort, seq: int) -> e.PromptQueued:
    event = journal.event_at(seq)
    assert isinstance(event, e.PromptQueued)
    return event


def _parts(journal: TranscriptPort, files: Sequence[Attachment]) -> list[Part]:
    parts = []
    for each in files:
        data = journal.attachment(each.sha256)
        if each.kind == "text":
            data = attachments.as_text(each, data).encode()
        parts.append(Part(each.kind, data, each.name, each.media_type))
    return parts


def _introduction(journal: TranscriptPort, prompt: e.PromptQueued) -> list[Part]:
    state, texts, files = journal.state, [], []
    if state.introduction is None:
        return []
    if state.introduction.brief is not None:
        written = journal.event_at(state.introduction.brief)
        assert isinstance(written, e.BriefWritten)
        texts.append(written.text)
        files = [each for each in written.attachments if each not in prompt.attachments]
    if state.inherited is not None:
        texts.insert(0, briefs.new_folder_note(state))
    return [Part("text", "\n\n".join(texts).encode()), *_parts(journal, files)]


def _summary(journal: TranscriptPort) -> str:
    state = journal.state
    assert state.first_prompt is not None
    unsent = {prompt.seq for prompt in state.queue}
    recent = journal.events_after(max(state.first_prompt.seq, state.seq - _SUMMARY_ROWS_MAX))
    for row in recent:
        if isinstance(row.event, e.PromptsCancelled):
            unsent.update(row.event.prompts)
    first = e.PromptQueued(text=state.first_prompt.text)
    return recovery.summary([first, *(row.event for row in recent if row.seq not in unsent)])
