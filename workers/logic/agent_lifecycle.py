"""Launches and ends a session's agent, and decides what to do when the agent dies."""

import math
import signal
from dataclasses import dataclass

from nucleic.core.destinations import HostList
from nucleic.core.errors import NucleicError
from nucleic.core.session.recovery import closing_events
from nucleic.core.session.restart import CrashStreak
from nucleic.core.session.state import State
from nucleic.core.text.display import counted, printable
from nucleic.core.transcript import events as e
from nucleic.workers.logic.agent_connection import AgentConnection
from nucleic.workers.logic.backlog import Backlog
from nucleic.workers.logic.capture_recorder import CaptureRecorder
from nucleic.workers.logic.ports import Ports

START_TIMEOUT_S = 120.0
RESUME_ATTEMPTS_MAX = 3

_RESUME_RETRY_S = 0.2
_STDERR_CHARS_SHOWN = 1000
_ACCOUNT_CHANGED = e.Notice(
    code="account_changed",
    text="The agent now runs with different login settings, so another account may be billed.",
    level="warning",
)


@dataclass(frozen=True)
class _Ending:
    reason: str
    is_crash: bool = False


class AgentLifecycle:
    """Manages one agent at a time, which is absent, alive (it has a `connection`) or ending."""

    def __init__(self, ports: Ports, backlog: Backlog) -> None:
        self._ports = ports
        self._backlog = backlog
        self.connection: AgentConnection | None = None
        self._ending: _Ending | None = None
        self._recorder: CaptureRecorder | None = None
        self._crashes = CrashStreak()
        self._failed_resumes = 0
        self._is_resuming = False
        self.next_launch_at = 0.0
        self.ready_by = 0.0
        self.place: e.Place | None = None  # The session's place when the agent was launched.
        self._handoffs = 0  # How many times the session had been handed on by then.
        self._sandbox: object = None  # The settings that its sandbox was made with.

    @property
    def is_absent(self) -> bool:
        return self.connection is None and self._ending is None

    @property
    def is_ending(self) -> bool:
        return self._ending is not None

    @property
    def is_replaced(self) -> bool:
        """Whether the session was handed to another agent while this one is alive."""
        return self.connection is not None and self._handoffs != len(self._state.earlier_agents)

    @property
    def lacks_capture(self) -> bool:
        """Whether a capture is wanted but not running.

        A capture begins with the handshake, so the agent must be restarted to get one.
        """
        return self._recorder is None and self._wants_capture

    @property
    def has_outdated_sandbox(self) -> bool:
        return self._sandbox != self._wanted_sandbox

    def drop_unwanted_capture(self) -> None:
        if self._recorder is not None and not self._wants_capture:
            self._close_recorder()

    def pause_start_timeout_while_waiting(self) -> None:
        """An agent may need a host before it is ready, and a person may take hours to allow it."""
        if self._state.waiting:
            self.ready_by = math.inf
        elif self.ready_by == math.inf:
            self.ready_by = self._ports.clock.monotonic() + START_TIMEOUT_S

    def launch(self) -> None:
        state = self._state
        if self._handoffs != len(state.earlier_agents):
            self._handoffs, self._failed_resumes = len(state.earlier_agents), 0
            self._crashes = CrashStreak()
        has_context = state.has_history or state.fork_from is not None
        self._is_resuming = has_context and self._failed_resumes < RESUME_ATTEMPTS_MAX
        self._sandbox = self._wanted_sandbox
        try:
            launched = self._ports.host.launch(state, resume=self._is_resuming)
        except NucleicError as error:
            self._backlog.add_events([e.SessionFailed(reason=error.message, fix=error.fix)])
            return
        self.place, capabilities = state.setup.place, launched.adapter.capabilities
        started = e.AgentStarted(
            pid=launched.pid, capabilities=capabilities, account=launched.account
        )
        is_same_account = state.account in (None, launched.account)
        self._backlog.add_events([started] if is_same_account else [started, _ACCOUNT_CHANGED])
        if launched.notices:
            self._backlog.add_events(launched.notices)
        self.ready_by = self._ports.clock.monotonic() + START_TIMEOUT_S
        if self._wants_capture and self._ports.new_capture is not None:
            self._recorder = CaptureRecorder(launched.adapter, self._ports.new_capture())
        self.connection = AgentConnection(
            launched.adapter, self._ports, self._backlog, self._refused, self._recorder
        )

    def end(self, reason: str, *, is_crash: bool = False) -> None:
        """Ends the agent. With no agent, it still ends any processes that an earlier one left."""
        if self._ending is None:
            self.connection, self._ending = None, _Ending(reason, is_crash)
            self._ports.host.end()

    def note_exit(self) -> None:
        """Notes that the process has exited. Its last output may still be in the backlog."""
        self.connection = None
        self._ending = self._ending or _Ending("", is_crash=True)

    def after_exit(self, code: int | None, stderr: str, *, may_continue: bool) -> list[e.Event]:
        state, ending = self._state, self._ending
        assert ending is not None
        self._close_recorder(code if ending.is_crash else None)
        self._ending = None
        if state.agent_ready:
            self._failed_resumes = 0
        if not ending.is_crash or (state.halt is not None and state.halt.fatal):
            exited = None if state.agent_pid is None else e.AgentExited(code=code)
            return closing_events(state, ending.reason or "the agent failed", exited=exited)
        if self._is_resuming and not state.agent_ready and not _was_signalled(code):
            self._failed_resumes += 1
        return self._after_crash(ending.reason or _describe_exit(code), code, stderr, may_continue)

    @property
    def _state(self) -> State:
        return self._ports.journal.state

    @property
    def _wanted_sandbox(self) -> object:
        """The proxy reads `hosts` for each connection, so of those only the open ports count."""
        if not self._state.setup.sandbox:
            return None
        wanted = self._ports.config().sandbox
        ports = HostList(wanted.hosts).loopback_ports
        return (wanted.read, wanted.write, wanted.env, wanted.memory_mb, ports)

    @property
    def _wants_capture(self) -> bool:
        if self._ports.new_capture is None:
            return False
        chosen = self._state.capture
        return self._ports.config().capture if chosen is None else chosen

    def _close_recorder(self, exit_code: int | None = None) -> None:
        if self._recorder is not None:
            self._recorder.close(exit_code)
            self._recorder = None

    def _refused(self, reason: str) -> None:
        if not self._is_resuming:
            self.end(reason, is_crash=True)
            return
        self._failed_resumes += 1
        self.next_launch_at = self._ports.clock.monotonic() + _RESUME_RETRY_S
        self.end(reason)
        # The agent may have exited already, but that must not count as a crash.
        self._ending = _Ending(reason)

    def _after_crash(
        self, cause: str, code: int | None, stderr: str, may_continue: bool
    ) -> list[e.Event]:
        state, recovery = self._state, self._ports.config().recovery
        now = self._ports.clock.monotonic()
        delay_s = self._crashes.after_crash(recovery.policy, now, state.turns_completed)
        last_output = printable(stderr).strip()[-_STDERR_CHARS_SHOWN:]
        detail = f"{cause}. Its last error output: {last_output}" if last_output else f"{cause}."
        if delay_s is None:
            crashes = recovery.max_restarts + 1
            reason = (
                f"The agent crashed {counted(crashes, 'time')} in a row. The last time, {detail}"
            )
            fix = f"check that {state.setup.agent.command[0]} works in {state.setup.place.worktree}"
            closing = closing_events(state, cause, exited=e.AgentExited(code=code))
            return [e.SessionFailed(reason=reason, fix=fix), *closing]
        self.next_launch_at = now + delay_s
        exited = e.AgentExited(code=code, crashed=True)
        continues = recovery.continues and may_continue
        notice = e.Notice(
            code="agent_crashed", text=detail[0].upper() + detail[1:], level="warning"
        )
        return [notice, *closing_events(state, cause, continues=continues, exited=exited)]


def _was_signalled(code: int | None) -> bool:
    return code is None or code < 0 or code == 128 + signal.SIGTERM


def _describe_exit(code: int | None) -> str:
    if code is not None and code < 0:
        return f"the agent was ended by signal {-code}"
    return f"the agent exited with code {code}"
