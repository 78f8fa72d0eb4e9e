"""Adopts, starts and restarts one session's worker, and stores its commands while it has none.

Every decision comes from the session's files and lock, so a new supervisor's monitor
does exactly what the old one would have done.
"""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.session.admission import admit
from nucleic.core.session.alerts import Alert
from nucleic.core.session.commands import Command, Kill
from nucleic.core.session.recovery import closing_events, departure_events
from nucleic.core.session.restart import CrashStreak
from nucleic.core.session.state import State
from nucleic.core.text.display import counted
from nucleic.core.transcript import events as e
from nucleic.diagnostics.reports.crashes import report_death
from nucleic.processes import timers
from nucleic.processes.exits import ExitWatcher
from nucleic.processes.identity import Identity
from nucleic.processes.system import boot_id
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.files import DiskFull
from nucleic.store.home import Home, SessionFolder
from nucleic.store.locks import holder_of
from nucleic.store.runtime import agent_marker
from nucleic.store.sessions import archive
from nucleic.store.transcript.loading import load
from nucleic.store.transcript.reader import Damaged
from nucleic.store.workflows import markers
from nucleic.supervisor.sessions import offline_writes
from nucleic.supervisor.sessions.scheduler import Scheduler
from nucleic.supervisor.sessions.spawner import Spawner, Started
from nucleic.telemetry.log import log
from nucleic.workers.notifications import notify

_LOOK_AGAIN_S = 0.1
_TRY_AGAIN_S = 1.0


@dataclass(frozen=True)
class Tools:
    home: Home
    config: LiveConfig
    spawner: Spawner
    exits: ExitWatcher
    scheduler: Scheduler


class SessionMonitor:
    def __init__(
        self, tools: Tools, folder: SessionFolder, post: Callable[[Callable[[], None]], None]
    ) -> None:
        self._tools = tools
        self._folder = folder
        self._post = post
        self._worker: Identity | None = None
        self._has_timer = False
        self._is_parked = False
        self._crashes = CrashStreak()
        self._start_at = 0.0
        self._last_crash: str | None = None  # Set once the restart policy has given up.

    @property
    def is_at_rest(self) -> bool:
        return self._worker is None and not self._has_timer

    def on_command(self, command_id: str, command: Command) -> bool:
        if not self._folder.path.is_dir():
            raise NucleicError(
                "unknown_session", "That session no longer exists.", Advice(NextCommand("ls"))
            )
        try:
            if isinstance(command, Kill):
                self._kill(command_id)
                return True
            return self._worker is None and self._store_without_worker(command_id, command)
        except OSError as error:
            raise Damaged(self._folder, f"its files cannot be used ({error.strerror})") from None
        finally:
            self.reconcile()

    def reconcile(self) -> None:
        if self._worker is not None or self._tools.spawner.is_closed:
            return
        self._is_parked = False
        try:
            self._reconcile()
        except offline_writes.Occupied:
            self._later(_LOOK_AGAIN_S)
            return
        except Damaged:
            log("session_damaged", "store", session=self._folder.id)
            offline_writes.end_leftovers(self._tools.home, self._folder)
        except (DiskFull, OSError) as error:
            log("reconcile_failed", "store", session=self._folder.id, error=type(error).__name__)
            if self._folder.path.is_dir():
                self._later(_TRY_AGAIN_S)
        if self._worker is None and not self._is_parked:
            self._tools.scheduler.withdraw(self._folder.id)

    @property
    def _marker(self) -> str:
        return agent_marker(self._tools.home, self._folder.id)

    def _reconcile(self) -> None:
        home, folder = self._tools.home, self._folder
        if folder.kill_intent.exists():
            offline_writes.carry_out_kill(home, folder)
        if (holder := holder_of(folder.lock)) is not None:
            if holder.role != "worker" or holder.process is None:
                raise offline_writes.Occupied(folder)
            log("worker_adopted", session=folder.id, pid=holder.pid)
            self._watch(holder.process, None)
            return
        state = load(folder).state
        if not state.archived:
            archive.unmark(home, folder.id)  # It may have been put back from a backup.
        if not state.needs_worker:
            self._crashes, self._start_at, self._last_crash = CrashStreak(), 0.0, None
        elif state.boot_id != boot_id():
            with offline_writes.writing(folder) as journal:
                journal.record(departure_events(journal.state, e.WorkerLeft(reason="reboot")))
        elif self._last_crash is not None:
            offline_writes.end_worker_and_record(home, folder, self._failure_rows)
            self._last_crash = None
            notify(home, self._tools.config().notify, Alert.about(state, "failed"))
        elif (delay_s := self._start_at - time.monotonic()) > 0:
            self._later(delay_s)
        elif state.awaits_dependencies and state.is_parked and state.setup.workflow:
            markers.wake(home, state.setup.workflow.workflow)
        elif state.is_parked and not self._tools.scheduler.admit(state):
            self._is_parked = True
        elif (child := self._tools.spawner.start_worker(folder.id)) is not None:
            log("worker_assigned", session=folder.id, seq=state.seq, pid=child.process.pid)
            self._watch(child.process, child)

    def _watch(self, worker: Identity, child: Started | None) -> None:
        self._worker = worker
        self._tools.exits.watch(worker, lambda: self._post(lambda: self._on_exit(child)))

    def _on_exit(self, child: Started | None) -> None:
        code = None if child is None else child.reap()
        pid, self._worker = self._worker.pid if self._worker else 0, None
        log("worker_exited", session=self._folder.id, pid=pid, code=code)
        with contextlib.suppress(Damaged, OSError):  # `reconcile` handles these errors.
            state = load(self._folder).state
            # The exit code of an adopted worker is unknown.
            has_parked = state.is_parked and not code
            if state.needs_worker and not has_parked and holder_of(self._folder.lock) is None:
                self._after_crash(state, code)
                if code != 0 and not self._folder.kill_intent.exists():
                    report_death(self._tools.home, self._folder, pid, code)
        self.reconcile()

    def _after_crash(self, state: State, code: int | None) -> None:
        now, policy = time.monotonic(), self._tools.config().recovery.policy
        delay_s = self._crashes.after_crash(policy, now, state.turns_completed)
        if delay_s is not None:
            self._start_at = now + delay_s
            return
        how = f"signal {-code}" if code and code < 0 else f"exit code {code or 'unknown'}"
        self._last_crash = (
            f"The worker died {counted(policy.restarts_max + 1, 'time')} in a row ({how})."
        )

    def _failure_rows(self, state: State) -> list[e.Event]:
        fix = f"see {self._folder.log}"
        failed = e.SessionFailed(reason=self._last_crash or "", fix=fix)
        return [failed, *closing_events(state, "the worker died"), e.WorkerLeft(reason="failed")]

    def _kill(self, command_id: str) -> None:
        with contextlib.suppress(Damaged):
            if command_id in load(self._folder).state.commands:
                return
        offline_writes.store_kill_intent(self._folder)
        if self._worker is not None:  # It may not hold the lock yet.
            offline_writes.end_worker(self._worker, self._marker)
        # The request to kill is on disk, so recovery will carry it out.
        with contextlib.suppress(DiskFull):
            offline_writes.carry_out_kill(self._tools.home, self._folder, command_id)

    def _store_without_worker(self, command_id: str, command: Command) -> bool:
        """Append a command to the transcript, where the session's next worker finds it."""
        if self._folder.kill_intent.exists():
            offline_writes.carry_out_kill(self._tools.home, self._folder)
        with (
            contextlib.suppress(offline_writes.Occupied),
            offline_writes.writing(self._folder) as journal,
        ):
            state = journal.state
            if state.worker_pid is None and (state.boot_id == boot_id() or not state.needs_worker):
                if (event := admit(state, command_id, command)) is not None:
                    journal.record([e.SessionWoken(boot_id=boot_id()), event])
                return True
        return False

    def _later(self, delay_s: float) -> None:
        def on_timer() -> None:
            self._has_timer = False
            self.reconcile()

        if not self._has_timer:
            self._has_timer = True
            timers.after(delay_s, lambda: self._post(on_timer))
