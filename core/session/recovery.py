"""Builds the events that close what a dead agent left open, and the prompts for its successor."""

from collections.abc import Iterable, Sequence

from nucleic.core.limits import PROMPT_BYTES_MAX
from nucleic.core.session.fold import CUT_OFF_BY
from nucleic.core.session.state import State
from nucleic.core.text.display import counted, cut
from nucleic.core.transcript import events as e

SUMMARY_CHARS_MAX = 20_000
_SUMMARY_ENTRY_CHARS_MAX = 2_000


def closing_events(
    state: State,
    reason: str,
    *,
    continues: bool = False,
    exited: e.AgentExited | None = None,
) -> list[e.Event]:
    """Returns events that abandon every request and end the open turn. They never allow a call."""
    events: list[e.Event] = [
        e.ApprovalResolved(id=request.id, decision="abandoned", by=reason)
        for request in state.pending
    ]
    if state.turn is not None:
        prompts = state.turn.prompts
        events.append(
            e.TurnFinished(
                outcome="interrupted", reason=reason, prompts=prompts, continues=continues
            )
        )
    if state.background:
        tasks = counted(state.background, "background task was", "background tasks were")
        text = f"{tasks} cut off, because {reason}."
        events.append(e.Notice(code="background_lost", text=text, level="warning"))
    if exited is not None or state.agent_pid is not None:
        events.append(exited or e.AgentExited())
    return events


def departure_events(state: State, left: e.WorkerLeft) -> list[e.Event]:
    """Returns the events for a stop or a reboot, after which the session waits for the user."""
    return [*closing_events(state, CUT_OFF_BY[left.reason]), left]


def arrival_events(state: State, started: e.WorkerStarted, *, continues: bool) -> list[e.Event]:
    """Returns the events that a new worker records first."""
    if state.boot_id != started.boot_id:
        return [*departure_events(state, e.WorkerLeft(reason="reboot")), started]
    if state.worker_pid is None:
        return [started]
    notice = e.Notice(
        code="worker_restarted", text="The worker died and was restarted.", level="warning"
    )
    return [started, notice, *closing_events(state, "the worker died", continues=continues)]


def continuation(asked: Sequence[str], *, after_handoff: bool = False) -> str:
    """Writes the prompt that continues a turn which was cut off.

    The original prompt is never sent again, because the agent may already have acted on it.
    """
    whose, who = ("The other agent's", "It") if after_handoff else ("Your", "You")
    if not asked:
        return f"{whose} last turn was cut off. Check the state of the worktree, then go on."
    opening = f"{whose} last turn was cut off before it finished. {who} had been asked:"
    closing = (
        "Part of that may already be done, and a tool call may or may not have run. "
        "Check the state of the worktree first, then go on from there."
    )
    quotes = "\n\n".join(map(quoted, asked)).encode()
    room = PROMPT_BYTES_MAX - len(opening) - len(closing) - 100
    if len(quotes) > room:
        quotes = quotes[:room] + b" [cut]"
    return f"{opening}\n\n{quotes.decode(errors='ignore')}\n\n{closing}"


def rewind_note(rewound: e.Rewound) -> str:
    if rewound.turn is None:
        change = "undid a rewind of the worktree's files"
    else:
        when = f"after turn {rewound.turn}" if rewound.turn else "before your first turn"
        change = f"put the worktree's files back as they were {when}"
    return (
        f"Note: the user {change}. Commits and ignored files were not changed. "
        "Read a file again before you rely on what you remember of it."
    )


def update_note(updated: e.BaseUpdated) -> str:
    return (
        f"Note: the user brought {counted(updated.commits, 'new commit')} of {updated.target} "
        "into your branch. Read a file again before you rely on what you remember of it."
    )


def summary(history: Iterable[e.Event]) -> str:
    """Summarises a lost conversation for a new one, with its first prompt and latest exchanges."""
    entries = [entry for event in history if (entry := _summary_entry(event))]
    while sum(map(len, entries)) > SUMMARY_CHARS_MAX:
        del entries[1]
    opening = (
        "Your earlier conversation about this task was lost. The worktree still holds its work. "
        "This is part of what was said:"
    )
    return "\n\n".join([opening, *entries, "The next message follows."])


def _summary_entry(event: e.Event) -> str | None:
    match event:
        case e.PromptQueued(origin="user"):
            return "The user:\n" + quoted(cut(event.text, _SUMMARY_ENTRY_CHARS_MAX))
        case e.Message(subagent=None):
            return "You:\n" + quoted(cut(event.text, _SUMMARY_ENTRY_CHARS_MAX))
        case _:
            return None


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())
