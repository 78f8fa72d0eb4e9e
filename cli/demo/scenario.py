"""The demo, scene by scene. It uses the public client, as any script could."""

import contextlib
import json
from pathlib import Path

import psutil

from nucleic.api import NucleicError, Session
from nucleic.cli.demo import agents, workflow
from nucleic.cli.demo.agents import ASKER, BYSTANDER, PARTS, VICTIM, Part
from nucleic.cli.demo.printer import DemoPrinter, Stopped
from nucleic.cli.demo.temporary_home import TemporaryHome, sandbox
from nucleic.cli.output.screen import Screen
from nucleic.cli.views import sessions
from nucleic.cli.views.requests import request_card
from nucleic.core.errors import Exit
from nucleic.core.transcript.events import Message, TextDelta

_SURVIVORS = (ASKER, BYSTANDER)


def perform(screen: Screen, *, offers_dashboard: bool) -> int:
    printer = DemoPrinter(screen)
    screen.line(screen.paint("Nucleic demo", "bold"))
    screen.line("The agents are scripted stand-ins. The supervisor, git and the crash are real.")
    with printer.deferring_signals():
        try:
            with sandbox() as box:
                story = Scenario(printer, box)
                story.tell()
            story.confirm_nothing_is_left()
            if offers_dashboard and printer.agrees("Try the dashboard on stand-in agents?"):
                from nucleic.cli.demo.playground import play

                play(printer)
                printer.pause(0)
        except (Stopped, NucleicError):
            # After a signal, the error comes from a child that Ctrl-C also reached.
            if printer.signal is None:
                raise
            screen.line("\nThe demo was stopped.")
            return 128 + printer.signal
    screen.line('\nNow with your own agent, in any git repository: nucleic run "your task"')
    return Exit.DONE


class Scenario:
    def __init__(self, printer: DemoPrinter, box: TemporaryHome) -> None:
        self._printer = printer
        self._box = box
        self._client = box.client
        self._processes: dict[int, psutil.Process] = {}

    def tell(self) -> None:
        self._start_three()
        self._approve()
        self._crash_and_recover()
        self._finish()
        self._land()
        workflow.tell(self._printer, self._box, self._note)

    def confirm_nothing_is_left(self) -> None:
        ended = not any(map(_is_alive, self._processes.values()))
        removed = not self._box.root.exists() and not self._box.runtime.exists()
        claim = f"All {len(self._processes)} processes have ended, and the folder is removed."
        self._printer.claim(ended and removed, claim)

    def _start_three(self) -> None:
        self._printer.chapter("1. Three agents start in one repository")
        service = self._client.start_service()
        self._note(service.supervisor_pid, service.broker_pid)
        for part in PARTS:
            typed = f'$ nucleic run -d "{part.prompt}" --agent {part.agent}'
            typed += " --approve ask" if part.approve == "ask" else ""
            self._printer.say(typed, "dim")
            self._client.run(
                part.prompt,
                agent=part.agent,
                name=part.name,
                approve=part.approve,
                repo=self._box.repo,
            )
            self._printer.pause()
        for part in (BYSTANDER, VICTIM, ASKER):
            self._speak(part, 0)
        started = [self._session(part) for part in PARTS]
        worktrees = self._box.git("worktree", "list", "--porcelain").splitlines()
        self._printer.claim(
            len({s.worker_pid for s in started} - {None}) == len(PARTS)
            and all(f"branch refs/heads/{s.branch}" in worktrees for s in started),
            "Each has a worker process, a worktree and a branch of its own.",
        )

    def _approve(self) -> None:
        printer = self._printer
        printer.chapter("2. One asks before it acts")
        request = printer.until("a request", lambda: self._client.approvals(ASKER.name))[0]
        pinned = Path(self._session(ASKER).worktree or "") / agents.PINNED_FILE
        printer.screen.line(request_card(printer.screen, request))
        printer.pause(3)
        printer.claim(not pinned.exists(), "Nothing has run while it waits.")
        printer.say(f"$ nucleic approve {request.id}", "dim")
        self._client.approve(request.id)
        self._speak(ASKER, 1)
        printer.claim(
            pinned.exists() and not self._box.git("status", "--porcelain"),
            f"{agents.PINNED_FILE} is in its worktree, and the main checkout is untouched.",
        )

    def _crash_and_recover(self) -> None:
        self._printer.chapter("3. A worker is killed in the middle of a turn")
        self._speak(BYSTANDER, 1)
        self._speak(VICTIM, 1)
        before = {part: self._session(part) for part in PARTS}
        worker = self._processes[before[VICTIM].worker_pid or 0]
        self._printer.say(f"$ kill -9 {worker.pid}    # the worker of {VICTIM.name}", "bold red")
        worker.kill()
        for line in (2, 3):
            for part in _SURVIVORS:
                self._speak(part, line)
        self._hear(VICTIM, agents.LAST_WORDS)
        self._confirm_recovery(before[VICTIM])
        self._printer.claim(
            all(_pids(self._session(part)) == _pids(before[part]) for part in _SURVIVORS),
            "The other two streamed on, with the same worker and agent pids.",
        )

    def _confirm_recovery(self, before: Session) -> None:
        after = self._session(VICTIM)
        self._printer.claim(
            after.restarts == 1
            and after.worker_pid not in (None, before.worker_pid)
            and not any(_is_alive(self._processes[pid or 0]) for pid in _pids(before)),
            f"Worker {after.worker_pid} took over, and the old worker and agent are gone.",
        )
        self._printer.claim(
            after.native_id == before.native_id
            and json.dumps([VICTIM.prompt]) in self._said(VICTIM, Message),
            "It recovered in the same conversation: the agent remembers its task.",
        )

    def _finish(self) -> None:
        printer = self._printer
        printer.chapter("4. All three finish")
        for part in _SURVIVORS:
            self._speak(part, 4)
        printer.until("the turns to end", lambda: not any(self._session(p).busy for p in PARTS))
        ended = self._client.sessions()
        printer.say("$ nucleic ls", "dim")
        printer.screen.line(sessions.listing(printer.screen, ended))
        printer.pause(2)
        printer.claim(
            all(s.status == "idle" for s in ended) and all(map(self._is_whole, _SURVIVORS)),
            "All are idle, and the two bystanders lost and repeated nothing.",
        )

    def _land(self) -> None:
        printer, client, names = self._printer, self._client, [part.name for part in PARTS]
        printer.chapter("5. Their work lands, with one conflict foreseen")
        printer.say("$ nucleic conflicts", "dim")
        foreseen = [(set(found.sessions), list(found.files)) for found in client.conflicts()]
        printer.claim(
            foreseen == [({BYSTANDER.name, VICTIM.name}, [agents.CHANGE_LOG])],
            f"A trial merge shows {BYSTANDER.name} and {VICTIM.name} clash in {agents.CHANGE_LOG}.",
        )
        printer.say(f"$ nucleic merge {' '.join(names)} --fix", "dim")
        outcomes = [result.outcome for result in client.merge(*names, fix=True)]
        printer.claim(
            outcomes == ["landed", "landed", "conflict"],
            f"Two have landed. The conflict went back to the agent of {VICTIM.name}.",
        )
        self._hear(VICTIM, agents.FIX_WORDS)
        printer.until("the fix", lambda: not self._session(VICTIM).busy)
        printer.say(f"$ nucleic merge {VICTIM.name}; git log --format=%s", "dim")
        client.merge(VICTIM.name)
        subjects = self._box.git("log", "--format=%s").splitlines()
        printer.screen.line(printer.screen.paint("\n".join(f"    {line}" for line in subjects)))
        printer.pause(2)
        printer.claim(
            len(subjects) == 1 + len(PARTS)
            and (self._box.repo / agents.CHANGE_LOG).read_text() == f"{agents.BOTH_CHANGES}\n"
            and (self._box.repo / agents.PINNED_FILE).exists(),
            "The main checkout has all three pieces of work, one commit each.",
        )

    def _speak(self, part: Part, line: int) -> None:
        part.cue(self._box.cues, line).touch()
        self._hear(part, part.lines[line])

    def _hear(self, part: Part, text: str) -> None:
        """Prints a line only once it has come through the agent, the worker and the transcript."""

        def has_come() -> bool:
            if (session := self._session(part)).status == "failed":
                self._printer.claim(False, f"{part.name} works ({session.reason})")
            return text in self._said(part, Message)

        self._printer.until(f"{part.name} to speak", has_come)
        self._printer.quote(part.name, part.style, text)
        self._printer.pause()

    def _said(self, part: Part, kind: type[Message | TextDelta]) -> list[str]:
        events = (record.event for record in self._client.events(part.name))
        return [event.text for event in events if isinstance(event, kind)]

    def _is_whole(self, part: Part) -> bool:
        return "".join(self._said(part, TextDelta)) == "".join((*part.lines, "done"))

    def _session(self, part: Part) -> Session:
        session = self._client.session(part.name)
        self._note(*_pids(session))
        return session

    def _note(self, *pids: int | None) -> None:
        """Remembers processes as psutil objects, which refuse to signal a pid that was reused."""
        for pid in pids:
            if pid is not None and pid not in self._processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    self._processes[pid] = psutil.Process(pid)


def _pids(session: Session) -> tuple[int | None, int | None]:
    return session.worker_pid, session.agent_pid


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
