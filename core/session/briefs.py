"""Writes what an agent is told when it takes over a conversation that it did not hold here."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from nucleic.core.limits import ATTACHMENTS_BYTES_MAX, ATTACHMENTS_MAX
from nucleic.core.session.recovery import quoted
from nucleic.core.session.state import State
from nucleic.core.text.display import cut
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record
from nucleic.core.transcript.values import Attachment

PROMPT_CHARS_MAX = 20_000
REPLY_CHARS_MAX = 4_000
EXCHANGES_CHARS_MAX = 40_000
DIFF_CHARS_MAX = 30_000
TEXT_FILES_BYTES_MAX = 200_000
_LAST_STEPS_MAX = 20

DECISION_NOTICE = "earlier_decision"  # It stands for a decision in the history of a fork.

_OPENINGS = {
    "handoff": "You are taking over this task from another agent.",
    "fork": "You are going on with a task from a copy of an earlier session.",
    "import": "You are going on with a conversation that the user began elsewhere.",
}


@dataclass
class _Turn:
    prompts: list[str] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    reply: str | None = None
    steps: dict[str, str] = field(default_factory=dict)  # The tool calls, by their ids.
    ending: e.TurnFinished | None = None


def brief(state: State, records: Iterable[Record], diff: str) -> e.BriefWritten:
    """Returns the task, the later instructions, what was last being done, and the diff.

    All earlier text is quoted, so that the agent can tell it from the brief's own words.
    """
    assert state.introduction is not None
    turns = _turns(records)
    files = list(dict.fromkeys(each for turn in turns for each in turn.attachments))
    kept = _that_fit(files)
    left_out = ", ".join(each.name for each in files if each not in kept)
    parts = [
        f"{_OPENINGS[state.introduction.reason]} You do not have its conversation, so here is a "
        "brief. The work so far is in your working folder.",
        *_conversation(turns),
        *(_last_turn(turns[-1]) if turns else ()),
        "The changes so far:\n" + quoted(cut(diff, DIFF_CHARS_MAX)) if diff else "",
        f"There was no room to pass on these attachments: {left_out}" if left_out else "",
        "That is the end of the brief. The next message follows.",
    ]
    return e.BriefWritten(text="\n\n".join(filter(None, parts)), attachments=tuple(kept))


def new_folder_note(state: State) -> str:
    """The agent remembers the paths of the old folder, and would otherwise go on using them."""
    assert state.inherited is not None
    return (
        f"Note: this conversation was held in {state.inherited.folder}. It now goes on in "
        f"{state.setup.place.worktree}, which has a copy of those files. Work only there, and "
        "leave the old folder alone."
    )


def _turns(records: Iterable[Record]) -> list[_Turn]:
    queued: dict[int | None, e.PromptQueued] = {}
    requests: dict[str, e.ApprovalRequested] = {}
    turns = [_Turn()]
    for record in records:
        turns += [_Turn()] if isinstance(record.event, e.TurnStarted) else []
        turn = turns[-1]
        match event := record.event:
            case e.PromptQueued(origin="user"):
                queued[record.seq] = event
            case e.TurnStarted() | e.TurnSteered() if event.prompt in queued:
                prompt = queued.pop(event.prompt)
                names = "".join(f"\n[attached: {each.name}]" for each in prompt.attachments)
                turn.prompts.append(prompt.text + names)
                turn.attachments += prompt.attachments
            case e.ApprovalRequested(automatic=False):
                requests[event.id] = event
            case e.ApprovalResolved() if event.id in requests:
                turn.prompts += filter(None, [decision(requests.pop(event.id), event)])
            case e.Notice() if event.code == DECISION_NOTICE:
                turn.prompts.append(event.text)
            case e.Message(subagent=None):
                turn.reply = event.text
            case e.ToolStarted(subagent=None):
                turn.steps[event.tool_id] = f"{event.tool}: {cut(event.summary, 300)}"
            case e.ToolFinished() if event.status != "ok" and event.tool_id in turn.steps:
                turn.steps[event.tool_id] += f" ({event.status})"
            case e.TurnFinished():
                turn.ending = event
    return turns[1:]


def decision(request: e.ApprovalRequested, answer: e.ApprovalResolved) -> str | None:
    """Words a decision that tells what the user wants. A plain approval of a tool call does not."""
    if answer.decision == "deny" and request.approval_kind == "network":
        return f"The user refused a connection to {request.summary}."
    if answer.decision == "deny":
        return f"The user refused this: {request.summary}\n{answer.message or ''}".strip()
    if answer.decision == "allow" and request.plan:
        return f"The user approved this plan:\n{request.plan}"
    pairs = zip(request.questions, answer.answers, strict=False)
    return "\n".join(f'To "{asked.text}" the user answered: {said}' for asked, said in pairs)


def _that_fit(files: list[Attachment]) -> list[Attachment]:
    """Chooses the earliest attachments that fit in one prompt, as those belong to the task."""
    kept: list[Attachment] = []
    for file in files:
        more = [*kept, file]
        text_bytes = sum(each.size for each in more if each.kind == "text")
        is_small = sum(each.size for each in more) <= ATTACHMENTS_BYTES_MAX
        if len(more) <= ATTACHMENTS_MAX and is_small and text_bytes <= TEXT_FILES_BYTES_MAX:
            kept = more
    return kept


def _conversation(turns: list[_Turn]) -> list[str]:
    """Keeps the task and the latest instructions. Replies go first when there is too much."""
    said = [
        (is_reply, text)
        for turn in turns
        for is_reply, text in (*((False, p) for p in turn.prompts), (True, turn.reply))
        if text
    ]
    first = next((index for index, (is_reply, _) in enumerate(said) if not is_reply), None)
    task = (
        [] if first is None else ["The task:\n" + quoted(cut(said.pop(first)[1], PROMPT_CHARS_MAX))]
    )
    kept, room = {}, EXCHANGES_CHARS_MAX
    last = len(said) - 1
    for index in sorted(range(len(said)), key=lambda i: (said[i][0] and i != last, -i)):
        is_reply, text = said[index]
        who = "The agent replied" if is_reply else "A later instruction from the user"
        entry = f"{who}:\n{quoted(cut(text, REPLY_CHARS_MAX if is_reply else PROMPT_CHARS_MAX))}"
        if (room := room - len(entry)) < 0:
            break
        kept[index] = entry
    missing = [f"({len(said) - len(kept)} earlier messages are left out.)"] * (
        len(kept) < len(said)
    )
    return [*task, *missing, *(kept[index] for index in sorted(kept))]


def _last_turn(turn: _Turn) -> list[str]:
    steps = "\n".join(list(turn.steps.values())[-_LAST_STEPS_MAX:])
    parts = [f"What was last being done:\n{quoted(steps)}"] if steps else []
    if turn.ending is not None and turn.ending.outcome != "completed":
        parts.append(f"The last turn did not finish. It ended as: {turn.ending.outcome}.")
    return parts
