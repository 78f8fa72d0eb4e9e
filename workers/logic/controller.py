"""Decides what one session does next. It runs on one thread and does no I/O of its own.

Each input adds events to the backlog. Once those are stored, `_advance` looks at the session's
state and does whatever is due. It never acts on an input directly. It therefore behaves the same
whether the state is new or was read back after a crash, and a failed write can be tried again.
"""

import contextlib
import math
from collections.abc import Sequence

from nucleic.core.destinations import Destination
from nucleic.core.session.admission import admit
from nucleic.core.session.commands import Command, Decide
from nucleic.core.session.recovery import arrival_events
from nucleic.core.session.state import Halt, State
from nucleic.core.transcript import events as e
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.records import epoch_s
from nucleic.store.files import DiskFull
from nucleic.store.transcript.reader import Damaged
from nucleic.workers.logic import prompt_texts, terminal_handover
from nucleic.workers.logic.agent_connection import AgentConnection
from nucleic.workers.logic.agent_lifecycle import START_TIMEOUT_S, AgentLifecycle
from nucleic.workers.logic.backlog import Backlog
from nucleic.workers.logic.budget_guard import BudgetGuard
from nucleic.workers.logic.network_requests import Attempt, NetworkRequests, Requester, Role
from nucleic.workers.logic.ports import Ports
from nucleic.workers.logic.workspace_jobs import WorkspaceJobs

INTERRUPT_TIMEOUT_S = 10.0
UNKNOWN_RESET_S = 900.0
KEEP_QUEUED_AGENT_S = 30.0  # For a shorter wait, restarting the agent costs more than it saves.

_SLOT_POLL_S = 0.05
_DISK_RETRY_S = 0.25
_ROOM_AGAIN = e.Notice(code="disk_full", text="The session was paused while the disk was full.")


class SessionController:
    def __init__(self, ports: Ports) -> None:
        self._ports = ports
        self._backlog = Backlog(ports.journal)
        self._agent = AgentLifecycle(ports, self._backlog)
        self._jobs = WorkspaceJobs(ports, self._backlog)
        self._network = NetworkRequests(ports, self._backlog)
        self._budget_guard = BudgetGuard(ports)
        self._handover = terminal_handover.TerminalHandover(ports, self._agent)
        self._shutdown_reason: str | None = None
        # The turn that was interrupted, and the time of that.
        self._interrupted: tuple[int, float] | None = None
        self._busy_at = ports.clock.monotonic()
        self._was_busy = False
        self._queued_at: float | None = None
        self.is_paused = False
        self.has_left = False
        self.wake_at = math.inf

    def on_start(self, started: e.WorkerStarted) -> None:
        continues = self._ports.config().recovery.continues
        self._backlog.add_events(arrival_events(self._state, started, continues=continues))
        state = self._state
        has_run_nothing = state.worker_pid is None and state.admin_dir is None
        if not (has_run_nothing or (state.is_lent and state.boot_id == started.boot_id)):
            self._agent.end("the worker died")
        self._ports.workspace.resume_marking_conflicts(state)
        self.on_tick()

    def on_command(self, command_id: str, command: Command) -> bool:
        """Returns True once the command is on disk, or False if the next worker must handle it.

        A refused command raises an error.
        """
        if self.has_left or self._shutdown_reason is not None:
            return False
        try:
            self._backlog.store()
            event = admit(self._state, command_id, command)
            if event is not None:
                self._ports.journal.record([event])
            self._ports.journal.sync()
            if event is not None and isinstance(command, Decide) and self._agent.connection:
                self._agent.connection.approvals.deliver(command.approval, command.decision)
            self._busy_at = self._ports.clock.monotonic()
        finally:
            self.on_tick()
        return True

    def on_agent_output(self, chunk: bytes) -> bool:
        """Returns True if it only stored streamed text, which leaves the session as it was."""
        is_settled, connection = not (self._backlog or self.is_paused), self._agent.connection
        if connection is not None and connection.feed(chunk) and is_settled:
            with contextlib.suppress(DiskFull):
                self._backlog.store()
                return True
        self.on_tick()
        return False

    def on_agent_call(self, number: int, body: bytes | None) -> None:
        if self._agent.connection is not None:
            self._agent.connection.called(number, body)
        self.on_tick()

    def on_agent_gone(self, code: int | None, stderr: str) -> None:
        self._agent.note_exit()
        may_continue = self._shutdown_reason is None
        self._backlog.add(lambda: self._agent.after_exit(code, stderr, may_continue=may_continue))
        self.on_tick()

    def on_connection(self, attempt: Attempt) -> None:
        self._network.receive(attempt)
        self.on_tick()

    def on_refusal(self, requester: Requester, destination: Destination, reason: str) -> None:
        self._network.note_refusal(requester, destination, reason)
        self.on_tick()

    def on_notices(self, notices: Sequence[e.Event]) -> None:
        self._backlog.add_events(notices)
        self.on_tick()

    def on_script_output(self, output: e.ScriptOutput) -> None:
        self._backlog.add_events([output])
        self.on_tick()

    def on_job_done(self, events: Sequence[e.Event]) -> None:
        self._jobs.finish(events, was_cut_off=self._shutdown_reason is not None)
        self.on_tick()

    def on_shutdown(self, reason: str) -> None:
        self._shutdown_reason = reason
        self._agent.end(reason)
        self.on_tick()

    def on_tick(self) -> None:
        if self.has_left:
            return
        try:
            self._settle()
        except DiskFull:
            self.is_paused = True
            self.wake_at = self._ports.clock.monotonic() + _DISK_RETRY_S

    @property
    def _state(self) -> State:
        return self._ports.journal.state

    @property
    def _has_nothing_running(self) -> bool:
        is_using_git = self._jobs.under_way or self._ports.workspace.is_marking_conflicts
        return self._agent.is_absent and not is_using_git

    @property
    def _running_roles(self) -> list[Role]:
        is_running: dict[Role, bool] = {
            "agent": self._agent.connection is not None,
            "setup": self._jobs.under_way == "set_up" and self._shutdown_reason is None,
        }
        return [role for role in is_running if is_running[role]]

    def _settle(self) -> None:
        before = None
        while not self.has_left and (self._backlog or before is not self._state):
            self._backlog.store()
            before, self.wake_at = self._state, math.inf
            try:
                self._advance()
            except Damaged as error:  # A queued prompt cannot be read back.
                self._backlog.add_events([e.SessionFailed(reason=error.message, fix=error.fix)])
        if self.is_paused and not self.has_left:
            self._ports.journal.record([_ROOM_AGAIN])
        self.is_paused = False

    def _advance(self) -> None:
        self._network.advance(self._running_roles)
        self._jobs.lend_slot_while_waiting()
        state = self._state
        if self._shutdown_reason is not None:
            self._shut_down("shutdown")
        elif state.halt is not None and state.halt.fatal:
            self._shut_down("failed")
        elif self._agent.is_replaced:
            self._agent.end("another agent took over")
        elif state.fallback_due and state.has_work and state.turn is None:
            previous, agent = state.setup.agent.name, state.setup.fallbacks[0]
            changed = e.AgentChanged(agent=agent, previous=previous, reason="usage_limit")
            self._ports.journal.record([changed])
        elif state.external is not None:
            self._was_busy = True
            self._handover.advance(state.external, has_job=self._advance_jobs())
            self._is_due(self._ports.clock.monotonic() + terminal_handover.LOOK_S)
        elif (reached := self._budget_guard.verdict(state)) is not None:
            self._ports.journal.record([reached])
        elif (
            state.has_work and state.turn is None and (gone := self._ports.workspace.missing(state))
        ):
            self._ports.journal.record([e.SessionFailed(reason=gone.message)])
        else:
            self._is_due(self._budget_guard.look_again_at)
            has_job = self._advance_jobs()
            may_start_turn = self._advance_slot(has_job=has_job)
            wants_reviving = state.reviving and not (state.has_work or has_job)
            self._advance_agent(is_wanted=may_start_turn or wants_reviving)
            if self._agent.connection is not None and state.agent_ready:
                self._send_to_agent(self._agent.connection, may_start_turn)
            self._sleep_if_idle(has_job=has_job)
            self._park_if_queued()

    def _advance_jobs(self) -> bool:
        """Starts a workspace job if one is due, and returns whether a job is running or due."""
        job = self._jobs.due
        if job is None:
            self._jobs.leave_queue()
        # Start no job while the agent's processes are being ended, or the job's processes would be
        # ended with them.
        elif not (self._jobs.under_way or self._agent.is_ending or self._jobs.start(job)):
            self._is_due(self._ports.clock.monotonic() + _SLOT_POLL_S)
        return job is not None or self._jobs.under_way is not None

    def _advance_slot(self, *, has_job: bool) -> bool:
        """Takes or releases the session's slot, and returns whether the next prompt may start."""
        state, slot = self._state, self._ports.slot
        # A turn that waits for a person or for its children leaves its slot to others.
        if state.turn is not None and not (state.waiting or self._ports.awaits_children()):
            slot.take(state.updated_at)
            return False
        # A connection that the agent began as it started does not hold its first turn back.
        is_blocked = state.pending_calls or (state.pending and not state.agent_ready)
        if state.turn is not None or is_blocked or state.interrupting or not state.has_work:
            slot.release()
            return False
        if has_job:
            # The session keeps any slot that it has, so that it does not lose it in a crash.
            return False
        if self._ports.is_held():
            slot.release()
            self._is_due(self._ports.clock.monotonic() + _SLOT_POLL_S)
            return False
        is_taken = slot.try_take(state.in_line_since, self._ports.config().max_running)
        if is_taken == state.awaiting_slot:
            self._ports.journal.record([e.SlotTaken() if is_taken else e.SlotAwaited()])
        if not is_taken:
            self._is_due(self._ports.clock.monotonic() + slot.retry_after_s)
        return is_taken

    def _advance_agent(self, *, is_wanted: bool) -> None:
        agent = self._agent
        agent.drop_unwanted_capture()
        agent.pause_start_timeout_while_waiting()
        if agent.is_absent and is_wanted and self._is_due(agent.next_launch_at):
            agent.launch()
        elif agent.connection and not self._state.agent_ready and self._is_due(agent.ready_by):
            agent.end(f"the agent was not ready within {START_TIMEOUT_S:.0f} s", is_crash=True)

    def _send_to_agent(self, connection: AgentConnection, may_start_turn: bool) -> None:
        state, journal = self._state, self._ports.journal
        if state.interrupting:
            self._interrupt(connection)
            return
        self._interrupted = None
        if state.pending:
            connection.approvals.settle()
        if (
            may_start_turn
            and connection.adapter.launch.model != state.wanted_model
            and not state.background
        ):
            self._agent.end("its model was changed")
        elif may_start_turn and not state.background and self._agent.place != state.setup.place:
            self._agent.end("its repository was moved")
        elif may_start_turn and not state.background and self._agent.lacks_capture:
            self._agent.end("its capture was turned on")
        elif may_start_turn and not state.background and self._agent.has_outdated_sandbox:
            self._agent.end("its sandbox's settings were changed")
        elif may_start_turn:
            # The continuation is queued this late so that the user can still cancel it.
            if state.continuation_due:
                journal.record([prompt_texts.continuation(journal)])
            connection.send(*prompt_texts.opening(journal, journal.state.queue[0]))
        elif state.turn is not None and state.has_work and connection.adapter.capabilities.steering:
            steer = next((prompt for prompt in state.queue if prompt.delivery == "steer"), None)
            if steer is not None:
                connection.send(*prompt_texts.steer(journal, steer.seq))

    def _interrupt(self, connection: AgentConnection) -> None:
        state = self._state
        if self._interrupted is None or self._interrupted[0] != state.turns:
            self._interrupted = (state.turns, self._ports.clock.monotonic())
            connection.interrupt()
        for request in state.pending:
            abandoned = e.ApprovalResolved(id=request.id, decision="abandoned", by="interrupt")
            self._ports.journal.record([abandoned])
            # A turn's own requests end with the turn, but other requests would wait for ever.
            if request.from_subagent or state.turn is None:
                connection.approvals.deliver(request.id, Decision(allow=False))
            connection.approvals.forget(request.id)
        if self._is_due(self._interrupted[1] + INTERRUPT_TIMEOUT_S):
            self._agent.end("the agent ignored the interrupt")

    def _sleep_if_idle(self, *, has_job: bool) -> None:
        state, now = self._state, self._ports.clock.monotonic()
        is_at_work = state.agent_active or state.has_work or state.awaits_verdict
        is_busy = has_job or is_at_work or state.reviving
        if is_busy or self._was_busy:
            self._busy_at = now
        self._was_busy = is_busy
        if is_busy:
            return
        is_sleepy = self._is_due(self._busy_at + self._ports.config().sleep_after_s)
        if state.halt is not None and state.resumes_on_reset:
            if self._is_due(now + _reset_time(state.halt) - self._ports.clock.time()):
                self._ports.journal.record([e.SessionResumed()])
            elif is_sleepy and self._agent.connection is not None:
                self._agent.end("the session is waiting for its limit to reset")
        elif is_sleepy or state.stopped:
            self._shut_down("sleep")

    def _park_if_queued(self) -> None:
        """End the processes of a session that waits for a slot. It keeps its place in the queue."""
        state, ports = self._state, self._ports
        if not (state.awaiting_slot and state.has_work) or state.agent_active:
            self._queued_at = None
            return
        if self._queued_at is None:
            self._queued_at = ports.clock.monotonic()
        slot = ports.setup_slot if state.setup_due else ports.slot
        if (connection := self._agent.connection) is not None:
            keep_s = ports.config().sleep_after_s
            if connection.adapter.capabilities.resume:  # Otherwise its conversation would be lost.
                keep_s = min(keep_s, KEEP_QUEUED_AGENT_S)
            if self._is_due(self._queued_at + keep_s) and slot.can_park():
                self._agent.end("it is waiting for a slot")
        elif self._has_nothing_running and slot.can_park():
            slot.park()
            self._record_departure("sleep")

    def _shut_down(self, farewell: e.Farewell) -> None:
        self._ports.slot.release()
        if self._agent.connection is not None:
            self._agent.end("the session failed" if farewell == "failed" else "it went to sleep")
        if self._has_nothing_running:
            self._record_departure(farewell)

    def _record_departure(self, farewell: e.Farewell) -> None:
        self._ports.journal.record([e.WorkerLeft(reason=farewell)])
        self._ports.journal.sync()
        self.has_left = True

    def _is_due(self, moment: float) -> bool:
        """Whether the moment has come. If it has not, this schedules a tick for that moment."""
        if moment <= self._ports.clock.monotonic():
            return True
        self.wake_at = min(self.wake_at, moment)
        return False


def _reset_time(halt: Halt) -> float:
    """Returns when the limit resets.

    A time that had already passed when it was reported is ignored, or the session would retry
    without pause.
    """
    since = epoch_s(halt.since)
    resets_at = epoch_s(halt.resets_at) if halt.resets_at else since
    return resets_at if resets_at > since else since + UNKNOWN_RESET_S
