"""The slash commands that `attach` answers itself. All others are the agent's."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from nucleic.api import Client, NucleicError, Upload
from nucleic.cli.output.screen import Screen
from nucleic.cli.typed_paths import uploads_in
from nucleic.cli.views import diffs, labels, sessions
from nucleic.cli.views.entries import attachment_text
from nucleic.cli.views.traces import trace_text
from nucleic.cli.views.turn_numbers import exchanges
from nucleic.cli.views.widths import fit
from nucleic.core import attachments
from nucleic.core.errors import Exit
from nucleic.core.text.display import counted

_HISTORY_PROMPTS = 20
_ESCAPED = re.compile(r"//[A-Za-z]")  # Not a pasted `// comment`.


@dataclass(frozen=True)
class Shown:
    """An answer for the person. The agent sees nothing of it."""

    painted: str


class SlashCommands:
    """Takes the lines typed for one session. Use it from one thread only."""

    def __init__(
        self, client: Client, screen: Screen, session: str, for_host: Callable[[str], str] = str
    ) -> None:
        self._client, self._screen, self._session = client, screen, session
        self._for_host = for_host
        self.attached: list[Upload] = []  # These go with the next follow-up.
        self._plain: dict[str, Callable[[], str]] = {
            **{name: partial(show, client, screen, session) for name, show in _VIEWS.items()},
            "/unattach": self._unattach,
            "/unsend": self._unsend,
        }
        self._with_argument: dict[str, Callable[[str], str]] = {
            "/attach": self._attach,
            "/diff": self._diff,
            "/rewind": self._rewind,
            "/fork": self._fork,
            "/handoff": self._handoff,
        }

    def take(self, line: str) -> Shown | None:
        """Answers a slash command, or else sends the line to the agent."""
        name, *rest = line.strip().split(maxsplit=1)
        if name in self._with_argument:
            answer = self._with_argument[name]("".join(rest))
        elif name in self._plain and not rest:
            answer = self._plain[name]()
        else:
            self._send(line[1:] if _ESCAPED.match(line) else line)
            return None
        return Shown(f"\n{self._screen.paint(name, 'bold')}\n{answer}\n")

    def _send(self, text: str) -> None:
        if self.attached:
            self._client.send(self._session, text, attachments=self.attached)
            self.attached = []
        else:  # A host with an older release knows nothing of attachments.
            self._client.send(self._session, text)

    def _attach(self, paths: str) -> str:
        wanted = [*self.attached, *uploads_in(paths)]
        files = attachments.described("", [(each.name, each.read()) for each in wanted])
        self.attached = wanted
        if not files:
            return "Nothing is attached. Type /attach and a path, or drag a file in after it."
        lines = (self._screen.paint(f"  + {attachment_text(f.name, f.size)}") for f in files)
        return "\n".join([*lines, "They go with your next message. /unattach takes them off."])

    def _unattach(self) -> str:
        count, self.attached = len(self.attached), []
        return f"Took off {counted(count, 'attachment')}."

    def _unsend(self) -> str:
        texts = self._client.unsend(self._session)
        return self._screen.paint("\n\n".join(texts) or "No prompt was queued.")

    def _diff(self, turn: str) -> str:
        found = self._client.diff(self._session, turn=_turn(turn, "/diff [TURN]"), patch=False)
        return diffs.stat(self._screen, found).rstrip() if found.files else "No changes."

    def _rewind(self, wanted: str) -> str:
        usage = "/rewind TURN, or /rewind undo"
        if wanted == "undo":
            done = self._client.undo_rewind(self._session)
        elif (turn := _turn(wanted, usage)) is not None:
            done = self._client.rewind(self._session, turn)
        else:
            raise _wrong_usage(usage)
        if not done.files:
            return "The files are that way already."
        return f"{diffs.files(len(done.files))} changed. /rewind undo takes this back."

    def _fork(self, turn: str) -> str:
        made = self._client.fork(self._session, turn=_turn(turn, "/fork [TURN]"))
        advice = self._for_host(f"Go on with it by: nucleic attach {made.name}")
        return self._screen.paint(f"Started {made.name}. {advice}")

    def _handoff(self, agent: str) -> str:
        if len(agent.split()) != 1:
            raise _wrong_usage("/handoff AGENT")
        after = self._client.handoff(self._session, agent)
        when = "now" if after.busy else "with your next message"
        return self._screen.paint(f"{after.agent} takes over {when}.")


def _turn(typed: str, usage: str) -> int | None:
    if not re.fullmatch("[0-9]{0,9}", typed):
        raise _wrong_usage(usage)
    return int(typed) if typed else None


def _wrong_usage(usage: str) -> NucleicError:
    message = f"Nothing was done, because that command is typed as: {usage}"
    fix = "correct it, or start with two slashes to send it to the agent"
    return NucleicError("usage", message, fix, Exit.USAGE)


def _status(client: Client, screen: Screen, session: str) -> str:
    now = client.session(session, brief=True)
    facts = {
        "host": labels.host(now),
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
    latest = exchanges(client.events(session))[-_HISTORY_PROMPTS:]
    lines = (f"{each.turn or '-'} {each.outcome} {each.text}" for each in latest)
    return "\n".join(screen.paint(fit(line, width)) for line in lines)


def _context(client: Client, screen: Screen, session: str) -> str:
    now = client.session(session, brief=True)
    facts = {
        "agent": labels.joined(now.agent, now.model),
        "conversation": now.native_id,
        "sandbox": "yes" if now.sandbox else None,
        "approve": labels.joined(now.approve, "planning" if now.planning else None),
        "repo": now.repo,
        "worktree": sessions.on_its_node(now, now.worktree),
        "branch": sessions.on_its_node(now, now.branch),
        "base": now.base,
        "spent": labels.spending(now),
    }
    hint = screen.paint("For the agent's own command, type //context", "dim")
    return f"{_listed(screen, facts)}\n{hint}"


def _debug(client: Client, screen: Screen, session: str) -> str:
    now = client.session(session, brief=True)
    facts = {
        "id": now.id,
        "host": labels.host(now),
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
        "/history": "the latest prompts, their turns, and how each ended",
        "/context": "the agent, sandbox, mode, worktree and branch",
        "/debug": "ids, pids and the latest turn's trace",
        "/attach PATH...": "send these files with your next message",
        "/unattach": "take those files off again",
        "/unsend": "withdraw the queued prompts, and print them",
        "/diff [TURN]": "the files that it changed, in all or in one turn",
        "/rewind TURN|undo": "put the files back as they were after a turn",
        "/fork [TURN]": "start another session from this one",
        "/handoff AGENT": "have another agent take over",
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


_VIEWS: dict[str, Callable[[Client, Screen, str], str]] = {
    "/help": _help,
    "/status": _status,
    "/history": _history,
    "/context": _context,
    "/debug": _debug,
}
