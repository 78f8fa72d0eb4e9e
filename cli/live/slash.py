"""The slash commands that `attach` answers itself. All others are the agent's."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from nucleic.api import Client
from nucleic.cli.output.screen import Screen
from nucleic.cli.views import labels, sessions
from nucleic.cli.views.traces import trace_text
from nucleic.cli.views.widths import fit
from nucleic.core.transcript import events as e

_HISTORY_PROMPTS = 20
_ESCAPED = re.compile(r"//[A-Za-z]")  # Not a pasted `// comment`.


@dataclass(frozen=True)
class Shown:
    """An answer for the person. The agent sees nothing of it."""

    painted: str


def take(client: Client, screen: Screen, session: str, line: str) -> Shown | None:
    """Answers a slash command, or else sends the line to the agent."""
    if (command := _COMMANDS.get(line.strip())) is not None:
        heading = screen.paint(line.strip(), "bold")
        return Shown(f"\n{heading}\n{command(client, screen, session)}\n")
    client.send(session, line[1:] if _ESCAPED.match(line) else line)
    return None


def _status(client: Client, screen: Screen, session: str) -> str:
    now = client.session(session, brief=True)
    facts = {
        "stage": now.stage and labels.activity(now),
        "reason": now.reason,
        "fix": now.fix,
        "turns": now.turns,
        "queued": now.queued_prompts,
        "approvals": now.pending_approvals,
    }
    return screen.paint(sessions.footer(now)) + "\n" + _listed(screen, facts)


def _history(client: Client, screen: Screen, session: str) -> str:
    width = (screen.width or 100) - 1
    texts: dict[int, str] = {}
    outcomes: dict[int, str] = {}
    for record in client.events(session):
        match event := record.event:
            case e.PromptQueued():
                text = event.text if event.origin == "user" else "(go on after a cut-off turn)"
                texts[record.seq], outcomes[record.seq] = fit(text, width), "queued"
            case e.TurnStarted(prompt=int(seq)) | e.TurnSteered(prompt=seq):
                outcomes[seq] = "running"
            case e.TurnFinished():
                outcomes |= dict.fromkeys(event.prompts, event.outcome)
    lines = [
        f"{n:>3}  {outcomes[seq]:<11}  {text}" for n, (seq, text) in enumerate(texts.items(), 1)
    ]
    return "\n".join(screen.paint(fit(line, width)) for line in lines[-_HISTORY_PROMPTS:])


def _context(client: Client, screen: Screen, session: str) -> str:
    now = client.session(session, brief=True)
    facts = {
        "agent": labels.joined(now.agent, now.model),
        "conversation": now.native_id,
        "approve": labels.joined(now.approve, "planning" if now.planning else None),
        "repo": now.repo,
        "worktree": now.worktree,
        "branch": now.branch,
        "base": now.base,
        "spent": labels.spending(now),
    }
    hint = screen.paint("For the agent's own command, type //context", "dim")
    return f"{_listed(screen, facts)}\n{hint}"


def _debug(client: Client, screen: Screen, session: str) -> str:
    now = client.session(session, brief=True)
    facts = {
        "id": now.id,
        "health": now.health,
        "last event": now.seq,
        "worker pid": now.worker_pid,
        "agent pid": now.agent_pid,
        "restarts": now.restarts,
        "latest turn": now.turns,
    }
    latest = client.trace(session, turn=now.turns or None)
    return f"{_listed(screen, facts)}\n\n{trace_text(screen, latest)}"


def _help(_client: Client, screen: Screen, _session: str) -> str:
    facts = {
        "/status": "the status, spending and what is queued",
        "/history": "the latest prompts, and how each ended",
        "/context": "the agent, mode, worktree and branch",
        "/debug": "ids, pids and the latest turn's trace",
        "//NAME": "the agent's own /NAME; other slash commands go to it anyway",
        "Alt-Enter": "a new line",
        "Ctrl-C": "detach; the session goes on",
    }
    return _listed(screen, facts)


def _listed(screen: Screen, facts: Mapping[str, str | int | None]) -> str:
    width = max(map(len, facts))
    return "\n".join(
        f"{screen.paint(name.ljust(width), 'dim')}  {screen.paint(str(value))}"
        for name, value in facts.items()
        if value not in (None, "")
    )


_COMMANDS: dict[str, Callable[[Client, Screen, str], str]] = {
    "/help": _help,
    "/status": _status,
    "/history": _history,
    "/context": _context,
    "/debug": _debug,
}
