"""Connects a session's logic to its files, its agent, the bus and the clock."""

import os
import time
from collections.abc import Callable, Sequence
from typing import NoReturn

import zmq

from nucleic.approvals.ledger.writer import LedgerWriter
from nucleic.approvals.session_policy import SessionPolicy
from nucleic.broker.events import Publisher
from nucleic.broker.messages import worker_address
from nucleic.broker.serving import Endpoint, Incoming
from nucleic.core.destinations import Destination
from nucleic.core.session.alerts import AlertDetector
from nucleic.core.transcript.events import Event, ScriptOutput, TextDelta, WorkerStarted
from nucleic.core.transcript.records import Record
from nucleic.core.transcript.rows import INERT_KINDS
from nucleic.core.version import VERSION
from nucleic.diagnostics.captures.files import CaptureWriter
from nucleic.diagnostics.event_log import EventLogger
from nucleic.diagnostics.traces.otlp import Export
from nucleic.processes import children
from nucleic.processes.actors import Mailbox, start_thread
from nucleic.processes.identity import Identity
from nucleic.processes.timers import Alarm
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home, SessionFolder
from nucleic.store.index.usage import DailyUsage
from nucleic.store.locks import Holder, Lock, holder_of
from nucleic.store.runtime import Runtime
from nucleic.store.sessions.slots import Slot
from nucleic.store.shared_budgets import SharedBudgets
from nucleic.store.workflows import markers
from nucleic.telemetry.log import log
from nucleic.telemetry.spans import Timings
from nucleic.workers.logic.controller import SessionController
from nucleic.workers.logic.network_requests import Attempt, Requester
from nucleic.workers.logic.ports import Ports
from nucleic.workers.notifications import notify
from nucleic.workers.runtime.agent_host import AgentHost
from nucleic.workers.runtime.family import Family
from nucleic.workers.runtime.gates import AskingGates
from nucleic.workers.runtime.keep_awake import PowerAssertion
from nucleic.workers.runtime.timed_writer import TimedTranscriptWriter
from nucleic.workers.runtime.workspace import Workspace
from nucleic.worktrees.snapshots.recoverable import backups_of

_BACKGROUND_SYNC_S = 0.2
_BEATS_PER_DEADLINE = 3


class Worker:
    """The session's actor. All work on the controller or the transcript is posted to it."""

    def __init__(self, home: Home, folder: SessionFolder, lock: Lock) -> None:
        runtime = Runtime.of(home)
        self._home = home
        self._folder = folder
        self._lock = lock
        self._config = LiveConfig(home)
        self._power = PowerAssertion(self._config)
        self._unpublished: list[Record] = []
        self._has_changed = False  # Whether any of those records changed the state.
        self._held_reads: list[Callable[[], None]] = []
        self._next_beat = 0.0
        self._said_disk_full = False
        self._has_woken_workflow = False
        self._ledger = LedgerWriter(home, folder)
        self._export = Export(folder)
        self._timings = Timings()
        self._journal = TimedTranscriptWriter(folder, self._stored, self._timings.append)
        self._event_logger = EventLogger(self._journal.state)
        self._alerts: AlertDetector | None = AlertDetector(self._journal.state)
        self._family = Family(folder, self._journal.state)
        self._mailbox = Mailbox()
        self._publisher = Publisher(runtime, folder.id)
        self._endpoint = Endpoint(runtime, worker_address(folder.id))
        self._ticks = Alarm(self._tick)
        self._syncs = Alarm(self._journal.sync)
        agent_gates = AskingGates(home, "agent", self._on_connection, self._on_refusal)
        setup_gates = AskingGates(home, "setup", self._on_connection, self._on_refusal)
        self._host = AgentHost(
            home, folder.id, self._on_output, self._on_gone, self._on_call, agent_gates
        )
        ports = Ports(
            journal=self._journal,
            host=self._host,
            workspace=Workspace(
                home, folder, self._on_script_output, self._on_job_done, self._tick, setup_gates
            ),
            policy=SessionPolicy(home, backups_of),
            slot=Slot(runtime.slots, folder.id, self._supervisor),
            setup_slot=Slot(runtime.setup_slots, folder.id, self._supervisor),
            is_held=lambda: holder_of(folder.hold) is not None,
            clock=time,
            config=self._config,
            daily_usage=DailyUsage(home, folder.id),
            is_alive=lambda lent: Identity(lent.pid, lent.start_time, lent.boot_id).is_alive(),
            new_capture=lambda: CaptureWriter(folder.capture),
            shared_excess=SharedBudgets(home.root).first_excess,
            awaits_children=self._family.awaits_children,
            timings=self._timings,
        )
        self._controller = SessionController(ports)

    def start(self) -> None:
        me = Identity.of(os.getpid())
        assert me is not None
        started = WorkerStarted(
            pid=me.pid, start_time=me.start_time, boot_id=me.boot_id, version=VERSION
        )
        self._ledger.start(was_asked=self._journal.state.approvals > 0)
        self._export.start(self._config())

        def begin() -> None:
            self._serving = start_thread("bus", lambda: self._endpoint.run(self._on_command))
            self._controller.on_start(started)

        self._post(begin)

    def shut_down(self) -> None:
        reason = "it was killed" if self._folder.kill_intent.exists() else "the service was stopped"
        self._alerts = None  # The user stopped the session, and needs no notification of that.
        self._post(lambda: self._controller.on_shutdown(reason))

    def _supervisor(self) -> Holder | None:
        holder = holder_of(self._home.supervisor_lock)
        return holder if holder is not None and holder.role == "supervisor" else None

    def _tick(self) -> None:
        self._post(self._controller.on_tick)

    def _on_command(self, incoming: Incoming) -> None:
        def apply() -> bool:
            is_stored = self._controller.on_command(incoming.id, incoming.command)
            self._show()
            return is_stored

        self._post(lambda: incoming.serve(apply))

    def _on_output(self, chunk: bytes, consumed: Callable[[], None]) -> None:
        def take() -> None:
            self._held_reads.append(consumed)
            is_only_text = self._controller.on_agent_output(chunk)
            self._show()
            if not is_only_text:  # Most output is streamed text, which never calls for an action.
                self._follow_state()
            self._carry_on()

        self._mailbox.post(take)

    def _on_call(self, number: int, body: bytes | None) -> None:
        self._post(lambda: self._controller.on_agent_call(number, body))

    def _on_connection(self, attempt: Attempt) -> None:
        self._post(lambda: self._controller.on_connection(attempt))

    def _on_refusal(self, requester: Requester, destination: Destination, reason: str) -> None:
        self._post(lambda: self._controller.on_refusal(requester, destination, reason))

    def _on_gone(self, code: int | None, stderr: str) -> None:
        def take() -> None:
            self._host.forget()
            self._controller.on_agent_gone(code, stderr)

        self._post(take)

    def _on_script_output(self, output: ScriptOutput) -> None:
        self._post(lambda: self._controller.on_script_output(output))

    def _on_job_done(self, events: Sequence[Event]) -> None:
        self._post(lambda: self._controller.on_job_done(events))

    def _stored(self, records: Sequence[Record]) -> None:
        self._unpublished += records
        records = [record for record in records if type(record.event) is not TextDelta]
        self._event_logger.on_stored(self._journal.state, records)
        if not records:
            return
        self._has_changed |= any(record.kind not in INERT_KINDS for record in records)
        self._ledger.on_stored(records)
        self._export.on_stored(records)
        if notices := self._host.notices_about(records):
            self._post(lambda: self._controller.on_notices(notices))

    def _post(self, handle: Callable[[], None]) -> None:
        def step() -> None:
            handle()
            self._show()
            self._follow_state()
            self._carry_on()

        self._mailbox.post(step)

    def _follow_state(self) -> None:
        self._notify_if_needed()
        self._wake_workflow()
        self._family.stop_children_if_halted(self._journal.state)
        if self._family.must_stop():
            self.shut_down()
        if self._controller.has_left:
            self._exit()
        self._power.follow(self._journal.state, is_paused=self._controller.is_paused)
        self._heartbeat()
        self._ticks.set(min(self._controller.wake_at, self._next_beat, self._family.look_again_at))

    def _carry_on(self) -> None:
        while self._held_reads and not self._controller.is_paused:
            self._held_reads.pop()()
        self._host.survey_soon()

    def _show(self) -> None:
        records, self._unpublished = self._unpublished, []
        has_changed, self._has_changed = self._has_changed, False
        if records:
            self._journal.refresh_snapshot()
            with self._timings.broadcast:
                self._publisher.publish(
                    records[0].seq, [r.line for r in records], state_changed=has_changed
                )
            self._syncs.set(time.monotonic() + _BACKGROUND_SYNC_S)

    def _notify_if_needed(self) -> None:
        if (alerts := self._alerts) is not None:
            alert = alerts.look(self._journal.state, is_paused=self._controller.is_paused)
            if alert is not None:
                notify(self._home, self._config().notify, alert)

    def _wake_workflow(self) -> None:
        """The engine drops a workflow whose sessions are at rest, so it must hear of new work."""
        state = self._journal.state
        is_busy = state.loop.is_on and (
            state.has_work or state.agent_active or state.awaits_verdict
        )
        if not is_busy:
            self._has_woken_workflow = False
        elif not self._has_woken_workflow and state.setup.workflow is not None:
            self._has_woken_workflow = markers.wake(self._home, state.setup.workflow.workflow)

    def _heartbeat(self) -> None:
        now, is_paused = time.monotonic(), self._controller.is_paused
        if now >= self._next_beat or is_paused != self._said_disk_full:
            patience_s = self._config().unresponsive_after_s
            self._lock.announce(ready=True, disk_full=is_paused, due=now + patience_s)
            self._next_beat, self._said_disk_full = (
                now + patience_s / _BEATS_PER_DEADLINE,
                is_paused,
            )
            children.reap_orphans()

    def _exit(self) -> NoReturn:
        log("worker_exiting")
        self._endpoint.stop()
        self._serving.join()
        self._publisher.close()
        zmq.Context.instance().term()  # This waits until the last reply has been sent.
        self._export.close()
        os._exit(0)
