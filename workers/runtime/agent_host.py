"""Starts the agent and ends its process tree. Ending it is slow, so an actor does that."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from nucleic.core.errors import NucleicError
from nucleic.core.session.state import State
from nucleic.core.transcript.events import Event
from nucleic.core.transcript.records import Record
from nucleic.diagnostics.event_log import shown_environment
from nucleic.processes import children, launcher, scans, system, tracking, tree
from nucleic.processes.actors import Mailbox
from nucleic.processes.identity import Identity
from nucleic.processes.timers import Alarm
from nucleic.store.home import Home
from nucleic.store.locks import holder_of
from nucleic.store.runtime import agent_marker
from nucleic.store.sessions.tracked_processes import stored_tracker
from nucleic.telemetry.log import Private, log
from nucleic.workers.logic.ports import Launched
from nucleic.workers.runtime import sandboxing
from nucleic.workers.runtime.denial_notices import DenialNotices
from nucleic.workers.runtime.gates import AskingGates
from nucleic.workers.runtime.launch import plan_launch, session_environment
from nucleic.workers.runtime.pipes import Pipes
from nucleic.workers.runtime.shared_logins import LoginKeeper

if TYPE_CHECKING:
    from nucleic.workers.runtime.approval_server import LoopbackServer
    from nucleic.workers.runtime.delegation_server import DelegationServer

_READER_WAIT_S = 5.0
_SURVEY_EVERY_S = 1.0


class AgentHost:
    def __init__(
        self,
        home: Home,
        session_id: str,
        on_output: Callable[[bytes, Callable[[], None]], None],
        on_gone: Callable[[int | None, str], None],
        on_call: Callable[[int, bytes | None], None],
        gates: AskingGates,
    ) -> None:
        self._home = home
        self._marker = agent_marker(home, session_id)
        self._on_output = on_output
        self._on_gone = on_gone
        self._on_call = on_call
        self._gates = gates
        self._server: LoopbackServer | None = None
        self._tools: DelegationServer | None = None
        self._mailbox = Mailbox()
        self._pipes: Pipes | None = None
        self._folder = home.session(session_id)
        self._logins: LoginKeeper | None = None
        self._denials: DenialNotices | None = None
        self._is_ending = threading.Lock()  # This lock is held from the first `end` until `forget`.
        self._surveys: Alarm | None = None
        if system.LOSES_ORPHANS:
            tracking.install(self._marker, stored_tracker(home.session(session_id)))
            self._surveys = Alarm(lambda: self._mailbox.post(self._survey))

    def launch(self, state: State, *, resume: bool) -> Launched:
        """Start the agent. It ends with the calling thread, so that thread must be long-lived."""
        self._server = self._serve() if state.setup.agent.approvals == "mcp" else None
        try:
            self._tools = self._serve_tools() if state.setup.delegate else None
            return self._start(state, resume)
        except NucleicError:
            self._stop_serving()
            raise

    def _serve(self) -> "LoopbackServer":
        # Few sessions take approvals by MCP, so h11 is imported only when it is needed.
        from nucleic.workers.runtime.approval_server import LoopbackServer

        try:
            return LoopbackServer(self._on_call)
        except OSError as error:
            raise NucleicError(
                "agent_not_started",
                f"Cannot serve the approve tool on 127.0.0.1: {error.strerror}.",
                'start a session with approvals = "stdio"',
            ) from None

    def _serve_tools(self) -> "DelegationServer":
        from nucleic.workers.runtime.delegation_server import DelegationServer

        try:
            return DelegationServer(self._home, self._folder.id)
        except OSError as error:
            raise NucleicError(
                "agent_not_started",
                f"Cannot serve the delegation tools on 127.0.0.1: {error.strerror}.",
                "start a session without --delegate",
            ) from None

    def _stop_serving(self) -> None:
        self._gates.close()
        if self._tools is not None:
            self._tools.close()
        if self._server is not None:
            self._server.close()
        if self._logins is not None:
            self._logins.close()

    def _start(self, state: State, resume: bool) -> Launched:
        env = session_environment(self._home, state)
        endpoint = self._server.endpoint if self._server else None
        tools = self._tools.endpoint if self._tools else None
        plan = plan_launch(state, env, resume=resume, endpoint=endpoint, tools=tools)
        spec = plan.process_spec()
        try:
            confined = sandboxing.for_agent(spec, self._home, state, plan.adapter, self._gates.open)
            self._logins = LoginKeeper(self._folder) if state.setup.sandbox else None
            process = launcher.start(confined)
        except OSError as error:
            raise NucleicError(
                "agent_not_started",
                f"Cannot start {spec.argv[0]}: {error.strerror}.",
                plan.adapter.install_fix,
            ) from None
        tracking.survey(self._marker, process.pid)  # This runs before the agent is given any work.
        self._pipes = Pipes(process, self._on_output, self.end)
        self._pipes.start()
        shown = shown_environment(plan.env, plan.adapter.account_variables)
        log("agent_launched", pid=process.pid, program=Private(spec.argv[0]), env=Private(shown))
        if state.setup.sandbox:
            self._denials = DenialNotices(confined, spec.env, self._home, state)
        notices = self._denials.at_start() if self._denials else []
        return Launched(plan.adapter, process.pid, plan.account, notices)

    def notices_about(self, records: Sequence[Record]) -> list[Event]:
        """Says what the agent's sandbox seems to have blocked in these tool calls."""
        return self._denials.after(record.event for record in records) if self._denials else []

    def survey_soon(self) -> None:
        """Schedule a search for processes that the agent has started. Call it after each step."""
        if self._surveys is not None:
            self._surveys.set(time.monotonic() + _SURVEY_EVERY_S)

    def before_turn(self, state: State) -> None:
        if state.setup.sandbox:
            # If this fails, the agent sees the branches as they last were.
            with contextlib.suppress(NucleicError, OSError):
                sandboxing.before_turn(state, session_environment(self._home, state))

    def write(self, data: bytes) -> None:
        if self._pipes is not None and not self._pipes.write(data):
            self.end()

    def answer(self, number: int, body: bytes) -> None:
        if self._server is not None:
            self._server.answer(number, body)

    def end(self) -> None:
        """End the agent's process tree. Further calls do nothing until `forget` is called."""
        if self._is_ending.acquire(blocking=False):
            self._mailbox.post(self._end_tree)

    def forget(self) -> None:
        """Make ready for the next agent. Call it after `on_gone` has been called."""
        self._pipes = None
        self._is_ending.release()

    def _survey(self) -> None:
        """Looks for the agent's processes.

        It runs on the actor that reaps the agent, so the agent's pid cannot have been reused.
        """
        if (pipes := self._pipes) is not None and pipes.process.returncode is None:
            tracking.survey(self._marker, pipes.process.pid)

    def _is_being_ended(self) -> bool:
        """Whether `kill` or `service stop` is ending this worker.

        They look through all processes for the marker afterwards, so the worker need not.
        """
        with contextlib.suppress(OSError):
            holder = holder_of(self._home.supervisor_lock)
            return self._folder.kill_intent.exists() or bool(holder and holder.role == "stopping")
        return False

    def _end_tree(self) -> None:
        self._survey()
        pipes = self._pipes
        if pipes is not None:
            pipes.abandon()
        # The process has not been reaped, so its pid cannot have been reused.
        agent = Identity.of(pipes.process.pid) if pipes else None
        scan = scans.of_own_descendants if self._is_being_ended() else scans.of_everything
        tree.end(self._marker, Identity.of(os.getpid()), [agent] if agent else [], scan=scan)
        self._stop_serving()
        code, stderr = None, ""
        if pipes is not None:
            pipes.join(_READER_WAIT_S)
            code, stderr = children.exit_code(pipes.process), pipes.stderr_tail
            children.forget(pipes.process)
            log("agent_gone", code=code, stderr=Private(stderr) if stderr else None)
        children.reap_orphans()
        self._on_gone(code, stderr)
