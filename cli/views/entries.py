"""The text that each kind of event is shown as. `reply.py` renders the agent's replies."""

import re

from nucleic.cli.output.screen import Screen
from nucleic.cli.views import labels, watches
from nucleic.cli.views.loop_entries import LoopEvent, loop_entry
from nucleic.cli.views.widths import fit
from nucleic.core.limits import KIB, MIB
from nucleic.core.text.display import counted, revealed
from nucleic.core.transcript import events as e

Entry = tuple[str, str]  # Text, and its style.

_NOTICE_STYLES = {"info": "dim", "warning": "yellow", "error": "red"}
_CONFLICTS_NAMED_MAX = 5
# A notice may end with a setting for config.toml. It gets a line of its own, to be copied.
_CONFIG_LINE = re.compile(r'\s+(\w+ = \[".*"\])$')


def is_entry(event: e.Event) -> bool:
    return isinstance(event, e.Message) or _entry(event) is not None


def entry_text(screen: Screen, event: e.Event) -> str | None:
    """Returns an event's styled text, or None for an event that only `--json` shows."""
    entry = _entry(event)
    if entry is None:
        return None
    text, style = entry
    if isinstance(
        event,
        e.PromptQueued
        | e.MergeRefused
        | e.Checked
        | e.Reviewed
        | e.LoopEnded
        | e.PullRequestWatched
        | e.BaseUpdated
        | e.Notice
        | e.ScriptOutput
        | e.TurnFinished
        | e.SessionFailed,
    ):
        files = event.attachments if isinstance(event, e.PromptQueued) else ()
        attached = (screen.paint(f"  + {attachment_text(f.name, f.size)}", "dim") for f in files)
        return "\n".join([screen.paint(text.rstrip().replace("\n", "\n  "), style), *attached])
    indent = "  " if getattr(event, "subagent", None) else ""
    indent += "  " if isinstance(event, e.ToolFinished | e.ApprovalResolved) else ""
    return indent + screen.paint(fit(text, screen.width and screen.width - len(indent)), style)


def attachment_text(name: str, size: int) -> str:
    amount = f"{size / MIB:.1f} MiB" if size >= MIB else f"{size / KIB:.0f} KiB"
    return f"{fit(name, None)} ({amount if size >= KIB else counted(size, 'byte')})"


def _entry(event: e.Event) -> Entry | None:
    match event:
        case e.PromptQueued(origin="user"):
            how = "" if event.delivery == "queue" else f"({event.delivery}) "
            return f"› {how}{event.text}", "bold"
        case e.PromptQueued():
            return "· Asked the agent to go on where it was cut off.", "dim"
        case e.Message(subagent=str()):
            return f"· Subagent: {event.text}", "dim"
        case e.Reasoning() if event.text.strip():
            return f"· Thinking: {event.text}", "dim"
        case e.ToolStarted():
            return f"● {event.tool} {event.summary}", "cyan"
        case e.ToolFinished(status="failed"):
            code = "" if event.exit_code is None else f" with exit code {event.exit_code}"
            last_line = event.output.rstrip().rpartition("\n")[2]
            return f"✗ Failed{code}{last_line and ': '}{last_line}", "red"
        case e.ApprovalRequested(automatic=False, approval_kind="network"):
            return f"? Approval {event.id}: {labels.connection(revealed(event.summary))}", "yellow"
        case e.ApprovalRequested(automatic=False):
            return f"? Approval {event.id}: {revealed(event.summary[:1000])}", "yellow"
        case e.ApprovalResolved(decision="allow") if event.by.startswith("mode:"):
            return None  # The call's own line says enough.
        case e.SettingsChanged():
            changes = event.model_dump(exclude={"kind", "command_id"}, exclude_none=True)
            return "· Set " + ", ".join(
                f"{k.replace('_', '-')} to {v}" for k, v in changes.items()
            ), "dim"
        case e.ApprovalResolved():
            return _resolution(event)
        case e.TurnFinished() if event.outcome != "completed":
            return _bad_ending(event)
        case e.Notice():
            mark = "·" if event.level == "info" else "!"
            is_blocked = event.code == "sandbox_blocked"
            text = _CONFIG_LINE.sub(r"\n\1", event.text) if is_blocked else event.text
            return f"{mark} {text}", _NOTICE_STYLES[event.level]
        case e.SessionFailed():
            return f"✗ The session failed: {event.reason}", "red"
        case e.SetupStarted():
            return f"● Setup {event.command}", "cyan"
        case e.ScriptOutput() if event.text.strip():
            return "  " + event.text.strip("\n").replace("\r", "\n"), "dim"
        case e.Rewound(turn=None):
            return "· The last rewind was undone.", "dim"
        case e.Rewound():
            return f"· The files were put back to turn {event.turn}.", "dim"
        case e.PullRequestWatched():
            return watches.entry(event)
        case e.Landed():
            unchecked = ", with no check" if event.checked is False else ""
            return f"✓ Landed on {event.target} as {event.commit[:10]}{unchecked}.", "green"
        case e.MergeRefused():
            output = labels.output_tail(event.output)
            return f"✗ The merge into {event.target} was refused. {event.message}\n{output}", "red"
        case e.PromptsCancelled() if event.reason == e.WITHDRAWN:
            return f"· Withdrew {counted(len(event.prompts), 'queued prompt')}.", "dim"
        case e.PromptsCancelled():
            count = len(event.prompts)
            return (
                f"! {counted(count, 'queued prompt')} never ran, because {event.reason}.",
                "yellow",
            )
        case e.WorktreeRebuilt():
            return "· The worktree was rebuilt from its branch and its last checkpoint.", "dim"
        case e.RepositoryMoved():
            return f"· The repository is now at {event.place.repo}.", "dim"
        case e.SessionArchived():
            return "· Removed.", "dim"
        case e.SessionStopped():
            return "· Stopped.", "dim"
        case e.BudgetReached():
            return f"! Stopped, because {event.excess.reason}.", "yellow"
        case e.ExternalOpened():
            return "· Opened in the agent's own interface. What is said there is not here.", "dim"
        case e.ExternalClosed():
            return "· Back from the agent's own interface.", "dim"
        case e.SessionResumed():
            return "· Resumed.", "dim"
        case e.SessionRestored():
            return f"· Restored as {event.name}.", "dim"
        case e.AgentChanged():
            why = ", which met a usage limit" if event.reason == "usage_limit" else ""
            return f"→ {event.agent.name} takes over from {event.previous}{why}.", "magenta"
        case e.HistoryInherited() if event.turn:
            source = "parent session" if event.source == "fork" else "imported conversation"
            return f"· The history that was copied from the {source} ends here.", "dim"
        case e.BriefWritten():
            return "· The agent is given a brief of the work so far.", "dim"
        case e.BaseUpdated():
            return _update(event)
        case e.Checked():
            return _verdict(event)
        case _:
            return loop_entry(event) if isinstance(event, LoopEvent) else None


def _update(event: e.BaseUpdated) -> Entry:
    text = f"Brought in {counted(event.commits, 'commit')} of {event.target}, by {event.strategy}."
    if not event.conflicts:
        return f"· {text}", "dim"
    names = ", ".join(map(revealed, event.conflicts[:_CONFLICTS_NAMED_MAX]))
    more = len(event.conflicts) - _CONFLICTS_NAMED_MAX
    names += f" and {more:,} more" if more > 0 else ""
    return f"! {text} The agent is to resolve the conflicts in {names}.", "yellow"


def _verdict(event: e.Checked) -> Entry:
    command = fit(event.command, None)
    if event.verdict == "passed":
        return f"✓ The check passed: {command}", "green"
    return f"✗ The check failed: {command}\n{labels.output_tail(event.output)}", "red"


def _resolution(event: e.ApprovalResolved) -> Entry:
    if event.decision == "abandoned":
        return f"· {event.id} was withdrawn: {event.by}", "dim"
    if event.decision == "deny":
        why = f": {event.message}" if event.message else ""
        return f"✗ {event.id} denied by {event.by}{why}", "red"
    if event.answers:
        return f"✓ {event.id} answered by {event.by}: {'; '.join(event.answers)}", "green"
    changed = "" if event.input is None else ", with changed input"
    return f"✓ {event.id} allowed by {event.by}{changed}", "green"


def _bad_ending(event: e.TurnFinished) -> Entry:
    what = {"failed": "failed", "limited": "met a limit"}.get(event.outcome, "was interrupted")
    text = f"The turn {what}" + (f": {event.reason}" if event.reason else ".")
    if event.resets_at:
        text += f" (resets at {labels.local_time(event.resets_at)})"
    return (f"✗ {text}", "red") if event.outcome == "failed" else (f"! {text}", "yellow")
